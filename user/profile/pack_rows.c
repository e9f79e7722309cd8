// SPDX-License-Identifier: GPL-2.0-only
/* From a profile's sums to their messages. */
#include "profile/packer.h"

static uint32_t number_of(const struct packer *packer, const struct label_set *labels)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(packer->label_sets, labels));
}

static int compare_numbers_of(const struct packer *packer, const struct label_set *a,
			      const struct label_set *b)
{
	return a == b ? 0 : compare_numbers(number_of(packer, a), number_of(packer, b));
}

#define BY_LABELS compare_numbers_of(packer, a->labels, b->labels)

/* Counts from the outermost caller in, so that stacks with much in common are neighbours. */
static uint64_t frame_number(const struct stack *stack, size_t nr_outside)
{
	return nr_outside < stack->depth ? stack->frames[stack->depth - 1 - nr_outside]->index + 1 :
					   0;
}

/* Its event, and then two frames at a time. */
static uint64_t sample_number(const void *entry, unsigned int level, const void *packer)
{
	const struct profile_sample *row = entry;

	if (level == 0)
		return index_of(packer, row->event) + 1;
	return frame_number(row->stack, 2 * level - 2) << 32 |
	       frame_number(row->stack, 2 * level - 1);
}

static int compare_unlabelled(const struct profile_sample *a, const struct profile_sample *b,
			      const struct packer *packer)
{
	return BY_INDEX(labels->service) ?: BY(exact) ?: BY_INDEX(end);
}

NUMBERED_ORDER(samples, struct profile_sample, sample_number)
{
	return compare_unlabelled(a, b, packer) ?: BY_LABELS;
}

static bool share_message(const struct profile_sample *a, const struct profile_sample *b,
			  const struct packer *packer)
{
	return a->stack == b->stack && !BY_INDEX(event) && !compare_unlabelled(a, b, packer);
}

static void pack_sample(struct packer *packer, const struct profile_sample *const *rows, size_t nr)
{
	g_autofree uint64_t *shares = g_new(uint64_t, 2 * nr);
	g_autofree uint32_t *labels = g_new(uint32_t, nr);
	const struct stack *stack = rows[0]->stack;
	Skidless__Sample sample = SKIDLESS__SAMPLE__INIT;
	uint32_t frames[PROFILE_MAX_DEPTH];
	uint32_t depth = MIN(stack->depth, PROFILE_MAX_DEPTH);

	sample.event = index_of(packer, rows[0]->event);
	sample.service = index_of(packer, rows[0]->labels->service);
	sample.exact = rows[0]->exact != 0;
	sample.end = index_of(packer, rows[0]->end);

	for (uint32_t i = 0; i < depth; i++)
		frames[i] = stack->frames[i]->index;
	sample.frames = frames;
	sample.n_frames = MIN(depth, MESSAGE_INNER_FRAMES);
	sample.outer_frames = frames + sample.n_frames;
	sample.n_outer_frames = depth - sample.n_frames;

	sample.labels = labels;
	sample.counts = shares;
	sample.periods = shares + nr;
	for (size_t i = 0; i < nr; i++) {
		labels[i] = number_of(packer, rows[i]->labels);
		sample.count += sample.counts[i] = rows[i]->count;
		sample.period += sample.periods[i] = rows[i]->period;
	}
	sample.n_labels = nr > 1 || labels[0] ? nr : 0;
	sample.n_counts = nr - 1;
	for (size_t i = 0; i < nr - 1; i++)
		if (rows[i]->period != usual_period(sample.count, sample.period) * rows[i]->count)
			sample.n_periods = nr - 1;
	APPEND_NUMBERS(samples, &sample, depth + 3 * nr);
}

static void pack_samples(struct packer *packer, GHashTable *table)
{
	g_autofree const struct profile_sample **rows =
		(void *)sort_table(table, samples_order, packer);

	for (size_t first = 0, end = 0; rows[first]; first = end) {
		while (rows[end] && share_message(rows[first], rows[end], packer))
			end++;
		pack_sample(packer, rows + first, end - first);
	}
}

static void pack_branch(struct packer *packer, const void *entry)
{
	const struct profile_branch *row = entry;
	Skidless__Branch branch = SKIDLESS__BRANCH__INIT;

	branch.service = index_of(packer, row->labels->service);
	branch.source = row->source->index;
	branch.target = row->target->index;
	branch.run = row->run;
	branch.type = row->type;
	branch.judged = row->judged;
	branch.count = row->count;
	branch.mispredicts = row->mispredicts;
	branch.cycles = row->cycles;
	branch.labels = number_of(packer, row->labels);
	branch.filter = row->filter;
	branch.transaction = row->transaction;
	APPEND_NUMBERS(branches, &branch, 0);
}

