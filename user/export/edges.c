// SPDX-License-Identifier: GPL-2.0-only
#include "export/edges.h"

#include <inttypes.h>

struct edge {
	uint64_t from;
	uint64_t to;
	uint64_t count;
	uint64_t mispredicts;
};

static guint edge_hash(const void *data)
{
	const struct edge *edge = data;
	uint64_t hash = edge->from * 31 + edge->to;

	return hash ^ hash >> 32;
}

static int edge_compare(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return compare_numbers(a->from, b->from) ?: compare_numbers(a->to, b->to);
}

static gboolean edge_equal(const void *a, const void *b)
{
	return edge_compare(a, b) == 0;
}

GHashTable *edges_new(void)
{
	return g_hash_table_new_full(edge_hash, edge_equal, g_free, NULL);
}

void edges_add(GHashTable *edges, const struct counts *counts)
{
	array_for_each(struct counted_branch, branch, counts->branches) {
		struct edge key = { branch->from, branch->to };
		struct edge *edge = g_hash_table_lookup(edges, &key);

		if (!edge) {
			edge = g_memdup2(&key, sizeof(key));
			g_hash_table_add(edges, edge);
		}
		edge->count += branch->facts.count;
		edge->mispredicts += branch->facts.mispredicts;
	}
}

void edges_print(GHashTable *edges, FILE *out)
{
	g_autoptr(GArray) sorted = array_of(struct edge);

	table_for_each(struct edge, edge, edges)
		g_array_append_val(sorted, *edge);
	g_array_sort(sorted, edge_compare);
	array_for_each(struct edge, edge, sorted)
		fprintf(out, "%" PRIx64 " %" PRIx64 " %" PRIu64 " %" PRIu64 "\n", edge->from,
			edge->to, edge->count, edge->mispredicts);
}
