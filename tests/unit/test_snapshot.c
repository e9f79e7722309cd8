// SPDX-License-Identifier: GPL-2.0-only
#include "program/queries.h"
#include "unit.h"

#include <bpf/libbpf.h>

/* Wherever the helper exists, the check must get as far as asking the PMU driver. */
static void the_check_reaches_the_driver(void **state)
{
	struct error error;

	skip_unless_root();
	if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_get_branch_snapshot,
				    NULL) != 1) {
		print_message("this kernel has no bpf_get_branch_snapshot\n");
		skip();
	}
	if (query_snapshot(true, &error) < 0)
		assert_contains(error.text, "the PMU driver takes no branch snapshots");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_check_reaches_the_driver) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
