/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What perf and the kernel keep of a build ID. */
#define BUILD_ID_MAX 20

struct build_id {
	uint8_t size;		     /* 0: there is none, or it is not known */
	uint8_t bytes[BUILD_ID_MAX]; /* padded with zeros */
};

struct build_id_text {
	char hex[2 * BUILD_ID_MAX + 1];
};

/* All zeros, which perf writes for a file that it could not read, count as no build ID. */
void build_id_set(struct build_id *id, const void *bytes, size_t size);

/* False if either is missing. Sizes do not count, since perf before 5.11 stored none. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);

struct build_id_text build_id_text(const struct build_id *id);

/* Finds the GNU build ID among ELF notes of this machine's byte order. */
void build_id_from_notes(struct build_id *id, const void *notes, size_t size);

/* From a file of notes, such as /sys/kernel/notes. */
void build_id_from_notes_file(struct build_id *id, const char *path);
