/* SPDX-License-Identifier: GPL-2.0-only */
/* Zeroed memory for many small things that are freed together, such as a protobuf message. */
#pragma once

#include "base/util.h"

struct arena {
	GSList *blocks;
	char *next;
	size_t left;
	size_t used;
};

void *arena_take(struct arena *arena, size_t size);
void arena_cleanup(struct arena *arena);

#define arena_new(arena, type, count) ((type *)arena_take(arena, (count) * sizeof(type)))

/* A copy of a variable. */
#define arena_copy(arena, value) \
	((typeof(&(value)))memcpy(arena_take(arena, sizeof(value)), &(value), sizeof(value)))
