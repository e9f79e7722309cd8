// SPDX-License-Identifier: GPL-2.0-only
/* Holds our reader of call-frame information against libdw, on every row of real libraries. */
#include "symbols/rule_page.h"
#include "unit.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <glob.h>

struct comparison {
	Dwarf_CFI *theirs;
	enum skid_abi abi;
	size_t nr_rows, nr_unfollowed;
};

static const struct {
	unsigned int sp, fp;
} numbers[NR_ABIS] = {
	[ABI_X86_64] = { 7, 6 },
	[ABI_ARM64] = { 31, 29 },
	[ABI_RISCV64] = { 2, 8 },
};

/* From the frame's address, or SAVED_NOT; SAVED_LOST for all that is more involved. */
static int32_t their_offset(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *operations;
	size_t nr;

	assert_int_equal(dwarf_frame_register(frame, number, room, &operations, &nr), 0);
	if (nr == 0)
		return SAVED_NOT;
	if (operations[0].atom != DW_OP_call_frame_cfa ||
	    operations[nr - 1].atom == DW_OP_stack_value)
		return SAVED_LOST;
	return nr == 1 ? 0 : (int32_t)operations[1].number;
}

static void compare_at(const struct comparison *comparison, uint64_t address,
		       const struct skid_rule *rule)
{
	g_autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	int link;
	size_t nr;

	assert_int_equal(dwarf_cfi_addrframe(comparison->theirs, address, &frame), 0);
	link = dwarf_frame_info(frame, NULL, NULL, NULL);
	assert_int_equal(dwarf_frame_cfa(frame, &cfa, &nr), 0);

	if (nr == 1) {
		assert_false(rule->flags & RULE_INDIRECT);
		assert_int_equal(rule->cfa, (int32_t)cfa[0].number2);
		assert_int_equal(rule->base == REGISTER_SP,
				 cfa[0].number == numbers[comparison->abi].sp);
		assert_int_equal(rule->base == REGISTER_FP,
				 cfa[0].number == numbers[comparison->abi].fp);
		assert_true(rule->base >= NR_REGISTERS || rule->base == cfa[0].number);
	} else if (cfa[1].atom == DW_OP_deref) {
		assert_true(rule->flags & RULE_INDIRECT);
		assert_int_equal(rule->cfa, (int32_t)cfa[0].number);
		assert_int_equal(rule->argument, nr > 2 ? cfa[2].number : 0);
	} else {
		/* A stub's. */
		assert_int_equal(nr, 9);
		assert_int_equal(rule->cfa,
				 address % 16 >= cfa[4].atom - (unsigned int)DW_OP_lit0 ? 16 : 8);
	}
	if (rule->return_address != SAVED_NOT || rule->argument == REGISTER_SPARE)
		assert_int_equal(rule->return_address, their_offset(frame, link));
	if (!(rule->flags & RULE_SAVED_FROM_BASE))
		assert_int_equal(rule->fp, their_offset(frame, numbers[comparison->abi].fp));
}

static void compare(void *data, uint64_t start, uint64_t end, const struct skid_rule *rule)
{
	struct comparison *comparison = data;

	comparison->nr_rows++;
	comparison->nr_unfollowed += rule->kind == RULE_NONE;
	if (rule->kind != RULE_STEP)
		return;
	compare_at(comparison, start, rule);
	compare_at(comparison, end - 1, rule);
}

static void compare_file(const char *path)
{
	owned(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	owned(eh_frame) struct eh_frame *frame = NULL;
	owned(elf_file) struct elf_file file;
	struct comparison comparison = {};
	struct fde fde;

	assert_true(elf_file_open(&file, fd));
	assert_true(cfi_abi_of(&file.header, &comparison.abi));
	comparison.theirs = dwarf_getcfi_elf(file.elf);
	frame = eh_frame_new(&file);
	for (size_t i = 0; i < eh_frame_count(frame); i++) {
		uint64_t start, end;

		if (!eh_frame_read(frame, i, &fde))
			continue;
		cfi_run(&fde, comparison.abi, 0, UINT64_MAX, compare, &comparison);
		assert_true(eh_frame_bounds(frame, fde.end - 1, &start, &end));
		assert_int_equal(start, fde.start);
	}
	dwarf_cfi_end(comparison.theirs);
	print_message("%s: %zu rows, %zu not followed\n", path, comparison.nr_rows,
		      comparison.nr_unfollowed);
	assert_true(comparison.nr_rows > 50);
	assert_true(comparison.nr_unfollowed <= comparison.nr_rows / 200);
}

/* Those of other machines are there where the guests' cross compilers are. */
static void every_row_equals_that_of_libdw(void **state)
{
	glob_t found;

	assert_int_equal(glob("/usr/{lib/*-linux-gnu,{aarch,riscv}64-linux-gnu/lib}/"
			      "{libc.so.6,ld-linux-*,libcrypto.so.3,libstdc++.so.6}",
			      GLOB_BRACE, NULL, &found),
			 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (!strstr(found.gl_pathv[i], "i386"))
			compare_file(found.gl_pathv[i]);
	globfree(&found);
}

static void a_later_rule_replaces_an_earlier_one(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GArray) rules = g_array_set_size(array_of(struct skid_rule), 1);
	struct rule_page page = { .start = CODE_PAGE_SIZE, .rules = rules, .nr_rows = 1 };
	int32_t plain[3 * CODE_PAGE_SIZE] = {};

	for (int round = 0; round < 3000; round++) {
		uint64_t start = g_rand_int_range(random, CODE_PAGE_SIZE - 50, 2 * CODE_PAGE_SIZE);
		uint64_t end = start + g_rand_int_range(random, 0, round % 50 ? 9 : 900);
		const struct skid_rule rule = { g_rand_int_range(random, 0, 5) };
		const struct skid_row *row = page.rows;

		rule_page_set(&page, start, end, &rule);
		while (start < end)
			plain[start++] = rule.cfa;
		for (size_t at = 0; at < CODE_PAGE_SIZE; at++) {
			row += row + 1 < page.rows + page.nr_rows && row[1].offset == at;
			assert_int_equal(g_array_index(rules, struct skid_rule, row->rule).cfa,
					 plain[CODE_PAGE_SIZE + at]);
		}
		assert_ptr_equal(row + 1, page.rows + page.nr_rows);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_row_equals_that_of_libdw),
		cmocka_unit_test(a_later_rule_replaces_an_earlier_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
