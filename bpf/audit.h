/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps the books of the live program's runs. The kernel tells nobody when it skips one, and only
 * a perf ring when it throttles, but both show in the event itself at the next run.
 */
#pragma once

#include "event.h"
#include "overflows.h"

#define THROTTLED (~0ULL) /* the kernel's MAX_INTERRUPTS */

/* By CPU, then by event. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct skid_overflows);
} overflows SEC(".maps");

/* While the event was closed, another tool may have filled the buffer behind the snapshots. */
static __always_inline void forget_snapshot(__u32 cpu)
{
	struct skid_scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);

	if (scratch)
		scratch->has_snapshot = false;
}

/* Returns where the caller adds the time that the run takes. */
static __always_inline struct skid_overflows *audit_run(struct bpf_perf_event_data *ctx, __u32 cpu,
							__u32 number, __u32 flags, __u64 now)
{
	struct perf_event *event = BPF_CORE_READ(kernel_context(ctx), event);
	__u64 period = ctx->sample_period, position = now;
	__u32 key = cpu * settings.nr_events + number;
	struct skid_overflows *books = bpf_map_lookup_elem(&overflows, &key);

	if (!books)
		return NULL;

	/* A clock's count stands still while it is throttled, and time does not. */
	if (!(flags & EVENT_CLOCK))
		bpf_core_read(&position, sizeof(position), &event->count);
	if (books->position) {
		__s64 unseen = position - books->position - period;

		if (books->throttled)
			books->unseen[GAP_THROTTLED] += unseen;
		else
			books->unseen[GAP_SKIPPED] += unseen;
	} else if (flags & SAMPLE_STALE_TAIL) {
		forget_snapshot(cpu);
	}

	books->position = position;
	books->throttled = BPF_CORE_READ(event, hw.interrupts) == THROTTLED;
	books->throttles += books->throttled;
	books->periods += period;
	books->runs++;
	return books;
}
