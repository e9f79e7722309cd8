// SPDX-License-Identifier: GPL-2.0-only
#include "profile/gather.h"

#include "base/enum_names.h"
#include "base/name.h"

G_STATIC_ASSERT(MAX_FRAMES + 1 <= PROFILE_MAX_DEPTH);

/* No kernel's code is this long. What lies further from its anchor is at a random distance. */
#define MAX_KERNEL_OFFSET (256 * MIB)

struct gatherer {
	struct profile *profile;
	const struct batch *batch;
	GHashTable *binaries;		     /* by mapped binary */
	const struct place **places;	     /* for the batch's, once they are needed */
	const struct label_set **label_sets; /* likewise */
	/* Most places are in the same binary as the one before. */
	const struct mapped_binary *last_mapped;
	const struct binary *last_binary;
	const char *ends[NR_STACK_ENDS];
};

static enum binary_kind kind_of(const struct mapped_binary *mapped)
{
	if (mapped->offsets_are_addresses || mapped->kind == NAMES_FUNCTION ||
	    mapped->kind == NAMES_SOURCE)
		return BINARY_GENERATED;
	if (mapped->anchor)
		return BINARY_KERNEL;
	return mapped->start || mapped->kind == NAMES_MODULE ? BINARY_MODULE : BINARY_FILE;
}

static const struct binary *binary_of(const struct gatherer *gatherer, struct mapped_binary *mapped)
{
	const struct binary *binary = g_hash_table_lookup(gatherer->binaries, mapped);
	struct binary like;

	if (binary)
		return binary;
	like = (struct binary){ kind_of(mapped), mapped->build_id, mapped->name };
	if (like.kind != BINARY_GENERATED && mapped->path && mapped->path[0] == '/')
		like.path = name_new(mapped->path);
	like.anchor = name_if_any(mapped->anchor);
	like.runtime = mapped->jit.runtime ? name_new(mapped->jit.runtime->id) : NULL;
	like.hint = mapped->runtime ? name_if_any(mapped->runtime->problem) : NULL;
	if (mapped->identity && !mapped->build_id.size)
		like.content_id = mapped->identity->content_id;

	binary = profile_binary(gatherer->profile, &like);
	g_hash_table_insert(gatherer->binaries, mapped, (void *)binary);
	name_unref(like.path);
	name_unref(like.anchor);
	name_unref(like.runtime);
	name_unref(like.hint);
	return binary;
}

static const struct place *place_of(struct gatherer *gatherer, const struct mapped_place *mapped)
{
	struct place like = {};

	if (mapped->binary) {
		if (mapped->binary != gatherer->last_mapped)
			gatherer->last_binary = binary_of(gatherer, mapped->binary);
		gatherer->last_mapped = mapped->binary;
		like.binary = gatherer->last_binary;
		if (like.binary->kind == BINARY_KERNEL && mapped->offset >= MAX_KERNEL_OFFSET)
			like.binary = profile_binary(
				gatherer->profile,
				&(struct binary){ BINARY_GENERATED, .name = like.binary->name });
		like.offset = like.binary->kind == BINARY_GENERATED ? 0 : mapped->offset;
		like.has_start = mapped->has_start && like.binary->kind != BINARY_GENERATED;
		like.function_start = like.has_start ? mapped->function_start : 0;
		if (mapped->binary->kind == NAMES_FUNCTION ||
		    mapped->binary->kind == NAMES_KERNEL || mapped->binary->kind == NAMES_MODULE)
			like.kind = FRAME_KERNEL;
		if (mapped->binary->kind == NAMES_SOURCE) {
			like.kind = FRAME_INTERPRETED;
			like.file = mapped->binary->path;
			like.line = (uint32_t)mapped->offset;
			like.function_line = mapped->offset >> 32;
		}
	}
	like.function = mapped->function;
	like.symbol = mapped->symbol;
	return profile_place(gatherer->profile, &like);
}

static const struct place *place_at(struct gatherer *gatherer, uint32_t frame)
{
	const struct place **place = &gatherer->places[batch_place_number(gatherer->batch, frame)];

	if (!*place)
		*place = place_of(gatherer, batch_place(gatherer->batch, frame));
	return *place;
}

static const struct label_set *labels_of(struct gatherer *gatherer, const struct label_set *like)
{
	const struct label_set **own =
		&gatherer->label_sets[like - (struct label_set *)gatherer->batch->label_sets->data];

	if (!*own)
		*own = profile_bounded_labels(gatherer->profile, like);
	return *own;
}

static bool is_unknown(const struct place *place)
{
	return !place->binary && !place->function;
}

static const struct stack *stack_of(struct gatherer *gatherer, const struct batch_sample *sample)
{
	const struct place *frames[PROFILE_MAX_DEPTH];
	uint32_t depth = 0;

	for (uint32_t i = 0; i < sample->depth && depth < PROFILE_MAX_DEPTH; i++) {
		const struct place *place = place_at(gatherer, sample->place + i);

		/* Without frame pointers a walk goes on through data. One frame says as much. */
		if (!depth || !is_unknown(place) || !is_unknown(frames[depth - 1]))
			frames[depth++] = place;
	}
	return profile_stack(gatherer->profile, frames, depth);
}

