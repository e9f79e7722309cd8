// SPDX-License-Identifier: GPL-2.0-only
/* Adds one profile to another. */
#include "profile/profile.h"

/* Returns a table from each binary and place of @profile to that of @sum. */
static GHashTable *merge_places(struct profile *sum, const struct profile *profile)
{
	GHashTable *twins = g_hash_table_new(NULL, NULL);

	table_for_each(struct binary, binary, profile->binaries) {
		const struct binary *twin = profile_binary(sum, binary);

		g_hash_table_insert(twins, binary, (void *)twin);
		table_for_each(const char, host, binary->hosts)
			profile_add_host(sum, twin, host);
	}
	table_for_each(struct place, place, profile->places) {
		struct place like = *place;

		like.binary = g_hash_table_lookup(twins, place->binary);
		g_hash_table_insert(twins, place, (void *)profile_place(sum, &like));
	}
	return twins;
}

void profile_merge(struct profile *sum, const struct profile *profile, uint64_t weight)
{
	g_autoptr(GHashTable) twins = merge_places(sum, profile);

	sum->overflowed |= profile->overflowed;
	table_for_each(struct origin, origin, profile->origins) {
		struct origin *copy = origin_copy(origin);

		sum->overflowed |= __builtin_mul_overflow(copy->weight, weight, &copy->weight);
		g_hash_table_add(sum->origins, copy);
	}
	table_for_each(struct profile_sample, sample, profile->samples) {
		union sample_buffer buffer;

		buffer.row = *sample;
		buffer.row.depth = MIN(sample->depth, sum->merge_depth ?: PROFILE_MAX_DEPTH);
		for (uint32_t i = 0; i < buffer.row.depth; i++)
			buffer.row.frames[i] = g_hash_table_lookup(twins, sample->frames[i]);
		profile_add_sample(sum, &buffer.row, weight);
	}
	table_for_each(struct profile_branch, branch, profile->branches) {
		struct profile_branch row = *branch;

		row.source = g_hash_table_lookup(twins, row.source);
		row.target = g_hash_table_lookup(twins, row.target);
		profile_add_branch(sum, &row, weight);
	}
	table_for_each(struct profile_instruction, instruction, profile->instructions) {
		struct profile_instruction row = *instruction;

		row.place = g_hash_table_lookup(twins, row.place);
		profile_add_instruction(sum, &row, weight);
	}
	table_for_each(struct profile_drop, drop, profile->drops)
		profile_add_drop(sum, drop, weight);
}
