// SPDX-License-Identifier: GPL-2.0-only
/* An ELF file's unwind rules: reading them, caching them, and following them over a stack. */
#include "fuzz.h"
#include "symbols/reply.h"
#include "unwind/cache.h"
#include "unwind_step.h"

#define FILE_KEY 1

/* The input is the stack too. */
shared_inline bool walk_read(void *input, __u64 address, __u32 size, __u64 *word)
{
	const GByteArray *bytes = input;

	*word = 0;
	memcpy(word, bytes->data + address % (bytes->len - size), size);
	return address % 64 != 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t pages[] = { 0, CODE_PAGE_SIZE, 1ULL << 63 };
	owned(request) struct request *request =
		request_new(REQUEST_UNWIND, input_file(data, size));
	GByteArray input = { (uint8_t *)data, size };
	g_autoptr(GByteArray) reply = NULL;
	static struct cache cache;
	size_t nr_pages = 0;

	g_array_append_vals(request->offsets, pages, G_N_ELEMENTS(pages));
	unwind_reply(request);
	reply = wire_pack_reply(request);
	g_array_set_size(request->rows, 0);
	g_array_set_size(request->rules, 0);
	g_assert(reply->len <= wire_reply_limit(request));
	g_assert(wire_unpack_reply(request, reply->data, reply->len));

	if (!cache.rows)
		cache_start(&cache, NULL);
	cache_add_pages(&cache, FILE_KEY, request);
	array_for_each(struct skid_row, row, request->rows) {
		struct skid_walk walk = { .sampled = { 1, 2, 3, 4, 5, 6, 7, 8 } };
		const struct skid_rule *rule;

		nr_pages += !row->offset;
		rule = cache_rule(&cache, FILE_KEY, pages[nr_pages - 1] + row->offset);
		/* A later page may have emptied the cache. */
		g_assert(rule || nr_pages < G_N_ELEMENTS(pages));
		if (!rule)
			continue;
		g_assert(rule->kind == RULE_NONE ||
			 memcmp(rule, &g_array_index(request->rules, struct skid_rule, row->rule),
				sizeof(*rule)) == 0);
		walk_start(&walk, row->rule % NR_ABIS, row->offset);
		g_assert(walk_step(&walk, rule, &input) < NR_STACK_ENDS);
	}
	return 0;
}
