// SPDX-License-Identifier: GPL-2.0-only
#include "pmu/plan.h"

#include "sample.h"

/* Long enough that the companion's own interrupts cost nothing. */
#define COMPANION_PERIOD (1ULL << 40)

static const char *const missing_recorder[] = {
	[ARCH_X86] =
		"the kernel reports no branch recorder: it takes Intel LBR, or AMD LBRv2 (Zen 4) with Linux 6.1",
	[ARCH_ARM64] =
		"the kernel reports no branch recorder: it takes a CPU with BRBE, and CONFIG_ARM64_BRBE",
	[ARCH_RISCV] =
		"the kernel reports no branch recorder: it takes a CPU with Ssctr, and a kernel with the patches in kernel-patches/",
	[ARCH_OTHER] = "skidless knows no branch recorder on this architecture",
};

static const char *why_no_counters(const struct machine *machine)
{
	if (machine->cores->len)
		return NULL;
	if (machine->is_virtual)
		return "this virtual machine has no hardware PMU: have the hypervisor expose one, or run on bare metal";
	return "the kernel found no hardware PMU: check that its driver is built and that firmware has not disabled it";
}

static const char *why_no_recorder(const struct machine *machine)
{
	if (machine_branch_depth(machine))
		return NULL;
	if (machine->is_virtual)
		return "this virtual machine has no branch recorder: have the hypervisor pass one through, or run on bare metal";
	return missing_recorder[machine->architecture];
}

static struct perf_event_attr attr_of(const struct event *event)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = event->type,
		.config = event->config,
		.disabled = 1,
		/* A guest's addresses mean nothing to the host. */
		.exclude_guest = event->type == PERF_TYPE_HARDWARE,
	};
}

static struct choice *add_choice(struct plan *plan, const struct event *event,
				 const struct wishes *wishes)
{
	struct choice *choice = &plan->choices[plan->nr_choices++];

	*choice = (struct choice){ event, attr_of(event), BRANCHES_OFF };
	if (wishes->period) {
		choice->attr.sample_period = wishes->period;
	} else {
		choice->attr.freq = 1;
		choice->attr.sample_freq = wishes->frequency ?: DEFAULT_FREQUENCY;
	}
	return choice;
}

static void add_recorder(struct choice *choice, const struct machine *machine,
			 enum branch_mode mode, uint64_t filter)
{
	struct perf_event_attr *attr = &choice->attr;

	choice->branches = mode;
	choice->branch_depth = MIN(machine_branch_depth(machine), MAX_BRANCHES);
	if (mode == BRANCHES_SNAPSHOT) {
		choice->stale_tails = machine->architecture == ARCH_X86;
		/* The way from the interrupt to the helper would push out every other record. */
		filter |= PERF_SAMPLE_BRANCH_USER;
	}
	if (attr->type == PERF_TYPE_SOFTWARE) {
		attr = &choice->companion;
		*attr = attr_of(event_by_config(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES));
		attr->sample_period = COMPANION_PERIOD;
	}
	attr->sample_type = PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = filter;
	/* This limit on call chains caps branch stacks too, at 127 unless it is set. */
	attr->sample_max_stack = choice->branch_depth;
}

/* Not every recorder can tell the types of its branches. */
static void add_branch_choices(struct plan *plan, const struct machine *machine,
			       const struct event *event, const struct wishes *wishes)
{
	enum branch_mode mode =
		wishes->branches == BRANCHES_AUTO ? BRANCHES_SAMPLE : wishes->branches;

	add_recorder(add_choice(plan, event, wishes), machine, mode,
		     PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE);
	add_recorder(add_choice(plan, event, wishes), machine, mode, PERF_SAMPLE_BRANCH_ANY);
}

/* The user named a way to get branches, so there is no falling back to none. */
static int plan_named_mode(const struct machine *machine, const struct wishes *wishes,
			   const struct event *event, struct plan *plan, struct error *error)
{
	bool snapshot = wishes->branches == BRANCHES_SNAPSHOT;
	const char *missing = why_no_recorder(machine);

	if (!snapshot && event->type == PERF_TYPE_SOFTWARE)
		return fail(
			error, -EINVAL,
			"%s carries no branch records: use --branches=snapshot, or a hardware event",
			event->name);
	if (missing)
		return fail(error, -EOPNOTSUPP, "cannot record branches: %s", missing);

	/* There, the snapshot would restart counters that the interrupt handler has stopped. */
	if (snapshot && machine->architecture == ARCH_X86 && event->type == PERF_TYPE_HARDWARE) {
		if (wishes->event)
			return fail(
				error, -EINVAL,
				"a snapshot is not safe in the interrupt of an x86 counter such as %s: use --branches=sample, or --event cpu-clock",
				event->name);
		event = event_by_config(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	}
	add_branch_choices(plan, machine, event, wishes);
	return 0;
}

/* Says why there will be no branch records, and returns true if that is so. */
static bool rule_out_branches(const struct machine *machine, const struct wishes *wishes,
			      const struct event *event, struct sources *sources)
{
	if (wishes->branches == BRANCHES_OFF)
		sources_set(sources, SOURCE_BRANCH_RECORDS, SOURCE_OFF, "--branches=off");
	else if (why_no_recorder(machine))
		sources_set(sources, SOURCE_BRANCH_RECORDS, SOURCE_UNAVAILABLE,
			    why_no_recorder(machine));
	else if (event->type == PERF_TYPE_SOFTWARE)
		sources_set(sources, SOURCE_BRANCH_RECORDS, SOURCE_OFF,
			    "a software event carries none: add --branches=snapshot");
	else
		return false;
	return true;
}

int plan_make(const struct machine *machine, const struct wishes *wishes, struct plan *plan,
	      struct error *error)
{
	const struct event *event =
		wishes->event ?: event_by_config(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	const char *missing = event->type == PERF_TYPE_HARDWARE ? why_no_counters(machine) : NULL;

	*plan = (struct plan){};
	if (missing && wishes->event)
		return fail(error, -ENOENT, "cannot sample %s: %s", event->name, missing);
	if (missing)
		sources_set(&plan->sources, event->name, SOURCE_UNAVAILABLE, missing);

	if (machine->has_precise)
		sources_set(&plan->sources, "precise", SOURCE_OFF,
			    "the CPU has PEBS or IBS, which this version does not use");
	else
		sources_set(
			&plan->sources, "precise", SOURCE_UNAVAILABLE,
			"the kernel reports neither PEBS nor IBS: they take an Intel or AMD CPU, usually on bare metal");

	if (wishes->branches == BRANCHES_SAMPLE || wishes->branches == BRANCHES_SNAPSHOT)
		return plan_named_mode(machine, wishes, event, plan, error);

	if (!rule_out_branches(machine, wishes, event, &plan->sources))
		add_branch_choices(plan, machine, event, wishes);
	if (!missing)
		add_choice(plan, event, wishes);
	if (!wishes->event)
		add_choice(plan, event_by_config(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK),
			   wishes);
	return 0;
}

struct perf_event_attr plan_attr_for_cpu(const struct machine *machine,
					 const struct perf_event_attr *attr, unsigned int cpu)
{
	struct perf_event_attr own = *attr;

	/* Arm's driver finds the PMU from the CPU; on a hybrid x86 part, the event must name it. */
	if (attr->type != PERF_TYPE_HARDWARE || machine->architecture != ARCH_X86 ||
	    machine->cores->len < 2)
		return own;
	array_for_each(struct core_pmu, pmu, machine->cores)
		if (cpus_has(&pmu->cpus, cpu))
			own.config = attr->config | (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	return own;
}
