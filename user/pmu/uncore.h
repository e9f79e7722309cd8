/* SPDX-License-Identifier: GPL-2.0-only */
/* What is known of counting PMUs beyond what sysfs says. docs/counters.md has the sources. */
#pragma once

#include "pmu/syntax.h"

#define MAX_DEFAULT_GROUPS 6

struct uncore_kind {
	const char *pattern; /* a glob over the names of PMUs */
	/* A mask of ports in config1. Up to Linux 6.12, leaving it at 0 selects none of them. */
	const char *ports;
	/* What to count by default: groups of events, with spaces between the events. */
	const char *groups[MAX_DEFAULT_GROUPS + 1];
};

enum unit {
	UNIT_NONE,
	UNIT_BYTES,
	UNIT_JOULES,
};

/* What one count amounts to. */
struct worth {
	enum unit unit;
	double amount;
};

/* NULL for a PMU that has no default set. */
const struct uncore_kind *uncore_kind(const struct pmu *pmu);

/* UNIT_NONE unless sysfs or a published source gives the unit. */
struct worth uncore_worth(const struct event_spec *spec);
