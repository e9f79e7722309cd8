/* SPDX-License-Identifier: GPL-2.0-only */
/* The counted lists of which llvm-profgen's and AutoFDO's formats are made. */
#pragma once

#include "fdo/flow.h"

/* Both take @base off each address. */
void list_ranges(GString *out, const struct flow *flow, uint64_t base);

/* Leaves out those that go elsewhere, and unless @with_entries, those that come from there. */
void list_branches(GString *out, const struct flow *flow, uint64_t base, bool with_entries);
