// SPDX-License-Identifier: GPL-2.0-only
#include "tiny.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#define BUCKETS	      1024
#define LEAST_OBJECTS 512

static struct string *strings[BUCKETS];
static struct object *objects;
static size_t nr_objects, threshold = LEAST_OBJECTS;

static void *allocate(size_t size)
{
	return calloc(1, size) ?: (err(1, "calloc"), NULL);
}

static void *object_new(enum type type, size_t size)
{
	struct object *object = allocate(size);

	*object = (struct object){ objects, type };
	nr_objects++;
	return objects = object;
}

struct value intern(const char *text, size_t length)
{
	uint32_t hash = 2166136261;
	struct string *string;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (unsigned char)text[i]) * 16777619;
	for (string = strings[hash % BUCKETS]; string; string = string->same_bucket)
		if (string->hash == hash && string->length == length &&
		    memcmp(string->text, text, length) == 0)
			return (struct value){ STRING, .string = string };

	string = object_new(STRING, sizeof(*string) + length + 1);
	string->hash = hash;
	string->length = length;
	memcpy(string->text, text, length);
	string->same_bucket = strings[hash % BUCKETS];
	strings[hash % BUCKETS] = string;
	return (struct value){ STRING, .string = string };
}

struct value table_new(void)
{
	return (struct value){ TABLE, .table = object_new(TABLE, sizeof(struct table)) };
}

static uint32_t hash_of(struct value key)
{
	switch (key.type) {
	case INTEGER:
		return key.integer * 0x9e3779b97f4a7c15 >> 32;
	case STRING:
		return key.string->hash;
	default:
		errx(1, "a key must be a number or a string");
	}
}

static struct entry *find(const struct table *table, struct value key)
{
	for (uint32_t i = hash_of(key);; i++) {
		struct entry *entry = &table->entries[i & (table->capacity - 1)];

		if (entry->key.type == NIL ||
		    (entry->key.type == key.type && entry->key.integer == key.integer))
			return entry;
	}
}

struct value table_get(const struct table *table, struct value key)
{
	return table->count ? find(table, key)->value : (struct value){ NIL };
}

static void grow(struct table *table)
{
	struct table old = *table;

	table->capacity = old.capacity * 2 ?: 4;
	table->entries = allocate(table->capacity * sizeof(*table->entries));
	for (uint32_t i = 0; i < old.capacity; i++)
		if (old.entries[i].key.type != NIL)
			*find(table, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

void table_set(struct table *table, struct value key, struct value value)
{
	struct entry *entry;

	if (table->count * 4 >= table->capacity * 3)
		grow(table);
	entry = find(table, key);
	table->count += entry->key.type == NIL;
	*entry = (struct entry){ key, value };
}

static void mark(struct value value)
{
	if (value.type < STRING || value.object->marked)
		return;
	value.object->marked = true;
	for (uint32_t i = 0; value.type == TABLE && i < value.table->capacity; i++) {
		mark(value.table->entries[i].key);
		mark(value.table->entries[i].value);
	}
}

static void release(struct object *object)
{
	if (object->type == TABLE) {
		free(((struct table *)object)->entries);
	} else {
		struct string *string = (struct string *)object;
		struct string **link = &strings[string->hash % BUCKETS];

		while (*link != string)
			link = &(*link)->same_bucket;
		*link = string->same_bucket;
	}
	free(object);
	nr_objects--;
}

bool collection_is_due(void)
{
	return nr_objects > threshold;
}

void collect(const struct value *roots, const struct value *end)
{
	while (roots < end)
		mark(*roots++);
	for (struct object **link = &objects, *object; (object = *link);) {
		if (object->marked || object->pinned) {
			object->marked = false;
			link = &object->next;
		} else {
			*link = object->next;
			release(object);
		}
	}
	threshold = 2 * nr_objects + LEAST_OBJECTS;
}
