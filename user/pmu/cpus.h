/* SPDX-License-Identifier: GPL-2.0-only */
/* Sets of CPUs, from the lists in sysfs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_CPUS 8192 /* the largest CONFIG_NR_CPUS */

struct cpus {
	uint64_t words[MAX_CPUS / 64];
};

static inline bool cpus_has(const struct cpus *cpus, unsigned int cpu)
{
	return cpu < MAX_CPUS && (cpus->words[cpu / 64] >> (cpu % 64) & 1);
}

/* Parses a list such as "0-3,8". Returns false if it is NULL or malformed. */
bool cpus_parse(struct cpus *cpus, const char *list);

/* Reads "online" or "present" of this machine. */
bool cpus_read(struct cpus *cpus, const char *which);

/* The highest member plus one. */
unsigned int cpus_limit(const struct cpus *cpus);
