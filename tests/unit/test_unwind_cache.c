// SPDX-License-Identifier: GPL-2.0-only
/* The cache of unwind rows gives the right rule or none, however much passes through it. */
#include "unit.h"
#include "unwind/cache.h"
#include "unwind_cache.h"

#define ROWS_IN_PAGE 128
#define ROW_SIZE     (CODE_PAGE_SIZE / ROWS_IN_PAGE)
#define STEP	     333
#define REPLY_SIZE   (7ULL * CODE_PAGE_SIZE)

/* There are @variety rules in all. */
static int32_t frame_size(uint64_t file, uint64_t offset, unsigned int variety)
{
	return (int32_t)((file * 7 + offset / ROW_SIZE) % variety);
}

static uint64_t file_at(uint64_t offset)
{
	return offset / REPLY_SIZE % 5 << 40;
}

/* Its pages share rules, so one may be added after the cache has forgotten those of another. */
static void add_reply(struct cache *cache, uint64_t start, unsigned int variety)
{
	owned(request) struct request *reply = request_new(REQUEST_UNWIND, -1);

	for (uint64_t offset = start; offset < start + REPLY_SIZE; offset += ROW_SIZE) {
		const struct skid_rule rule = { frame_size(file_at(start), offset, variety),
						.kind = RULE_STEP };
		const struct skid_row row = { offset % CODE_PAGE_SIZE,
					      (offset - start) / ROW_SIZE % variety };

		if (!row.offset)
			g_array_append_val(reply->offsets, offset);
		if (row.rule == reply->rules->len)
			g_array_append_val(reply->rules, rule);
		g_array_append_val(reply->rows, row);
	}
	cache_add_pages(cache, file_at(start), reply);
}

/* Returns the part of its rows that the cache is left with. */
static double overfill(unsigned int variety)
{
	const uint64_t nr_pages = 5 * CACHE_ROWS / 2 / ROWS_IN_PAGE;
	owned(cache) struct cache cache = {};
	unsigned int nr_found = 0;

	cache_start(&cache, NULL);
	for (uint64_t start = 0; start < nr_pages * CODE_PAGE_SIZE; start += REPLY_SIZE) {
		add_reply(&cache, start, variety);
		assert_non_null(cache_rule(&cache, file_at(start), start + REPLY_SIZE - 1));
	}
	for (uint64_t offset = 0; offset < nr_pages * CODE_PAGE_SIZE; offset += STEP) {
		uint64_t file = file_at(offset);
		const struct skid_rule *rule = cache_rule(&cache, file, offset);

		assert_null(cache_rule(&cache, 1ULL << 50, offset));
		if (rule)
			assert_int_equal(rule->cfa, frame_size(file, offset, variety));
		nr_found += rule != NULL;
	}
	assert_true(nr_found > 0);
	assert_true(cache.rows->generation >= 2);
	return (double)nr_found * STEP / ROW_SIZE / CACHE_ROWS;
}

static void too_many_rows(void **state)
{
	assert_true(overfill(300) > 0.8);
}

static void too_many_rules(void **state)
{
	overfill(1000000);
}

/* The rule that it names may have given its number to another. */
static void a_memo_serves_no_address_in_a_later_generation(void **state)
{
	const uint64_t file = cache_hash(1, 2), offset = CODE_PAGE_SIZE / 2;
	const uint64_t memo = memo_hash(file, offset, 0) | (CACHE_RULES - 1);

	assert_true(is_memo_of(memo, memo_hash(file, offset, 0)));
	for (uint64_t generation = 1; generation < 100; generation++)
		for (uint64_t other = 0; other < CODE_PAGE_SIZE; other++)
			assert_false(is_memo_of(memo, memo_hash(file, other, generation)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(too_many_rows),
		cmocka_unit_test(too_many_rules),
		cmocka_unit_test(a_memo_serves_no_address_in_a_later_generation),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
