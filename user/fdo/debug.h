/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether a converter will find the sampled code in a binary's DWARF. */
#pragma once

#include "fdo/fdo.h"

enum dwarf_reader {
	READER_LLVM,	 /* takes a separate debug file too */
	READER_GCOV,	 /* create_gcov after 0.19 */
	READER_OLD_GCOV, /* knows neither compression nor DWARF 5 */
};

int debug_check(struct fdo *fdo, enum dwarf_reader reader, struct error *error);
