/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the programs on tracepoints have in common. No counter overflows for them: they see every
 * occurrence of their event, and choose the samples themselves.
 */
#pragma once

#include "audit.h"
#include "notify.h"
#include "runtime.h"
#include "stack.h"
#include "task.h"
#include "traced_events.h"

#define CERTAIN (1 << 20) /* the chance 1 */

/* By event. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_SAMPLED_EVENTS);
	__type(key, __u32);
	__type(value, struct skid_rate);
} rates SEC(".maps");

/* A token bucket. It earns a nanosecond every nanosecond, and a sample has a price. */
struct skid_bucket {
	__u64 credit;
	__u64 last;
};

static __always_inline void bucket_fill(struct skid_bucket *bucket, __u64 now, __u64 size)
{
	bucket->credit = at_most(bucket->credit + (now - bucket->last), size);
	bucket->last = now;
}

static __always_inline void bucket_pay(struct skid_bucket *bucket, __u64 price, __u64 chance)
{
	bucket->credit -= at_most(price * chance / CERTAIN, bucket->credit);
}

/*
 * The chance that an eighth of the credit buys. So the chance follows the event's recent rate, and
 * is never 0: an empty bucket that refused all would leave out events that nothing stands for.
 */
static __always_inline __u64 bucket_spend(struct skid_bucket *bucket, __u64 price)
{
	__u64 chance = at_most(bucket->credit / 8 * CERTAIN / price + 1, CERTAIN);

	bucket_pay(bucket, price, chance);
	return chance;
}

/* Returns 0, or with that @chance its inverse, rounded at random so that the mean is exact. */
static __always_inline __u32 draw_weight(__u32 chance)
{
	__u32 lot = bpf_get_prandom_u32() % CERTAIN;

	return lot < chance ? (CERTAIN + lot) / chance : 0;
}

/*
 * The kernel keeps overflow programs from nesting, but not from interrupting these, and it may
 * preempt one that runs for a system call. So whoever uses a CPU's tables claims them first.
 */
static __always_inline bool cpu_claim(__u32 cpu)
{
	struct skid_scratch *scratch;

	if (!settings.traces)
		return true;
	scratch = bpf_map_lookup_elem(&scratches, &cpu);
	if (!scratch)
		return false;
	__sync_fetch_and_add(&scratch->nr_users, 1);
	if (in_memory(scratch->nr_users) == 1)
		return true;
	__sync_fetch_and_add(&scratch->nr_users, -1);
	return false;
}

static __always_inline void cpu_release(__u32 cpu)
{
	struct skid_scratch *scratch =
		settings.traces ? bpf_map_lookup_elem(&scratches, &cpu) : NULL;

	if (scratch)
		__sync_fetch_and_add(&scratch->nr_users, -1);
}

static __always_inline void count_drop(__u32 cpu, enum skid_drop reason)
{
	struct skid_tables tables;

	if (tables_open(&tables, cpu))
		__sync_fetch_and_add(&tables.bank->drops[reason], 1);
}

/* Books a sample that began at @start as the agent's cost. */
static __always_inline void count_cost(__u32 cpu, __u32 event, __u64 start)
{
	__u32 key = cpu * settings.nr_events + event;
	struct skid_overflows *books = bpf_map_lookup_elem(&overflows, &key);

	if (books)
		books->nanoseconds += bpf_ktime_get_ns() - start;
}

/* The sample is where the stack starts, after @skip frames of the kernel's. */
static __always_inline void read_traced_stack(void *ctx, struct skid_sample *sample, __u32 slot,
					      __u64 skip)
{
	struct skid_stack *stack = &sample->stack;
	__u64 nr_kernel = read_frames(ctx, stack->frames, skip & BPF_F_SKIP_FIELD_MASK) >> 3;

	stack->nr_kernel = stack->nr_frames = nr_kernel;
	stack->nr_left_out = stack->end = 0;
	if (settings.stacks == STACKS_UNWIND)
		stack->end = unwind_user_stack(slot, 0);
	else
		stack->nr_frames +=
			read_frames(ctx, stack->frames + nr_kernel, BPF_F_USER_STACK) >> 3;

	/* A system call's tracepoint has no kernel frames, and the unwinder may have none yet. */
	if (!stack->nr_frames && read_frames(ctx, stack->frames, BPF_F_USER_STACK))
		sample->ip = stack->frames[0];
	else
		sample->ip = stack->frames[0] - (skip != 0);
	if (settings.stacks == STACKS_OFF)
		stack->nr_kernel = stack->nr_frames = 0;
}

/* Fills the claimed CPU's sample for the current task, and returns its cgroup. */
static __always_inline struct cgroup *read_traced(void *ctx, struct skid_sample *sample, __u32 cpu,
						  __u32 event, __u64 skip)
{
	struct cgroup *cgroup = task_context(&sample->context, task_pid());

	sample->context.event = event;
	sample->flags = 0;
	sample->nr_branches = 0;
	read_traced_stack(ctx, sample, cpu, skip);
	runtime_read_stack(cpu);
	notify_if_changed(sample, cpu);
	return cgroup;
}
