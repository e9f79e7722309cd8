/* SPDX-License-Identifier: GPL-2.0-only */
/* The file that create_gcov writes for gcc -fauto-profile. */
#pragma once

#include "base/util.h"

struct gcov_facts {
	bool was_padded; /* as only old versions of create_gcov write names */
	uint32_t functions;
};

/*
 * create_gcov 0.19 pads each name to whole words, and gives its length in words. gcc 12 and later
 * take that for a number of bytes, and crash. This returns the file with names as they expect them,
 * or NULL if it is not of version 2.
 */
GByteArray *gcov_mend(const void *file, size_t size, struct gcov_facts *facts);
