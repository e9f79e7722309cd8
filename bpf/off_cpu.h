/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Times the waits of threads, and samples their stacks. A stack can be read only as its thread
 * blocks, when nobody knows yet for how long, so drain/waits.c puts the two together.
 */
#pragma once

#include "addresses.h"
#include "traced.h"

#define TASK_DEAD 0x80

/* In place of a weight. */
#define NOT_WANTED (~0U)

#define WAIT_BUCKETS 1024
#define WAIT_BURST   512 /* the samples that a bucket can save up */

/* The program's own, the tracepoint's and the scheduler's frames are among the first so many. */
#define SCHEDULER_FRAMES 16

/* By TID. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, struct skid_waiter);
} waiters SEC(".maps");

/* By CPU. */
struct skid_wait_buckets {
	struct skid_bucket all;
	struct skid_bucket by_call[WAIT_BUCKETS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct skid_wait_buckets);
} wait_buckets SEC(".maps");

/* Linux 5.14 renamed it. */
struct task_struct___state {
	long state;
} __attribute__((preserve_access_index));

struct task_struct___new_state {
	unsigned int __state;
} __attribute__((preserve_access_index));

static __always_inline __u32 state_of(struct task_struct *task)
{
	struct task_struct___new_state *newer = (void *)task;

	if (bpf_core_field_exists(newer->__state))
		return newer->__state;
	return ((struct task_struct___state *)task)->state;
}

/* Tells a thread's waits apart, at the price of one word: most calls differ in their depth. */
static __always_inline __u64 call_key(struct task_struct *task)
{
	struct skid_cache *cache = settings.stacks == STACKS_UNWIND ? cache_in_use() : NULL;
	__u64 sp = 0;

	if (cache)
		sp = kernel_word((__u64)registers_of(task, cache->stack_top) +
				 SP_WORD * sizeof(sp));
	return sp * HASH_FACTOR + task->pid;
}

/*
 * Each call has its own bucket, so that a rare wait is sampled every time, however often others
 * block. They all pay more as the CPU's bucket empties, which shares its rate out evenly.
 */
static __always_inline __u32 wait_weight(struct task_struct *task, __u32 cpu, __u64 now)
{
	struct skid_wait_buckets *buckets = bpf_map_lookup_elem(&wait_buckets, &cpu);
	__u32 event = settings.off_cpu_event, weight;
	const struct skid_rate *rate = bpf_map_lookup_elem(&rates, &event);
	__u64 interval, size, dearness, chance;
	const __u64 precision = 64;
	struct skid_bucket *own;

	if (!buckets || !rate)
		return 0;
	own = &buckets->by_call[hash_slot(call_key(task), WAIT_BUCKETS - 1)];
	interval = rate->interval;
	size = WAIT_BURST * interval;
	bucket_fill(&buckets->all, now, size);
	bucket_fill(own, now, size);

	dearness = precision * size / (buckets->all.credit + interval);
	chance = bucket_spend(own, interval * dearness / precision);
	bucket_pay(&buckets->all, interval, chance);
	weight = draw_weight(chance);

	/* Only now, since the filters cost more than all of that. */
	if (!weight || task_wanted(task_pid()))
		return weight;
	buckets->all.credit += interval;
	return NOT_WANTED;
}

/* How many frames lie above the function that called the scheduler, as in /proc/PID/wchan. */
static __always_inline __u64 scheduler_depth(void *ctx, __u64 *frames)
{
	__u64 depth = 0;

	bpf_get_stack(ctx, frames, SCHEDULER_FRAMES * sizeof(*frames), 0);
	for (int i = 0; i < SCHEDULER_FRAMES - 1; i++)
		if (frames[i] - settings.scheduler_start < settings.scheduler_size)
			depth = i + 1;
		else if (depth)
			break;
	/* Or the verifier walks all that follows once for each depth. */
	in_memory(frames[0]) = depth;
	return in_memory(frames[0]);
}

/* Returns whether the ring had room. */
__noinline int send_wait(__u32 cpu, __u64 cgroup, __u64 thread, __u32 is_first)
{
	struct skid_sample *sample = sample_in(cpu);
	struct skid_wait_start start;
	struct skid_tables tables;
	struct skid_stamp stamp;

	if (!sample || !tables_open(&tables, cpu) ||
	    !cgroup_announce(&tables, sample->context.cgroup, cgroup) ||
	    !context_stamp(&tables, sample, &stamp))
		return false;
	runtime_announce(&tables, cpu, sample);
	if (sample->stack.end != END_PENDING)
		hash_stack(cpu);
	start = (struct skid_wait_start){ .message.arg = stamp.context,
					  .thread = thread,
					  .start = sample->time,
					  .ip = sample->ip,
					  .stack = sample->stack.hash,
					  .weight = sample->period,
					  .is_first = is_first };
	return send_cut(&tables, MESSAGE_STACK, &sample->stack, frames,
			sample->stack.nr_frames * sizeof(__u64)) &&
	       send(&tables, MESSAGE_WAIT_START, &start.message, sizeof(start));
}

