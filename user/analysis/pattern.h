/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the functions that a user means. */
#pragma once

#include "analysis/functions.h"

/*
 * Appends to @matches those of the functions whose name or symbol is @pattern, with glibc's
 * variants of it; or, if there is none, whose name has a match for it as a regular expression.
 * Fails with ERROR_USAGE for an expression that is malformed or too slow, and with -ENOENT if
 * nothing matches.
 */
int pattern_match(const char *pattern, const GPtrArray *functions, GPtrArray *matches,
		  struct error *error);
