/* SPDX-License-Identifier: GPL-2.0-only */
/* The processes and cgroups that the user takes in or leaves out, kept true in the BPF filter. */
#pragma once

#include "base/error.h"
#include "base/util.h"
#include "settings.h"

/* What the user asked for. With neither PIDs nor cgroups, that is everything. */
struct target_list {
	uint32_t pids[FILTER_MAX];
	const char *cgroups[FILTER_MAX];
	const char *excluded[FILTER_MAX]; /* cgroups, which need not exist yet */
	unsigned int nr_pids;
	unsigned int nr_cgroups;
	unsigned int nr_excluded;
};

struct targets;

/*
 * Fails if one to take in does not exist. Fills the counts and the v1 hierarchy in @settings. The
 * strings of @list must outlive the targets.
 */
int targets_new(const struct target_list *list, struct skid_settings *settings,
		struct targets **result, struct error *error);
void targets_free(struct targets *targets);
DEFINE_OWNED(targets)

/*
 * Forgets processes that have ended, and follows cgroups that were made anew under their name.
 * Returns the name of an excluded cgroup that has not been seen yet, or NULL.
 */
const char *targets_update(struct targets *targets, struct skid_filter *filter);
