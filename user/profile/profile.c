// SPDX-License-Identifier: GPL-2.0-only
#include "profile/profile.h"

#include "base/name.h"

/* What a hash table adds to each entry, just after it has grown. */
#define ENTRY_OVERHEAD 32

/* The rows have no padding, so their keys compare and hash as bytes. */
#define DEFINE_KEY(name, first, size)                                                   \
	static guint hash_##name(const void *data)                                      \
	{                                                                               \
		const struct profile_##name *row = data;                                \
                                                                                        \
		return hash_bytes(&row->first, (size) - offsetof(typeof(*row), first)); \
	}                                                                               \
	static gboolean equal_##name(const void *data, const void *other)               \
	{                                                                               \
		const struct profile_##name *row = data, *b = other;                    \
		size_t start = offsetof(typeof(*row), first);                           \
                                                                                        \
		return memcmp(&row->first, &b->first, sizeof(*row) - start) == 0 &&     \
		       memcmp(row + 1, b + 1, (size) - sizeof(*row)) == 0;              \
	}

static size_t sample_size(const struct profile_sample *row)
{
	return sizeof(*row) + row->depth * sizeof(row->frames[0]);
}

DEFINE_KEY(sample, event, sample_size(row))
DEFINE_KEY(branch, service, sizeof(*row))
DEFINE_KEY(instruction, service, sizeof(*row))
DEFINE_KEY(drop, reason, sizeof(*row))

static guint hash_binary(const void *data)
{
	const struct binary *binary = data;

	return binary->build_id.size ?
		       hash_bytes(binary->build_id.bytes, BUILD_ID_MAX) :
		       g_direct_hash(binary->name) + 31 * g_direct_hash(binary->path);
}

static gboolean equal_binary(const void *left, const void *right)
{
	const struct binary *a = left, *b = right;

	if (a->kind != b->kind || a->anchor != b->anchor)
		return false;
	if (a->build_id.size || b->build_id.size)
		return build_id_matches(&a->build_id, &b->build_id);
	return a->name == b->name && a->path == b->path;
}

/* Without a build ID, one offset may be in different functions in different builds. */
static struct place key_of(const struct place *place)
{
	bool is_identified = place->binary && place->binary->build_id.size &&
			     place->binary->kind != BINARY_GENERATED;

	return (struct place){ place->binary, place->offset,
			       is_identified ? NULL : place->function };
}

static guint hash_place(const void *place)
{
	struct place key = key_of(place);

	return hash_bytes(&key, offsetof(struct place, index));
}

static gboolean equal_place(const void *left, const void *right)
{
	struct place a = key_of(left), b = key_of(right);

	return a.binary == b.binary && a.offset == b.offset && a.function == b.function;
}

static void binary_clear(void *binary)
{
	g_hash_table_unref(((struct binary *)binary)->hosts);
}

struct profile *profile_new(void)
{
	const struct profile profile = {
		.origins = origins_new(),
		.binaries = g_hash_table_new_full(hash_binary, equal_binary, binary_clear, NULL),
		.places = g_hash_table_new(hash_place, equal_place),
		.samples = g_hash_table_new(hash_sample, equal_sample),
		.branches = g_hash_table_new(hash_branch, equal_branch),
		.instructions = g_hash_table_new(hash_instruction, equal_instruction),
		.drops = g_hash_table_new(hash_drop, equal_drop),
		.names = g_hash_table_new_full(NULL, NULL, name_destroy, NULL),
	};

	return g_memdup2(&profile, sizeof(profile));
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	g_hash_table_unref(profile->origins);
	g_hash_table_unref(profile->binaries);
	g_hash_table_unref(profile->places);
	g_hash_table_unref(profile->samples);
	g_hash_table_unref(profile->branches);
	g_hash_table_unref(profile->instructions);
	g_hash_table_unref(profile->drops);
	g_hash_table_unref(profile->names);
	arena_cleanup(&profile->entries);
	g_free(profile);
}

