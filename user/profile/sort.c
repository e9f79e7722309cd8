// SPDX-License-Identifier: GPL-2.0-only
/* A multikey quicksort. Entries come in the order of their hashes, so any is as good a pivot. */
#include "profile/sort.h"

#include <stdlib.h>

struct sorter {
	struct sort_order order;
	void *data;
	const void **entries;
	uint64_t *numbers; /* of each entry, at the level that it has come to */
};

static void fetch(const struct sorter *sorter, size_t first, size_t end, unsigned int level)
{
	for (size_t i = first; i < end; i++)
		sorter->numbers[i] = sorter->order.number(sorter->entries[i], level, sorter->data);
}

/* Moves those up to @limit ahead, without a branch to mispredict. Returns where the rest start. */
static size_t partition(const struct sorter *sorter, size_t first, size_t end, uint64_t limit)
{
	for (size_t i = first; i < end; i++) {
		const void *entry = sorter->entries[i];
		uint64_t number = sorter->numbers[i];

		sorter->entries[i] = sorter->entries[first];
		sorter->numbers[i] = sorter->numbers[first];
		sorter->entries[first] = entry;
		sorter->numbers[first] = number;
		first += number <= limit;
	}
	return first;
}

static void sort_range(const struct sorter *sorter, size_t first, size_t end, unsigned int level)
{
	while (end - first > 1) {
		uint64_t pivot = sorter->numbers[first + (end - first) / 2];
		size_t above = partition(sorter, first, end, pivot);
		size_t equal = pivot ? partition(sorter, first, above, pivot - 1) : first;

		sort_range(sorter, first, equal, level);
		sort_range(sorter, above, end, level);
		first = equal;
		end = above;
		if (!pivot) {
			qsort_r(sorter->entries + first, end - first, sizeof(*sorter->entries),
				sorter->order.compare, sorter->data);
			return;
		}
		if (end - first > 1)
			fetch(sorter, first, end, ++level);
	}
}

const void **sort_table(GHashTable *table, struct sort_order order, void *data)
{
	g_autofree uint64_t *numbers = g_new0(uint64_t, g_hash_table_size(table));
	unsigned int nr;
	const struct sorter sorter = { order, data,
				       (const void **)g_hash_table_get_keys_as_array(table, &nr),
				       numbers };

	if (order.number)
		fetch(&sorter, 0, nr, 0);
	sort_range(&sorter, 0, nr, 0);
	return sorter.entries;
}
