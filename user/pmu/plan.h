/* SPDX-License-Identifier: GPL-2.0-only */
/* From a machine and the user's wishes to the events worth trying. Opens nothing. */
#pragma once

#include "pmu/event.h"
#include "pmu/machine.h"
#include "pmu/source.h"

#define DEFAULT_FREQUENCY 99

/* The name of the branch recorder among the sources; "branches" is an event. */
#define SOURCE_BRANCH_RECORDS "branch-records"

enum branch_mode {
	BRANCHES_AUTO,
	BRANCHES_SAMPLE,   /* the event carries its own branch stack */
	BRANCHES_SNAPSHOT, /* the BPF program reads the recorder */
	BRANCHES_OFF,
};

struct wishes {
	const struct event *event; /* NULL: the best that the machine has */
	enum branch_mode branches;
	uint64_t frequency; /* 0: DEFAULT_FREQUENCY, unless there is a period */
	uint64_t period;
};

/* One way to sample. */
struct choice {
	const struct event *event;
	struct perf_event_attr attr;
	enum branch_mode branches; /* never BRANCHES_AUTO */
	unsigned int branch_depth;
	bool stale_tails; /* see SAMPLE_STALE_TAIL */
	struct perf_event_attr
		companion; /* keeps the recorder on; its size is 0 if there is none */
};

struct plan {
	struct choice choices[4]; /* best first */
	size_t nr_choices;
	struct sources sources; /* those known to be missing without trying */
};

/* Fails if the user asked by name for something that the machine lacks. */
int plan_make(const struct machine *machine, const struct wishes *wishes, struct plan *plan,
	      struct error *error);

/* @attr as it must be opened on @cpu. */
struct perf_event_attr plan_attr_for_cpu(const struct machine *machine,
					 const struct perf_event_attr *attr, unsigned int cpu);
