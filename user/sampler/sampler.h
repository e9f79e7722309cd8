/* SPDX-License-Identifier: GPL-2.0-only */
/* Live sampling: the BPF program, and the perf events that run it on every online CPU. */
#pragma once

#include "sampler/events.h"
#include "sampler/targets.h"
#include "sideband/watcher.h"

struct sampler_options {
	struct plan_options wanted;
	struct target_list targets;
	unsigned int table_slots;
};

struct sampler {
	struct plan plan; /* the first choice of each request is what is sampled */
	struct program *program;
	struct watcher *watcher;
	struct usage *usage;
	unsigned int nr_online; /* CPUs */

	/* private */
	struct machine *machine;
	struct targets *targets;
	struct events *events;
	double share;
	uint64_t last_update, last_times;
	int uevents_fd;
	int64_t uevents;
	uint64_t last_throttled, last_multiplexed;
};

/* Returns with sampling under way, and with every running process delivered to @sink. */
int sampler_start(const struct sampler_options *options, struct sideband_sink sink,
		  struct sampler **result, struct error *error);
void sampler_free(struct sampler *sampler);
DEFINE_OWNED(sampler)

/*
 * Sets up a sampler with other options, to follow @old. All that is likely to fail happens here,
 * while @old samples on.
 */
int sampler_prepare(const struct sampler_options *options, const struct sampler *old,
		    struct sampler **result, struct error *error);

/*
 * Stops @old and starts @next, which gets its watcher and usage. All that is left of @old is what
 * its program has counted. On failure, @old samples again.
 */
int sampler_take_over(struct sampler *next, struct sampler *old, struct error *error);

/* Catches up with CPUs, modules, targets and processes. Call it after each swap of the banks. */
void sampler_update(struct sampler *sampler);

/* Adds to @drops, by enum skid_drop, what the kernel has left out since the last call. */
void sampler_take_drops(struct sampler *sampler, uint64_t *drops);

/* Samples at @share of the planned rates. At 0 the events are closed, and their counters free. */
void sampler_set_share(struct sampler *sampler, double share);

static inline double sampler_least_share(const struct sampler *sampler)
{
	return events_least_share(sampler->events);
}

/* Sets the BPF program up for @plan, and adds to its sources what the agent will be able to name.
 */
int sampler_settings(const struct machine *machine, struct plan *plan,
		     struct skid_settings *settings, struct error *error);

/* Loads the program, and adds to the sources how stacks will be had. */
int sampler_load(struct plan *plan, struct program_options *options, struct program **result,
		 struct error *error);
