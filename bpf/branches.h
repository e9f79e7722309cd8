/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts branch records. The loop in count_branches() is the hottest code of the agent. */
#pragma once

#include "context.h"

#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Spills are gathered, so that a sample pays for the ring once at most. */
static __always_inline struct skid_branch_entry *spill_slot(struct skid_scratch *scratch,
							    __u64 records)
{
	__u64 index = in_memory(scratch->spill.message.arg);

	in_memory(scratch->spill.message.arg) = index + 1;
	scratch->spilled_records += records;
	/* A record displaces one entry at most, so the mask is only for the verifier. */
	return &scratch->spill.entries[index & (MAX_BRANCHES - 1)];
}

static __always_inline void send_spills(const struct skid_ledger *ledger)
{
	struct skid_scratch *scratch = ledger->scratch;
	__u64 nr = in_memory(scratch->spill.message.arg);

	if (!nr)
		return;
	if (!send_cut(ledger, MESSAGE_BRANCHES, &scratch->spill, entries,
		      nr * sizeof(struct skid_branch_entry)))
		ledger->bank->drops[DROP_BRANCH_RING_FULL] += scratch->spilled_records;
	scratch->spill.message.arg = 0;
	scratch->spilled_records = 0;
}

/* One test instead of three, since the outcome is hard to predict. */
static __always_inline bool branch_matches(const struct skid_branch_entry *entry, __u64 from,
					   __u64 to, __u64 tag)
{
	__u64 difference = (entry->from ^ from) | (entry->to ^ to) | (entry->tag ^ tag);

	opaque(difference);
	return !difference;
}

static __always_inline void count_branch(const struct skid_ledger *ledger, __u64 mask, __u64 tick,
					 __u64 from, __u64 to, __u64 tag, __u64 sums)
{
	struct skid_branch_entry *entry =
		&ledger->bank->branches[hash_slot(from + (to << 13) + (tag << 26), mask)];

	if (branch_matches(entry, from, to, tag)) {
		entry->sums += sums;
		entry->last = tick;
		return;
	}
	if (branch_matches(entry + 1, from, to, tag)) {
		entry[1].sums += sums;
		entry[1].last = tick;
		return;
	}

	if (unlikely(BRANCH_TAG_CONTEXT(tag) == CONTEXT_UNFILED)) {
		entry = spill_slot(ledger->scratch, 1);
	} else {
		/* The colder entry makes way; an empty one is the coldest. */
		if (BRANCH_SUMS_COUNT(entry[1].sums) < BRANCH_SUMS_COUNT(entry[0].sums))
			entry++;
		if (entry->sums)
			*spill_slot(ledger->scratch, BRANCH_SUMS_COUNT(entry->sums)) = *entry;
	}
	entry->from = from;
	entry->to = to;
	entry->sums = sums;
	entry->tag = tag;
	entry->first = tick;
	entry->last = tick;
}

static __always_inline void count_branches(const struct skid_ledger *ledger,
					   const struct skid_sample *sample,
					   const struct skid_stamp *stamp)
{
	const __u64 nr = sample->nr_branches, max = settings.max_branches;
	const __u64 mask = settings.branch_mask;
	__u64 next_from = 0; /* the source of the next newer record; 0 if there is none */

	for (__u64 i = 0; i < max && i < nr; i++) {
		const struct skid_branch_record *record = &sample->branches[i];
		__u64 from = record->from, to = record->to, flags = record->flags;
		__u64 judged = (flags | flags >> 1) & 1;
		__u64 type = RECORD_TYPE(flags);
		__u64 run = next_from - to;

		if (unlikely(!(from | to))) {
			ledger->bank->drops[DROP_BRANCH_PADDING]++;
			next_from = from;
			continue;
		}
		if (unlikely(RECORD_SPEC(flags) == RECORD_SPEC_WRONG_PATH)) {
			ledger->bank->drops[DROP_BRANCH_WRONG_PATH]++;
			continue;
		}
		if (unlikely(type == RECORD_TYPE_EXTENDED))
			type = BRANCH_TYPE_NEW + RECORD_NEW_TYPE(flags);
		if (unlikely(!next_from))
			run = RUN_NONE;
		else if (unlikely(run > RUN_IMPOSSIBLE))
			run = RUN_IMPOSSIBLE;
		next_from = from;

		count_branch(ledger, mask, stamp->tick, from, to,
			     BRANCH_TAG(stamp->context, judged, type, run),
			     BRANCH_SUMS(flags & RECORD_MISPREDICTED, RECORD_CYCLES(flags)));
	}
	send_spills(ledger);
}
