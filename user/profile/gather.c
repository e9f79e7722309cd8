// SPDX-License-Identifier: GPL-2.0-only
#include "profile/gather.h"

#include "base/name.h"
#include "base/words.h"

G_STATIC_ASSERT(MAX_FRAMES + 1 <= PROFILE_MAX_DEPTH);

/* No kernel's code is this long. What lies further from its anchor is at a random distance. */
#define MAX_KERNEL_OFFSET (256 * MIB)

struct gatherer {
	struct profile *profile;
	const struct window *window;
	GHashTable *binaries; /* by object */
	/* Most locations are in the same object as the one before. */
	const struct object *last_object;
	const struct binary *last_binary;
};

static enum binary_kind kind_of(const struct object *object)
{
	if (object->offsets_are_addresses || object->kind == OBJECT_FUNCTION)
		return BINARY_GENERATED;
	if (object->anchor)
		return BINARY_KERNEL;
	return object->start || object->kind == OBJECT_MODULE ? BINARY_MODULE : BINARY_FILE;
}

static const struct binary *binary_of(const struct gatherer *gatherer, struct object *object)
{
	const struct binary *binary = g_hash_table_lookup(gatherer->binaries, object);
	struct binary like;

	if (binary)
		return binary;
	like = (struct binary){ kind_of(object), object->build_id, object->name };
	if (like.kind != BINARY_GENERATED && object->path && object->path[0] == '/')
		like.path = name_new(object->path);
	like.anchor = name_if_any(object->anchor);

	binary = profile_binary(gatherer->profile, &like);
	g_hash_table_insert(gatherer->binaries, object, (void *)binary);
	name_unref(like.path);
	name_unref(like.anchor);
	return binary;
}

static const struct place *place_at(struct gatherer *gatherer, uint32_t index)
{
	const struct location *location = window_location(gatherer->window, index);
	struct place like = {};

	if (location->object) {
		if (location->object != gatherer->last_object)
			gatherer->last_binary = binary_of(gatherer, location->object);
		gatherer->last_object = location->object;
		like.binary = gatherer->last_binary;
		if (like.binary->kind == BINARY_KERNEL && location->offset >= MAX_KERNEL_OFFSET)
			like.binary = profile_binary(
				gatherer->profile,
				&(struct binary){ BINARY_GENERATED, .name = like.binary->name });
		like.offset = like.binary->kind == BINARY_GENERATED ? 0 : location->offset;
		like.function = location->function;
	}
	return profile_place(gatherer->profile, &like);
}

static void gather_sample(struct gatherer *gatherer, const struct window_sample *sample)
{
	union sample_buffer buffer;

	buffer.row = (struct profile_sample){ sample->count, sample->period, sample->event,
					      sample->service, sample->exact };
	for (uint32_t i = 0; i < sample->depth; i++) {
		const struct place *place = place_at(gatherer, sample->location + i);

		/* Without frame pointers a walk goes on through data. One frame says as much. */
		if (place->binary || !i || buffer.row.frames[buffer.row.depth - 1]->binary)
			buffer.row.frames[buffer.row.depth++] = place;
	}
	profile_add_sample(gatherer->profile, &buffer.row, 1);
}

static void gather_branch(struct gatherer *gatherer, const struct window_branch *branch)
{
	const struct branch_facts *facts = &branch->facts;
	const struct profile_branch row = {
		.count = facts->count,
		.mispredicts = facts->mispredicts,
		.cycles = facts->cycles,
		.service = branch->service,
		.source = place_at(gatherer, branch->location),
		.target = place_at(gatherer, branch->location + 1),
		.run = facts->run,
		.type = facts->type,
		.judged = facts->judged,
	};

	profile_add_branch(gatherer->profile, &row, 1);
}

static void gather_instruction(struct gatherer *gatherer,
			       const struct window_instruction *instruction)
{
	const struct precise_facts *facts = &instruction->facts;
	const struct profile_instruction row = {
		.count = facts->count,
		.latency = facts->latency,
		.retire_cycles = facts->retire_cycles,
		.service = instruction->service,
		.place = place_at(gatherer, instruction->location),
		.facts = facts->facts,
	};

	profile_add_instruction(gatherer->profile, &row, 1);
}

void profile_gather(struct profile *profile, const struct window *window)
{
	g_autoptr(GHashTable) binaries = g_hash_table_new(NULL, NULL);
	struct gatherer gatherer = { profile, window, binaries };

	array_for_each(struct window_sample, sample, window->samples)
		gather_sample(&gatherer, sample);
	array_for_each(struct window_branch, branch, window->branches)
		gather_branch(&gatherer, branch);
	array_for_each(struct window_instruction, instruction, window->instructions)
		gather_instruction(&gatherer, instruction);

	for (int reason = 0; reason < NR_DROPS; reason++) {
		const struct profile_drop row = { window->drops[reason],
						  name_new(drop_name(reason)) };

		profile_add_drop(profile, &row, 1);
		name_unref(row.reason);
	}
}
