// SPDX-License-Identifier: GPL-2.0-only
#include "export/metrics.h"

#include "export/exposition.h"

#define ALWAYS (-1)

struct family {
	const char *name;
	const char *help;
	int value;
	/* A row is left out while this value is 0: what hardware does not report is absent. */
	int shown_if;
};

static const struct family by_event[] = {
	{ "skidless_samples_total", "Samples accounted.", VALUE_SAMPLES, ALWAYS },
	{ "skidless_exact_samples_total", "Samples that the hardware marked exact.", VALUE_EXACT,
	  VALUE_EXACT },
	{},
};

static const struct family by_sampled_function[] = {
	{ "skidless_function_samples_total", "Samples, by the function that they fell in.",
	  VALUE_SAMPLES, ALWAYS },
	{ "skidless_function_events_total", "The sum of the periods of those samples.",
	  VALUE_EVENTS, ALWAYS },
	{},
};

static const struct family by_branch_source[] = {
	{ "skidless_branches_total", "Sampled branch records, by the function of their source.",
	  VALUE_BRANCHES, ALWAYS },
	{ "skidless_branch_mispredicts_total", "Those of the records that were mispredicted.",
	  VALUE_MISPREDICTS, VALUE_JUDGED },
	{ "skidless_branch_cycles_total", "Cycles from the previous branch to each of the records.",
	  VALUE_CYCLES, VALUE_CYCLES },
	{},
};

struct metrics *metrics_new(unsigned int max_series)
{
	struct metrics *metrics = g_new0(struct metrics, 1);

	metrics->totals.events = tally_new();
	hotset_init(&metrics->samples, max_series);
	hotset_init(&metrics->branches, max_series);
	return metrics;
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	g_hash_table_unref(metrics->totals.events);
	hotset_clear(&metrics->samples);
	hotset_clear(&metrics->branches);
	g_free(metrics);
}

void metrics_expect(struct metrics *metrics, const char *event)
{
	tally_get(metrics->totals.events, &(struct labels){ event });
}

void metrics_add(struct metrics *metrics, const struct summary *summary, uint64_t now)
{
	table_for_each(struct row, row, summary->totals.events)
		row_add(tally_get(metrics->totals.events, &row->labels), row);
	for (int type = 0; type < BRANCH_TYPES; type++)
		metrics->totals.branch_types[type] += summary->totals.branch_types[type];
	for (int reason = 0; reason < NR_DROPS; reason++)
		metrics->totals.drops[reason] += summary->totals.drops[reason];
	hotset_add(&metrics->samples, summary->samples, now);
	hotset_add(&metrics->branches, summary->branches, now);
}

/* Frees @rows. */
static void expose_rows(GString *out, const struct family *family, GPtrArray *rows)
{
	for (; family->name; family++) {
		bool started = false;

		pointers_for_each(struct row, row, rows) {
			const struct label labels[] = {
				{ "event", row->labels.event },
				{ "service", row->labels.service },
				{ "object", row->labels.object },
				{ "function", row->labels.function },
			};

			if (family->shown_if != ALWAYS && !row->values[family->shown_if])
				continue;
			if (!started)
				expose_family(out, family->name, "counter", family->help);
			started = true;
			expose_count(out, family->name, labels, G_N_ELEMENTS(labels),
				     row->values[family->value]);
		}
	}
	g_ptr_array_unref(rows);
}

static void expose_branch_types(GString *out, const uint64_t *counts)
{
	static const char name[] = "skidless_branch_types_total";
	bool started = false;

	for (int type = 0; type < BRANCH_TYPES; type++) {
		if (!counts[type])
			continue;
		if (!started)
			expose_family(out, name, "counter", "Sampled branch records, by kind.");
		started = true;
		expose_count(out, name, &(struct label){ "type", branch_type_name(type) }, 1,
			     counts[type]);
	}
}

static void expose_drops(GString *out, const uint64_t *counts)
{
	static const char name[] = "skidless_dropped_total";

	expose_family(out, name, "counter",
		      "What was left out. The first word of the reason says what is counted.");
	for (int reason = 0; reason < NR_DROPS; reason++)
		expose_count(out, name, &(struct label){ "reason", drop_name(reason) }, 1,
			     counts[reason]);
}

static void expose_sources(GString *out, const struct sources *sources)
{
	static const char name[] = "skidless_source_info";

	expose_family(out, name, "gauge", "What the agent samples, and why not the rest.");
	for (const struct source *source = sources->rows; source < sources->rows + sources->nr;
	     source++) {
		const struct label labels[] = {
			{ "source", source->name },
			{ "state", source_state_name(source->state) },
			{ "reason", source->reason },
		};

		expose_count(out, name, labels, G_N_ELEMENTS(labels), 1);
	}
}

void metrics_expose(const struct metrics *metrics, const struct sources *sources, GString *out)
{
	expose_rows(out, by_event, tally_sorted(metrics->totals.events));
	expose_rows(out, by_sampled_function, hotset_rows(&metrics->samples));
	expose_rows(out, by_branch_source, hotset_rows(&metrics->branches));
	expose_branch_types(out, metrics->totals.branch_types);
	expose_drops(out, metrics->totals.drops);
	if (sources)
		expose_sources(out, sources);
}
