// SPDX-License-Identifier: GPL-2.0-only
/* From a profile to its message. Every list is sorted, which also makes it compress well. */
#include "base/arena.h"
#include "profile.pb-c.h"
#include "profile/message.h"

struct packer {
	struct arena arena;
	GHashTable *indexes; /* of each name, binary and place */
};

static void packer_cleanup(struct packer *packer)
{
	arena_cleanup(&packer->arena);
	g_clear_pointer(&packer->indexes, g_hash_table_unref);
}

static uint32_t index_of(const struct packer *packer, const void *thing)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(packer->indexes, thing));
}

/* Converts each entry of @table, and sorts the results. They are numbered from @first, if >= 0. */
static void *pack_table(struct packer *packer, GHashTable *table, size_t *nr, int first,
			void *(*convert)(struct packer *packer, const void *entry),
			GCompareFunc compare)
{
	struct pair {
		void *message;
		void *entry;
	};
	g_autoptr(GArray) pairs = array_of(struct pair);
	void **messages = arena_new(&packer->arena, void *, g_hash_table_size(table));

	table_for_each(void, entry, table)
		g_array_append_vals(pairs, &(struct pair){ convert(packer, entry), entry }, 1);
	g_array_sort(pairs, compare);

	*nr = 0;
	array_for_each(struct pair, pair, pairs) {
		if (first >= 0)
			g_hash_table_insert(packer->indexes, pair->entry,
					    GSIZE_TO_POINTER(first + *nr));
		messages[(*nr)++] = pair->message;
	}
	return messages;
}

static GBytes *to_bytes(const Skidless__Profile *message)
{
	uint8_t *bytes = g_malloc(skidless__profile__get_packed_size(message));

	return g_bytes_new_take(bytes, skidless__profile__pack(message, bytes));
}

#define COMPARATOR(name, type)                                             \
	static int name##_order(const type *a, const type *b);             \
	static int compare_##name(const void *a, const void *b)            \
	{                                                                  \
		return name##_order(*(type *const *)a, *(type *const *)b); \
	}                                                                  \
	static int name##_order(const type *a, const type *b)

#define BY(field) compare_numbers(a->field, b->field)

static void *pack_window(struct packer *packer, const void *entry)
{
	const struct origin *origin = entry;
	Skidless__Window window = SKIDLESS__WINDOW__INIT;

	window.id = (ProtobufCBinaryData){ WINDOW_ID_SIZE, (uint8_t *)origin->id.bytes };
	window.weight = origin->weight;
	window.start = origin->start;
	window.duration = origin->duration;
	window.host = (char *)origin->host;
	window.architecture = (char *)origin->architecture;
	window.cpu_model = (char *)origin->cpu_model;
	window.kernel_release = (char *)origin->kernel_release;
	window.events = arena_new(&packer->arena, Skidless__Event *, origin->events->len);
	array_for_each(struct origin_event, from, origin->events) {
		Skidless__Event event = SKIDLESS__EVENT__INIT;

		event.name = (char *)from->name;
		event.frequency = from->frequency;
		event.period = from->period;
		window.events[window.n_events++] = arena_copy(&packer->arena, event);
	}
	return arena_copy(&packer->arena, window);
}

COMPARATOR(windows, Skidless__Window)
{
	return g_strcmp0(a->host, b->host) ?:
		       BY(start)	   ?:
					     memcmp(a->id.data, b->id.data, a->id.len);
}

GBytes *message_pack_windows(const struct profile *profile)
{
	Skidless__Profile message = SKIDLESS__PROFILE__INIT;
	owned(packer) struct packer packer = {};

	message.windows = pack_table(&packer, profile->origins, &message.n_windows, -1, pack_window,
				     compare_windows);
	return to_bytes(&message);
}

static void add_name(GHashTable *names, const char *name)
{
	if (name && *name)
		g_hash_table_add(names, (void *)name);
}

/* Those that are in use: the profile also keeps names that have given way to others. */
static GHashTable *names_of(const struct profile *profile)
{
	GHashTable *names = g_hash_table_new(NULL, NULL);

	g_hash_table_add(names, "");
	table_for_each(struct binary, binary, profile->binaries) {
		add_name(names, binary->name);
		add_name(names, binary->path);
		add_name(names, binary->anchor);
		table_for_each(const char, host, binary->hosts)
			add_name(names, host);
	}
	table_for_each(struct place, place, profile->places)
		add_name(names, place->function);
	table_for_each(struct profile_sample, sample, profile->samples) {
		add_name(names, sample->event);
		add_name(names, sample->service);
	}
	table_for_each(struct profile_branch, branch, profile->branches)
		add_name(names, branch->service);
	table_for_each(struct profile_instruction, instruction, profile->instructions)
		add_name(names, instruction->service);
	table_for_each(struct profile_drop, drop, profile->drops)
		add_name(names, drop->reason);
	return names;
}

static void *pack_string(struct packer *packer, const void *name)
{
	return (void *)name;
}

COMPARATOR(strings, char)
{
	return strcmp(a, b);
}

