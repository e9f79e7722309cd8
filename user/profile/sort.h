/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sorts a table's entries by a sequence of numbers, as words are by their letters. A comparison
 * function would fetch both entries each time, and go again through all that they have in common.
 */
#pragma once

#include "base/util.h"

struct sort_order {
	/* An entry's numbers, from @level 0 on, and then 0. NULL if entries have none. */
	uint64_t (*number)(const void *entry, unsigned int level, const void *data);
	/* For those whose numbers are all equal. It is given pointers to entries. */
	GCompareDataFunc compare;
};

/* The keys of @table in order, and a NULL. The caller frees the list. */
const void **sort_table(GHashTable *table, struct sort_order order, void *data);
