/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A copy of a stretch of the current process's memory. To call the helper that reads it costs as
 * much as to copy a kilobyte, and the frames of a stack lie side by side.
 */
#pragma once

#include "maps.h"

#define EXCERPT_SIZE 1024
#define EXCERPT_PAGE 4096 /* no kernel's is smaller */

/* The most that is wanted at a time. */
#define EXCERPT_SLACK 256

struct skid_excerpt {
	__u64 start;
	__u64 size;
	__u64 words[(EXCERPT_SIZE + EXCERPT_SLACK) / sizeof(__u64)];
};

/* As far as the page reaches, since its neighbour may be absent. */
static __always_inline bool excerpt_move(struct skid_excerpt *excerpt, __u64 address, __u64 size,
					 __u64 before, __u64 after)
{
	before = at_most(before, address % EXCERPT_PAGE) & -sizeof(__u64);
	after = at_most(after, -(address + size) % EXCERPT_PAGE);
	excerpt->start = address - before;
	excerpt->size = before + size + after;
	size = in_memory(excerpt->size);
	opaque(size);
	if (size <= EXCERPT_SIZE &&
	    !bpf_probe_read_user(excerpt->words, size, (void *)in_memory(excerpt->start)))
		return true;
	excerpt->size = 0;
	return false;
}

/*
 * The @size bytes at @address, or NULL. If they have to be read, up to so many @before and @after
 * them come along.
 */
static __always_inline const __u64 *excerpt_read(struct skid_excerpt *excerpt, __u64 address,
						 __u64 size, __u64 before, __u64 after)
{
	const __u64 word_offsets = EXCERPT_SIZE - sizeof(__u64);
	__u64 at = address - excerpt->start;

	if (((at & ~word_offsets) || at + size > excerpt->size) &&
	    !excerpt_move(excerpt, address, size, before, after))
		return NULL;
	at = (address - in_memory(excerpt->start)) & word_offsets;
	opaque(at);
	return (const void *)excerpt->words + at;
}
