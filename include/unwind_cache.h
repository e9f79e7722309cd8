/* SPDX-License-Identifier: GPL-2.0-only */
/* Looks rules up in the cache, for the BPF program and the daemon alike. */
#pragma once

#include "unwinding.h"

/* Keys of files must be spread out, as this adds the number to them. */
shared_inline __u64 cache_hash(__u64 file, __u64 number)
{
	__u64 hash = (file + number) * 0x9e3779b97f4a7c15ULL;

	return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL;
}

shared_inline __u64 page_key(__u64 file, __u64 offset)
{
	return cache_hash(file, offset >> CODE_PAGE_SHIFT) | 1;
}

shared_inline struct skid_page *cache_set(struct skid_cache *cache, __u64 key)
{
	return &cache->pages[(key >> 48) & (CACHE_PAGES - CACHE_WAYS)];
}

shared_inline __u64 *cache_held(struct skid_cache *cache, __u64 file)
{
	return &cache->held[(file >> 48) % CACHE_HELD];
}

/* Memos are never cleared. Those of an earlier generation just match no address any more. */
shared_inline __u64 memo_hash(__u64 file, __u64 offset, __u64 generation)
{
	return cache_hash(cache_hash(file, generation), offset);
}

shared_inline bool is_memo_of(__u64 memo, __u64 hash)
{
	return (memo ^ hash) < CACHE_RULES;
}

/* The number of the rule for @offset in the file with this key, or -1. */
shared_inline int cache_find(struct skid_cache *cache, __u64 file, __u64 offset)
{
	__u64 key = page_key(file, offset), first = 0, nr = 0;
	const volatile struct skid_page *set = cache_set(cache, key);

	for (int way = 0; way < CACHE_WAYS && !nr; way++) {
		if (set[way].key == key) {
			first = set[way].first_row;
			nr = set[way].nr_rows;
			/* The slot may have gone to another page meanwhile. */
			if (set[way].key != key)
				return -1;
		}
	}
	if (!nr)
		return -1;

	/* With no branch on the rows, the verifier has one path to walk. */
	for (int i = 0; i < CODE_PAGE_SHIFT && nr > 1; i++) {
		__u64 half = nr / 2, start = cache->rows[(first + half) % CACHE_ROWS].offset;
		__u64 too_far = (__s64)(offset % CODE_PAGE_SIZE - start) >> 63;

		opaque(too_far);
		first += half & ~too_far;
		nr -= half;
		opaque(nr);
	}
	return cache->rows[first % CACHE_ROWS].rule % CACHE_RULES;
}
