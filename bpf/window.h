/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A copy of a stretch of the current process's memory. To call the helper that reads it costs as
 * much as to copy a kilobyte, and the frames of a stack lie side by side.
 */
#pragma once

#include "maps.h"

#define WINDOW_SIZE 1024
#define WINDOW_PAGE 4096 /* no kernel's is smaller */

/* The most that is wanted at a time. */
#define WINDOW_SLACK 256

struct skid_window {
	__u64 start;
	__u64 size;
	__u64 words[(WINDOW_SIZE + WINDOW_SLACK) / sizeof(__u64)];
};

/* As far as the page reaches, since its neighbour may be absent. */
static __always_inline bool window_move(struct skid_window *window, __u64 address, __u64 size,
					__u64 before, __u64 after)
{
	before = at_most(before, address % WINDOW_PAGE) & -sizeof(__u64);
	after = at_most(after, -(address + size) % WINDOW_PAGE);
	window->start = address - before;
	window->size = before + size + after;
	size = in_memory(window->size);
	opaque(size);
	if (size <= WINDOW_SIZE &&
	    !bpf_probe_read_user(window->words, size, (void *)in_memory(window->start)))
		return true;
	window->size = 0;
	return false;
}

/*
 * The @size bytes at @address, or NULL. If they have to be read, up to so many @before and @after
 * them come along.
 */
static __always_inline const __u64 *window_read(struct skid_window *window, __u64 address,
						__u64 size, __u64 before, __u64 after)
{
	const __u64 word_offsets = WINDOW_SIZE - sizeof(__u64);
	__u64 at = address - window->start;

	if (((at & ~word_offsets) || at + size > window->size) &&
	    !window_move(window, address, size, before, after))
		return NULL;
	at = (address - in_memory(window->start)) & word_offsets;
	opaque(at);
	return (const void *)window->words + at;
}