/* Its service, and then its source and target. */
static uint64_t branch_number(const void *entry, unsigned int level, const void *packer)
{
	const struct profile_branch *row = entry;

	if (level == 0)
		return index_of(packer, row->labels->service) + 1;
	return level == 1 ? (uint64_t)row->source->index << 32 | row->target->index : 0;
}

NUMBERED_ORDER(branches, struct profile_branch, branch_number)
{
	int order = BY(run) ?: BY(type) ?: BY(judged);

	return order ?: BY(filter) ?: BY(transaction) ?: BY_LABELS;
}

static uint32_t global_number(const struct profile_instruction *row)
{
	return row->global ? row->global->index + 1 : 0;
}

static void pack_instruction(struct packer *packer, const void *entry)
{
	const struct profile_instruction *row = entry;
	Skidless__Instruction instruction = SKIDLESS__INSTRUCTION__INIT;

	instruction.service = index_of(packer, row->labels->service);
	instruction.place = row->place->index;
	instruction.facts = row->facts;
	instruction.count = row->count;
	instruction.latency = row->latency;
	instruction.retire_cycles = row->retire_cycles;
	instruction.labels = number_of(packer, row->labels);
	instruction.region = index_of(packer, row->region);
	instruction.global = global_number(row);
	instruction.cache_line = row->cache_line;
	instruction.cache_line_offset = row->cache_line_offset;
	instruction.tid = row->tid;
	APPEND_NUMBERS(instructions, &instruction, 0);
}

ORDER(instructions, struct profile_instruction)
{
	int order = BY_INDEX(labels->service) ?: BY(place->index) ?: BY(facts);

	order = order ?: BY_INDEX(region) ?: compare_numbers(global_number(a), global_number(b));
	return order ?: BY(cache_line) ?: BY(cache_line_offset) ?: BY(tid) ?: BY_LABELS;
}

static void pack_drop(struct packer *packer, const void *entry)
{
	const struct profile_drop *row = entry;
	Skidless__Drop drop = SKIDLESS__DROP__INIT;

	drop.reason = index_of(packer, row->reason);
	drop.count = row->count;
	APPEND(drops, &drop);
}

ORDER(drops, struct profile_drop)
{
	return BY_INDEX(reason);
}

ORDER(totals, struct profile_total)
{
	return BY_TEXT(event) ?: BY_TEXT(service) ?: BY(second);
}

static void pack_timeline(struct packer *packer, const struct profile_total *const *rows, size_t nr)
{
	g_autofree uint64_t *lists = g_new(uint64_t, 3 * nr);
	Skidless__Timeline timeline = SKIDLESS__TIMELINE__INIT;

	timeline.event = (char *)rows[0]->event;
	timeline.service = (char *)rows[0]->service;
	timeline.seconds = lists;
	timeline.counts = lists + nr;
	timeline.periods = lists + 2 * nr;
	timeline.n_seconds = timeline.n_counts = timeline.n_periods = nr;
	for (size_t i = 0; i < nr; i++) {
		timeline.seconds[i] = rows[i]->second - (i ? rows[i - 1]->second : 0);
		timeline.counts[i] = rows[i]->count;
		timeline.periods[i] = rows[i]->period;
	}
	APPEND(timelines, &timeline);
}

void pack_timelines(struct packer *packer, const struct profile *profile)
{
	g_autofree const struct profile_total **rows =
		(void *)sort_table(profile->totals, totals_order, packer);
	Skidless__Profile step = SKIDLESS__PROFILE__INIT;

	for (size_t first = 0, end = 0; rows[first]; first = end) {
		while (rows[end] && rows[end]->event == rows[first]->event &&
		       rows[end]->service == rows[first]->service)
			end++;
		pack_timeline(packer, rows + first, end - first);
	}
	step.step = profile->step > 1 ? profile->step : 0;
	packer_append(packer, &step, 0);
}

void pack_rows(struct packer *packer, const struct profile *profile)
{
	pack_samples(packer, profile->samples);
	pack_table(packer, profile->branches, pack_branch, branches_order);
	pack_table(packer, profile->instructions, pack_instruction, instructions_order);
	pack_table(packer, profile->drops, pack_drop, drops_order);
}