static const char *keep(struct profile *profile, const char *name)
{
	if (name && !g_hash_table_contains(profile->names, name)) {
		g_hash_table_add(profile->names, (void *)name_ref(name));
		profile->bytes += strlen(name) + ENTRY_OVERHEAD;
	}
	return name;
}

/* Hosts may know one thing by different names. The choice must not depend on who came first. */
static void settle(struct profile *profile, const char **name, const char *other)
{
	if (other && other != *name && (!*name || strcmp(other, *name) < 0))
		*name = keep(profile, other);
}

static void *insert(struct profile *profile, GHashTable *table, const void *like, size_t size)
{
	void *entry = memcpy(arena_take(&profile->entries, size), like, size);

	g_hash_table_add(table, entry);
	profile->bytes += size + ENTRY_OVERHEAD;
	return entry;
}

const struct binary *profile_binary(struct profile *profile, const struct binary *like)
{
	struct binary *binary = g_hash_table_lookup(profile->binaries, like);

	if (!binary) {
		binary = insert(profile, profile->binaries, like, sizeof(*like));
		binary->hosts = g_hash_table_new(NULL, NULL);
		keep(profile, like->name);
		keep(profile, like->path);
		keep(profile, like->anchor);
	}
	settle(profile, &binary->name, like->name);
	settle(profile, &binary->path, like->path);
	binary->build_id.size = MIN(binary->build_id.size, like->build_id.size);
	return binary;
}

const struct place *profile_place(struct profile *profile, const struct place *like)
{
	struct place *place = g_hash_table_lookup(profile->places, like);

	if (!place) {
		place = insert(profile, profile->places, like, sizeof(*like));
		keep(profile, like->function);
	}
	settle(profile, &place->function, like->function);
	return place;
}

void profile_add_host(struct profile *profile, const struct binary *binary, const char *host)
{
	g_hash_table_add(binary->hosts, (void *)keep(profile, host));
}

/* Returns whether the key is new. */
static bool add_row(struct profile *profile, GHashTable *table, const void *row, size_t size,
		    size_t nr_sums, uint64_t weight)
{
	uint64_t *sums = g_hash_table_lookup(table, row);
	bool is_new = !sums;

	if (is_new)
		sums = memset(insert(profile, table, row, size), 0, nr_sums * sizeof(*sums));
	for (size_t i = 0; i < nr_sums; i++) {
		uint64_t value;

		/* While the total of everything fits, so does any sum that a reader may form. */
		profile->overflowed |=
			__builtin_mul_overflow(((const uint64_t *)row)[i], weight, &value);
		profile->overflowed |=
			__builtin_add_overflow(profile->total, value, &profile->total);
		sums[i] += value;
	}
	return is_new;
}

void profile_add_sample(struct profile *profile, const struct profile_sample *row, uint64_t weight)
{
	if (add_row(profile, profile->samples, row, sample_size(row), 2, weight)) {
		keep(profile, row->event);
		keep(profile, row->service);
	}
}

void profile_add_branch(struct profile *profile, const struct profile_branch *row, uint64_t weight)
{
	if (add_row(profile, profile->branches, row, sizeof(*row), 3, weight))
		keep(profile, row->service);
}

void profile_add_instruction(struct profile *profile, const struct profile_instruction *row,
			     uint64_t weight)
{
	if (add_row(profile, profile->instructions, row, sizeof(*row), 3, weight))
		keep(profile, row->service);
}

void profile_add_drop(struct profile *profile, const struct profile_drop *row, uint64_t weight)
{
	if (row->count && add_row(profile, profile->drops, row, sizeof(*row), 1, weight))
		keep(profile, row->reason);
}

void profile_seal(struct profile *profile, struct origin *origin)
{
	g_hash_table_add(profile->origins, origin);
	if (!origin->host)
		return;
	table_for_each(struct binary, binary, profile->binaries)
		profile_add_host(profile, binary, origin->host);
}
