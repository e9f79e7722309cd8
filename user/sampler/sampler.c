// SPDX-License-Identifier: GPL-2.0-only
#include "sampler/sampler.h"

#include "pmu/precise.h"
#include "sampler/choose.h"
#include "sideband/proc.h"

#include <fcntl.h>

#define SOURCE_ALL_CPUS	 "all-cpus"
#define SOURCE_EXCLUSION "cgroup-exclusion"
#define SOURCE_UNWINDING "unwinding"
#define UEVENT_COUNT	 "/sys/kernel/uevent_seqnum"

/* Reading an event's times interrupts its CPU. */
#define TIMES_INTERVAL (2 * NS_PER_SEC)

/* Throttling and multiplexing come and go. They count as over only after this long. */
#define TROUBLE_LINGER (60 * NS_PER_SEC)

static enum skid_stacks stacks_setting(enum stack_mode mode)
{
	if (mode == STACK_MODE_AUTO || mode == STACK_MODE_UNWIND)
		return STACKS_UNWIND;
	return mode == STACK_MODE_OFF ? STACKS_OFF : STACKS_FRAME_POINTERS;
}

/* Samples a second on a busy CPU. A period does not tell, but those who give one want many. */
static uint64_t rate_of(const struct plan *plan)
{
	uint64_t rate = 0;

	for (unsigned int i = 0; i < plan->nr_requests; i++) {
		const struct perf_event_attr *attr = &plan_choice(plan, i)->parts[0].attr;

		rate += attr->freq ? attr->sample_freq : 1000;
	}
	return rate;
}

int sampler_load(struct plan *plan, struct program_options *options, struct program **result,
		 struct error *error)
{
	static const char lost[] =
		"this kernel keeps a task's registers where the agent cannot find them, so user stacks need frame pointers: please report its version";
	const struct skid_cache *cache;
	int r;

	options->rate = rate_of(plan);
	r = program_load(options, result, error);
	cache = r < 0 ? NULL : (*result)->unwinding.cache;
	if (r == 0 && !cache)
		sources_set(&plan->sources, SOURCE_UNWINDING, SOURCE_OFF,
			    "--stacks names another source");
	if (!cache)
		return r;
	if (cache->stack_top) {
		sources_set(&plan->sources, SOURCE_UNWINDING, SOURCE_ACTIVE, NULL);
		if (!cache->finds_mappings)
			sources_set(
				&plan->sources, "unwinding-in-kernel", SOURCE_UNAVAILABLE,
				"this kernel keeps mappings in a way that the agent does not know, so every stack is copied, which costs more: please report its version");
		return 0;
	}

	g_clear_pointer(result, program_free);
	if (plan->stacks == STACK_MODE_UNWIND)
		return fail(error, -EOPNOTSUPP, "cannot unwind stacks: %s", lost);
	sources_set(&plan->sources, SOURCE_UNWINDING, SOURCE_UNAVAILABLE, lost);
	options->settings.stacks = STACKS_FRAME_POINTERS;
	return program_load(options, result, error);
}

int sampler_settings(const struct machine *machine, struct plan *plan,
		     struct skid_settings *settings, struct error *error)
{
	int r = proc_pid_namespace(&settings->pid_namespace, error);
	struct sources *sources = &plan->sources;

	if (r < 0)
		return r;
	settings->stacks = stacks_setting(plan->stacks);
	settings->nr_events = plan->nr_requests;
	settings->quirks = machine->is_amd ? ibs_quirks(machine->family, machine->model) : 0;
	for (unsigned int i = 0; i < plan->nr_requests; i++) {
		const struct choice *choice = plan_choice(plan, i);

		settings->event_flags[i] = choice->flags |
					   (choice_is_clock(choice) ? EVENT_CLOCK : 0) |
					   (choice_is_precise(choice) ? EVENT_PRECISE : 0);
		if (choice->parts[0].attr.freq && !choice_is_clock(choice))
			settings->event_flags[i] |= EVENT_ADAPTS;
		settings->context_flags |=
			choice->branch_filter |
			(choice->flags & SAMPLE_TRANSACTIONS ? CONTEXT_TRANSACTIONS : 0);
		settings->features |= choice->flags;
		settings->snapshot |= choice->snapshot;
		settings->max_branches = MAX(settings->max_branches, choice->branch_depth);
	}

	if (settings->pid_namespace)
		sources_set(
			sources, "host-processes", SOURCE_UNAVAILABLE,
			"the agent is in a nested PID namespace, so user code outside it is unnamed: run in the host's");

