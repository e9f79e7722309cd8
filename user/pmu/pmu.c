// SPDX-License-Identifier: GPL-2.0-only
#include "pmu/pmu.h"

#include <math.h>

int config_word(const char *name)
{
	static const char *const words[CONFIG_WORDS] = { "config", "config1", "config2",
							 "config3" };

	for (int word = 0; word < CONFIG_WORDS; word++)
		if (g_str_equal(name, words[word]))
			return word;
	return -1;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Sorted so that uncore_cha_2 comes before uncore_cha_10. */
static GPtrArray *list_directory(const char *parent, const char *child)
{
	g_autofree char *path = g_strconcat(parent, "/", child, NULL);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	const char *name;

	while (directory && (name = g_dir_read_name(directory)))
		g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, compare_names);
	return names;
}

static void format_free(void *data)
{
	struct pmu_format *format = data;

	g_free(format->name);
	g_free(format->text);
	g_free(format);
}

static void event_free(void *data)
{
	struct pmu_event *event = data;

	g_free(event->name);
	g_free(event->terms);
	g_free(event->unit);
	g_free(event);
}

static void pmu_free(void *data)
{
	struct pmu *pmu = data;

	g_free(pmu->name);
	g_free(pmu->directory);
	g_free(pmu->cpumask);
	g_free(pmu->cpus);
	g_free(pmu->associated_cpus);
	g_free(pmu->identifier);
	g_ptr_array_unref(pmu->formats);
	g_ptr_array_unref(pmu->events);
	g_free(pmu);
}

static void add_format(struct pmu *pmu, const char *name)
{
	char *text = read_text("%s/format/%s", pmu->directory, name);
	g_auto(GStrv) halves = g_strsplit(text ?: "", ":", 2);
	struct pmu_format *format = g_new0(struct pmu_format, 1);
	int word = halves[0] ? config_word(halves[0]) : -1;
	struct cpus bits; /* ranges of bits are written like ranges of CPUs */

	*format = (struct pmu_format){ g_strdup(name), text ?: g_strdup("") };
	if (word >= 0 && cpus_parse(&bits, halves[1]) && cpus_limit(&bits) <= 64) {
		format->word = word;
		format->bits = bits.words[0];
	}
	g_ptr_array_add(pmu->formats, format);
}

/* A dot alone does not tell: an event's name may have one too. */
static bool describes_another_file(const char *name)
{
	static const char *const suffixes[] = { ".scale", ".unit", ".per-pkg", ".snapshot", NULL };

	return g_strv_contains(suffixes, strrchr(name, '.') ?: "");
}

static void add_event(struct pmu *pmu, const char *name)
{
	g_autofree char *terms = read_text("%s/events/%s", pmu->directory, name);
	g_autofree char *scale = NULL;
	struct pmu_event *event;

	if (!terms || describes_another_file(name))
		return;
	scale = read_text("%s/events/%s.scale", pmu->directory, name);
	event = g_new0(struct pmu_event, 1);
	event->name = g_strdup(name);
	event->terms = g_steal_pointer(&terms);
	event->unit = read_text("%s/events/%s.unit", pmu->directory, name);
	event->is_snapshot = read_number(0, "%s/events/%s.snapshot", pmu->directory, name);
	event->scale = scale ? g_ascii_strtod(scale, NULL) : 1;
	/* Without its scale, a unit would be a wrong one. */
	if (!isfinite(event->scale) || event->scale <= 0) {
		event->scale = 1;
		g_clear_pointer(&event->unit, g_free);
	}
	g_ptr_array_add(pmu->events, event);
}

static struct pmu *read_pmu(const char *directory, const char *name, uint32_t type)
{
	g_autoptr(GPtrArray) formats = list_directory(directory, "format");
	g_autoptr(GPtrArray) events = list_directory(directory, "events");
	struct pmu *pmu = g_new0(struct pmu, 1);

	*pmu = (struct pmu){
		.name = g_strdup(name),
		.directory = g_strdup(directory),
		.type = type,
		.cpumask = read_text("%s/cpumask", directory),
		.cpus = read_text("%s/cpus", directory),
		.associated_cpus = read_text("%s/associated_cpus", directory),
		.identifier = read_text("%s/identifier", directory),
		.formats = g_ptr_array_new_with_free_func(format_free),
		.events = g_ptr_array_new_with_free_func(event_free),
	};
	pmu->is_core = pmu->cpus || g_str_equal(name, "cpu");
	pointers_for_each(char, format, formats)
		add_format(pmu, format);
	pointers_for_each(char, event, events)
		add_event(pmu, event);
	return pmu;
}

#define DEVICES "/bus/event_source/devices"

/* People copy a machine's root, or its /sys, or just the PMUs. */
static char *devices_under(const char *root)
{
	static const char *const places[] = { "/sys" DEVICES, DEVICES };

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_strconcat(root, places[i], NULL);

		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			return g_steal_pointer(&path);
	}
	return g_strdup(root);
}

GPtrArray *pmus_discover(const char *root)
{
	g_autofree char *devices = devices_under(root);
	g_autoptr(GPtrArray) names = list_directory(devices, ".");
	GPtrArray *pmus = g_ptr_array_new_with_free_func(pmu_free);

	pointers_for_each(char, name, names) {
		g_autofree char *directory = g_strconcat(devices, "/", name, NULL);
		int64_t type = read_number(-1, "%s/type", directory);

		if (type >= 0 && type <= UINT32_MAX)
			g_ptr_array_add(pmus, read_pmu(directory, name, type));
	}
	return pmus;
}

const struct pmu *pmus_find(GPtrArray *pmus, const char *name)
{
	pointers_for_each(struct pmu, pmu, pmus)
		if (g_str_equal(pmu->name, name))
			return pmu;
	return NULL;
}

const struct pmu_format *pmu_format(const struct pmu *pmu, const char *name)
{
	pointers_for_each(struct pmu_format, format, pmu->formats)
		if (g_str_equal(format->name, name))
			return format;
	return NULL;
}

const struct pmu_event *pmu_event(const struct pmu *pmu, const char *name)
{
	pointers_for_each(struct pmu_event, event, pmu->events)
		if (g_ascii_strcasecmp(event->name, name) == 0)
			return event;
	return NULL;
}

int64_t pmu_cap(const struct pmu *pmu, const char *name)
{
	return read_number(0, "%s/caps/%s", pmu->directory, name);
}

void pmu_read_cpus(const struct pmu *pmu, struct cpus *cpus)
{
	g_autofree char *list = NULL;

	if (!pmu->cpumask && !pmu->cpus) {
		memset(cpus, 0xff, sizeof(*cpus));
		return;
	}
	list = read_text("%s/%s", pmu->directory, pmu->cpumask ? "cpumask" : "cpus");
	if (!cpus_parse(cpus, list))
		*cpus = (struct cpus){};
}
