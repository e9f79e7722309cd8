/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts sampled addresses, each with its call stack. */
#pragma once

#include "context.h"

/*
 * Sets the hash that stands for the stack in the table; 0 means no stack. This and the other
 * functions with long loops are global, so the verifier walks each once, whatever led up to it.
 */
__noinline int hash_stack(__u32 slot)
{
	struct skid_sample *sample = bpf_map_lookup_elem(&samples, &slot);
	__u64 hash, nr;

	if (!sample)
		return 0;
	nr = sample->stack.nr_frames;
	hash = nr << 32 | sample->stack.nr_kernel;
	for (__u64 i = 0; i < MAX_FRAMES && i < nr; i++) {
		hash = (hash ^ sample->stack.frames[i]) * HASH_FACTOR;
		hash ^= hash >> 32;
	}
	sample->stack.hash = hash | 1;
	return 0;
}

static __always_inline void spill_sample(const struct skid_ledger *ledger,
					 const struct skid_sample_entry *entry)
{
	struct skid_sample_message spill = { .entry = *entry };

	if (!send(ledger, MESSAGE_SAMPLE, &spill.message, sizeof(spill)))
		ledger->bank->drops[DROP_SAMPLE_RING_FULL] += entry->count;
}

static __always_inline bool sample_matches(const struct skid_sample_entry *a,
					   const struct skid_sample_entry *b)
{
	return a->ip == b->ip && a->stack == b->stack && a->tag == b->tag;
}

static __always_inline void count_address(const struct skid_ledger *ledger, __u32 slot,
					  struct skid_sample *sample,
					  const struct skid_stamp *stamp)
{
	struct skid_sample_entry *entry, new = {
		.ip = sample->ip,
		.period = sample->period,
		.tag = SAMPLE_TAG(stamp->context, sample->flags & SAMPLE_EXACT),
		.count = 1,
		.first = stamp->tick,
		.last = stamp->tick,
	};

	/* A stack of one frame says no more than the address does. */
	if (sample->stack.nr_frames > 1) {
		hash_stack(slot);
		new.stack = sample->stack.hash;
	}

	entry = &ledger->bank->samples[hash_slot((new.ip ^ new.stack) + ((__u64) new.tag << 32),
						 settings.sample_mask)];
	for (int way = 0; way < 2; way++) {
		if (sample_matches(&entry[way], &new)) {
			entry[way].count++;
			entry[way].period += new.period;
			entry[way].last = new.last;
			return;
		}
	}

	if (new.stack && !send_cut(ledger, MESSAGE_STACK, &sample->stack, frames,
				   sample->stack.nr_frames * sizeof(__u64))) {
		ledger->bank->drops[DROP_STACK_RING_FULL]++;
		new.stack = 0;
	}
	if (stamp->context == CONTEXT_UNFILED) {
		spill_sample(ledger, &new);
		return;
	}
	if (entry[1].count < entry[0].count)
		entry++;
	if (entry->count)
		spill_sample(ledger, entry);
	*entry = new;
}
