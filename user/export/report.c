// SPDX-License-Identifier: GPL-2.0-only
#include "export/report.h"

#include "base/name.h"
#include "base/words.h"
#include "export/json.h"

#include <inttypes.h>

#define MAX_COLUMN_WIDTH 32

/* The first @top rows of a tally that belong to @event. */
static GPtrArray *top_rows(GHashTable *tally, const char *event, unsigned int top)
{
	g_autoptr(GPtrArray) all = tally_sorted(tally);
	GPtrArray *rows = g_ptr_array_new();

	pointers_for_each(struct row, row, all)
		if (row->labels.event == event && rows->len < top)
			g_ptr_array_add(rows, row);
	return rows;
}

static struct row sum_of(GHashTable *tally)
{
	struct row sum = {};

	table_for_each(struct row, row, tally)
		row_add(&sum, row);
	return sum;
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

struct widths {
	int service;
	int object;
};

static struct widths widths_of(GPtrArray *rows)
{
	size_t service = strlen("Service"), object = strlen("Object");

	pointers_for_each(struct row, row, rows) {
		service = MAX(service, strlen(row->labels.service));
		object = MAX(object, strlen(row->labels.object));
	}
	return (struct widths){ (int)MIN(service, MAX_COLUMN_WIDTH),
				(int)MIN(object, MAX_COLUMN_WIDTH) };
}

static void print_labels(const struct labels *labels, struct widths widths, FILE *out)
{
	g_autofree char *service = printable(labels->service), *object = printable(labels->object);
	g_autofree char *function = printable(labels->function);

	fprintf(out, "  %-*s  %-*s  %s\n", widths.service, service, widths.object, object,
		function);
}

static const struct labels headings = { NULL, "Service", "Object", "Function" };

static void print_event(const struct summary *summary, const struct row *total, unsigned int top,
			FILE *out)
{
	g_autoptr(GPtrArray) rows =
		top_rows(summary->tallies[TALLY_SAMPLES], total->labels.event, top);
	g_autofree char *event = printable(total->labels.event);
	uint64_t events = total->values[VALUE_EVENTS];
	struct widths widths = widths_of(rows);

	fprintf(out, "%" PRIu64 " samples of %s", total->values[VALUE_COUNT], event);
	if (total->values[VALUE_EXACT])
		fprintf(out, ", %" PRIu64 " exact", total->values[VALUE_EXACT]);
	fprintf(out, "\n%9s %7s %9s", "Samples", "Self", "On stack");
	print_labels(&headings, widths, out);
	pointers_for_each(struct row, row, rows) {
		fprintf(out, "%9" PRIu64 " %6.1f%% %8.1f%%", row->values[VALUE_COUNT],
			percent(row->values[VALUE_EVENTS], events),
			percent(row->values[VALUE_ON_STACK], events));
		print_labels(&row->labels, widths, out);
	}
	fputc('\n', out);
}

static void print_branches(const struct summary *summary, unsigned int top, FILE *out)
{
	g_autoptr(GPtrArray) rows = top_rows(summary->tallies[TALLY_BRANCHES], NULL, top);
	struct row total = sum_of(summary->tallies[TALLY_BRANCHES]);
	struct widths widths = widths_of(rows);

	if (!rows->len)
		return;
	fprintf(out, "%" PRIu64 " branch records", total.values[VALUE_COUNT]);
	if (total.values[VALUE_JUDGED])
		fprintf(out, ", %" PRIu64 " mispredicted", total.values[VALUE_MISPREDICTS]);
	fprintf(out, "\n%9s %7s %9s", "Records", "Share", "Missed");
	print_labels(&headings, widths, out);
	pointers_for_each(struct row, row, rows) {
		fprintf(out, "%9" PRIu64 " %6.1f%% ", row->values[VALUE_COUNT],
			percent(row->values[VALUE_COUNT], total.values[VALUE_COUNT]));
		if (row->values[VALUE_JUDGED])
			fprintf(out, "%8.1f%%",
				percent(row->values[VALUE_MISPREDICTS], row->values[VALUE_JUDGED]));
		else
			fprintf(out, "%9s", "-");
		print_labels(&row->labels, widths, out);
	}
	fputc('\n', out);
}

static void print_memory(const struct summary *summary, unsigned int top, FILE *out)
{
	g_autoptr(GPtrArray) rows = top_rows(summary->tallies[TALLY_MEMORY], NULL, top);
	struct widths widths = widths_of(rows);

	if (!rows->len)
		return;
	fprintf(out, "%" PRIu64 " loads and stores\n%9s %7s  %-5s %-8s",
		sum_of(summary->tallies[TALLY_MEMORY]).values[VALUE_COUNT], "Samples", "Cycles",
		"Op", "Level");
	print_labels(&headings, widths, out);
	pointers_for_each(struct row, row, rows) {
		fprintf(out, "%9" PRIu64 " ", row->values[VALUE_COUNT]);
		if (row->values[VALUE_TIMED])
			fprintf(out, "%7" PRIu64,
				row->values[VALUE_LATENCY] / row->values[VALUE_TIMED]);
		else
			fprintf(out, "%7s", "-");
		fprintf(out, "  %-5s %-8s", row->labels.kind, row->labels.level);
		print_labels(&row->labels, widths, out);
	}
	fputc('\n', out);
}

void report_print(const struct summary *summary, unsigned int top, FILE *out)
{
	g_autoptr(GPtrArray) events = tally_sorted(summary->totals.events);
	const uint64_t *drops = summary->totals.drops;
	bool dropped = false;

	pointers_for_each(struct row, total, events)
		print_event(summary, total, top, out);
	print_branches(summary, top, out);
	print_memory(summary, top, out);

	fputs("Left out:", out);
	for (int reason = 0; reason < NR_DROPS; reason++) {
		if (!drops[reason])
			continue;
		fprintf(out, "%s %" PRIu64 " %s", dropped ? "," : "", drops[reason],
			drop_name(reason));
		dropped = true;
	}
	fputs(dropped ? "\n" : " nothing\n", out);
}

static json_object *json_function(json_object *list, const struct row *row)
{
	json_object *item = json_append_object(list);

	json_set_text(item, "service", row->labels.service);
	json_set_text(item, "object", row->labels.object);
	json_set_text(item, "function", row->labels.function);
	return item;
}

static void json_samples(json_object *item, const struct row *row)
{
	json_set_count(item, "samples", row->values[VALUE_COUNT]);
	json_set_count(item, "events", row->values[VALUE_EVENTS]);
	if (row->values[VALUE_EXACT])
		json_set_count(item, "exact", row->values[VALUE_EXACT]);
}

static void json_branches(json_object *item, const struct row *row)
{
	json_set_count(item, "records", row->values[VALUE_COUNT]);
	if (row->values[VALUE_JUDGED])
		json_set_count(item, "mispredicts", row->values[VALUE_MISPREDICTS]);
	if (row->values[VALUE_CYCLES])
		json_set_count(item, "cycles", row->values[VALUE_CYCLES]);
}

static void json_event(json_object *item, const struct summary *summary, const struct row *total,
		       unsigned int top)
{
	g_autoptr(GPtrArray) rows =
		top_rows(summary->tallies[TALLY_SAMPLES], total->labels.event, top);
	json_object *functions;

	json_set_text(item, "event", total->labels.event);
	json_samples(item, total);
	functions = json_set(item, "functions", json_object_new_array());
	pointers_for_each(struct row, row, rows) {
		json_object *function = json_function(functions, row);

		json_samples(function, row);
		json_set_count(function, "events_on_stack", row->values[VALUE_ON_STACK]);
	}
}

static void json_memory(json_object *list, const struct summary *summary, unsigned int top)
{
	g_autoptr(GPtrArray) rows = top_rows(summary->tallies[TALLY_MEMORY], NULL, top);

	pointers_for_each(struct row, row, rows) {
		json_object *item = json_function(list, row);

		json_set_text(item, "op", row->labels.kind);
		json_set_text(item, "level", row->labels.level);
		json_set_count(item, "samples", row->values[VALUE_COUNT]);
		if (row->values[VALUE_TIMED])
			json_set_count(item, "cycles", row->values[VALUE_LATENCY]);
	}
}

void report_print_json(const struct summary *summary, unsigned int top, FILE *out)
{
	g_autoptr(GPtrArray) events = tally_sorted(summary->totals.events);
	g_autoptr(GPtrArray) sources = top_rows(summary->tallies[TALLY_BRANCHES], NULL, top);
	json_object *root = json_object_new_object(), *list, *branches, *dropped;
	struct row total = sum_of(summary->tallies[TALLY_BRANCHES]);

	list = json_set(root, "events", json_object_new_array());
	pointers_for_each(struct row, event, events)
		json_event(json_append_object(list), summary, event, top);

	branches = json_set(root, "branches", json_object_new_object());
	json_branches(branches, &total);
	list = json_set(branches, "functions", json_object_new_array());
	pointers_for_each(struct row, row, sources)
		json_branches(json_function(list, row), row);

	json_memory(json_set(root, "memory", json_object_new_array()), summary, top);
	dropped = json_set(root, "dropped", json_object_new_object());
	for (int reason = 0; reason < NR_DROPS; reason++)
		json_set_count(dropped, drop_name(reason), summary->totals.drops[reason]);
	json_print(root, out);
}
