/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ELF file of one of a profile's binaries, with its debug information. This is for the commands
 * that read profiles: the daemon never opens one.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#include <elfutils/libdwfl.h>

struct binary_file {
	char *path;
	struct build_id build_id;
	Dwfl_Module *module; /* at the addresses that it was linked for */
	Elf *elf;

	/* private */
	Dwfl *session;
	char *anchor;
	uint64_t anchor_address;
};

int binary_file_open(const char *path, struct binary_file **result, struct error *error);
void binary_file_free(struct binary_file *file);
DEFINE_OWNED(binary_file)

/*
 * The file of @binary on this machine, or NULL: at the path that it had, under /usr/lib/debug or
 * ~/.debug, or from debuginfod if DEBUGINFOD_URLS is set. Only its build ID makes a file the one.
 */
struct binary_file *binary_file_find(const struct binary *binary);

/* By build ID; if the profile has none for the binary, by name. */
bool binary_file_is(const struct binary_file *file, const struct binary *binary);

/* Fails, naming both files, unless the profile has a binary that @file is. */
int binary_file_check(const struct binary_file *file, const struct profile *profile,
		      const char *profile_name, struct error *error);

/* The ELF virtual address of a place in this file. False if no code is there. */
bool binary_file_address(struct binary_file *file, const struct place *place, uint64_t *address);

/* The file that has its DWARF: itself, or a separate debug file. NULL if there is none. */
const char *binary_file_debug_path(const struct binary_file *file);
