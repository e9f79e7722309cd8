// SPDX-License-Identifier: GPL-2.0-only
/* The unwind rules of an ELF file, page by page. */
#include "symbols/rule_page.h"

#include "symbols/cache.h"
#include "symbols/go_table.h"
#include "symbols/reply.h"

/* Of the FDEs that one page may have, and of their instructions. Real ones are far below. */
#define MAX_FDES	 (CODE_PAGE_SIZE + 2)
#define MAX_INSTRUCTIONS (4 * MIB)

/* What the rules of a function were at its two ends, as far as they have been run. */
struct function {
	struct rule_page *page;
	uint64_t start;
	struct skid_rule first, last;
};

/* Functions start and end alike, so thousands of rows have a few dozen rules between them. */
static uint16_t number_of(struct rule_page *page, const struct skid_rule *rule)
{
	uint16_t *recent = &page->recent[hash_bytes(rule, sizeof(*rule)) % RECENT_RULES];

	if (memcmp(&g_array_index(page->rules, struct skid_rule, *recent), rule, sizeof(*rule)) ==
	    0)
		return *recent;
	if (page->rules->len == MAX_RULES)
		return 0;
	*recent = page->rules->len;
	g_array_append_vals(page->rules, rule, 1);
	return *recent;
}

/* How many rows start before @offset. Rules are mostly set in order, so that is mostly all. */
static size_t rows_before(const struct rule_page *page, uint64_t offset)
{
	size_t low = 0, high = page->nr_rows;

	if (high > 2 && page->rows[high - 3].offset < offset)
		low = high - 2;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (page->rows[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void rule_page_set(void *data, uint64_t start, uint64_t end, const struct skid_rule *rule)
{
	struct rule_page *page = data;
	struct skid_row *rows = page->rows, new[2];
	size_t first, past, nr_new = 0;
	uint16_t number;

	start = MAX(start, page->start);
	end = MIN(end, page->start + CODE_PAGE_SIZE);
	if (start >= end)
		return;
	start -= page->start;
	end -= page->start;
	number = number_of(page, rule);

	/* The rows from first up to past give way, and the last of them goes on at the end. */
	first = rows_before(page, start);
	past = rows_before(page, end + 1);
	if (!first || rows[first - 1].rule != number)
		new[nr_new++] = (struct skid_row){ start, number };
	if (end < CODE_PAGE_SIZE && rows[past - 1].rule != number)
		new[nr_new++] = (struct skid_row){ end, rows[past - 1].rule };
	if (past < page->nr_rows)
		memmove(rows + first + nr_new, rows + past, (page->nr_rows - past) * sizeof(*rows));
	for (size_t i = 0; i < nr_new; i++)
		rows[first + i] = new[i];
	page->nr_rows += first + nr_new - past;
}

static void on_rule(void *data, uint64_t start, uint64_t end, const struct skid_rule *rule)
{
	struct function *function = data;

	if (start == function->start)
		function->first = *rule;
	function->last = *rule;
	rule_page_set(function->page, start, end, rule);
}

/* One byte further, since a function that starts there has a say in the last byte. */
static void set_rules(struct rule_page *page, struct eh_frame *frame)
{
	uint64_t from = page->start - MIN(page->start, CODE_MARGIN), covered = 0;
	uint64_t to = page->start + CODE_PAGE_SIZE + 1;
	size_t index = eh_frame_search(frame, from), work = 0;
	struct function function = { page };

	for (size_t i = 0; i < MAX_FDES && covered < to && work < MAX_INSTRUCTIONS; i++, index++) {
		struct fde fde = { .start = to + CODE_MARGIN };
		bool is_last = index >= eh_frame_count(frame);

		if (!is_last && !eh_frame_read(frame, index, &fde))
			continue;
		if (covered < fde.start && fde.start > page->start)
			code_rules_for_gap(page, covered, fde.start, &function.last);
		if (is_last)
			break;
		function = (struct function){ page, fde.start };
		cfi_run(&fde, page->abi, from, to, on_rule, &function);
		code_rules_for_function(page, &fde, &function.first);
		covered = MAX(covered, fde.end);
		work += fde.instructions.left + fde.cie->instructions.left;
	}
}

/* False if no code is in the page at @offset. */
static bool load_page(struct rule_page *page, uint64_t offset)
{
	size_t margin = MIN(offset, CODE_MARGIN);
	GElf_Phdr segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(page->file->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
		    offset + CODE_PAGE_SIZE <= segment.p_offset ||
		    offset >= segment.p_offset + segment.p_filesz)
			continue;
		page->bias = segment.p_offset - segment.p_vaddr;
		page->start = offset - page->bias;
		memset(page->code, 0, sizeof(page->code));
		return page->start < INT64_MAX &&
		       elf_read(page->file, offset - margin, page->code + CODE_MARGIN - margin,
				sizeof(page->code) - CODE_MARGIN + margin);
	}
	return false;
}

void unwind_reply(struct request *request)
{
	owned(elf_file) struct elf_file file;
	owned(eh_frame) struct eh_frame *frame = NULL;
	owned(go_table) struct go_table *go = NULL;
	struct rule_page page = { &file, .rules = request->rules };

	cache_trim();
	if (!elf_file_open(&file, request->fd) || !cfi_abi_of(&file.header, &page.abi))
		return;
	frame = eh_frame_new(&file);
	g_array_set_size(request->rules, 1);
	array_for_each(uint64_t, offset, request->offsets) {
		page.rows[0] = (struct skid_row){};
		page.nr_rows = 1;
		page.has_gap = false;
		if (load_page(&page, *offset)) {
			set_rules(&page, frame);
			if (page.has_gap && !go)
				go = go_table_new(&file);
			if (page.has_gap && go)
				go_rules_for_page(&page, go);
			code_rules_for_page(&page);
		}
		g_array_append_vals(request->rows, page.rows, page.nr_rows);
	}
}
