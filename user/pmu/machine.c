// SPDX-License-Identifier: GPL-2.0-only
#include "pmu/machine.h"

#include <sys/utsname.h>

static const struct {
	const char *uname;
	enum architecture architecture;
} architectures[] = {
	{ "x86_64", ARCH_X86 },
	{ "aarch64", ARCH_ARM64 },
	{ "riscv64", ARCH_RISCV },
};

/* The first CPU speaks for all; on a large machine the whole file is slow to produce. */
static void read_cpuinfo(struct machine *machine, const char *root)
{
	g_autofree char *path = g_strconcat(root, "/proc/cpuinfo", NULL), *line = NULL;
	owned(file) FILE *file = fopen(path, "re");
	size_t size = 0;

	while (file && getline(&line, &size, file) > 1) {
		g_auto(GStrv) words = g_strsplit_set(line, " \t\n_", -1);
		const char *const *list = (const char *const *)words;

		if (g_str_equal(list[0], "flags"))
			machine->is_virtual |= g_strv_contains(list, "hypervisor");
		if (g_str_equal(list[0], "isa"))
			machine->has_ctr |= g_strv_contains(list, "ssctr");
	}
}

/* A core PMU is either the one named "cpu", or one of several that each list their CPUs. */
static void read_pmu(struct machine *machine, const char *devices, const char *name)
{
	g_autofree char *cpus = read_text("%s/%s/cpus", devices, name);
	struct core_pmu pmu = {};

	if (g_str_equal(name, "ibs_op"))
		machine->has_precise = true;
	if (!cpus && !g_str_equal(name, "cpu"))
		return;

	g_strlcpy(pmu.name, name, sizeof(pmu.name));
	if (!cpus_parse(&pmu.cpus, cpus))
		memset(&pmu.cpus, 0xff, sizeof(pmu.cpus));
	pmu.type = read_number(0, "%s/%s/type", devices, name);
	pmu.branch_depth = read_number(0, "%s/%s/caps/branches", devices, name);
	machine->has_precise |= read_number(0, "%s/%s/caps/max_precise", devices, name) > 0;
	g_array_append_val(machine->cores, pmu);
}

struct machine *machine_describe(const char *root, const char *uname_machine)
{
	g_autofree char *devices = g_strconcat(root, "/sys/bus/event_source/devices", NULL);
	g_autoptr(GDir) directory = g_dir_open(devices, 0, NULL);
	struct machine *machine = g_new0(struct machine, 1);
	const char *name;

	machine->cores = array_of(struct core_pmu);
	for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
		if (g_str_equal(uname_machine, architectures[i].uname))
			machine->architecture = architectures[i].architecture;
	read_cpuinfo(machine, root);
	while (directory && (name = g_dir_read_name(directory)))
		read_pmu(machine, devices, name);
	return machine;
}

struct machine *machine_describe_this(void)
{
	struct utsname system = {};

	uname(&system);
	return machine_describe("", system.machine);
}

void machine_free(struct machine *machine)
{
	if (!machine)
		return;
	g_array_unref(machine->cores);
	g_free(machine);
}

unsigned int machine_branch_depth(const struct machine *machine)
{
	unsigned int depth = 0;

	array_for_each(struct core_pmu, pmu, machine->cores) {
		if (!pmu->branch_depth)
			return 0;
		depth = MAX(depth, pmu->branch_depth);
	}
	return depth;
}
