// SPDX-License-Identifier: GPL-2.0-only
#include "metrics/hotset.h"

#include "base/name.h"

#include <math.h>

#define HALF_LIFE     (30.0 * NS_PER_SEC)
#define RESCALE_BELOW 1e-3

/* A challenger must be this much hotter than the series that it replaces, or the two would flap. */
#define MARGIN 2

/*
 * It must also have a share of all heat that rises to this as the room for cooling series fills.
 * Churn among lukewarm functions then cannot use up the room that a really hot one will need.
 */
#define LAST_PLACE_SHARE 0.05

#define CANDIDATES_PER_SERIES 4

void hotset_init(struct hotset *set, unsigned int max_hot)
{
	*set = (struct hotset){ tally_new(), tally_new(), max_hot };
}

void hotset_clear(struct hotset *set)
{
	g_clear_pointer(&set->series, g_hash_table_unref);
	g_clear_pointer(&set->others, g_hash_table_unref);
}

static void set_state(struct hotset *set, struct series *series, enum series_state state)
{
	set->nr[series->state]--;
	set->nr[state]++;
	series->state = state;
}

static int hotter_first(const void *a, const void *b)
{
	return compare_numbers((*(struct series *const *)b)->heat,
			       (*(struct series *const *)a)->heat);
}

static GPtrArray *by_heat(const struct hotset *set, enum series_state state)
{
	GPtrArray *list = g_ptr_array_sized_new(set->nr[state]);

	table_for_each(struct series, series, set->series)
		if (series->state == state)
			g_ptr_array_add(list, series);
	g_ptr_array_sort(list, hotter_first);
	return list;
}

void hotset_resize(struct hotset *set, unsigned int max_hot)
{
	g_autoptr(GPtrArray) hot = by_heat(set, SERIES_HOT);

	set->max_hot = max_hot;
	for (unsigned int i = max_hot; i < hot->len; i++)
		set_state(set, hot->pdata[i], SERIES_COOLING);
}

/* A candidate that has faded to less than one new count is not worth its memory. */
static gboolean is_forgotten(void *key, void *value, void *data)
{
	const struct series *series = key;

	return series->state == SERIES_CANDIDATE && series->heat < 1;
}

/*
 * Returns the heat of one count at @now. New counts weigh ever more, which comes to the same as
 * fading all the old ones, but seldom has to visit them.
 */
static double weight_at(struct hotset *set, uint64_t now)
{
	double fade = exp2(-(double)(now - set->epoch) / HALF_LIFE);

	if (fade > RESCALE_BELOW)
		return 1 / fade;
	set->epoch = now;
	set->coldest *= fade;
	set->total_heat = 0;
	table_for_each(struct series, series, set->series)
		series->heat *= fade;
	set->nr[SERIES_CANDIDATE] -= g_hash_table_foreach_remove(set->series, is_forgotten, NULL);
	table_for_each(struct series, series, set->series)
		set->total_heat += series->heat;
	return 1;
}

static void end_lingering(struct hotset *set, uint64_t now)
{
	if (now < set->next_end)
		return;
	set->next_end = now + SERIES_LINGER;
	table_for_each(struct series, series, set->series) {
		uint64_t end = series->last_counted + SERIES_LINGER;

		if (series->state == SERIES_CANDIDATE)
			continue;
		if (end > now) {
			set->next_end = MIN(set->next_end, end);
			continue;
		}
		set_state(set, series, SERIES_CANDIDATE);
		memset(series->row.values, 0, sizeof(series->row.values));
	}
}

static bool may_replace(const struct hotset *set, const struct series *challenger, double heat)
{
	unsigned int room = (set->max_hot + 1) / 2;
	unsigned int used = set->nr[SERIES_COOLING] - (challenger->state == SERIES_COOLING);
	double fill = (double)used / room;

	return used < room &&
	       challenger->heat > MARGIN * heat + fill * fill * LAST_PLACE_SHARE * set->total_heat;
}

static double last_heat(const GPtrArray *list)
{
	return list->len ? ((struct series *)list->pdata[list->len - 1])->heat : INFINITY;
}

