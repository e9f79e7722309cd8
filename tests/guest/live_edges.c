// SPDX-License-Identifier: GPL-2.0-only
/*
 * live_edges PID SAMPLES: samples a process with the agent's own modules, and prints its edges as
 * `replay --edges` does. The daemon has no such output, since it keeps runtime addresses inside.
 */
#include "drain/drain.h"
#include "export/edges.h"
#include "sampler/sampler.h"

#include <err.h>

static void ignore_change(void *data, const struct sideband *change)
{
}

int main(int argc, char **argv)
{
	const struct sampler_options options = {
		.wishes = { .branches = BRANCHES_SAMPLE, .frequency = 999 },
		.targets = { .pids = { atoi(argv[1]) }, .nr_pids = 1 },
	};
	g_autoptr(GHashTable) edges = edges_new();
	owned(sampler) struct sampler *sampler = NULL;
	owned(drain) struct drain *drain = NULL;
	struct error error;

	if (sampler_start(&options, (struct sideband_sink){ ignore_change }, &sampler, &error) <
		    0 ||
	    drain_new(sampler->program, &drain, &error) < 0)
		errx(1, "%s", error.text);

	for (long left = atol(argv[2]); left > 0;) {
		owned(counts) struct counts *counts = NULL;

		usleep(200000);
		if (drain_swap(drain, &counts, &error) < 0)
			errx(1, "%s", error.text);
		edges_add(edges, counts);
		array_for_each(struct counted_sample, sample, counts->samples)
			left -= sample->count;
	}
	edges_print(edges, stdout);
	return 0;
}
