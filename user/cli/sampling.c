// SPDX-License-Identifier: GPL-2.0-only
#include "cli/sampling.h"

static int parse_branches(struct wishes *wishes, const char *value, struct error *error)
{
	static const char *const modes[] = {
		[BRANCHES_AUTO] = "auto",
		[BRANCHES_SAMPLE] = "sample",
		[BRANCHES_SNAPSHOT] = "snapshot",
		[BRANCHES_OFF] = "off",
	};

	for (size_t mode = 0; mode < G_N_ELEMENTS(modes); mode++) {
		if (g_str_equal(value, modes[mode])) {
			wishes->branches = mode;
			return 0;
		}
	}
	return fail(error, -EINVAL, "--branches takes auto, sample, snapshot or off, not '%s'",
		    value);
}

static int too_many(const char *what, struct error *error)
{
	return fail(error, -E2BIG, "at most %d %s can be given: name a cgroup that holds them all",
		    FILTER_MAX, what);
}

static int parse_pids(struct target_list *targets, const char *value, struct error *error)
{
	g_auto(GStrv) words = g_strsplit(value, ",", -1);
	char **word = words;

	do {
		uint64_t pid;
		int r = parse_number("pid", *word ? g_strstrip(*word) : "", 1, INT_MAX, &pid,
				     error);

		if (r < 0)
			return r;
		if (targets->nr_pids == FILTER_MAX)
			return too_many("PIDs", error);
		targets->pids[targets->nr_pids++] = pid;
	} while (*++word);
	return 0;
}

int parse_sampling_option(struct sampler_options *options, int option, const char *value,
			  struct error *error)
{
	struct target_list *targets = &options->targets;
	struct wishes *wishes = &options->wishes;

	if ((option == OPTION_FREQUENCY && wishes->period) ||
	    (option == OPTION_PERIOD && wishes->frequency))
		return fail(error, -EINVAL,
			    "--frequency and --period exclude each other: give one");

	switch (option) {
	case OPTION_EVENT:
		if (wishes->nr_events == MAX_SAMPLED_EVENTS)
			return fail(error, -E2BIG, "--event can be given at most %d times",
				    MAX_SAMPLED_EVENTS);
		wishes->events[wishes->nr_events++] = value;
		return 0;
	case OPTION_STACKS:
		wishes->recorder_stacks = g_str_equal(value, "recorder");
		if (!wishes->recorder_stacks && !g_str_equal(value, "frame-pointers"))
			return fail(error, -EINVAL,
				    "--stacks takes frame-pointers or recorder, not '%s'", value);
		return 0;
	case OPTION_PRECISE:
		wishes->precise = true;
		return 0;
	case OPTION_MEMORY:
		wishes->memory = true;
		return 0;
	case OPTION_FREQUENCY:
		return parse_number("frequency", value, 1, INT_MAX, &wishes->frequency, error);
	case OPTION_PERIOD:
		return parse_number("period", value, 1, INT64_MAX, &wishes->period, error);
	case OPTION_BRANCHES:
		return parse_branches(wishes, value, error);
	case OPTION_PID:
		return parse_pids(targets, value, error);
	case OPTION_CGROUP:
		if (!*value)
			return fail(error, -EINVAL, "--cgroup takes a path, not an empty string");
		if (targets->nr_cgroups == FILTER_MAX)
			return too_many("cgroups", error);
		targets->cgroups[targets->nr_cgroups++] = value;
		return 0;
	default:
		g_assert_not_reached();
	}
}
