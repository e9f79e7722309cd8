// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/matcher.h"

#define NR_PARTS 4096

struct candidate {
	uint64_t start;
	uint64_t end;
	int rank;
	char *name; /* NULL: there is no candidate */
};

/*
 * The edges of symbols, and open symbols, are noted only at the offsets next to them. One pass at
 * the end carries them on to the others.
 */
struct match {
	uint64_t first; /* no symbol starts or ends between first and last */
	uint64_t last;
	struct candidate sized;
	struct candidate open;
};

struct matcher {
	struct request *request;
	const uint64_t *offsets;
	size_t nr;
	bool distrust_open;

	/* The span of the offsets in equal parts, and for each how many lie before it. */
	unsigned int part_shift;
	uint32_t before_part[NR_PARTS + 2];

	struct match matches[];
};

/* All that lies past the span is one more part. */
static size_t part_of(const struct matcher *matcher, uint64_t offset)
{
	uint64_t lowest = matcher->nr ? matcher->offsets[0] : 0;

	return MIN((MAX(offset, lowest) - lowest) >> matcher->part_shift, NR_PARTS);
}

static void divide(struct matcher *matcher)
{
	while (matcher->nr && part_of(matcher, matcher->offsets[matcher->nr - 1]) == NR_PARTS)
		matcher->part_shift++;
	for (size_t i = 0; i < matcher->nr; i++)
		matcher->before_part[part_of(matcher, matcher->offsets[i]) + 1]++;
	for (size_t part = 0; part <= NR_PARTS; part++)
		matcher->before_part[part + 1] += matcher->before_part[part];
}

struct matcher *matcher_new(struct request *request)
{
	size_t nr = request->offsets->len;
	struct matcher *matcher = g_malloc0(sizeof(*matcher) + nr * sizeof(struct match));

	matcher->request = request;
	matcher->offsets = (const void *)request->offsets->data;
	matcher->nr = nr;
	for (size_t i = 0; i < nr; i++)
		matcher->matches[i].last = UINT64_MAX;
	divide(matcher);
	return matcher;
}

/* Returns the index of the first offset at or above the edge. */
static size_t add_edge(struct matcher *matcher, uint64_t edge)
{
	struct match *matches = matcher->matches;
	const uint32_t *before = &matcher->before_part[part_of(matcher, edge)];
	size_t low = before[0], left = before[1] - low;

	/* No branch depends on the edge: symbols come in no order, so none could be predicted. */
	for (; left > 1; left -= left / 2)
		low += (left / 2) & -(size_t)(matcher->offsets[low + left / 2 - 1] < edge);
	low += left && matcher->offsets[low] < edge;
	if (low < matcher->nr)
		matches[low].first = MAX(matches[low].first, edge);
	if (low > 0)
		matches[low - 1].last = MIN(matches[low - 1].last, edge - 1);
	return low;
}

/* Above 0 if @symbol lies inside @held, and 0 if the two are aliases. */
static int compare_extent(const struct symbol *symbol, const struct candidate *held)
{
	if (!held->name)
		return 1;
	return compare_numbers(symbol->start, held->start) ?:
							     compare_numbers(held->end, symbol->end);
}

/* @name holds the symbol's name once it has been read. */
static void offer(struct candidate *held, const struct symbol *symbol, char **name)
{
	int inner = compare_extent(symbol, held), rank;

	if (inner < 0)
		return;
	if (!*name)
		*name = symbol->read_name(symbol->data);
	if (!*name || !**name)
		return;
	rank = symbol->is_last_resort ? INT_MIN : symbol_rank(*name, symbol->is_global);
	if (inner == 0 && rank <= held->rank)
		return;
	g_free(held->name);
	*held = (struct candidate){ symbol->start, symbol->end, rank, g_strdup(*name) };
}

/* To the offsets from @from up to @to, which it covers. */
static void offer_to_all(struct matcher *matcher, const struct symbol *symbol, size_t from,
			 size_t to)
{
	g_autofree char *name = NULL;

	if (symbol->is_open && from < to)
		offer(&matcher->matches[from].open, symbol, &name);
	for (size_t i = from; i < to && !symbol->is_open; i++)
		offer(&matcher->matches[i].sized, symbol, &name);
}

void matcher_add(struct matcher *matcher, const struct symbol *symbol)
{
	size_t from;

	if (symbol->start >= symbol->end)
		return;
	from = add_edge(matcher, symbol->start);
	/* Nearly all symbols lie between two offsets, and need no second search. */
	if (from == matcher->nr)
		return;
	if (symbol->end <= matcher->offsets[from]) {
		matcher->matches[from].first = MAX(matcher->matches[from].first, symbol->end);
		return;
	}
	offer_to_all(matcher, symbol, from, add_edge(matcher, symbol->end));
}

void matcher_distrust_open(struct matcher *matcher)
{
	matcher->distrust_open = true;
}

GPtrArray *matcher_finish(struct matcher *matcher)
{
	GPtrArray *symbols = g_ptr_array_new_with_free_func(g_free);
	struct match *matches = matcher->matches;

	for (size_t i = matcher->nr; i > 1; i--)
		matches[i - 2].last = MIN(matches[i - 2].last, matches[i - 1].last);

	for (size_t i = 0; i < matcher->nr; i++) {
		struct match *match = &matches[i];
		struct candidate *best = &match->sized;

		if (!best->name && !matcher->distrust_open && match->open.start == match->first)
			best = &match->open;
		/* With no edge since the last offset, this one is in the range just written. */
		if (i == 0 || matches[i - 1].last != match->last) {
			const struct symbol_range range = { match->first, match->last,
							    .function_start = best->start,
							    .has_start = best->name != NULL };

			g_array_append_val(matcher->request->ranges, range);
			g_ptr_array_add(symbols, g_steal_pointer(&best->name));
		}
		g_free(match->sized.name);
		g_free(match->open.name);
	}
	g_free(matcher);
	return symbols;
}
