/* SPDX-License-Identifier: GPL-2.0-only */
/* The one way into the tables, for live samples and replayed ones alike. */
#pragma once

#include "addresses.h"
#include "branches.h"
#include "cgroup.h"
#include "precise.h"
#include "stale.h"

/* The test of the setting comes first, so that the verifier can drop the code behind it. */
#define sample_has(sample, flag) ((settings.features & (flag)) && ((sample)->flags & (flag)))

/*
 * Counts the sample in @slot of the samples map into the tables of @cpu. It takes numbers because
 * that is all that a global function can take before Linux 5.12. @cgroup is the kernel's address of
 * the sample's cgroup, or 0 in a replay.
 */
__noinline int account(__u32 slot, __u32 cpu, __u64 cgroup)
{
	__u32 key = slot;
	struct skid_sample *sample = bpf_map_lookup_elem(&samples, &key);
	struct skid_ledger ledger;
	struct skid_stamp stamp;

	if (!sample || !ledger_open(&ledger, cpu))
		return 0;

	if (sample_has(sample, SAMPLE_IBS_OP) && ibs_rip_is_invalid(sample)) {
		ledger.bank->drops[DROP_SAMPLE_INVALID_IP]++;
		return 0;
	}
	if (sample_has(sample, SAMPLE_CALL_STACK))
		records_to_frames(slot);
	if (sample_has(sample, SAMPLE_STALE_TAIL)) {
		__u32 returned = sample->nr_branches;

		cut_stale_tail(slot, cpu);
		ledger.bank->drops[DROP_BRANCH_STALE] += returned - sample->nr_branches;
	}

	if ((cgroup && !cgroup_announce(&ledger, sample->context.cgroup, cgroup)) ||
	    !context_stamp(&ledger, sample, &stamp)) {
		ledger.bank->drops[DROP_SAMPLE_RING_FULL]++;
		ledger.bank->drops[DROP_BRANCH_RING_FULL] += sample->nr_branches;
		return 0;
	}

	count_address(&ledger, slot, sample, &stamp);
	if (sample_has(sample, SAMPLE_HAS_FACTS))
		count_facts(&ledger, slot, sample, &stamp);
	if (settings.max_branches)
		count_branches(&ledger, sample, &stamp);
	return 0;
}
