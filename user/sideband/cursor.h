/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads fields from untrusted bytes. Past the end it yields zeros and remembers the overrun, so a
 * parser checks once, when it is done.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const char *at;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_after_header(const struct perf_event_header *record)
{
	return (struct cursor){ (const char *)(record + 1), record->size - sizeof(*record) };
}

/* Steps over @nr items and returns the first, or NULL if they are not all there. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t nr, size_t item_size)
{
	const char *start = cursor->at;
	size_t size;

	if (__builtin_mul_overflow(nr, item_size, &size) || size > cursor->left) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return start;
}

static inline void cursor_copy(struct cursor *cursor, void *value, size_t size)
{
	const void *bytes = cursor_take(cursor, 1, size);

	if (bytes)
		memcpy(value, bytes, size);
	else
		memset(value, 0, size);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

/* A string that must end within the next @size bytes, all of which are stepped over. */
static inline const char *cursor_string(struct cursor *cursor, size_t size)
{
	const char *text = cursor_take(cursor, size, 1);

	if (text && memchr(text, '\0', size))
		return text;
	cursor->overrun = true;
	return "";
}
