// SPDX-License-Identifier: GPL-2.0-only
#include "base/arena.h"

#define BLOCK_SIZE (64 * KIB)

void *arena_take(struct arena *arena, size_t size)
{
	size = (MAX(size, 1) + 7) & ~(size_t)7;
	if (size > arena->left) {
		arena->left = MAX(size, BLOCK_SIZE);
		arena->next = g_malloc0(arena->left);
		arena->blocks = g_slist_prepend(arena->blocks, arena->next);
		arena->used += arena->left;
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

void arena_cleanup(struct arena *arena)
{
	g_slist_free_full(arena->blocks, g_free);
	*arena = (struct arena){};
}
