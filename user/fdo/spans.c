// SPDX-License-Identifier: GPL-2.0-only
#include "fdo/spans.h"

void spans_add(GArray *spans, uint64_t start, uint64_t end)
{
	struct span span = { start, end };

	if (start < end)
		g_array_append_val(spans, span);
}

static int by_start(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return compare_numbers(a->start, b->start);
}

void spans_settle(GArray *spans)
{
	struct span *last = NULL;
	size_t kept = 0;

	g_array_sort(spans, by_start);
	array_for_each(struct span, span, spans) {
		if (last && span->start < last->end) {
			last->end = MAX(last->end, span->end);
		} else {
			last = &g_array_index(spans, struct span, kept++);
			*last = *span;
		}
	}
	g_array_set_size(spans, kept);
}

size_t spans_zone(const GArray *spans, uint64_t address)
{
	size_t low = 0, high = spans->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (g_array_index(spans, struct span, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return 2 * low - (low && address < g_array_index(spans, struct span, low - 1).end);
}
