// SPDX-License-Identifier: GPL-2.0-only
/*
 * From a profile to its message. Every list is sorted, which also makes it compress well.
 *
 * Messages that follow each other read as one with their lists joined. So each entry is packed as
 * a message of its own, and no second copy of the profile is ever built.
 */
#include "profile.pb-c.h"
#include "profile/message.h"

#include <stdlib.h>

/* A tag and a varint. */
#define MAX_NUMBER_SIZE ((size_t)5 + 10)

struct packer {
	GString *bytes;
	GHashTable *indexes; /* of each name */
	size_t nr_binaries;
	size_t nr_places;
};

static uint32_t index_of(const struct packer *packer, const char *name)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(packer->indexes, name));
}

static int compare_indexes_of(const struct packer *packer, const char *a, const char *b)
{
	int64_t difference = a == b ? 0 : (int64_t)index_of(packer, a) - index_of(packer, b);

	return compare_numbers(difference, 0);
}

/* Sizing a message takes as long as packing it, so one that has a @bound is packed unsized. */
static void append(struct packer *packer, const Skidless__Profile *message, size_t bound)
{
	GString *bytes = packer->bytes;
	size_t at = bytes->len;

	g_string_set_size(bytes, at + (bound ?: skidless__profile__get_packed_size(message)));
	g_string_truncate(bytes, at + skidless__profile__pack(message, (uint8_t *)bytes->str + at));
}

#define APPEND_UP_TO(list, item, bound)                          \
	do {                                                     \
		Skidless__Profile one = SKIDLESS__PROFILE__INIT; \
		typeof(*one.list) only = (item);                 \
                                                                 \
		one.n_##list = 1;                                \
		one.list = &only;                                \
		append(packer, &one, bound);                     \
	} while (0)

#define APPEND(list, item) APPEND_UP_TO(list, item, 0)

/* For an item of numbers alone: its length, one for each field, and @extra in a list. */
#define APPEND_NUMBERS(list, item, extra) \
	APPEND_UP_TO(list, item,          \
		     ((item)->base.descriptor->n_fields + (extra) + 1) * MAX_NUMBER_SIZE)

static void pack_table(struct packer *packer, GHashTable *table,
		       void (*pack)(struct packer *packer, const void *entry),
		       GCompareDataFunc compare)
{
	unsigned int nr;
	g_autofree void **entries = g_hash_table_get_keys_as_array(table, &nr);

	qsort_r(entries, nr, sizeof(*entries), compare, packer);
	for (unsigned int i = 0; i < nr; i++)
		pack(packer, entries[i]);
}

#define COMPARATOR(name, type)                                                              \
	static int name##_order(const type *a, const type *b, const struct packer *packer); \
	static int compare_##name(const void *a, const void *b, void *packer)               \
	{                                                                                   \
		return name##_order(*(type *const *)a, *(type *const *)b, packer);          \
	}                                                                                   \
	static int name##_order(const type *a, const type *b, const struct packer *packer)

#define BY(field)	compare_numbers(a->field, b->field)
#define BY_INDEX(field) compare_indexes_of(packer, a->field, b->field)

static void pack_window(struct packer *packer, const void *entry)
{
	const struct origin *origin = entry;
	g_autofree Skidless__Event *events = g_new(Skidless__Event, origin->events->len);
	g_autofree Skidless__Event **list = g_new(Skidless__Event *, origin->events->len);
	Skidless__Window window = SKIDLESS__WINDOW__INIT;

	window.id = (ProtobufCBinaryData){ WINDOW_ID_SIZE, (uint8_t *)origin->id.bytes };
	window.weight = origin->weight;
	window.start = origin->start;
	window.duration = origin->duration;
	window.host = (char *)origin->host;
	window.architecture = (char *)origin->architecture;
	window.cpu_model = (char *)origin->cpu_model;
	window.kernel_release = (char *)origin->kernel_release;
	window.events = list;
	array_for_each(struct origin_event, from, origin->events) {
		Skidless__Event *event = &events[window.n_events];

		skidless__event__init(event);
		event->name = (char *)from->name;
		event->frequency = from->frequency;
		event->period = from->period;
		list[window.n_events++] = event;
	}
	APPEND(windows, &window);
}

COMPARATOR(windows, struct origin)
{
	int order = g_strcmp0(a->host, b->host) ?: BY(start);

	return order ?: memcmp(a->id.bytes, b->id.bytes, WINDOW_ID_SIZE);
}

