// SPDX-License-Identifier: GPL-2.0-only
/* A profile's binaries, places and stacks: when two are the same, and what is kept of both. */
#include "base/name.h"
#include "profile/entries.h"

#include <inttypes.h>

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

	if (a->kind != b->kind || a->anchor != b->anchor || a->runtime != b->runtime)
		return false;
	if (a->build_id.size || b->build_id.size)
		return build_id_matches(&a->build_id, &b->build_id);
	return a->name == b->name && a->path == b->path &&
	       memcmp(a->content_id.bytes, b->content_id.bytes, BUILD_ID_MAX) == 0;
}

static void binary_clear(void *binary)
{
	g_hash_table_unref(((struct binary *)binary)->hosts);
}

/* Without a build ID, one offset may be in different functions in different builds. */
static bool is_told_by_offset(const struct place *place)
{
	return place->binary && place->binary->build_id.size &&
	       place->binary->kind != BINARY_GENERATED;
}

static guint hash_place(const void *data)
{
	const struct place *place = data;
	uint64_t hash = hash_step((uintptr_t)place->binary, place->offset + place->inlined);

	if (!is_told_by_offset(place))
		hash = hash_step(hash, (uintptr_t)place->function + place->line);
	return hash >> 32;
}

static gboolean equal_place(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (a->binary != b->binary || a->offset != b->offset || a->inlined != b->inlined)
		return false;
	return is_told_by_offset(a) ||
	       (a->function == b->function && a->symbol == b->symbol && a->file == b->file &&
		a->line == b->line && a->kind == b->kind);
}

/* A stack that is being looked for has its frames elsewhere, and a depth of 0 in front. */
struct stack_key {
	uint32_t hash;
	uint32_t zero;
	uint32_t depth;
	const struct place *const *frames;
};

static guint hash_stack(const void *stack)
{
	return *(const uint32_t *)stack;
}

static struct stack_key key_of_stack(const void *data)
{
	const struct stack *stack = data;

	return stack->depth ? (struct stack_key){ .depth = stack->depth, .frames = stack->frames } :
			      *(const struct stack_key *)data;
}

static gboolean equal_stack(const void *left, const void *right)
{
	struct stack_key a = key_of_stack(left), b = key_of_stack(right);

	return a.depth == b.depth && memcmp(a.frames, b.frames, a.depth * sizeof(void *)) == 0;
}

void profile_init_places(struct profile *profile)
{
	profile->binaries = g_hash_table_new_full(hash_binary, equal_binary, binary_clear, NULL);
	profile->places = g_hash_table_new(hash_place, equal_place);
	profile->stacks = g_hash_table_new(hash_stack, equal_stack);
}

/*
 * Hosts may know one thing by different names. The choice must not depend on who came first, so
 * it is by this order, in which any name is better than none.
 */
static int order_names(const char *a, const char *b)
{
	return a == b ? 0 : !a ? 1 : !b ? -1 : strcmp(a, b);
}

/* The same for numbers, of which 0 is none. */
static int order_numbers(uint64_t a, uint64_t b)
{
	return compare_numbers(a - 1, b - 1);
}

static void settle(struct profile *profile, const char **name, const char *other)
{
	if (order_names(other, *name) < 0)
		*name = profile_keep(profile, other);
}

const struct binary *profile_binary(struct profile *profile, const struct binary *like)
{
	struct binary *binary = g_hash_table_lookup(profile->binaries, like);

	if (!binary) {
		binary = profile_insert(profile, profile->binaries, like, sizeof(*like));
		binary->hosts = g_hash_table_new(NULL, NULL);
		profile_keep(profile, like->name);
		profile_keep(profile, like->path);
		profile_keep(profile, like->anchor);
		profile_keep(profile, like->hint);
		profile_keep(profile, like->runtime);
	}
	settle(profile, &binary->name, like->name);
	settle(profile, &binary->path, like->path);
	settle(profile, &binary->hint, like->hint);
	binary->build_id.size = MIN(binary->build_id.size, like->build_id.size);
	return binary;
}

