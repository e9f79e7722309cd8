/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What pack.c and pack_rows.c share. Every list is sorted, which also makes it compress well.
 *
 * Messages that follow each other read as one with their lists joined. So each entry is packed as
 * a message of its own, and no second copy of the profile is ever built.
 */
#pragma once

#include "profile.pb-c.h"
#include "profile/message.h"
#include "profile/sort.h"

/* A tag and a varint. */
#define MAX_NUMBER_SIZE ((size_t)5 + 10)

struct packer {
	GString *bytes;
	GHashTable *strings;	/* the index of each name */
	GHashTable *label_sets; /* the number by which rows refer to each */
	const char *keys[NR_LABEL_KEYS];
	const char *sole_host;
	size_t nr_binaries;
	uint32_t nr_places;
};

static inline uint32_t index_of(const struct packer *packer, const char *name)
{
	return name ? GPOINTER_TO_UINT(g_hash_table_lookup(packer->strings, name)) : 0;
}

static inline int compare_indexes_of(const struct packer *packer, const char *a, const char *b)
{
	int64_t difference = a == b ? 0 : (int64_t)index_of(packer, a) - index_of(packer, b);

	return compare_numbers(difference, 0);
}

/* Sizing a message takes as long as packing it, so one that has a @bound is packed unsized. */
void packer_append(struct packer *packer, const Skidless__Profile *message, size_t bound);

#define APPEND_UP_TO(list, item, bound)                          \
	do {                                                     \
		Skidless__Profile one = SKIDLESS__PROFILE__INIT; \
		typeof(*one.list) only = (item);                 \
                                                                 \
		one.n_##list = 1;                                \
		one.list = &only;                                \
		packer_append(packer, &one, bound);              \
	} while (0)

#define APPEND(list, item) APPEND_UP_TO(list, item, 0)

/* For an item of numbers alone: its length, one for each field, and @extra in a list. */
#define APPEND_NUMBERS(list, item, extra) \
	APPEND_UP_TO(list, item,          \
		     ((item)->base.descriptor->n_fields + (extra) + 1) * MAX_NUMBER_SIZE)

/* Defines name_order, by the numbers that @number gives and then by the body that follows. */
#define NUMBERED_ORDER(name, type, number)                                                    \
	static int compare_##name(const type *a, const type *b, const struct packer *packer); \
	static int compare_listed_##name(const void *a, const void *b, void *packer)          \
	{                                                                                     \
		return compare_##name(*(type *const *)a, *(type *const *)b, packer);          \
	}                                                                                     \
	static const struct sort_order name##_order = { number, compare_listed_##name };      \
	static int compare_##name(const type *a, const type *b, const struct packer *packer)

#define ORDER(name, type) NUMBERED_ORDER(name, type, NULL)

#define BY(field)	compare_numbers(a->field, b->field)
#define BY_TEXT(field)	(a->field == b->field ? 0 : strcmp(a->field, b->field))
#define BY_INDEX(field) compare_indexes_of(packer, a->field, b->field)

void pack_table(struct packer *packer, GHashTable *table,
		void (*pack)(struct packer *packer, const void *entry), struct sort_order order);

void pack_timelines(struct packer *packer, const struct profile *profile);

/* The sums, once all that they refer to has been packed. */
void pack_rows(struct packer *packer, const struct profile *profile);