/* Cools the coldest of @hot, which is sorted on first use, if @challenger has earned its place. */
static bool make_way(struct hotset *set, const struct series *challenger, GPtrArray **hot)
{
	if (!may_replace(set, challenger, set->coldest))
		return false;
	if (!*hot) {
		*hot = by_heat(set, SERIES_HOT);
		set->coldest = last_heat(*hot);
	}
	if (!may_replace(set, challenger, last_heat(*hot)))
		return false;
	set_state(set, g_ptr_array_remove_index(*hot, (*hot)->len - 1), SERIES_COOLING);
	return true;
}

static void promote(struct hotset *set, GPtrArray *challengers)
{
	g_autoptr(GPtrArray) hot = NULL;

	g_ptr_array_sort(challengers, hotter_first);
	pointers_for_each(struct series, challenger, challengers) {
		if (set->nr[SERIES_HOT] >= set->max_hot && !make_way(set, challenger, &hot))
			continue;
		set_state(set, challenger, SERIES_HOT);
		set->coldest = MIN(set->coldest, challenger->heat);
	}
}

/* Lets them gather to twice the limit, so that the sorting is rare. */
static void trim_candidates(struct hotset *set)
{
	unsigned int keep = CANDIDATES_PER_SERIES * set->max_hot;
	g_autoptr(GPtrArray) candidates = NULL;

	if (set->nr[SERIES_CANDIDATE] <= 2 * keep)
		return;
	candidates = by_heat(set, SERIES_CANDIDATE);
	for (unsigned int i = keep; i < candidates->len; i++) {
		set->total_heat -= ((struct series *)candidates->pdata[i])->heat;
		g_hash_table_remove(set->series, candidates->pdata[i]);
	}
	set->nr[SERIES_CANDIDATE] = keep;
}

static struct row *rest_of(struct hotset *set, struct labels labels, const char *other)
{
	labels.service = other;
	if (labels.process)
		labels.process = other;
	else
		labels.object = labels.function = other;
	return tally_get(set->others, &labels);
}

static void count(struct row *series, const struct row *row, uint64_t now)
{
	if (!series->values[0])
		series->began = now;
	row_add(series, row);
}

/* By event: the sum of its counts. Returns the largest. */
static uint64_t sum_by_event(GHashTable *batch, GHashTable *sums)
{
	uint64_t most = 0;

	table_for_each(struct row, row, batch) {
		uint64_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(sums, row->labels.event)) +
			       row->values[0];

		g_hash_table_insert(sums, (void *)row->labels.event, GSIZE_TO_POINTER(sum));
		most = MAX(most, sum);
	}
	return most;
}

void hotset_add(struct hotset *set, GHashTable *batch, uint64_t now)
{
	g_autoptr(GPtrArray) challengers = g_ptr_array_new();
	const char *other = name_new("other");
	g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
	/* Each event brings as much heat as the most frequent, which would else crowd the others
	 * out. */
	double heat_of_event = weight_at(set, now) * (double)sum_by_event(batch, sums);

	end_lingering(set, now);
	table_for_each(struct row, row, batch) {
		unsigned int known = g_hash_table_size(set->series);
		struct series *series = tally_get_sized(set->series, &row->labels, sizeof(*series));
		size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(sums, row->labels.event));
		double heat = heat_of_event * (double)row->values[0] / (double)MAX(sum, 1);

		set->nr[SERIES_CANDIDATE] += g_hash_table_size(set->series) - known;
		series->heat += heat;
		set->total_heat += heat;
		if (series->state != SERIES_HOT)
			g_ptr_array_add(challengers, series);
	}
	promote(set, challengers);

	table_for_each(struct row, row, batch) {
		struct series *series = g_hash_table_lookup(set->series, row);

		if (series->state == SERIES_HOT) {
			count(&series->row, row, now);
			series->last_counted = now;
		} else {
			count(rest_of(set, row->labels, other), row, now);
		}
	}
	trim_candidates(set);
	name_unref(other);
}

GPtrArray *hotset_rows(const struct hotset *set)
{
	GPtrArray *rows = g_ptr_array_new();

	table_for_each(struct series, series, set->series)
		if (series->state != SERIES_CANDIDATE)
			g_ptr_array_add(rows, series);
	table_for_each(struct row, row, set->others)
		g_ptr_array_add(rows, row);
	return rows;
}