	if (kernel_address_of("_stext"))
		sources_set(sources, "kernel-symbols", SOURCE_ACTIVE, NULL);
	else
		sources_set(
			sources, "kernel-symbols", SOURCE_UNAVAILABLE,
			"/proc/kallsyms shows no addresses, so kernel samples are unnamed: it takes CAP_SYSLOG, and kernel.kptr_restrict below 2");
	return 0;
}

/* Watches every online CPU that is new, or has been offline since it was first watched. */
static int watch_cpus(struct sampler *sampler, const struct cpus *online, struct error *error)
{
	int r = 0;

	sampler->nr_online = 0;
	for (unsigned int cpu = 0; cpu < sampler->program->nr_cpus; cpu++) {
		sampler->nr_online += cpus_has(online, cpu);
		if (!cpus_has(online, cpu) || watcher_has_cpu(sampler->watcher, cpu))
			continue;
		events_stop_cpu(sampler->events, cpu, sampler->usage);
		r = first_failure(r, watcher_add_cpu(sampler->watcher, cpu, sampler->last_update));
	}
	return r < 0 ? perf_open_failed(r, "perf's side-band records", error) : 0;
}

static int start_cpus(struct sampler *sampler, struct error *error)
{
	struct cpus online;
	int r;

	if (!cpus_read(&online, "online"))
		return fail(error, -ENOENT, "cannot list the online CPUs: mount sysfs on /sys");
	r = watch_cpus(sampler, &online, error);

	/* Before the events start, so that their first samples already have names. */
	watcher_poll(sampler->watcher);
	if (sampler->share > 0)
		r = events_start(sampler->events, &online, sampler->share, sampler->usage, error) ?:
												    r;
	if (r == 0 && cpus_limit(&online) > sampler->program->nr_cpus)
		return fail(error, -ERANGE,
			    "CPUs were added to the machine: restart the agent to sample them");
	return r;
}

/* With a @problem, the source is unavailable; with NULL, active. */
static void note(struct sampler *sampler, const char *source, const char *problem)
{
	sources_set(&sampler->plan.sources, source, problem ? SOURCE_UNAVAILABLE : SOURCE_ACTIVE,
		    problem);
}

static int start_and_note(struct sampler *sampler, struct error *error)
{
	int r = start_cpus(sampler, error);

	note(sampler, SOURCE_ALL_CPUS, r < 0 ? error->text : NULL);
	return r;
}

static void update_targets(struct sampler *sampler)
{
	const char *missing = targets_update(sampler->targets, sampler->program->filter);
	g_autofree char *problem = NULL;

	if (missing)
		problem = g_strdup_printf(
			"there is no cgroup '%s' yet: if it is spelt right, it is left out once it appears",
			missing);
	if (missing || sampler->program->filter->excluded[0].id)
		note(sampler, SOURCE_EXCLUSION, problem);
}

/* Where they cannot be counted, there always seems to have been one more. */
static int64_t count_uevents(const struct sampler *sampler)
{
	char text[32] = "";

	return pread(sampler->uevents_fd, text, sizeof(text) - 1, 0) > 0 ? strtoll(text, NULL, 10) :
									   sampler->uevents + 1;
}

static int sampler_new(const struct sampler_options *options, unsigned int nr_cpus,
		       struct sampler **result, struct error *error)
{
	struct program_options program = { .nr_cpus = nr_cpus,
					   .table_slots = options->table_slots };
	owned(sampler) struct sampler *sampler = g_new0(struct sampler, 1);
	int r;

	sampler->uevents_fd = open(UEVENT_COUNT, O_RDONLY | O_CLOEXEC);
	sampler->machine = machine_describe_this();
	r = choose(sampler->machine, &options->wanted, &sampler->plan, error);
	r = r ?: sampler_settings(sampler->machine, &sampler->plan, &program.settings, error);
	r = r ?: targets_new(&options->targets, &program.settings, &sampler->targets, error);
	r = r ?: sampler_load(&sampler->plan, &program, &sampler->program, error);
	if (r < 0)
		return r;

	update_targets(sampler);
	sampler->events = events_new(&sampler->plan, sampler->program);
	sampler->share = 1;
	*result = g_steal_pointer(&sampler);
	return 0;
}

int sampler_start(const struct sampler_options *options, struct sideband_sink sink,
		  struct sampler **result, struct error *error)
{
	owned(sampler) struct sampler *sampler = NULL;
	struct cpus present;
	int r;

