/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts sampled addresses, each with its call stack. */
#pragma once

#include "context.h"
#include "stack_end.h"

/*
 * Sets the hash that stands for the stack in the table; 0 means no stack. This and the other
 * functions with long loops are global, so the verifier walks each once, whatever led up to it.
 */
__noinline int hash_stack(__u32 slot)
{
	struct skid_sample *sample = sample_in(slot);
	__u64 hash, nr;

	if (!sample)
		return 0;
	nr = sample->stack.nr_frames;
	hash = nr << 32 | (__u64)sample->stack.end << 16 | sample->stack.nr_kernel;
	hash += (__u64)sample->stack.nr_left_out << 48;
	hash ^= sample->stack.runtime;
	for (__u64 i = 0; i < MAX_FRAMES && i < nr; i++)
		hash = hash_more(hash, sample->stack.frames[i]);
	sample->stack.hash = hash | 1;
	return 0;
}

/* Makes the records of a recorder in call-stack mode the user frames of the stack. */
__noinline int records_to_frames(__u32 slot)
{
	struct skid_sample *sample = sample_in(slot);
	struct skid_stack *stack;
	__u64 nr;

	if (!sample)
		return 0;
	stack = &sample->stack;
	nr = sample->nr_branches;
	sample->nr_branches = 0;

	/* Of the user frames, only the first does not depend on frame pointers. */
	if (stack->nr_frames > stack->nr_kernel) {
		stack->nr_frames = stack->nr_kernel + 1;
	} else if (!stack->nr_frames) {
		stack->frames[0] = sample->ip;
		stack->nr_frames = 1;
	}
	for (__u64 i = 0; i < settings.max_branches && i < nr; i++) {
		__u64 at = in_memory(stack->nr_frames);

		opaque(at);
		if (at >= MAX_FRAMES)
			break;
		/* Like a return address, a frame points past the first byte of its call. */
		stack->frames[at] = sample->branches[i].from + 1;
		in_memory(stack->nr_frames) = at + 1;
	}
	return 0;
}

static __always_inline struct skid_sample_entry
entry_for(const struct skid_sample *sample, const struct skid_stamp *stamp, __u16 kind)
{
	return (struct skid_sample_entry){
		.ip = sample->ip,
		.tag = SAMPLE_TAG(stamp->context, kind),
		.count = 1,
		.first = stamp->tick,
		.last = stamp->tick,
	};
}

static __always_inline struct skid_sample_entry *set_for(const struct skid_tables *tables,
							 const struct skid_sample_entry *entry)
{
	__u64 key = (entry->ip ^ entry->detail) + ((__u64)entry->tag << 32);

	return &tables->bank->samples[hash_slot(key, settings.sample_mask)];
}

static __always_inline bool add_if_held(struct skid_sample_entry *set,
					const struct skid_sample_entry *new)
{
	for (struct skid_sample_entry *entry = set; entry < set + 2; entry++) {
		if (entry->ip == new->ip && entry->detail == new->detail &&
		    entry->tag == new->tag) {
			entry->count++;
			entry->sum += new->sum;
			entry->last = new->last;
			return true;
		}
	}
	return false;
}

/* Puts @new in the place of the colder entry, which goes to the ring. */
static __always_inline void file_entry(const struct skid_tables *tables,
				       struct skid_sample_entry *set,
				       const struct skid_sample_entry *new)
{
	struct skid_sample_message spill = { .entry = *new };

	if (SAMPLE_TAG_CONTEXT(new->tag) != CONTEXT_UNFILED) {
		if (set[1].count < set[0].count)
			set++;
		spill.entry = *set;
		*set = *new;
	}
	if (!spill.entry.count || send(tables, MESSAGE_SAMPLE, &spill.message, sizeof(spill)))
		return;
	if (spill.entry.tag & SAMPLE_TAG_FACTS)
		tables->bank->drops[DROP_FACTS_RING_FULL] += spill.entry.count;
	else
		tables->bank->drops[DROP_SAMPLE_RING_FULL] += spill.entry.count;
}

static __always_inline void count_address(const struct skid_tables *tables, __u32 slot,
					  struct skid_sample *sample,
					  const struct skid_stamp *stamp)
{
	struct skid_sample_entry *set,
		new = entry_for(sample, stamp, sample->flags & SAMPLE_EXACT ? SAMPLE_TAG_EXACT : 0);

	new.sum = sample->period;
	/* A stack of one frame says no more than the address does. */
	if (sample->stack.nr_frames > 1 || sample->stack.end || sample->stack.runtime) {
		if (sample->stack.end != END_PENDING)
			hash_stack(slot);
		new.detail = sample->stack.hash;
	}

	set = set_for(tables, &new);
	if (add_if_held(set, &new))
		return;
	if (new.detail && !send_cut(tables, MESSAGE_STACK, &sample->stack, frames,
				    sample->stack.nr_frames * sizeof(__u64))) {
		tables->bank->drops[DROP_STACK_RING_FULL]++;
		new.detail = 0;
		set = set_for(tables, &new);
		if (add_if_held(set, &new))
			return;
	}
	file_entry(tables, set, &new);
}
