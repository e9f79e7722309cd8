// SPDX-License-Identifier: GPL-2.0-only
#include "sampler/sampler.h"

#include "pmu/precise.h"
#include "sampler/choose.h"
#include "sampler/proc.h"

#include <sys/ioctl.h>

#define SOURCE_ALL_CPUS "all-cpus"
#define UEVENT_COUNT	"/sys/kernel/uevent_seqnum"

struct sampler_event {
	struct opened opened;
	uint64_t id; /* perf's */
};

int sampler_settings(const struct machine *machine, struct plan *plan,
		     struct skid_settings *settings, struct error *error)
{
	int r = proc_pid_namespace(&settings->pid_namespace, error);
	struct sources *sources = &plan->sources;

	if (r < 0)
		return r;
	settings->nr_events = plan->nr_requests;
	settings->quirks = machine->is_amd ? ibs_quirks(machine->family, machine->model) : 0;
	for (unsigned int i = 0; i < plan->nr_requests; i++) {
		const struct choice *choice = plan_choice(plan, i);

		settings->event_flags[i] = choice->flags;
		settings->features |= choice->flags;
		settings->snapshot |= choice->snapshot;
		settings->max_branches = MAX(settings->max_branches, choice->branch_depth);
	}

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

static struct sampler_event *event_at(const struct sampler *sampler, unsigned int cpu,
				      unsigned int number)
{
	return &sampler->events[cpu * sampler->plan.nr_requests + number];
}

static void close_cpu(struct sampler *sampler, unsigned int cpu)
{
	for (unsigned int number = 0; number < sampler->plan.nr_requests; number++) {
		struct sampler_event *event = event_at(sampler, cpu, number);

		if (event->opened.fd >= 0)
			program_remove_event(sampler->program, event->id);
		opened_cleanup(&event->opened);
	}
}

static int start_event(struct sampler *sampler, const struct part *part, unsigned int cpu,
		       unsigned int number)
{
	struct sampler_event *event = event_at(sampler, cpu, number);
	owned(opened) struct opened opened;
	int r = part_open(part, cpu, &opened);

	if (r < 0)
		return r;
	if (ioctl(opened.fd, PERF_EVENT_IOC_ID, &event->id) < 0 ||
	    ioctl(opened.fd, PERF_EVENT_IOC_SET_BPF, sampler->program->entry_fd) < 0 ||
	    program_add_event(sampler->program, event->id, number) < 0)
		return negative_errno();

	event->opened = (struct opened){ fd_take(&opened.fd), fd_take(&opened.helper_fd) };
	if ((part->helper.size && ioctl(event->opened.helper_fd, PERF_EVENT_IOC_ENABLE, 0) < 0) ||
	    ioctl(event->opened.fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return negative_errno();
	return 0;
}

/* One that has gone offline meanwhile is no failure. Returns the first that is. */
static int first_failure(int so_far, int r)
{
	return so_far < 0 || r == -ENODEV ? so_far : r;
}

/* Starts the event wherever it is not running. */
static int start_choice(struct sampler *sampler, unsigned int number, const struct cpus *online,
			struct error *error)
{
	const struct choice *choice = plan_choice(&sampler->plan, number);
	int r = 0;

	choice_for_each_part(const struct part, part, choice) {
		struct cpus own;

		part_read_cpus(part, &own);
		for (unsigned int cpu = 0; cpu < sampler->program->nr_cpus; cpu++)
			if (cpus_has(online, cpu) && cpus_has(&own, cpu) &&
			    event_at(sampler, cpu, number)->opened.fd < 0)
				r = first_failure(r, start_event(sampler, part, cpu, number));
	}
	return r < 0 ? perf_open_failed(r, choice->name, error) : 0;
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
		close_cpu(sampler, cpu);
		r = first_failure(r, watcher_add_cpu(sampler->watcher, cpu, sampler->last_update));
	}

	if (r < 0)
		perf_open_failed(r, "perf's side-band records", error);

	/* Before the events start, so that their first samples already have names. */
	watcher_poll(sampler->watcher);
	for (unsigned int number = 0; number < sampler->plan.nr_requests; number++)
		r = first_failure(r, start_choice(sampler, number, &online, error));
	if (r < 0)
		return r;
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
	size_t nr_events;
	int r;

	/* Not the possible CPUs: hypervisors declare hundreds, and each would cost a megabyte. */
	if (!cpus_read(&present, "present"))
		return fail(error, -ENOENT, "cannot list the CPUs: mount sysfs on /sys");
	program.nr_cpus = cpus_limit(&present);

	r = sampler_settings(sampler->machine, &sampler->plan, &program.settings, error);
	if (r < 0)
		return r;
	r = targets_new(&options->targets, &program.settings, &sampler->targets, error);
	if (r < 0)
		return r;
	r = program_load(&program, &sampler->program, error);
	if (r < 0)
		return r;

	targets_update(sampler->targets, sampler->program->filter);
	nr_events = (size_t)program.nr_cpus * sampler->plan.nr_requests;
	sampler->events = g_new(struct sampler_event, nr_events);
	for (size_t i = 0; i < nr_events; i++)
		sampler->events[i] = (struct sampler_event){ { -1, -1 } };
	return 0;
}

int sampler_start(const struct sampler_options *options, struct sideband_sink sink,
		  struct sampler **result, struct error *error)
{
	owned(sampler) struct sampler *sampler = g_new0(struct sampler, 1);
	int r;

	sampler->machine = machine_describe_this();
	r = choose(sampler->machine, &options->wishes, &sampler->plan, error);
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
	sources_set(&sampler->plan.sources, SOURCE_ALL_CPUS, SOURCE_ACTIVE, NULL);
	*result = g_steal_pointer(&sampler);
	return 0;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	for (unsigned int cpu = 0; sampler->events && cpu < sampler->program->nr_cpus; cpu++)
		close_cpu(sampler, cpu);
	watcher_free(sampler->watcher);
	program_free(sampler->program);
	targets_free(sampler->targets);
	plan_cleanup(&sampler->plan);
	machine_free(sampler->machine);
	g_free(sampler->events);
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
			sources_set(&sampler->plan.sources, SOURCE_ALL_CPUS, SOURCE_UNAVAILABLE,
				    error.text);
		else
			sources_set(&sampler->plan.sources, SOURCE_ALL_CPUS, SOURCE_ACTIVE, NULL);
	}
	sampler->last_update = now;
	targets_update(sampler->targets, sampler->program->filter);
	watcher_poll(sampler->watcher);
}