	/* Not the possible CPUs: hypervisors declare hundreds, and each would cost a megabyte. */
	if (!cpus_read(&present, "present"))
		return fail(error, -ENOENT, "cannot list the CPUs: mount sysfs on /sys");
	r = sampler_new(options, cpus_limit(&present), &sampler, error);
	if (r < 0)
		return r;
	r = watcher_new(sampler->program->nr_cpus, sink, &sampler->watcher, error);
	r = r ?: watcher_listen(sampler->watcher, sampler->program, error);
	if (r < 0)
		return r;

	sampler->usage = usage_new();
	sampler->uevents = count_uevents(sampler);
	sampler->last_update = now_ns();
	watcher_check_modules(sampler->watcher, 0);
	r = start_and_note(sampler, error);
	if (r < 0)
		return r;
	*result = g_steal_pointer(&sampler);
	return 0;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	fd_cleanup(&sampler->uevents_fd);
	events_free(sampler->events);
	watcher_free(sampler->watcher);
	usage_free(sampler->usage);
	program_free(sampler->program);
	targets_free(sampler->targets);
	plan_cleanup(&sampler->plan);
	machine_free(sampler->machine);
	g_free(sampler);
}

int sampler_prepare(const struct sampler_options *options, const struct sampler *old,
		    struct sampler **result, struct error *error)
{
	return sampler_new(options, old->program->nr_cpus, result, error);
}

static int hand_over(struct sampler *from, struct sampler *to, struct error *error)
{
	events_stop(from->events, from->usage);
	events_audit(from->events, from->usage);
	to->watcher = g_steal_pointer(&from->watcher);
	to->usage = g_steal_pointer(&from->usage);
	to->uevents = from->uevents;
	to->last_update = from->last_update;
	return watcher_listen(to->watcher, to->program, error) ?: start_and_note(to, error);
}

int sampler_take_over(struct sampler *next, struct sampler *old, struct error *error)
{
	int r = hand_over(old, next, error);
	struct error noted;

	/* CPUs that were added are beyond both alike. */
	if (r == 0 || r == -ERANGE)
		return 0;
	hand_over(next, old, &noted);
	return r;
}

/* The source appears only once there has been trouble. */
static void note_trouble(struct sampler *sampler, const char *source, bool now, uint64_t *last,
			 const char *problem)
{
	if (now)
		*last = sampler->last_update;
	if (*last)
		note(sampler, source,
		     sampler->last_update - *last < TROUBLE_LINGER ? problem : NULL);
}

static void update_usage(struct sampler *sampler)
{
	bool throttled = events_audit(sampler->events, sampler->usage), multiplexed = false;

	if (sampler->last_update - sampler->last_times >= TIMES_INTERVAL) {
		sampler->last_times = sampler->last_update;
		multiplexed = events_read_times(sampler->events, sampler->usage);
	}
	note_trouble(
		sampler, "full-rate", throttled, &sampler->last_throttled,
		"the kernel throttles an event that fires too often: sample less often, or raise kernel.perf_event_max_sample_rate");
	note_trouble(
		sampler, "own-counters", multiplexed, &sampler->last_multiplexed,
		"the events take turns on the counters: sample and count fewer, or stop what else holds them, such as perf or the NMI watchdog");
}

void sampler_update(struct sampler *sampler)
{
	uint64_t now = now_ns();
	int64_t uevents = count_uevents(sampler);
	struct error noted;

	/* CPUs and modules come with a uevent. Checking a CPU interrupts it, so wait for one. */
	if (uevents != sampler->uevents) {
		sampler->uevents = uevents;
		watcher_check_modules(sampler->watcher, sampler->last_update);
		start_and_note(sampler, &noted);
	}
	sampler->last_update = now;
	update_targets(sampler);
	update_usage(sampler);
	watcher_poll(sampler->watcher);
}

void sampler_take_drops(struct sampler *sampler, uint64_t *drops)
{
	uint64_t *missed = sampler->usage->missed;

	drops[DROP_RECORD_LOST] += watcher_take_lost(sampler->watcher);
	drops[DROP_SAMPLE_SKIPPED] += missed[GAP_SKIPPED];
	drops[DROP_SAMPLE_THROTTLED] += missed[GAP_THROTTLED];
	missed[GAP_SKIPPED] = missed[GAP_THROTTLED] = 0;
}

void sampler_set_share(struct sampler *sampler, double share)
{
	struct error noted;

	if (share == sampler->share)
		return;
	sampler->share = share;
	if (share > 0)
		start_and_note(sampler, &noted);
	else
		events_stop(sampler->events, sampler->usage);
}