GBytes *message_pack_windows(const struct profile *profile)
{
	struct packer packer = { g_string_new(NULL) };

	pack_table(&packer, profile->origins, pack_window, compare_windows);
	return g_string_free_to_bytes(packer.bytes);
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

static void pack_string(struct packer *packer, const void *name)
{
	g_hash_table_insert(packer->indexes, (void *)name,
			    GUINT_TO_POINTER(g_hash_table_size(packer->indexes)));
	APPEND(strings, (char *)name);
}

COMPARATOR(strings, char)
{
	return strcmp(a, b);
}

static int compare_indexes(const void *a, const void *b)
{
	return compare_numbers(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void pack_binary(struct packer *packer, const void *entry)
{
	struct binary *from = (struct binary *)entry;
	g_autofree uint32_t *hosts = g_new(uint32_t, g_hash_table_size(from->hosts) + 1);
	Skidless__Binary binary = SKIDLESS__BINARY__INIT;

	from->index = ++packer->nr_binaries;
	binary.kind = (Skidless__Binary__Kind)from->kind;
	binary.build_id =
		(ProtobufCBinaryData){ from->build_id.size, (uint8_t *)from->build_id.bytes };
	binary.name = index_of(packer, from->name);
	binary.path = index_of(packer, from->path);
	binary.anchor = index_of(packer, from->anchor);
	binary.hosts = hosts;
	table_for_each(const char, host, from->hosts)
		hosts[binary.n_hosts++] = index_of(packer, host);
	qsort(hosts, binary.n_hosts, sizeof(*hosts), compare_indexes);
	APPEND(binaries, &binary);
}

COMPARATOR(binaries, struct binary)
{
	int order = BY_INDEX(name) ?: BY_INDEX(path);

	order = order ?: BY(kind) ?: BY_INDEX(anchor);
	return order ?: memcmp(a->build_id.bytes, b->build_id.bytes, BUILD_ID_MAX);
}

static size_t binary_index(const struct place *place)
{
	return place->binary ? place->binary->index : 0;
}

static void pack_place(struct packer *packer, const void *entry)
{
	struct place *from = (struct place *)entry;
	Skidless__Place place = SKIDLESS__PLACE__INIT;

	from->index = packer->nr_places++;
	place.binary = binary_index(from);
	place.offset = from->offset;
	place.function = index_of(packer, from->function);
	APPEND_NUMBERS(places, &place, 0);
}

COMPARATOR(places, struct place)
{
	int order = compare_numbers(binary_index(a), binary_index(b));

	return order ?: BY(offset) ?: BY_INDEX(function);
}

static void pack_sample(struct packer *packer, const void *entry)
{
	const struct profile_sample *row = entry;
	Skidless__Sample sample = SKIDLESS__SAMPLE__INIT;
	uint32_t frames[PROFILE_MAX_DEPTH];

	sample.event = index_of(packer, row->event);
	sample.service = index_of(packer, row->service);
	sample.frames = frames;
	for (; sample.n_frames < row->depth; sample.n_frames++)
		frames[sample.n_frames] = row->frames[sample.n_frames]->index;
	sample.exact = row->exact != 0;
	sample.count = row->count;
	sample.period = row->period;
	APPEND_NUMBERS(samples, &sample, sample.n_frames);
}

/* From the outermost caller in, so that stacks with much in common are neighbours. */
COMPARATOR(samples, struct profile_sample)
{
	int order = BY_INDEX(event) ?: BY_INDEX(service);

	for (size_t i = 1; !order && i <= MIN(a->depth, b->depth); i++)
		order = compare_numbers(a->frames[a->depth - i]->index,
					b->frames[b->depth - i]->index);
	return order ?: BY(depth) ?: BY(exact);
}

static void pack_branch(struct packer *packer, const void *entry)
{
	const struct profile_branch *row = entry;
	Skidless__Branch branch = SKIDLESS__BRANCH__INIT;

	branch.service = index_of(packer, row->service);
	branch.source = row->source->index;
	branch.target = row->target->index;
	branch.run = row->run;
	branch.type = row->type;
	branch.judged = row->judged;
	branch.count = row->count;
	branch.mispredicts = row->mispredicts;
	branch.cycles = row->cycles;
	APPEND_NUMBERS(branches, &branch, 0);
}

COMPARATOR(branches, struct profile_branch)
{
	int order = BY_INDEX(service) ?: BY(source->index) ?: BY(target->index);

	return order ?: BY(run) ?: BY(type) ?: BY(judged);
}

static void pack_instruction(struct packer *packer, const void *entry)
{
	const struct profile_instruction *row = entry;
	Skidless__Instruction instruction = SKIDLESS__INSTRUCTION__INIT;

	instruction.service = index_of(packer, row->service);
	instruction.place = row->place->index;
	instruction.facts = row->facts;
	instruction.count = row->count;
	instruction.latency = row->latency;
	instruction.retire_cycles = row->retire_cycles;
	APPEND_NUMBERS(instructions, &instruction, 0);
}

COMPARATOR(instructions, struct profile_instruction)
{
	return BY_INDEX(service) ?: BY(place->index) ?: BY(facts);
}

static void pack_drop(struct packer *packer, const void *entry)
{
	const struct profile_drop *row = entry;
	Skidless__Drop drop = SKIDLESS__DROP__INIT;

	drop.reason = index_of(packer, row->reason);
	drop.count = row->count;
	APPEND(drops, &drop);
}

COMPARATOR(drops, struct profile_drop)
{
	return BY_INDEX(reason);
}

GBytes *message_pack_counts(const struct profile *profile)
{
	g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) names = names_of(profile);
	struct packer packer = { g_string_new(NULL), indexes };

	pack_table(&packer, names, pack_string, compare_strings);
	pack_table(&packer, profile->binaries, pack_binary, compare_binaries);
	pack_table(&packer, profile->places, pack_place, compare_places);
	pack_table(&packer, profile->samples, pack_sample, compare_samples);
	pack_table(&packer, profile->branches, pack_branch, compare_branches);
	pack_table(&packer, profile->instructions, pack_instruction, compare_instructions);
	pack_table(&packer, profile->drops, pack_drop, compare_drops);
	return g_string_free_to_bytes(packer.bytes);
}
