/* SPDX-License-Identifier: GPL-2.0-only */
/* Fills the cache of unwind rows, while BPF programs on other CPUs are reading it. */
#pragma once

#include "symbols/request.h"

struct cache {
	struct skid_cache *rows;

	/* private */
	struct skid_cache *own; /* used where there is no program to share one with */
	GHashTable *rules;	/* the set of those in use */
	uint32_t next_row;	/* they are written round and round */
	uint32_t nr_rows;	/* before that, which pages may still refer to */
};

/* Starts afresh, in the empty @shared, or if that is NULL in memory of its own. */
void cache_start(struct cache *cache, struct skid_cache *shared);
void cache_cleanup(struct cache *cache);

/* Adds the rows of a REQUEST_UNWIND for the file with this key. The oldest pages make room. */
void cache_add_pages(struct cache *cache, uint64_t file, const struct request *reply);

/* NULL if the page is not there. It holds until the next page is added. */
const struct skid_rule *cache_rule(const struct cache *cache, uint64_t file, uint64_t offset);
