// SPDX-License-Identifier: GPL-2.0-only
#include "pmu/cpus.h"

#include "base/util.h"

bool cpus_parse(struct cpus *cpus, const char *list)
{
	g_auto(GStrv) ranges = g_strsplit(list ?: "", ",", -1);

	*cpus = (struct cpus){};
	for (char **range = ranges; *range; range++) {
		g_auto(GStrv) ends = g_strsplit(*range, "-", 2);
		guint64 first, last;

		if (!ends[0] ||
		    !g_ascii_string_to_unsigned(ends[0], 10, 0, MAX_CPUS - 1, &first, NULL) ||
		    !g_ascii_string_to_unsigned(ends[1] ?: ends[0], 10, first, MAX_CPUS - 1, &last,
						NULL))
			return false;
		for (uint64_t cpu = first; cpu <= last; cpu++)
			cpus->words[cpu / 64] |= 1ULL << (cpu % 64);
	}
	return list;
}

bool cpus_read(struct cpus *cpus, const char *which)
{
	g_autofree char *list = read_text("/sys/devices/system/cpu/%s", which);

	return cpus_parse(cpus, list);
}

unsigned int cpus_limit(const struct cpus *cpus)
{
	unsigned int limit = MAX_CPUS;

	while (limit && !cpus_has(cpus, limit - 1))
		limit--;
	return limit;
}
