// SPDX-License-Identifier: GPL-2.0-only
/* Which functions get a series, over more time than an end-to-end test can wait. */
#include "base/name.h"
#include "metrics/hotset.h"
#include "unit.h"

#define ABSENT UINT64_MAX

static void count(GHashTable *batch, const char *function, uint64_t samples)
{
	const char *name = name_new(function);

	tally_get(batch, &(struct labels){ .function = name })->values[0] += samples;
	name_unref(name);
}

static void add(struct hotset *set, uint64_t second, const char *function, uint64_t samples)
{
	g_autoptr(GHashTable) batch = tally_new();

	count(batch, function, samples);
	hotset_add(set, batch, second * NS_PER_SEC);
}

static uint64_t shown(const struct hotset *set, const char *function)
{
	g_autoptr(GPtrArray) rows = hotset_rows(set);

	pointers_for_each(struct row, row, rows)
		if (g_str_equal(row->labels.function, function))
			return row->values[0];
	return ABSENT;
}

static void a_cold_series_stops_lingers_and_goes(void **state)
{
	struct hotset set;

	hotset_init(&set, 1);
	add(&set, 1, "early", 10);
	add(&set, 2, "late", 5);
	assert_int_equal(shown(&set, "late"), ABSENT);
	assert_int_equal(shown(&set, "other"), 5);

	/* What it counted before it had a series stays where it is. */
	add(&set, 3, "late", 100);
	add(&set, 4, "early", 1);
	assert_int_equal(shown(&set, "late"), 100);
	assert_int_equal(shown(&set, "other"), 6);

	add(&set, 300, "late", 100);
	assert_int_equal(shown(&set, "early"), 10);
	add(&set, 301, "late", 100);
	assert_int_equal(shown(&set, "early"), ABSENT);
	hotset_clear(&set);
}

static void a_cooling_series_takes_up_where_it_stopped(void **state)
{
	struct hotset set;

	hotset_init(&set, 1);
	add(&set, 1, "first", 10);
	add(&set, 2, "second", 100);
	add(&set, 3, "first", 1000);
	assert_int_equal(shown(&set, "first"), 1010);
	assert_int_equal(shown(&set, "second"), 100);
	hotset_clear(&set);
}

static void a_frequent_event_leaves_room_for_a_rare_one(void **state)
{
	const char *frequent = name_new("page-faults"), *rare = name_new("cycles");
	const char *busy = name_new("busy");
	struct hotset set;

	hotset_init(&set, 4);
	for (uint64_t second = 1; second < 10; second++) {
		g_autoptr(GHashTable) batch = tally_new();

		for (int i = 0; i < 20; i++) {
			const char *name = name_new((char[]){ (char)('a' + i), '\0' });

			tally_get(batch, &(struct labels){ frequent, .function = name })
				->values[0] = 1000;
			name_unref(name);
		}
		if (second > 2)
			tally_get(batch, &(struct labels){ rare, .function = busy })->values[0] =
				10;
		hotset_add(&set, batch, second * NS_PER_SEC);
	}
	assert_int_equal(shown(&set, "busy"), 70);
	hotset_clear(&set);
	name_unref(frequent);
	name_unref(rare);
	name_unref(busy);
}

/* As rate() sees it: a new series counts from 0, and one that goes takes nothing back. */
static void under_churn_increases_balance_and_series_stay_bounded(void **state)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(1);
	g_autoptr(GHashTable) before = tally_new();
	struct hotset set;

	hotset_init(&set, 20);
	for (uint64_t second = 1; second < 1500; second++) {
		g_autoptr(GHashTable) batch = tally_new();
		g_autoptr(GPtrArray) rows = NULL;
		GHashTable *now = tally_new();
		uint64_t added = 0, increase = 0;

		for (int i = 0; i < 50; i++) {
			g_autofree char *name = g_strdup_printf(
				"f%lu", 3 * second + g_rand_int_range(chance, 0, 300));
			uint64_t samples = g_rand_int_range(chance, 1, 10);

			count(batch, name, samples);
			added += samples;
		}
		if (second >= 200) {
			count(batch, "latecomer", 100);
			added += 100;
		}
		hotset_add(&set, batch, second * NS_PER_SEC);

		rows = hotset_rows(&set);
		pointers_for_each(struct row, row, rows) {
			uint64_t earlier = tally_get(before, &row->labels)->values[0];

			assert_true(row->values[0] >= earlier);
			increase += row->values[0] - earlier;
			row_add(tally_get(now, &row->labels), row);
		}
		assert_int_equal(increase, added);
		assert_in_range(rows->len, 20, 20 + 10 + 1);
		assert_true(g_hash_table_size(set.series) < 250);
		assert_true(second < 210 || shown(&set, "latecomer") != ABSENT);
		g_hash_table_unref(before);
		before = now;
	}
	hotset_clear(&set);
}

/* A host that runs one new program a second would take an hour to reach the limit. */
static void names_that_never_return_are_forgotten(void **state)
{
	struct hotset set;

	hotset_init(&set, DEFAULT_MAX_SERIES);
	for (uint64_t second = 1; second < 3600; second++) {
		g_autofree char *name = g_strdup_printf("f%lu", second);

		add(&set, second, name, 10);
		assert_in_range(g_hash_table_size(set.series), 1, 700);
		assert_int_equal(g_hash_table_size(set.series), set.nr[SERIES_CANDIDATE] +
									set.nr[SERIES_HOT] +
									set.nr[SERIES_COOLING]);
	}
	hotset_clear(&set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cold_series_stops_lingers_and_goes),
		cmocka_unit_test(a_cooling_series_takes_up_where_it_stopped),
		cmocka_unit_test(names_that_never_return_are_forgotten),
		cmocka_unit_test(a_frequent_event_leaves_room_for_a_rare_one),
		cmocka_unit_test(under_churn_increases_balance_and_series_stay_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
