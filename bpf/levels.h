/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tables of memory levels, each in one word. The verifier then has no index to bound, and libbpf
 * 1.1's linker no constant array to misplace.
 */
#pragma once

#include "facts.h"

#define LEVEL_AT(index, level) ((__u64)MEMORY_##level << 4 * (index))

/* MEMORY_UNKNOWN where the table has no entry. @index must be below 16. */
#define level_in(table, index) (((table) >> 4 * (index)) % 16)
