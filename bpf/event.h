/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads what a perf_event program's context does not show, from the kernel's own structures. */
#pragma once

#include "kernel_memory.h"

/* From perf's ID of an open event to its number. Attach cookies would take Linux 5.15. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, __u32);
} event_numbers SEC(".maps");

/* Linux 5.12 made the weight a union. */
struct perf_sample_data___plain {
	__u64 weight;
} __attribute__((preserve_access_index));

struct perf_sample_data___union {
	union {
		__u64 full;
	} weight;
} __attribute__((preserve_access_index));

#define X86_EFLAGS_EXACT     (1 << 3) /* PERF_EFLAGS_EXACT */
#define RISCV_STATUS_PRECISE (1 << 2) /* PERF_SR_PRECISE, of the Sspesa patches */

#define kernel_context(ctx) ((struct bpf_perf_event_data_kern *)(ctx))

static __always_inline __u32 event_number(struct bpf_perf_event_data *ctx)
{
	__u32 *number;
	__u64 id;

	if (settings.nr_events == 1)
		return 0;
	id = BPF_CORE_READ(kernel_context(ctx), event, id);
	number = bpf_map_lookup_elem(&event_numbers, &id);
	return number ? *number : MAX_SAMPLED_EVENTS;
}

static __always_inline bool event_is_exact(struct bpf_perf_event_data *ctx)
{
#if defined(__TARGET_ARCH_x86)
	/* The context allows only whole-word loads of registers. */
	return in_memory(ctx->regs.flags) & X86_EFLAGS_EXACT;
#elif defined(__TARGET_ARCH_riscv)
	/* The context ends after the integer registers, but points at all of them. */
	struct pt_regs *registers = (void *)BPF_CORE_READ(kernel_context(ctx), regs);

	return BPF_CORE_READ(registers, status) & RISCV_STATUS_PRECISE;
#else
	return false;
#endif
}

/* The event must have asked for both fields; others are left uninitialised. */
static __always_inline void event_read_memory(struct bpf_perf_event_data *ctx,
					      struct skid_sample *sample)
{
	struct perf_sample_data *data = BPF_CORE_READ(kernel_context(ctx), data);
	struct perf_sample_data___union *newer = (void *)data;
	struct perf_sample_data___plain *older = (void *)data;

	sample->memory.source = BPF_CORE_READ(data, data_src.val);
	if (bpf_core_field_exists(newer->weight.full))
		sample->memory.weight = BPF_CORE_READ(newer, weight.full);
	else
		sample->memory.weight = BPF_CORE_READ(older, weight);
}

/* Returns false if the raw data is missing, or shorter than @size. */
static __always_inline bool event_read_ibs(struct bpf_perf_event_data *ctx,
					   struct skid_sample *sample, __u32 size)
{
	struct perf_raw_record *raw = BPF_CORE_READ(kernel_context(ctx), data, raw);

	return raw && BPF_CORE_READ(raw, frag.size) >= size &&
	       !bpf_probe_read_kernel(&sample->ibs.caps, size, BPF_CORE_READ(raw, frag.data));
}
