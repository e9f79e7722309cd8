// SPDX-License-Identifier: GPL-2.0-only
#include "sampler/sampler.h"

#include "sampler/choose.h"
#include "sampler/proc.h"

#include <sys/ioctl.h>

#define SOURCE_ALL_CPUS "all-cpus"
#define UEVENT_COUNT	"/sys/kernel/uevent_seqnum"

struct sampler_cpu {
	int event_fd;
	int companion_fd;
};

int sampler_settings(const struct choice *choice, struct skid_settings *settings,
		     struct sources *sources, struct error *error)
{
	int r = proc_pid_namespace(&settings->pid_namespace, error);

	if (r < 0)
		return r;
	settings->max_branches = choice->branch_depth;
	settings->snapshot = choice->branches == BRANCHES_SNAPSHOT;
	settings->stale_tails = choice->stale_tails;

	if (settings->pid_namespace)
		sources_set(
			sources, "host-processes", SOURCE_UNAVAILABLE,
			"the agent is in a nested PID namespace, so user code outside it is unnamed: run in the host's");

	if (proc_kernel_text())
		sources_set(sources, "kernel-symbols", SOURCE_ACTIVE, NULL);
	else
		sources_set(
			sources, "kernel-symbols", SOURCE_UNAVAILABLE,
			"/proc/kallsyms shows no addresses, so kernel samples are unnamed: it takes CAP_SYSLOG, and kernel.kptr_restrict below 2");
	return 0;
}

static void close_cpu(struct sampler_cpu *cpu)
{
	fd_cleanup(&cpu->event_fd);
	fd_cleanup(&cpu->companion_fd);
}

/* @program_fd is -1 for an event that only has to run. */
static int start_event(const struct sampler *sampler, const struct perf_event_attr *attr,
		       unsigned int cpu, int program_fd, int *result)
{
	struct perf_event_attr own = plan_attr_for_cpu(sampler->machine, attr, cpu);
	owned(fd) int fd = perf_open(&own, cpu);

	if (fd < 0)
		return fd;
	if ((program_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) < 0) ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return negative_errno();
	*result = fd_take(&fd);
	return 0;
}

static int start_cpu(struct sampler *sampler, unsigned int cpu)
{
	const struct choice *choice = &sampler->choice;
	struct sampler_cpu *events = &sampler->cpus[cpu];
	int r = 0;

	close_cpu(events);
	if (choice->companion.size)
		r = start_event(sampler, &choice->companion, cpu, -1, &events->companion_fd);
	if (r < 0)
		return r;
	return start_event(sampler, &choice->attr, cpu, sampler->program->entry_fd,
			   &events->event_fd);
}

/* One that has gone offline meanwhile is no failure. Returns the first that is. */
static int first_failure(int so_far, int r)
{
	return so_far < 0 || r == -ENODEV ? so_far : r;
}

/* Starts every online CPU that is new, or has been offline since it was started. */
static int start_cpus(struct sampler *sampler, struct error *error)
{
	unsigned int nr_cpus = sampler->program->nr_cpus;
	struct cpus online;
	int r = 0;

	if (!cpus_read(&online, "online"))
		return fail(error, -ENOENT, "cannot list the online CPUs: mount sysfs on /sys");

	for (unsigned int cpu = 0; cpu < nr_cpus; cpu++) {
		if (!cpus_has(&online, cpu) || watcher_has_cpu(sampler->watcher, cpu))
			continue;
		close_cpu(&sampler->cpus[cpu]);
		r = first_failure(r, watcher_add_cpu(sampler->watcher, cpu, sampler->last_update));
	}

	/* Before the events start, so that their first samples already have names. */
	watcher_poll(sampler->watcher);
	for (unsigned int cpu = 0; cpu < nr_cpus; cpu++)
		if (cpus_has(&online, cpu) && sampler->cpus[cpu].event_fd < 0)
			r = first_failure(r, start_cpu(sampler, cpu));

	if (r < 0)
		return perf_open_failed(r, sampler->choice.event->name, error);
	if (cpus_limit(&online) > nr_cpus)
		return fail(error, -ERANGE,
			    "CPUs were added to the machine: restart the agent to sample them");
	return 0;
}

static int load_program(struct sampler *sampler, const struct sampler_options *options,
			struct error *error)
{
	struct program_options program = { .table_slots = options->table_slots };
	struct cpus present;
	int r;

	/* Not the possible CPUs: hypervisors declare hundreds, and each would cost a megabyte. */
	if (!cpus_read(&present, "present"))
		return fail(error, -ENOENT, "cannot list the CPUs: mount sysfs on /sys");
	program.nr_cpus = cpus_limit(&present);

	r = sampler_settings(&sampler->choice, &program.settings, &sampler->sources, error);
	if (r < 0)
		return r;
	r = targets_new(&options->targets, &program.settings, &sampler->targets, error);
	if (r < 0)
		return r;
	r = program_load(&program, &sampler->program, error);
	if (r < 0)
		return r;

	targets_update(sampler->targets, sampler->program->filter);
	sampler->cpus = g_new(struct sampler_cpu, program.nr_cpus);
	for (unsigned int cpu = 0; cpu < program.nr_cpus; cpu++)
		sampler->cpus[cpu] = (struct sampler_cpu){ -1, -1 };
	return 0;
}

int sampler_start(const struct sampler_options *options, struct sideband_sink sink,
		  struct sampler **result, struct error *error)
{
	owned(sampler) struct sampler *sampler = g_new0(struct sampler, 1);
	int r;

	sampler->machine = machine_describe_this();
	r = choose(sampler->machine, &options->wishes, &sampler->choice, &sampler->sources, error);
	if (r < 0)
		return r;
	r = load_program(sampler, options, error);
	if (r < 0)
		return r;
	r = watcher_new(sampler->program->nr_cpus, sink, &sampler->watcher, error);
	if (r < 0)
		return r;

	sampler->uevents = read_number(0, UEVENT_COUNT);
	sampler->last_update = now_ns();
	watcher_check_modules(sampler->watcher, 0);
	r = start_cpus(sampler, error);
	if (r < 0)
		return r;
	sources_set(&sampler->sources, SOURCE_ALL_CPUS, SOURCE_ACTIVE, NULL);
	*result = g_steal_pointer(&sampler);
	return 0;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	for (unsigned int cpu = 0; sampler->cpus && cpu < sampler->program->nr_cpus; cpu++)
		close_cpu(&sampler->cpus[cpu]);
	watcher_free(sampler->watcher);
	program_free(sampler->program);
	targets_free(sampler->targets);
	machine_free(sampler->machine);
	g_free(sampler->cpus);
	g_free(sampler);
}

void sampler_update(struct sampler *sampler)
{
	uint64_t now = now_ns();
	int64_t uevents = read_number(sampler->uevents + 1, UEVENT_COUNT);
	struct error error;

	/* CPUs and modules come with a uevent. Checking a CPU interrupts it, so wait for one. */
	if (uevents != sampler->uevents) {
		sampler->uevents = uevents;
		watcher_check_modules(sampler->watcher, sampler->last_update);
		if (start_cpus(sampler, &error) < 0)
			sources_set(&sampler->sources, SOURCE_ALL_CPUS, SOURCE_UNAVAILABLE,
				    error.text);
		else
			sources_set(&sampler->sources, SOURCE_ALL_CPUS, SOURCE_ACTIVE, NULL);
	}
	sampler->last_update = now;
	targets_update(sampler->targets, sampler->program->filter);
	watcher_poll(sampler->watcher);
}
