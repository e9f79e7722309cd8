// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/cache.h"

#include "unwind_cache.h"

/* Real pages have a few dozen in all. A file with thousands could keep emptying the cache. */
#define MAX_NEW_RULES 256

/* When the rows are full. To drop them all would have every stack copied again at once. */
#define KEPT_ROWS (CACHE_ROWS / 16 * 15)

static guint hash_rule(const void *rule)
{
	return hash_bytes(rule, sizeof(struct skid_rule));
}

static gboolean equal_rules(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct skid_rule)) == 0;
}

/* The first rule is RULE_NONE. */
static void forget_rules(struct cache *cache)
{
	g_hash_table_remove_all(cache->rules);
	g_hash_table_add(cache->rules, &cache->rows->rules[0]);
}

void cache_start(struct cache *cache, struct skid_cache *shared)
{
	cache_cleanup(cache);
	cache->own = shared ? NULL : g_new0(struct skid_cache, 1);
	cache->rows = shared ?: cache->own;
	cache->rules = g_hash_table_new(hash_rule, equal_rules);
	forget_rules(cache);
	cache->next_row = cache->nr_rows = 0;
}

void cache_cleanup(struct cache *cache)
{
	g_clear_pointer(&cache->rules, g_hash_table_unref);
	g_clear_pointer(&cache->own, g_free);
	cache->rows = NULL;
}

/* In rows that have been added since. */
static uint32_t age_of(const struct cache *cache, const struct skid_page *page)
{
	return cache->next_row - page->first_row;
}

/* A program that found a page before it went sees the generation change, and drops its rule. */
static void keep_newest(struct cache *cache, uint32_t nr_rows)
{
	for (struct skid_page *page = cache->rows->pages; page < cache->rows->pages + CACHE_PAGES;
	     page++)
		if (age_of(cache, page) > nr_rows)
			__atomic_store_n(&page->key, 0, __ATOMIC_RELAXED);
	__atomic_add_fetch(&cache->rows->generation, 1, __ATOMIC_SEQ_CST);
	cache->nr_rows = nr_rows;
}

static unsigned int number_of(struct cache *cache, const struct skid_rule *rule, unsigned int limit)
{
	struct skid_rule *kept = g_hash_table_lookup(cache->rules, rule);
	unsigned int nr = g_hash_table_size(cache->rules);

	if (kept || nr == limit)
		return kept ? kept - cache->rows->rules : 0;
	cache->rows->rules[nr] = *rule;
	g_hash_table_add(cache->rules, &cache->rows->rules[nr]);
	return nr;
}

/* An empty slot, or else the oldest. */
static struct skid_page *slot_for(struct cache *cache, uint64_t key)
{
	struct skid_page *set = cache_set(cache->rows, key), *oldest = set;

	for (struct skid_page *page = set; page < set + CACHE_WAYS; page++) {
		if (!page->key || page->key == key)
			return page;
		if (age_of(cache, page) > age_of(cache, oldest))
			oldest = page;
	}
	return oldest;
}

/* @numbers has those in the cache for the numbers of the reply, as far as they are known. */
static void add_page(struct cache *cache, uint64_t key, const struct skid_row *rows, size_t nr,
		     const GArray *rules, uint16_t *numbers)
{
	struct skid_page *page;
	unsigned int limit;

	if (cache->nr_rows + nr > CACHE_ROWS)
		keep_newest(cache, KEPT_ROWS);
	if (g_hash_table_size(cache->rules) + MAX_NEW_RULES > CACHE_RULES) {
		keep_newest(cache, 0);
		forget_rules(cache);
		memset(numbers, 0, rules->len * sizeof(*numbers));
	}
	limit = g_hash_table_size(cache->rules) + MAX_NEW_RULES;
	for (size_t i = 0; i < nr; i++) {
		uint16_t *number = &numbers[rows[i].rule];

		if (!*number)
			*number = number_of(cache,
					    &g_array_index(rules, struct skid_rule, rows[i].rule),
					    limit);
		cache->rows->rows[(cache->next_row + i) % CACHE_ROWS] =
			(struct skid_row){ rows[i].offset, *number };
	}

	page = slot_for(cache, key);
	__atomic_store_n(&page->key, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&page->first_row, cache->next_row, __ATOMIC_RELEASE);
	__atomic_store_n(&page->nr_rows, nr, __ATOMIC_RELEASE);
	__atomic_store_n(&page->key, key, __ATOMIC_RELEASE);
	cache->next_row += nr;
	cache->nr_rows += nr;
}

void cache_add_pages(struct cache *cache, uint64_t file, const struct request *reply)
{
	g_autofree uint16_t *numbers = g_new0(uint16_t, reply->rules->len);
	const struct skid_row *rows = (const void *)reply->rows->data;
	const uint64_t *offset = (const void *)reply->offsets->data;

	for (size_t first = 0, end = 1; end <= reply->rows->len; end++) {
		if (end < reply->rows->len && rows[end].offset)
			continue;
		add_page(cache, page_key(file, *offset++), rows + first, end - first, reply->rules,
			 numbers);
		first = end;
	}
}

const struct skid_rule *cache_rule(const struct cache *cache, uint64_t file, uint64_t offset)
{
	int number = cache_find(cache->rows, file, offset);

	return number < 0 ? NULL : &cache->rows->rules[number];
}