void profile_add_host(struct profile *profile, const struct binary *binary, const char *host)
{
	g_hash_table_add(binary->hosts, (void *)profile_keep(profile, host));
}

/* Fields that belong together are taken together. */
static void settle_place(struct profile *profile, struct place *place, const struct place *other)
{
	if ((order_names(other->symbol, place->symbol) ?:
		     order_names(other->function, place->function)) < 0) {
		place->symbol = profile_keep(profile, other->symbol);
		place->function = profile_keep(profile, other->function);
	}
	if ((order_names(other->file, place->file) ?: order_numbers(other->line, place->line)) <
	    0) {
		place->file = profile_keep(profile, other->file);
		place->line = other->line;
	}
	if (order_numbers(other->function_line, place->function_line) < 0)
		place->function_line = other->function_line;
	if (other->has_start &&
	    (!place->has_start || other->function_start < place->function_start)) {
		place->function_start = other->function_start;
		place->has_start = true;
	}
	place->kind = MAX(place->kind, other->kind);
}

/* A function whose bounds are known, and whose name is not, goes by where it starts. */
static const struct place *with_stand_in(struct profile *profile, struct place *place)
{
	g_autofree char *text = NULL;
	const char *name;

	if (place->function || !place->has_start || !place->binary || place->stand_in ||
	    profile->is_never_shown)
		return place;
	text = g_strdup_printf("%.255s+0x%" PRIx64, place->binary->name, place->function_start);
	name = name_new(text);
	place->stand_in = profile_keep(profile, name);
	name_unref(name);
	return place;
}

const struct place *profile_place(struct profile *profile, const struct place *like)
{
	struct place whole = *like, *place;

	whole.stand_in = NULL;
	whole.kind = like->kind ?: binary_frame_kind(like->binary);
	whole.function = like->function ?: like->symbol;
	if (whole.symbol == whole.function)
		whole.symbol = NULL;

	place = g_hash_table_lookup(profile->places, &whole);
	if (place) {
		settle_place(profile, place, &whole);
		return with_stand_in(profile, place);
	}
	profile_keep(profile, whole.function);
	profile_keep(profile, whole.symbol);
	profile_keep(profile, whole.file);
	return with_stand_in(profile,
			     profile_insert(profile, profile->places, &whole, sizeof(whole)));
}

const struct stack *profile_stack(struct profile *profile, const struct place *const *frames,
				  uint32_t depth)
{
	size_t size = sizeof(struct stack) + depth * sizeof(void *);
	struct stack_key key = { .depth = depth, .frames = frames };
	struct stack *stack;
	uint64_t hash = 0;

	for (uint32_t i = 0; i < depth; i++)
		hash = hash_step(hash, (uintptr_t)frames[i]);
	key.hash = hash >> 32;
	stack = g_hash_table_lookup(profile->stacks, &key);
	if (stack)
		return stack;

	stack = profile_take(profile, size);
	*stack = (struct stack){ key.hash, depth };
	memcpy(stack->frames, frames, depth * sizeof(void *));
	g_hash_table_add(profile->stacks, stack);
	return stack;
}

enum frame_kind binary_frame_kind(const struct binary *binary)
{
	static const char *const kernel_made[] = { "[kernel]", "[bpf]", NULL };

	if (!binary)
		return FRAME_UNKNOWN;
	if (binary->kind == BINARY_GENERATED)
		return g_strv_contains(kernel_made, binary->name) ? FRAME_KERNEL : FRAME_JIT;
	return binary->kind == BINARY_FILE ? FRAME_NATIVE : FRAME_KERNEL;
}

const char *frame_kind_name(enum frame_kind kind)
{
	static const char *const names[NR_FRAME_KINDS] = {
		[FRAME_UNKNOWN] = "unknown",	     [FRAME_KERNEL] = "kernel",
		[FRAME_NATIVE] = "native",	     [FRAME_JIT] = "jit",
		[FRAME_INTERPRETED] = "interpreted",
	};

	return names[kind];
}
