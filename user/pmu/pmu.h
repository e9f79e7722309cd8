/* SPDX-License-Identifier: GPL-2.0-only */
/* Every PMU that sysfs lists, whether skidless knows its kind or not. */
#pragma once

#include "base/util.h"
#include "pmu/cpus.h"

/* config, config1, config2 and config3 */
#define CONFIG_WORDS 4

/* A file of format/: where a field goes in perf_event_attr. */
struct pmu_format {
	char *name;
	char *text; /* such as "config1:1,6-10" */
	unsigned int word;
	uint64_t bits; /* filled from the lowest up; 0 if the text makes no sense to us */
};

/* A file of events/. */
struct pmu_event {
	char *name;
	char *terms;	  /* such as "event=0x2a,umask=0x1" */
	char *unit;	  /* of a count times the scale; or NULL */
	double scale;	  /* 1 if sysfs gives none */
	bool is_snapshot; /* a level, such as a temperature, and not a count */
};

struct pmu {
	char *name;
	char *directory;
	uint32_t type;
	bool is_core; /* named "cpu", or one of several that each have `cpus` */

	/* The text of these files at discovery, or NULL. */
	char *cpumask;	       /* one CPU for each instance of a shared PMU */
	char *cpus;	       /* the cores that have this PMU */
	char *associated_cpus; /* the CPUs that a shared PMU may move to */
	char *identifier;

	/* Both sorted by name. */
	GPtrArray *formats; /* struct pmu_format */
	GPtrArray *events;  /* struct pmu_event */
};

/* Sorted by name. @root is "", or a copy of /, of /sys or of the PMUs. The array owns its struct
 * pmu. */
GPtrArray *pmus_discover(const char *root);

/* These three return NULL for an unknown name. As in perf, an event's name may be in any case. */
const struct pmu *pmus_find(GPtrArray *pmus, const char *name);
const struct pmu_format *pmu_format(const struct pmu *pmu, const char *name);
const struct pmu_event *pmu_event(const struct pmu *pmu, const char *name);

static inline bool pmu_has_format(const struct pmu *pmu, const char *name)
{
	return pmu_format(pmu, name);
}

static inline bool pmu_has_event(const struct pmu *pmu, const char *name)
{
	return pmu_event(pmu, name);
}

/* A number in caps/; 0 if there is none. */
int64_t pmu_cap(const struct pmu *pmu, const char *name);

/* The CPUs on which to open the PMU's events, as sysfs has them now. Some may be offline. */
void pmu_read_cpus(const struct pmu *pmu, struct cpus *cpus);

/* The number of a word such as "config1"; -1 for any other name. */
int config_word(const char *name);
