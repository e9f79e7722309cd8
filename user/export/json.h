/* SPDX-License-Identifier: GPL-2.0-only */
/* Shorthand for building a document with json-c. */
#pragma once

#include <json-c/json.h>
#include <stdio.h>

/* Returns @value, which @object now owns. */
static inline json_object *json_set(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, value);
	return value;
}

static inline void json_set_text(json_object *object, const char *key, const char *text)
{
	json_set(object, key, json_object_new_string(text));
}

static inline void json_set_count(json_object *object, const char *key, uint64_t count)
{
	json_set(object, key, json_object_new_uint64(count));
}

static inline json_object *json_append_object(json_object *array)
{
	json_object *item = json_object_new_object();

	json_object_array_add(array, item);
	return item;
}

/* Prints the document, and frees it. */
static inline void json_print(json_object *root, FILE *out)
{
	fprintf(out, "%s\n",
		json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY |
							     JSON_C_TO_STRING_SPACED |
							     JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(root);
}
