/* SPDX-License-Identifier: GPL-2.0-only */
/* What the fuzz targets share. */
#pragma once

#include "symbols/wire.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A descriptor of a file in memory that holds the input. */
static inline int input_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	g_assert(pwrite(fd, data, size, 0) == (ssize_t)size);
	return fd;
}

static inline char *path_of(int fd)
{
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

/* A question about offsets that the seeds have symbols for, and about both ends of the range. */
static inline struct question *question_about(enum question_kind kind, int fd)
{
	struct question *question = question_new(kind, fd);

	for (uint64_t offset = 0; offset < 0x800; offset += 0x28)
		g_array_append_val(question->offsets, offset);
	g_array_append_vals(question->offsets, ((uint64_t[]){ 1ULL << 63, UINT64_MAX }), 2);
	return question;
}

/* However broken the file is, the agent must find the answer sound. */
static inline void check_answer(struct question *question)
{
	g_autoptr(GByteArray) answer = wire_pack_answer(question);

	g_array_set_size(question->ranges, 0);
	g_assert(answer->len <= wire_answer_limit(question));
	g_assert(wire_unpack_answer(question, answer->data, answer->len));
}
