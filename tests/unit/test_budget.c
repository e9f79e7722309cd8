// SPDX-License-Identifier: GPL-2.0-only
/* The arithmetic of the CPU budget, the duty cycle and the estimate of missed samples. */
#include "sampler/budget.h"
#include "sampler/duty.h"
#include "sampler/usage.h"
#include "unit.h"

#define WINDOW	    (750 * NS_PER_MS)
#define ALLOWANCE   0.01
#define LEAST_SHARE (1.0 / 99)

struct outcome {
	double load; /* the mean, in allowances */
	unsigned int changes;
};

/* Costs @fixed allowances at any rate, is aware of @known, and @sampling more at the full rate. */
static struct outcome live_knowing(struct budget *budget, unsigned int seconds, double fixed,
				   double known, double sampling)
{
	uint64_t windows = seconds * NS_PER_SEC / WINDOW;
	struct outcome outcome = {};

	for (uint64_t i = 0; i < windows; i++) {
		double load = fixed + sampling * budget->share;

		outcome.load += load / (double)windows;
		outcome.changes +=
			budget_book(budget, WINDOW, (uint64_t)(load * ALLOWANCE * WINDOW),
				    (uint64_t)(known * ALLOWANCE * WINDOW), ALLOWANCE, LEAST_SHARE);
	}
	return outcome;
}

static struct outcome live(struct budget *budget, unsigned int seconds, double fixed,
			   double sampling)
{
	return live_knowing(budget, seconds, fixed, 0, sampling);
}

static void neither_the_start_nor_a_burst_lowers_the_rate(void **state)
{
	struct budget budget;

	budget_init(&budget);
	assert_int_equal(live(&budget, 5, 100, 0).changes, 0);
	for (int burst = 0; burst < 10; burst++) {
		assert_int_equal(live(&budget, 60, 0.2, 0.3).changes, 0);
		assert_int_equal(live(&budget, 3, 8, 0.3).changes, 0);
	}
}

static void the_cost_settles_just_inside(void **state)
{
	static const double costs[][2] = { { 0, 1.2 }, { 0, 50 }, { 0.5, 3 }, { 0.8, 10 } };

	for (size_t i = 0; i < G_N_ELEMENTS(costs); i++) {
		struct outcome settled;
		struct budget budget;

		budget_init(&budget);
		live(&budget, 300, costs[i][0], costs[i][1]);
		settled = live(&budget, 600, costs[i][0], costs[i][1]);
		assert_in_range(settled.load * 1000, 800, 1000);
		assert_int_equal(settled.changes, 0);
	}
}

static void the_end_of_a_batch_counts_for_all_its_time(void **state)
{
	const double sampling = 0.5, batch = 0.7;
	const unsigned int batch_windows = 20;
	struct budget budget;

	budget_init(&budget);
	for (unsigned int i = 1; budget.share == 1; i++) {
		double load = sampling + (i % batch_windows ? 0 : batch * batch_windows);

		budget_book(&budget, WINDOW, (uint64_t)(load * ALLOWANCE * WINDOW), 0, ALLOWANCE,
			    LEAST_SHARE);
	}
	assert_in_range(budget.share * (sampling + batch) * 1000, 800, 1000);
}

static void the_rate_has_a_floor_and_comes_back(void **state)
{
	struct budget budget;

	budget_init(&budget);
	live(&budget, 600, 5, 0.2);
	assert_true(budget.share == LEAST_SHARE);
	live(&budget, 60, 0.5, 0.2);
	assert_true(budget.share == 1);
}

static void a_cost_that_no_rate_lowers_leaves_the_samples_half(void **state)
{
	struct budget budget;

	budget_init(&budget);
	assert_int_equal(live_knowing(&budget, 600, 5, 5, 0.4).changes, 0);
	live_knowing(&budget, 600, 5, 5, 2);
	assert_in_range(budget.share * 2 * 1000, 300, 500);
	assert_in_range(live_knowing(&budget, 6000, 0.3, 0.3, 2).load * 1000, 800, 1000);
}

static void each_cycle_has_one_spell_at_a_varying_place(void **state)
{
	struct duty duty = { .on = 10, .cycle = 60 };
	uint64_t time = duty.on, places = 0;

	for (uint64_t cycle = 1; cycle < 5000; cycle++) {
		time += duty_turn(&duty);
		assert_true(duty.resting);
		assert_in_range(time, cycle * 60, cycle * 60 + 50);
		places |= 1ULL << time % 60;
		assert_int_equal(duty_turn(&duty), 10);
		assert_false(duty.resting);
		time += 10;
	}
	assert_int_equal(__builtin_popcountll(places), 50);
}

static void only_whole_periods_count_as_missed(void **state)
{
	const struct choice cycles = { "cycles" };
	struct skid_overflows sums = {}, booked = {};
	struct usage *usage = usage_new();
	/* A run comes late, the next makes up for it, and then runs go missing bit by bit. */
	static const int64_t steps[][2] = {
		{ 900, 0 }, { -900, 0 }, { 2500, 2 }, { 499, 2 }, { 1, 3 }
	};

	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		sums.runs += 10;
		sums.periods += 10000;
		sums.unseen[GAP_SKIPPED] += steps[i][0];
		usage_add(usage, &cycles, &sums, &booked);
		assert_int_equal(usage->missed[GAP_SKIPPED], steps[i][1]);
	}
	assert_int_equal(usage->missed[GAP_THROTTLED], 0);
	usage_free(usage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(neither_the_start_nor_a_burst_lowers_the_rate),
		cmocka_unit_test(the_cost_settles_just_inside),
		cmocka_unit_test(the_end_of_a_batch_counts_for_all_its_time),
		cmocka_unit_test(the_rate_has_a_floor_and_comes_back),
		cmocka_unit_test(a_cost_that_no_rate_lowers_leaves_the_samples_half),
		cmocka_unit_test(each_cycle_has_one_spell_at_a_varying_place),
		cmocka_unit_test(only_whole_periods_count_as_missed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
