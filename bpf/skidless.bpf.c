// SPDX-License-Identifier: GPL-2.0-only
/* The entry points. Each fills a struct skid_sample, or finds it filled, and calls account(). */
#include "account.h"
#include "task.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "GPL";

#define HALF_STACK (MAX_FRAMES / 2 * sizeof(__u64))

static __always_inline bool is_exact(struct bpf_perf_event_data *ctx)
{
#ifdef __TARGET_ARCH_x86
	/* PERF_EFLAGS_EXACT. The context allows only whole-word loads of registers. */
	return in_memory(ctx->regs.flags) & (1 << 3);
#else
	return false;
#endif
}

static __always_inline void read_branches(struct bpf_perf_event_data *ctx,
					  struct skid_sample *sample)
{
	__u64 size = settings.max_branches * sizeof(struct skid_branch_record);
	long bytes;

	if (settings.snapshot)
		bytes = bpf_get_branch_snapshot(sample->branches, size, 0);
	else
		bytes = bpf_read_branch_records(ctx, sample->branches, size, 0);
	sample->nr_branches = bytes > 0 ? (__u64)bytes / sizeof(struct skid_branch_record) : 0;
}

static __always_inline void read_stack(struct bpf_perf_event_data *ctx, struct skid_stack *stack)
{
	long kernel, user;

	kernel = bpf_get_stack(ctx, stack->frames, HALF_STACK, 0);
	opaque(kernel);
	if ((__u64)kernel > HALF_STACK)
		kernel = 0;
	user = bpf_get_stack(ctx, (void *)stack->frames + kernel, HALF_STACK, BPF_F_USER_STACK);
	if (user < 0)
		user = 0;

	stack->nr_kernel = (__u64)kernel / sizeof(__u64);
	stack->nr_frames = (__u64)(kernel + user) / sizeof(__u64);
}

/* Runs in the overflow interrupt. Returns 0, so that perf writes no sample of its own. */
SEC("perf_event")
int on_overflow(struct bpf_perf_event_data *ctx)
{
	__u32 cpu = bpf_get_smp_processor_id(), key = cpu, pid = task_pid();
	struct skid_sample *sample = bpf_map_lookup_elem(&samples, &key);
	struct cgroup *cgroup;
	struct skid_ledger ledger;

	if (!sample)
		return 0;
	if (!task_wanted(pid)) {
		if (ledger_open(&ledger, cpu))
			ledger.bank->drops[DROP_SAMPLE_FILTERED]++;
		return 0;
	}

	if (settings.max_branches)
		read_branches(ctx, sample);
	read_stack(ctx, &sample->stack);
	cgroup = task_context(&sample->context, pid);
	sample->time = bpf_ktime_get_ns();
	sample->ip = PT_REGS_IP(&ctx->regs);
	sample->period = ctx->sample_period;
	sample->flags =
		(is_exact(ctx) ? SAMPLE_EXACT : 0) | (settings.stale_tails ? SAMPLE_STALE_TAIL : 0);

	account(cpu, cpu, (__u64)cgroup);
	return 0;
}

/* Never attached. User space fills the samples map and test-runs this with their number. */
SEC("raw_tp")
int on_replay(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 nr = ctx->args[0];

	for (__u32 slot = 0; slot < REPLAY_BATCH && slot < nr; slot++)
		account(slot, 0, 0);
	return 0;
}

/* Never attached. A test run tells whether the PMU driver can take snapshots. */
SEC("raw_tp")
int try_snapshot(void *ctx)
{
	struct skid_branch_record record = {};

	return bpf_get_branch_snapshot(&record, sizeof(record), 0) >= 0;
}
