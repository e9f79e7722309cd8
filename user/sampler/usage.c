// SPDX-License-Identifier: GPL-2.0-only
#include "sampler/usage.h"

struct usage *usage_new(void)
{
	struct usage *usage = g_new0(struct usage, 1);

	usage->events = g_ptr_array_new_with_free_func(g_free);
	return usage;
}

void usage_free(struct usage *usage)
{
	if (!usage)
		return;
	g_ptr_array_unref(usage->events);
	g_free(usage);
}

struct event_usage *usage_of(struct usage *usage, const char *name)
{
	struct event_usage *added;

	pointers_for_each(struct event_usage, event, usage->events)
		if (event->name == name)
			return event;
	added = g_new0(struct event_usage, 1);
	added->name = name;
	g_ptr_array_add(usage->events, added);
	return added;
}

/* These count at every privilege level, and the kernel then discards the samples not asked for. */
static bool has_gaps_by_design(const struct choice *choice)
{
	return (choice->flags & (EVENT_NOT_USER | EVENT_NOT_KERNEL)) &&
	       (choice_is_clock(choice) || choice_is_ibs(choice));
}

void usage_add(struct usage *usage, const struct choice *choice, const struct skid_overflows *sums,
	       struct skid_overflows *booked)
{
	uint64_t runs = sums->runs - booked->runs;
	int64_t period = runs ? (int64_t)((sums->periods - booked->periods) / runs) : 0;

	usage->bpf_ns += sums->nanoseconds - booked->nanoseconds;
	usage_of(usage, choice->name)->throttles += sums->throttles - booked->throttles;
	booked->nanoseconds = sums->nanoseconds;
	booked->throttles = sums->throttles;
	booked->periods = sums->periods;
	booked->runs = sums->runs;

	if (period <= 0 || has_gaps_by_design(choice))
		return;
	/* Only whole periods are booked; the rest waits for more. */
	for (int gap = 0; gap < NR_GAPS; gap++) {
		int64_t missed = MAX((sums->unseen[gap] - booked->unseen[gap]) / period, 0);

		usage->missed[gap] += missed;
		booked->unseen[gap] += missed * period;
	}
}
