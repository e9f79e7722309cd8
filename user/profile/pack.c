// SPDX-License-Identifier: GPL-2.0-only
/* From a profile to its message: the windows, and all that the sums refer to. */
#include "base/name.h"
#include "profile/packer.h"

#include <stdlib.h>

void packer_append(struct packer *packer, const Skidless__Profile *message, size_t bound)
{
	GString *bytes = packer->bytes;
	size_t at = bytes->len;

	g_string_set_size(bytes, at + (bound ?: skidless__profile__get_packed_size(message)));
	g_string_truncate(bytes, at + skidless__profile__pack(message, (uint8_t *)bytes->str + at));
}

void pack_table(struct packer *packer, GHashTable *table,
		void (*pack)(struct packer *packer, const void *entry), struct sort_order order)
{
	g_autofree const void **entries = sort_table(table, order, packer);

	for (size_t i = 0; entries[i]; i++)
		pack(packer, entries[i]);
}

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
	window.extent = (Skidless__Window__Extent)origin->extent;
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

ORDER(windows, struct origin)
{
	int order = g_strcmp0(a->host, b->host) ?: BY(start);

	return order ?: memcmp(a->id.bytes, b->id.bytes, WINDOW_ID_SIZE);
}

GBytes *message_pack_windows(const struct profile *profile)
{
	struct packer packer = { g_string_new(NULL) };

	pack_table(&packer, profile->origins, pack_window, windows_order);
	pack_timelines(&packer, profile);
	return g_string_free_to_bytes(packer.bytes);
}

#define MAX_PAIRS (2 * (NR_LABEL_KEYS + MAX_CUSTOM_LABELS))

/* Fills @pairs with the keys and values that are to be written, and returns their number. */
static size_t list_pairs(const struct packer *packer, const struct label_set *set,
			 const char **pairs)
{
	size_t nr = 0;

	for (int key = LABEL_SERVICE + 1; key < NR_LABEL_KEYS; key++) {
		if (!set->values[key] || (key == LABEL_HOST && set->host == packer->sole_host))
			continue;
		pairs[nr++] = packer->keys[key];
		pairs[nr++] = set->values[key];
	}
	custom_labels_for_each(label, set->custom) {
		pairs[nr++] = label->key;
		pairs[nr++] = label->value;
	}
	return nr;
}

static void add_name(GHashTable *names, const char *name)
{
	if (name && *name)
		g_hash_table_add(names, (void *)name);
}

/* Those that are in use: the profile also keeps names that have given way to others. */
static GHashTable *names_of(const struct packer *packer, const struct profile *profile)
{
	GHashTable *names = g_hash_table_new(NULL, NULL);

	g_hash_table_add(names, "");
	table_for_each(struct binary, binary, profile->binaries) {
		add_name(names, binary->name);
		add_name(names, binary->path);
		add_name(names, binary->anchor);
		add_name(names, binary->hint);
		add_name(names, binary->runtime);
		table_for_each(const char, host, binary->hosts)
			add_name(names, host);
	}
	table_for_each(struct place, place, profile->places) {
		add_name(names, place->function);
		add_name(names, place->symbol);
		add_name(names, place->file);
	}
	table_for_each(struct label_set, set, profile->label_sets) {
		const char *pairs[MAX_PAIRS];

		add_name(names, set->service);
		for (size_t i = list_pairs(packer, set, pairs); i-- > 0;)
			add_name(names, pairs[i]);
	}
	table_for_each(struct profile_sample, sample, profile->samples) {
		add_name(names, sample->event);
		add_name(names, sample->end);
	}
	table_for_each(struct profile_instruction, instruction, profile->instructions)
		add_name(names, instruction->region);
	table_for_each(struct profile_drop, drop, profile->drops)
		add_name(names, drop->reason);
	return names;
}

static void pack_string(struct packer *packer, const void *name)
{
	g_hash_table_insert(packer->strings, (void *)name,
			    GUINT_TO_POINTER(g_hash_table_size(packer->strings)));
	APPEND(strings, (char *)name);
}

