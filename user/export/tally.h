/* SPDX-License-Identifier: GPL-2.0-only */
/* Tables of sums by label. */
#pragma once

#include "base/util.h"

/* Each is a name (base/name.h), or NULL where a table has no such label. */
struct labels {
	const char *event;
	const char *service;
	const char *object;
	const char *function;
};

/* What the values of a row mean, in a table of samples and in one of branches. */
enum {
	VALUE_SAMPLES,
	VALUE_EVENTS,
	VALUE_EXACT,
	VALUE_ON_STACK,
	NR_VALUES,
};

enum {
	VALUE_BRANCHES,
	VALUE_JUDGED, /* branches that the hardware reported as predicted or not */
	VALUE_MISPREDICTS,
	VALUE_CYCLES,
};

struct row {
	struct labels labels;
	uint64_t values[NR_VALUES];
};

/* A GHashTable that is a set of rows. */
GHashTable *tally_new(void);

/* Finds the row, or adds one of zeros. @size is that of a structure that starts with it. */
void *tally_get_sized(GHashTable *tally, const struct labels *labels, size_t size);

static inline struct row *tally_get(GHashTable *tally, const struct labels *labels)
{
	return tally_get_sized(tally, labels, sizeof(struct row));
}

void row_add(struct row *sum, const struct row *row);

/* The rows, with the largest first value first. The array does not own them. */
GPtrArray *tally_sorted(GHashTable *tally);
