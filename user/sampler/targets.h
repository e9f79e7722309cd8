/* SPDX-License-Identifier: GPL-2.0-only */
/* The processes and cgroups that --pid and --cgroup name, kept true in the BPF filter. */
#pragma once

#include "base/error.h"
#include "base/util.h"
#include "settings.h"

/* What the user asked for. With neither PIDs nor cgroups, that is everything. */
struct target_list {
	uint32_t pids[FILTER_MAX];
	const char *cgroups[FILTER_MAX];
	unsigned int nr_pids;
	unsigned int nr_cgroups;
};

struct targets;

/* Fails if one does not exist. Fills the counts and the v1 hierarchy in @settings. */
int targets_new(const struct target_list *list, struct skid_settings *settings,
		struct targets **result, struct error *error);
void targets_free(struct targets *targets);
DEFINE_OWNED(targets)

/* Forgets processes that have ended, and follows cgroups that were made anew under their name. */
void targets_update(struct targets *targets, struct skid_filter *filter);
