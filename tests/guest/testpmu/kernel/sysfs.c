// SPDX-License-Identifier: GPL-2.0-only
/* Turns a unit's lists of files into attribute groups. They last as long as the kernel. */
#include "testpmu.h"

#include <linux/slab.h>

#define MAX_FILES 16 /* in one directory */

static const char *const directories[] = { "format", "events", "caps" };

static ssize_t cpus_show(struct device *device, struct device_attribute *attribute, char *page)
{
	const struct unit *unit = container_of(dev_get_drvdata(device), struct unit, pmu);
	struct cpumask cpus = {};
	int cpu;

	for_each_online_cpu(cpu) if (testpmu_has_cpu(unit->spec, cpu)) cpumask_set_cpu(cpu, &cpus);
	return cpumap_print_to_pagebuf(true, page, &cpus);
}

static DEVICE_ATTR_RO(cpus);
static struct attribute *cpus_attributes[] = { &dev_attr_cpus.attr, NULL };
static const struct attribute_group cpus_group = { .attrs = cpus_attributes };

static void *allocate(size_t size)
{
	return kzalloc(size, GFP_KERNEL | __GFP_NOFAIL);
}

static struct attribute *attribute_of(const struct sysfs_file *file)
{
	struct perf_pmu_events_attr *attribute = allocate(sizeof(*attribute));

	sysfs_attr_init(&attribute->attr.attr);
	attribute->attr.attr.name = file->name;
	attribute->attr.attr.mode = 0444;
	attribute->attr.show = perf_event_sysfs_show;
	attribute->event_str = file->text;
	return &attribute->attr.attr;
}

/* Returns NULL if the unit has no file in that directory. */
static struct attribute_group *group_of(const struct unit_spec *spec, const char *directory)
{
	struct attribute *found[MAX_FILES + 1] = {};
	struct attribute_group *group;
	size_t nr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(spec->files); i++)
		for (const struct sysfs_file *file = spec->files[i]; file && file->name; file++)
			if (!strcmp(file->directory, directory) && !WARN_ON(nr == MAX_FILES))
				found[nr++] = attribute_of(file);
	if (!nr)
		return NULL;

	group = allocate(sizeof(*group));
	group->name = directory;
	group->attrs = memcpy(allocate(sizeof(found)), found, sizeof(found));
	return group;
}

const struct attribute_group **testpmu_sysfs_groups(const struct unit_spec *spec)
{
	const struct attribute_group **groups =
		allocate((ARRAY_SIZE(directories) + 2) * sizeof(*groups));
	size_t nr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		groups[nr] = group_of(spec, directories[i]);
		if (groups[nr])
			nr++;
	}
	if (spec->cpus != CPUS_ALL)
		groups[nr] = &cpus_group;
	return groups;
}
