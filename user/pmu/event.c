// SPDX-License-Identifier: GPL-2.0-only
#include "pmu/event.h"

#include "base/util.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct event events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
};

int event_by_name(const char *name, const struct event **result, struct error *error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (const struct event *event = events; event < events + G_N_ELEMENTS(events); event++) {
		if (g_str_equal(name, event->name) || g_strcmp0(name, event->alias) == 0) {
			*result = event;
			return 0;
		}
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", event->name);
	}
	return fail(error, -ENOENT, "unknown event '%.200s': choose one of %s", name, names->str);
}

const struct event *event_by_config(uint32_t type, uint64_t config)
{
	/* On hybrid CPUs, the upper half of a hardware event says which PMU is meant. */
	if (type == PERF_TYPE_HARDWARE)
		config &= PERF_HW_EVENT_MASK;

	for (const struct event *event = events; event < events + G_N_ELEMENTS(events); event++)
		if (event->type == type && event->config == config)
			return event;
	return NULL;
}
