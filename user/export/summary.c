// SPDX-License-Identifier: GPL-2.0-only
#include "export/summary.h"

#include "base/name.h"

struct summary *summary_new(bool with_callers)
{
	struct summary *summary = g_new(struct summary, 1);

	*summary = (struct summary){ { tally_new() }, tally_new(), tally_new(), with_callers };
	return summary;
}

void summary_free(struct summary *summary)
{
	if (!summary)
		return;
	g_hash_table_unref(summary->totals.events);
	g_hash_table_unref(summary->samples);
	g_hash_table_unref(summary->branches);
	g_free(summary);
}

static struct row *row_at(GHashTable *tally, const char *event, const char *service,
			  const struct location *location, const char *unknown)
{
	struct labels labels = {
		event,
		service,
		location->object ? location->object->name : unknown,
		location->function ?: unknown,
	};

	return tally_get(tally, &labels);
}

/* A function that is on the stack several times counts once. */
static void add_callers(struct summary *summary, const struct profile *profile,
			const struct profile_sample *sample, const char *unknown)
{
	struct row *rows[MAX_FRAMES];

	for (uint32_t i = 0; i < sample->depth; i++) {
		uint32_t first = 0;

		rows[i] = row_at(summary->samples, sample->event, sample->service,
				 profile_location(profile, sample->location + i), unknown);
		while (rows[first] != rows[i])
			first++;
		if (first == i)
			rows[i]->values[VALUE_ON_STACK] += sample->period;
	}
}

void summary_add(struct summary *summary, const struct profile *profile)
{
	const char *unknown = name_new("unknown");
	struct totals *totals = &summary->totals;

	array_for_each(struct profile_sample, sample, profile->samples) {
		const struct row row = {
			.labels.event = sample->event,
			.values[VALUE_SAMPLES] = sample->count,
			.values[VALUE_EVENTS] = sample->period,
			.values[VALUE_EXACT] = sample->exact ? sample->count : 0,
		};

		row_add(tally_get(totals->events, &row.labels), &row);
		row_add(row_at(summary->samples, sample->event, sample->service,
			       profile_location(profile, sample->location), unknown),
			&row);
		if (summary->with_callers)
			add_callers(summary, profile, sample, unknown);
	}

	array_for_each(struct profile_branch, branch, profile->branches) {
		const struct branch_facts *facts = &branch->facts;
		const struct row row = {
			.values[VALUE_BRANCHES] = facts->count,
			.values[VALUE_JUDGED] = facts->judged ? facts->count : 0,
			.values[VALUE_MISPREDICTS] = facts->mispredicts,
			.values[VALUE_CYCLES] = facts->cycles,
		};

		totals->branch_types[facts->type] += facts->count;
		row_add(row_at(summary->branches, NULL, branch->service,
			       profile_location(profile, branch->location), unknown),
			&row);
	}

	for (int reason = 0; reason < NR_DROPS; reason++)
		totals->drops[reason] += profile->drops[reason];
	name_unref(unknown);
}

const char *branch_type_name(unsigned int type)
{
	/* perf's own names, in the order of PERF_BR_* and then PERF_BR_NEW_*. */
	static const char *const names[BRANCH_TYPES] = {
		"unknown",    "cond",	 "uncond", "ind",	"call",	      "ind_call",
		"ret",	      "syscall", "sysret", "cond_call", "cond_ret",   "eret",
		"irq",	      "serror",	 "no_tx",  "extended",	"fault_algn", "fault_data",
		"fault_inst", "arch_1",	 "arch_2", "arch_3",	"arch_4",     "arch_5",
		"new_8",      "new_9",	 "new_10", "new_11",	"new_12",     "new_13",
		"new_14",     "new_15",
	};

	return names[type];
}

const char *drop_name(enum skid_drop reason)
{
	static const char *const names[NR_DROPS] = {
		[DROP_SAMPLE_FILTERED] = "sample_filtered",
		[DROP_SAMPLE_RING_FULL] = "sample_ring_full",
		[DROP_SAMPLE_LOST] = "sample_lost",
		[DROP_STACK_RING_FULL] = "stack_ring_full",
		[DROP_BRANCH_RING_FULL] = "branch_ring_full",
		[DROP_BRANCH_PADDING] = "branch_padding",
		[DROP_BRANCH_WRONG_PATH] = "branch_wrong_path",
		[DROP_BRANCH_STALE] = "branch_stale",
		[DROP_BRANCH_TOO_DEEP] = "branch_too_deep",
		[DROP_RECORD_LOST] = "record_lost",
	};

	return names[reason];
}
