/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the stale tail of an x86 branch snapshot.
 *
 * Intel's and AMD's drivers return their whole per-CPU buffer, however few records they have just
 * read into it. The rest is what the last read left there, perhaps of another process, or copies of
 * the oldest record, left by the driver's filter as it closed gaps.
 *
 * A tight loop also repeats itself, so a repeat alone proves nothing. The tail starts at a repeat
 * from which execution cannot have reached the next newer record.
 */
#pragma once

#include "maps.h"

static __always_inline __u64 record_difference(const struct skid_branch_record *a,
					       const struct skid_branch_record *b)
{
	return (a->from ^ b->from) | (a->to ^ b->to) | (a->flags ^ b->flags);
}

/* Shortens the sample to its fresh records. */
__noinline int cut_stale_tail(__u32 slot, __u32 cpu)
{
	struct skid_scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
	struct skid_sample *sample = sample_in(slot);
	__u64 nr, changed = 0;

	if (!sample || !scratch)
		return 0;

	nr = sample->nr_branches;
	for (__u64 left = STALE_DEPTH; left > 0; left--) {
		const struct skid_branch_record *record, *newer;
		__u64 i = left - 1, next_from;

		/* Or the compiler reads the newer record through a pointer that has gone past it.
		 */
		opaque(i);
		if (i >= nr)
			continue;
		record = &sample->branches[i];
		newer = &sample->branches[i ? i - 1 : 0];
		next_from = i ? newer->from : sample->ip;
		changed |= record_difference(record, &scratch->snapshot[i]);
		scratch->snapshot[i] = *record;

		if (next_from - record->to < RUN_IMPOSSIBLE)
			continue;
		if (!changed || (i && !record_difference(record, newer)))
			in_memory(sample->nr_branches) = i;
	}

	/* The first on a CPU has nothing to be compared with, and may all be another tool's. */
	if (!scratch->has_snapshot)
		sample->nr_branches = 0;
	scratch->has_snapshot = true;
	return 0;
}