static int compare_indexes(const void *a, const void *b)
{
	return compare_numbers(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void *pack_binary(struct packer *packer, const void *entry)
{
	const struct binary *from = entry;
	Skidless__Binary binary = SKIDLESS__BINARY__INIT;

	binary.kind = (Skidless__Binary__Kind)from->kind;
	binary.build_id =
		(ProtobufCBinaryData){ from->build_id.size, (uint8_t *)from->build_id.bytes };
	binary.name = index_of(packer, from->name);
	binary.path = index_of(packer, from->path);
	binary.anchor = index_of(packer, from->anchor);
	binary.hosts = arena_new(&packer->arena, uint32_t, g_hash_table_size(from->hosts));
	table_for_each(const char, host, from->hosts)
		binary.hosts[binary.n_hosts++] = index_of(packer, host);
	qsort(binary.hosts, binary.n_hosts, sizeof(*binary.hosts), compare_indexes);
	return arena_copy(&packer->arena, binary);
}

COMPARATOR(binaries, Skidless__Binary)
{
	int order = BY(name) ?: BY(path) ?: BY(kind) ?: BY(anchor);

	return order ?: memcmp(a->build_id.data, b->build_id.data, BUILD_ID_MAX);
}

static void *pack_place(struct packer *packer, const void *entry)
{
	const struct place *from = entry;
	Skidless__Place place = SKIDLESS__PLACE__INIT;

	place.binary = index_of(packer, from->binary);
	place.offset = from->offset;
	place.function = index_of(packer, from->function);
	return arena_copy(&packer->arena, place);
}

COMPARATOR(places, Skidless__Place)
{
	return BY(binary) ?: BY(offset) ?: BY(function);
}

static void *pack_sample(struct packer *packer, const void *entry)
{
	const struct profile_sample *row = entry;
	Skidless__Sample sample = SKIDLESS__SAMPLE__INIT;

	sample.event = index_of(packer, row->event);
	sample.service = index_of(packer, row->service);
	sample.frames = arena_new(&packer->arena, uint32_t, row->depth);
	for (; sample.n_frames < row->depth; sample.n_frames++)
		sample.frames[sample.n_frames] = index_of(packer, row->frames[sample.n_frames]);
	sample.exact = row->exact != 0;
	sample.count = row->count;
	sample.period = row->period;
	return arena_copy(&packer->arena, sample);
}

/* From the outermost caller in, so that stacks with much in common are neighbours. */
COMPARATOR(samples, Skidless__Sample)
{
	int order = BY(event) ?: BY(service);

	for (size_t i = 1; !order && i <= MIN(a->n_frames, b->n_frames); i++)
		order = compare_numbers(a->frames[a->n_frames - i], b->frames[b->n_frames - i]);
	return order ?: BY(n_frames) ?: BY(exact);
}

static void *pack_branch(struct packer *packer, const void *entry)
{
	const struct profile_branch *row = entry;
	Skidless__Branch branch = SKIDLESS__BRANCH__INIT;

	branch.service = index_of(packer, row->service);
	branch.source = index_of(packer, row->source);
	branch.target = index_of(packer, row->target);
	branch.run = row->run;
	branch.type = row->type;
	branch.judged = row->judged;
	branch.count = row->count;
	branch.mispredicts = row->mispredicts;
	branch.cycles = row->cycles;
	return arena_copy(&packer->arena, branch);
}

COMPARATOR(branches, Skidless__Branch)
{
	int order = BY(service) ?: BY(source) ?: BY(target);

	return order ?: BY(run) ?: BY(type) ?: BY(judged);
}

static void *pack_instruction(struct packer *packer, const void *entry)
{
	const struct profile_instruction *row = entry;
	Skidless__Instruction instruction = SKIDLESS__INSTRUCTION__INIT;

	instruction.service = index_of(packer, row->service);
	instruction.place = index_of(packer, row->place);
	instruction.facts = row->facts;
	instruction.count = row->count;
	instruction.latency = row->latency;
	instruction.retire_cycles = row->retire_cycles;
	return arena_copy(&packer->arena, instruction);
}

COMPARATOR(instructions, Skidless__Instruction)
{
	return BY(service) ?: BY(place) ?: BY(facts);
}

static void *pack_drop(struct packer *packer, const void *entry)
{
	const struct profile_drop *row = entry;
	Skidless__Drop drop = SKIDLESS__DROP__INIT;

	drop.reason = index_of(packer, row->reason);
	drop.count = row->count;
	return arena_copy(&packer->arena, drop);
}

COMPARATOR(drops, Skidless__Drop)
{
	return BY(reason);
}

GBytes *message_pack_counts(const struct profile *profile)
{
	owned(packer) struct packer packer = { .indexes = g_hash_table_new(NULL, NULL) };
	g_autoptr(GHashTable) names = names_of(profile);
	Skidless__Profile message = SKIDLESS__PROFILE__INIT;

#define PACK(list, table, first, convert) \
	(message.list =                   \
		 pack_table(&packer, table, &message.n_##list, first, convert, compare_##list))
	PACK(strings, names, 0, pack_string);
	PACK(binaries, profile->binaries, 1, pack_binary);
	PACK(places, profile->places, 0, pack_place);
	PACK(samples, profile->samples, -1, pack_sample);
	PACK(branches, profile->branches, -1, pack_branch);
	PACK(instructions, profile->instructions, -1, pack_instruction);
	PACK(drops, profile->drops, -1, pack_drop);
	return to_bytes(&message);
}
