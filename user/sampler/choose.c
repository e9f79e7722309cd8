// SPDX-License-Identifier: GPL-2.0-only
#include "sampler/choose.h"

#include "program/program.h"

#include <inttypes.h>
#include <sys/syscall.h>

int perf_open(const struct perf_event_attr *attr, unsigned int cpu)
{
	long fd = syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? negative_errno() : (int)fd;
}

static bool is_denied(int r)
{
	return r == -EACCES || r == -EPERM;
}

int perf_open_failed(int r, const char *what, struct error *error)
{
	if (is_denied(r))
		return fail(
			error, r,
			"no privilege to sample the machine: run as root, or with CAP_BPF and %s",
			read_number(0, "/proc/sys/kernel/perf_event_paranoid") > 2 ?
				"CAP_SYS_ADMIN (kernel.perf_event_paranoid is above 2)" :
				"CAP_PERFMON");
	if (r == -EBUSY)
		return fail(error, r, "cannot open %s: another tool has the PMU to itself; stop it",
			    what);
	if (r == -ENOENT || r == -EOPNOTSUPP || r == -EINVAL)
		return fail(
			error, r,
			"this CPU or its driver cannot sample %s (%s): choose another source; 'skidless probe' lists them",
			what, strerror(-r));
	return fail(error, r, "cannot open %s: %s", what, strerror(-r));
}

static int try_on_cpu(const struct machine *machine, const struct perf_event_attr *attr,
		      unsigned int cpu)
{
	struct perf_event_attr own = plan_attr_for_cpu(machine, attr, cpu);
	int fd = perf_open(&own, cpu);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

/* One online CPU stands for all those of its kind. */
static int try_attr(const struct machine *machine, const struct perf_event_attr *attr)
{
	struct cpus online;
	int r = 0;

	if (!cpus_read(&online, "online"))
		return -ENODEV;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return try_on_cpu(machine, attr, cpus_limit(&online) - 1);

	array_for_each(struct core_pmu, pmu, machine->cores) {
		unsigned int cpu = 0;

		while (cpu < MAX_CPUS && !(cpus_has(&pmu->cpus, cpu) && cpus_has(&online, cpu)))
			cpu++;
		if (r == 0 && cpu < MAX_CPUS)
			r = try_on_cpu(machine, attr, cpu);
	}
	return r;
}

static int try_choice(const struct machine *machine, const struct choice *choice,
		      struct error *error)
{
	bool branches = choice->branches != BRANCHES_OFF;
	g_autofree char *what =
		g_strconcat(choice->event->name, branches ? " with branch records" : "", NULL);
	int r = try_attr(machine, &choice->attr);

	if (r == 0 && choice->companion.size)
		r = try_attr(machine, &choice->companion);
	if (r < 0)
		return perf_open_failed(r, what, error);
	return choice->branches == BRANCHES_SNAPSHOT ? program_check_snapshot(error) : 0;
}

static int check_frequency(const struct perf_event_attr *attr, struct error *error)
{
	uint64_t most = read_number(INT64_MAX, "/proc/sys/kernel/perf_event_max_sample_rate");

	if (attr->freq && attr->sample_freq > most)
		return fail(
			error, -ERANGE,
			"a frequency of %llu is above kernel.perf_event_max_sample_rate (%" PRIu64
			"): lower the one, or raise the other",
			attr->sample_freq, most);
	return 0;
}

int choose(const struct machine *machine, const struct wishes *wishes, struct choice *result,
	   struct sources *sources, struct error *error)
{
	struct plan plan;
	int r;

	r = plan_make(machine, wishes, &plan, error);
	if (r < 0)
		return r;
	*sources = plan.sources;
	r = check_frequency(&plan.choices[0].attr, error);
	if (r < 0)
		return r;

	for (size_t i = 0; i < plan.nr_choices && !is_denied(r); i++) {
		const struct choice *choice = &plan.choices[i];
		bool branches = choice->branches != BRANCHES_OFF;

		r = try_choice(machine, choice, error);
		if (r < 0) {
			sources_set(sources, branches ? SOURCE_BRANCH_RECORDS : choice->event->name,
				    SOURCE_UNAVAILABLE, error->text);
			continue;
		}
		sources_set(sources, choice->event->name, SOURCE_ACTIVE, NULL);
		if (branches)
			sources_set(sources, SOURCE_BRANCH_RECORDS, SOURCE_ACTIVE, NULL);
		*result = *choice;
		return 0;
	}
	return r;
}
