/* SPDX-License-Identifier: GPL-2.0-only */
/* A page of code while its unwind rules are worked out. Later rules replace earlier ones. */
#pragma once

#include "symbols/cfi.h"

/* No pattern of instructions is longer. */
#define CODE_MARGIN 32

#define RECENT_RULES 1024

struct rule_page {
	const struct elf_file *file;
	enum skid_abi abi;
	uint64_t start; /* the address that it was linked for */
	uint64_t bias;	/* an address plus this is an offset into the file */
	uint8_t code[CODE_MARGIN + CODE_PAGE_SIZE + CODE_MARGIN];

	bool has_gap;			      /* code that no FDE covers */
	GArray *rules;			      /* struct skid_rule; the first is RULE_NONE */
	uint16_t recent[RECENT_RULES];	      /* their numbers, by hash. Both outlast the page */
	struct skid_row rows[CODE_PAGE_SIZE]; /* ascending, from 0 */
	size_t nr_rows;
};

/* Sets the rule from @start up to @end, as far as that is in the page. It is a cfi_handler. */
void rule_page_set(void *page, uint64_t start, uint64_t end, const struct skid_rule *rule);

/* From code_rules.c: what the instructions show, where call-frame information is missing or wrong.
 */

/* For code that no FDE covers. @before is the last rule of the FDE that ends at @start. */
void code_rules_for_gap(struct rule_page *page, uint64_t start, uint64_t end,
			const struct skid_rule *before);

/* For the function of an FDE, whose first rule is @first. */
void code_rules_for_function(struct rule_page *page, const struct fde *fde,
			     const struct skid_rule *first);

/* Last, for the whole page. */
void code_rules_for_page(struct rule_page *page);

/* From go_rules.c. */
struct go_table;
void go_rules_for_page(struct rule_page *page, const struct go_table *table);
