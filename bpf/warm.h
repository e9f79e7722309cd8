/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Loads memory ahead of its use. Between two samples, the workload pushes most of what the program
 * needs out of the CPU's caches. A walk would then wait for one miss after another, whereas loads
 * that do not depend on each other wait together, in a third of the time or less.
 */
#pragma once

#include "data.h"
#include "kernel_memory.h"

/* The first @size bytes at @start, which is in a map. */
static __always_inline void warm(const void *start, __u64 size)
{
	for (__u64 at = 0; at < size; at += CACHE_LINE_SIZE)
		(void)((const volatile __u8 *)start)[at];
}

#define TRAIL_LENGTH 32
#define TRAIL_LINES  3 /* of each object */

/* The kernel's objects that one search came to. They may be gone since, so no value is used. */
struct skid_trail {
	__u64 owner;
	__u64 length;
	__u64 objects[TRAIL_LENGTH];
};

/* Where each read is a call, the loads would not overlap. */
static __always_inline void trail_add(struct skid_trail *trail, __u64 object)
{
	if (DIRECT_LOADS)
		trail->objects[trail->length++ % TRAIL_LENGTH] = object;
}

/* Begins anew. If the last search was for the same @owner, this one will go much the same way. */
static __always_inline void trail_begin(struct skid_trail *trail, __u64 owner)
{
	if (!DIRECT_LOADS)
		return;
	if (trail->owner == owner)
		for (__u64 i = 0; i < TRAIL_LENGTH && i < in_memory(trail->length); i++)
			for (__u64 line = 0; line < TRAIL_LINES; line++)
				kernel_word(trail->objects[i] + line * CACHE_LINE_SIZE);
	trail->owner = owner;
	trail->length = 0;
}
