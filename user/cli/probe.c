// SPDX-License-Identifier: GPL-2.0-only
/* skidless probe: what `run` would sample here, and why not the rest. */
#include "cli/counting.h"
#include "cli/sampling.h"
#include "export/inventory.h"
#include "sampler/choose.h"

enum {
	OPTION_JSON = OPTION_AFTER_SAMPLING,
	OPTION_COUNT,
};

struct probe_options {
	struct sampler_options sampler;
	struct count_plan *counts;
	bool json;
};

/* Goes as far as `run` does before it starts to sample. */
static int probe(const struct wishes *wishes, struct choice *choice, struct sources *sources,
		 struct error *error)
{
	owned(machine) struct machine *machine = machine_describe_this();
	owned(program) struct program *program = NULL;
	struct program_options options = { .nr_cpus = 1 };
	int r;

	r = choose(machine, wishes, choice, sources, error);
	if (r < 0)
		return r;
	r = sampler_settings(choice, &options.settings, sources, error);
	if (r < 0)
		return r;
	return program_load(&options, &program, error);
}

static void print_table(const struct choice *choice, const struct sources *sources,
			const struct count_plan *counts)
{
	int width = 16;

	for (size_t i = 0; i < sources->nr; i++)
		width = MAX(width, (int)strlen(sources->rows[i].name));
	printf("%-*s %-12s %s\n", width, "Source", "State", "Why not, and what to do");
	for (const struct source *source = sources->rows; source < sources->rows + sources->nr;
	     source++)
		printf("%-*s %-*s%s\n", width, source->name, *source->reason ? 13 : 0,
		       source_state_name(source->state), source->reason);

	putchar('\n');
	inventory_print(counts, stdout);
	printf("\n'skidless run' would sample %s", choice->event->name);
	if (choice->branch_depth)
		printf(", with up to %u branch records each time", choice->branch_depth);
	puts(".");
}

static void print_json(const struct choice *choice, const struct sources *sources,
		       const struct count_plan *counts)
{
	json_object *root = json_object_new_object(), *list;

	json_set_text(root, "event", choice->event->name);
	json_set_count(root, "branch_depth", choice->branch_depth);
	list = json_set(root, "sources", json_object_new_array());
	for (size_t i = 0; i < sources->nr; i++) {
		json_object *item = json_append_object(list);

		json_set_text(item, "source", sources->rows[i].name);
		json_set_text(item, "state", source_state_name(sources->rows[i].state));
		json_set_text(item, "reason", sources->rows[i].reason);
	}
	json_set(root, "pmus", inventory_json(counts));
	json_print(root, stdout);
}

static int on_option(void *data, int option, const char *value, struct error *error)
{
	struct probe_options *options = data;

	if (option == OPTION_COUNT)
		return count_plan_add(options->counts, value, error);
	if (option != OPTION_JSON)
		return parse_sampling_option(&options->sampler, option, value, error);
	options->json = true;
	return 0;
}

static int probe_main(int argc, char **argv)
{
	static const struct option table[] = {
		OPTIONS_SOURCE,
		{ "count", required_argument, NULL, OPTION_COUNT },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	owned(count_plan) struct count_plan *counts = count_plan_new("");
	owned(counters) struct counters *counters = NULL;
	struct probe_options options = { .counts = counts };
	struct sources sources;
	struct choice choice;
	struct error error;

	parse_options(&probe_command, argc, argv, table, NULL, on_option, &options);
	if (probe(&options.sampler.wishes, &choice, &sources, &error) < 0 ||
	    start_counting(counts, &sources, &counters, &error) < 0)
		return say_error(&error, EXIT_FAILED);
	(options.json ? print_json : print_table)(&choice, &sources, counts);
	return finish_output();
}

const struct command probe_command = {
	"probe",
	"say what this machine can sample, and for the rest, why not",
	"Usage: skidless probe [OPTION]...\n"
	"Say what 'skidless run' would sample with these options, and why not the rest.\n"
	"List every PMU; with --json, also their events and fields.\n"
	"\n" HELP_SOURCE HELP_COUNT "  --json             print JSON\n"
	"\n"
	"Examples:\n"
	"  sudo skidless probe\n"
	"  sudo skidless probe --event cpu-clock --branches snapshot\n",
	probe_main,
};