/* A burst of stacks that must be copied would fill their ring before the agent has the rules. */
static __always_inline void spare_copies(__u32 cpu)
{
	struct skid_wait_buckets *buckets = bpf_map_lookup_elem(&wait_buckets, &cpu);

	if (buckets && bpf_ringbuf_query(&copies, BPF_RB_AVAIL_DATA) >= COPY_RING_WAKEUP)
		buckets->all.credit /= 2;
}

/* Without its stack, the wait still counts among those that were not sampled. */
static __always_inline void sample_wait(void *ctx, __u32 cpu, struct skid_waiter *waiter,
					__u32 weight, bool is_first)
{
	struct skid_sample *sample = sample_in(cpu);
	struct cgroup *cgroup;

	if (!sample || !cpu_claim(cpu))
		return;
	sample->time = waiter->since;
	sample->period = weight;
	cgroup = read_traced(ctx, sample, cpu, settings.off_cpu_event,
			     scheduler_depth(ctx, sample->stack.frames));
	if (sample->stack.end >= END_NO_ROOM)
		spare_copies(cpu);
	if (send_wait(cpu, (__u64)cgroup, waiter->id, is_first))
		waiter->is_sampled = true;
	else
		count_drop(cpu, DROP_STACK_RING_FULL);
	count_cost(cpu, settings.off_cpu_event, sample->time);
	cpu_release(cpu);
}

static __always_inline struct skid_waiter *waiter_new(__u32 tid, __u64 now)
{
	const struct skid_waiter blank = { .id = now + ((__u64)tid << 42) };

	bpf_map_update_elem(&waiters, &tid, &blank, BPF_NOEXIST);
	return bpf_map_lookup_elem(&waiters, &tid);
}

static __always_inline void start_wait(void *ctx, struct task_struct *task, __u32 state, __u32 cpu,
				       __u64 now)
{
	__u32 tid = task->pid, weight;
	struct skid_waiter *waiter = bpf_map_lookup_elem(&waiters, &tid);
	bool is_first = !waiter;

	if (waiter && waiter->is_gone)
		return;
	weight = state & TASK_DEAD ? NOT_WANTED : task->mm ? wait_weight(task, cpu, now) : 0;
	if (weight == NOT_WANTED) {
		if (waiter)
			waiter->is_gone = true;
		return;
	}
	if (weight && !waiter && !(waiter = waiter_new(tid, now)))
		count_drop(cpu, DROP_WAIT_NO_ROOM);
	if (!waiter)
		return;
	waiter->is_sampled = false;
	in_memory(waiter->since) = now;
	if (weight)
		sample_wait(ctx, cpu, waiter, weight, is_first);
}

static __always_inline void end_wait(struct skid_waiter *waiter, __u32 cpu, __u64 now)
{
	struct skid_wait_end end = { .thread = waiter->id, .start = waiter->since, .end = now };
	struct skid_tables tables;

	/* In this order, whoever finds the wait over also finds its message, and none counts twice.
	 */
	if (waiter->is_sampled && !(tables_open(&tables, cpu) &&
				    send(&tables, MESSAGE_WAIT_END, &end.message, sizeof(end))))
		count_drop(cpu, DROP_WAIT_NO_ROOM);
	in_memory(waiter->since) = 0;
	if (!waiter->is_sampled && now > end.start)
		in_memory(waiter->unsampled) += now - end.start;
}

/* Runs at every switch, in @prev. A thread that is preempted has not blocked. */
SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	__u32 cpu = bpf_get_smp_processor_id(), tid = next->pid;
	__u32 state = preempt || (prev->flags & PF_KERNEL_THREAD) ? 0 : state_of(prev);
	struct skid_waiter *woken = tid ? bpf_map_lookup_elem(&waiters, &tid) : NULL;
	__u64 now;

	if (!state && !(woken && woken->since))
		return 0;
	now = bpf_ktime_get_ns();
	if (woken && woken->since)
		end_wait(woken, cpu, now);
	if (state)
		start_wait(ctx, prev, state, cpu, now);
	return 0;
}