ORDER(strings, char)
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
	binary.hint = index_of(packer, from->hint);
	binary.runtime = index_of(packer, from->runtime);
	binary.content_id = (ProtobufCBinaryData){ from->content_id.size, from->content_id.bytes };
	binary.hosts = hosts;
	table_for_each(const char, host, from->hosts)
		hosts[binary.n_hosts++] = index_of(packer, host);
	qsort(hosts, binary.n_hosts, sizeof(*hosts), compare_indexes);
	APPEND(binaries, &binary);
}

ORDER(binaries, struct binary)
{
	int order = BY_INDEX(name) ?: BY_INDEX(path);

	order = order ?: BY(kind) ?: BY_INDEX(anchor) ?: BY_INDEX(runtime);
	order = order ?: memcmp(a->content_id.bytes, b->content_id.bytes, BUILD_ID_MAX);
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
	place.kind = from->kind == binary_frame_kind(from->binary) ? 0 : from->kind;
	place.symbol = index_of(packer, from->symbol);
	place.function_start = from->has_start ? from->function_start + 1 : 0;
	place.file = index_of(packer, from->file);
	place.line = from->line;
	place.function_line = from->function_line;
	place.inlined = from->inlined;
	APPEND_NUMBERS(places, &place, 0);
}

/* Its binary, and then its offset. The lowest of those ends the numbers, which is in order too. */
static uint64_t place_number(const void *entry, unsigned int level, const void *packer)
{
	const struct place *place = entry;

	return level == 0 ? binary_index(place) + 1 : level == 1 ? place->offset : 0;
}

NUMBERED_ORDER(places, struct place, place_number)
{
	int order = BY(inlined) ?: BY_INDEX(function) ?: BY_INDEX(symbol);

	return order ?: BY_INDEX(file) ?: BY(line) ?: BY(kind);
}

/* A set with nothing to write is not listed, so it keeps the number 0. */
static void pack_label_set(struct packer *packer, const void *entry)
{
	Skidless__LabelSet set = SKIDLESS__LABEL_SET__INIT;
	const char *pairs[MAX_PAIRS];
	uint32_t indexes[MAX_PAIRS];

	set.pairs = indexes;
	set.n_pairs = list_pairs(packer, entry, pairs);
	if (!set.n_pairs)
		return;
	for (size_t i = 0; i < set.n_pairs; i++)
		indexes[i] = index_of(packer, pairs[i]);
	g_hash_table_insert(packer->label_sets, (void *)entry,
			    GUINT_TO_POINTER(g_hash_table_size(packer->label_sets) + 1));
	APPEND_NUMBERS(label_sets, &set, set.n_pairs);
}

ORDER(label_sets, struct label_set)
{
	const char *left[MAX_PAIRS], *right[MAX_PAIRS];
	size_t nr_left = list_pairs(packer, a, left), nr_right = list_pairs(packer, b, right);
	int order = BY_INDEX(service) ?: compare_numbers(nr_left, nr_right);

	for (size_t i = 0; !order && i < nr_left; i++)
		order = compare_indexes_of(packer, left[i], right[i]);
	return order;
}

GBytes *message_pack_counts(const struct profile *profile)
{
	g_autoptr(GHashTable) strings = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) label_sets = g_hash_table_new(NULL, NULL);
	struct packer packer = { g_string_new(NULL), strings, label_sets,
				 .sole_host = profile_sole_host(profile) };
	g_autoptr(GHashTable) names = NULL;

	for (int key = 0; key < NR_LABEL_KEYS; key++)
		packer.keys[key] = name_new(label_key_name(key));
	names = names_of(&packer, profile);
	pack_table(&packer, names, pack_string, strings_order);
	pack_table(&packer, profile->binaries, pack_binary, binaries_order);
	pack_table(&packer, profile->places, pack_place, places_order);
	pack_table(&packer, profile->label_sets, pack_label_set, label_sets_order);
	pack_rows(&packer, profile);
	for (int key = 0; key < NR_LABEL_KEYS; key++)
		name_unref(packer.keys[key]);
	return g_string_free_to_bytes(packer.bytes);
}
