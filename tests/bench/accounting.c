// SPDX-License-Identifier: GPL-2.0-only
/*
 * Times the accounting code on recordings, beside the designs in baselines.bpf.c.
 *
 * A pass takes a whole recording through one design, which starts it empty, as it does a window.
 * Only the test runs are timed: filling the batch and emptying the maps are not. The designs take
 * turns, and each is reported by its median pass.
 */
#include "baselines.skel.h"
#include "drain/drain.h"
#include "replay/replay.h"

#include <bpf/bpf.h>
#include <err.h>
#include <sched.h>
#include <sys/mman.h>

#define PASSES 51

struct bench {
	GArray *samples; /* struct skid_sample */
	uint64_t nr_records;
	struct program *program;
	struct drain *drain;
	struct baselines_bpf *baselines;
	struct skid_sample *baseline_batch;
	struct ring_buffer *copies;
};

struct design {
	int program_fd;
	struct skid_sample *batch;
	void (*after_batch)(struct bench *bench);
	void (*after_pass)(struct bench *bench);
	double times[PASSES];
};

static struct error error;

static void check(int r)
{
	if (r < 0)
		errx(1, "%s", error.text[0] ? error.text : strerror(-r));
}

static int keep_sample(struct replay *replay, struct error *unused)
{
	struct bench *bench = replay->data;

	/* The baselines have no call stacks. */
	replay->slot->stack.nr_frames = 0;
	bench->nr_records += replay->slot->nr_branches;
	g_array_append_vals(bench->samples, replay->slot, 1);
	return 0;
}

static void load_samples(struct bench *bench, const char *path)
{
	static struct skid_sample slot;
	struct replay replay = { .on_sample = keep_sample, .slot = &slot, .data = bench };
	owned(recording) struct recording *recording = NULL;

	g_array_set_size(bench->samples, 0);
	bench->nr_records = 0;
	check(recording_open(path, &recording, &error));
	check(replay_run(&replay, recording, &error));
}

static void read_spills(struct bench *bench)
{
	drain_rings(bench->drain);
}

static void swap_tables(struct bench *bench)
{
	owned(counts) struct counts *counts = NULL;
	uint64_t records;

	check(drain_swap(bench->drain, &counts, &error));
	records = counts->drops[DROP_BRANCH_PADDING] + counts->drops[DROP_BRANCH_WRONG_PATH];
	array_for_each(struct counted_branch, branch, counts->branches)
		records += branch->facts.count;
	if (records != bench->nr_records)
		errx(1, "the tables lost records");
}

static int ignore_copy(void *data, void *copy, size_t size)
{
	return 0;
}

static void read_copies(struct bench *bench)
{
	ring_buffer__consume(bench->copies);
}

static void empty_hash(struct bench *bench)
{
	const struct bpf_map *map = bench->baselines->maps.counts;
	__u32 count = bpf_map__max_entries(map), cursor;
	g_autofree void *keys = g_malloc_n(count, bpf_map__key_size(map));
	g_autofree void *values = g_malloc_n(count, bpf_map__value_size(map));
	int r = bpf_map_lookup_and_delete_batch(bpf_map__fd(map), NULL, &cursor, keys, values,
						&count, NULL);

	check(r == -ENOENT ? 0 : r);
}

static double clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * NS_PER_SEC + (double)now.tv_nsec;
}

/* Returns ns per sample. */
static double run_pass(struct bench *bench, const struct design *design)
{
	double spent = 0;

	for (size_t done = 0; done < bench->samples->len; done += REPLAY_BATCH) {
		__u64 nr = MIN(REPLAY_BATCH, bench->samples->len - done);
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &nr, .ctx_size_in = sizeof(nr));

		for (size_t i = 0; i < nr; i++) {
			const struct skid_sample *sample =
				&g_array_index(bench->samples, struct skid_sample, done + i);

			memcpy(&design->batch[i], sample,
			       (const char *)&sample->branches[sample->nr_branches] -
				       (const char *)sample);
		}
		spent -= clock_ns();
		check(bpf_prog_test_run_opts(design->program_fd, &run));
		spent += clock_ns();
		if (design->after_batch)
			design->after_batch(bench);
	}
	if (design->after_pass)
		design->after_pass(bench);
	return spent / bench->samples->len;
}

static int compare_times(const void *a, const void *b)
{
	return compare_numbers(*(const double *)a, *(const double *)b);
}

static double median(struct design *design)
{
	qsort(design->times, PASSES, sizeof(double), compare_times);
	return design->times[PASSES / 2];
}

static void measure(struct bench *bench, const char *path)
{
	struct design table = { bench->program->entry_fd, bench->program->batch, read_spills,
				swap_tables };
	struct design ring = { bpf_program__fd(bench->baselines->progs.copy_to_ring),
			       bench->baseline_batch, read_copies };
	struct design hash = { bpf_program__fd(bench->baselines->progs.count_in_hash),
			       bench->baseline_batch, NULL, empty_hash };
	g_autofree char *name = g_path_get_basename(path);

	load_samples(bench, path);
	for (int pass = 0; pass < PASSES; pass++) {
		ring.times[pass] = run_pass(bench, &ring);
		table.times[pass] = run_pass(bench, &table);
		hash.times[pass] = run_pass(bench, &hash);
	}
	if (bench->baselines->bss->failures)
		errx(1, "a baseline overflowed on %s", path);
	printf("%-36s %7u %7.1f %7.0f %7.0f %7.0f %11.1f\n", name, bench->samples->len,
	       (double)bench->nr_records / bench->samples->len, median(&ring), median(&table),
	       median(&hash), median(&hash) / median(&table));
}

static void set_up(struct bench *bench)
{
	const struct program_options options = {
		.replay = true,
		.settings.max_branches = MAX_BRANCHES,
	};
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	check(sched_setaffinity(0, sizeof(here), &here));

	bench->samples = array_of(struct skid_sample);
	check(program_load(&options, &bench->program, &error));
	check(drain_new(bench->program, &bench->drain, &error));
	bench->baselines = baselines_bpf__open_and_load();
	if (!bench->baselines)
		err(1, "cannot load the baselines");
	bench->baseline_batch =
		mmap(NULL, REPLAY_BATCH * sizeof(struct skid_sample), PROT_READ | PROT_WRITE,
		     MAP_SHARED, bpf_map__fd(bench->baselines->maps.samples), 0);
	bench->copies = ring_buffer__new(bpf_map__fd(bench->baselines->maps.copies), ignore_copy,
					 NULL, NULL);
	if (bench->baseline_batch == MAP_FAILED || !bench->copies)
		err(1, "cannot map the baselines");
}

int main(int argc, char **argv)
{
	static struct bench bench;

	if (argc < 2)
		errx(2,
		     "no recordings: set RECORDINGS to a folder of perf.data files with branches");
	set_up(&bench);
	printf("%-36s %7s %7s %7s %7s %7s %11s\n", "ns per sample", "samples", "depth", "ring",
	       "table", "hash", "hash/table");
	for (int i = 1; i < argc; i++)
		measure(&bench, argv[i]);
	return 0;
}
