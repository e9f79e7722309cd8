/* SPDX-License-Identifier: GPL-2.0-only */
/* Live sampling: the BPF program, and the perf events that run it on every online CPU. */
#pragma once

#include "pmu/plan.h"
#include "program/program.h"
#include "sampler/targets.h"
#include "sampler/watcher.h"

struct sampler_options {
	struct wishes wishes;
	struct target_list targets;
	unsigned int table_slots;
};

struct sampler {
	struct plan plan; /* the first choice of each request is what is sampled */
	struct program *program;
	struct watcher *watcher;

	/* private */
	struct machine *machine;
	struct targets *targets;
	struct sampler_event *events; /* by CPU, then by request */
	uint64_t last_update;
	int64_t uevents;
};

/* Returns with sampling under way, and with every running process delivered to @sink. */
int sampler_start(const struct sampler_options *options, struct sideband_sink sink,
		  struct sampler **result, struct error *error);
void sampler_free(struct sampler *sampler);
DEFINE_OWNED(sampler)

/* Catches up with CPUs, modules, targets and processes. Call it after each swap of the banks. */
void sampler_update(struct sampler *sampler);

/* Sets the BPF program up for @plan, and adds to its sources what the agent will be able to name.
 */
int sampler_settings(const struct machine *machine, struct plan *plan,
		     struct skid_settings *settings, struct error *error);