/* The samples of an entry are taken to be evenly spaced, from its first to its last. */
static void gather_totals(struct profile *profile, const struct batch_sample *sample,
			  uint64_t epoch)
{
	uint64_t first = epoch + sample->first, length = sample->last - sample->first;
	struct profile_total total = { .event = sample->event, .service = sample->labels->service };
	uint64_t count = sample->count, period = sample->period; /* that are left */

	for (total.second = first / NS_PER_SEC; count; total.second++) {
		uint64_t passed = (total.second + 1) * NS_PER_SEC - first;
		uint64_t later = passed > length ? 0 :
						   (sample->count - 1) -
							   (sample->count - 1) * passed / length;

		total.count = count - later;
		total.period = period - sample->period / sample->count * later;
		if (total.count)
			profile_add_total(profile, &total, 1);
		count -= total.count;
		period -= total.period;
	}
}

static void gather_sample(struct gatherer *gatherer, const struct batch_sample *sample)
{
	const struct profile_sample row = {
		.count = sample->count,
		.period = sample->period,
		.event = sample->event,
		.labels = labels_of(gatherer, sample->labels),
		.stack = stack_of(gatherer, sample),
		.end = gatherer->ends[sample->end],
		.exact = sample->exact,
	};

	profile_add_sample(gatherer->profile, &row, 1);
	if (gatherer->batch->epoch)
		gather_totals(gatherer->profile, sample, gatherer->batch->epoch);
}

static void gather_branch(struct gatherer *gatherer, const struct batch_branch *branch)
{
	const struct branch_facts *facts = &branch->facts;
	const struct profile_branch row = {
		.count = facts->count,
		.mispredicts = facts->mispredicts,
		.cycles = facts->cycles,
		.labels = labels_of(gatherer, branch->labels),
		.source = place_at(gatherer, branch->place),
		.target = place_at(gatherer, branch->place + 1),
		.run = facts->run,
		.type = facts->type,
		.judged = facts->judged,
		.filter = facts->filter,
		.transaction = facts->transaction,
	};

	profile_add_branch(gatherer->profile, &row, 1);
}

/* A binary that could be read has said whether the address is its own. Else the mapping must do. */
static const struct place *variable_of(struct gatherer *gatherer,
				       const struct batch_instruction *instruction)
{
	const struct mapped_place *mapped = batch_place(gatherer->batch, instruction->place + 1);
	struct place like = { .function = mapped->function, .symbol = mapped->symbol };

	if (!mapped->binary || !(mapped->has_start || (mapped->binary->kind == NAMES_NONE &&
						       instruction->region == REGION_FILE)))
		return NULL;
	like.binary = binary_of(gatherer, mapped->binary);
	/* One without a name keeps its own offset, for a debug file to name later. */
	like.offset = mapped->function ? mapped->function_start : mapped->offset;
	return profile_place(gatherer->profile, &like);
}

static void gather_instruction(struct gatherer *gatherer,
			       const struct batch_instruction *instruction)
{
	const struct precise_facts *facts = &instruction->facts;
	const struct place *variable = variable_of(gatherer, instruction);
	enum skid_region region = variable ? REGION_GLOBAL : instruction->region;
	const struct profile_instruction row = {
		.count = facts->count,
		.latency = facts->latency,
		.retire_cycles = facts->retire_cycles,
		.labels = labels_of(gatherer, instruction->labels),
		.place = place_at(gatherer, instruction->place),
		.facts = facts->facts,
		.region = region ? name_new(region_name(region)) : NULL,
		.global = variable,
		.cache_line = instruction->cache_line,
		.cache_line_offset = instruction->cache_line_offset,
		.tid = instruction->tid,
	};

	profile_add_instruction(gatherer->profile, &row, 1);
	name_unref(row.region);
}

void profile_gather(struct profile *profile, const struct batch *batch)
{
	g_autoptr(GHashTable) binaries = g_hash_table_new(NULL, NULL);
	g_autofree const struct place **places = g_new0(const struct place *, batch->places->len);
	g_autofree const struct label_set **label_sets =
		g_new0(const struct label_set *, batch->label_sets->len);
	struct gatherer gatherer = { profile, batch, binaries, places, label_sets };

	for (int end = 0; end < NR_STACK_ENDS; end++)
		gatherer.ends[end] = name_if_any(stack_end_name(end));
	array_for_each(struct batch_sample, sample, batch->samples)
		gather_sample(&gatherer, sample);
	array_for_each(struct batch_branch, branch, batch->branches)
		gather_branch(&gatherer, branch);
	array_for_each(struct batch_instruction, instruction, batch->instructions)
		gather_instruction(&gatherer, instruction);

	for (int reason = 0; reason < NR_DROPS; reason++) {
		const struct profile_drop row = { batch->drops[reason],
						  name_new(drop_name(reason)) };

		profile_add_drop(profile, &row, 1);
		name_unref(row.reason);
	}
	for (int end = 0; end < NR_STACK_ENDS; end++)
		name_unref(gatherer.ends[end]);
}
