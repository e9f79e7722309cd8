// SPDX-License-Identifier: GPL-2.0-only
/* The daemon keeps the interpreted functions that still run, and no others. */
#include "runtime/codes.h"
#include "unit.h"

#define HOUR (3600 * NS_PER_SEC)

static void add(struct codes *codes, uint64_t id)
{
	const struct skid_code message = { .id = id,
					   .runtime = RUNTIME_PYTHON,
					   .function = { 3, 1 },
					   .file = { 6, 1 },
					   .size = 9,
					   .bytes = "jobapp.py" };

	codes_add(codes, &message);
}

static bool has(const struct codes *codes, uint64_t id)
{
	struct mapped_place place;

	codes_locate(codes, &(struct skid_runtime_frame){ id }, &place);
	return place.function;
}

static void those_that_have_stopped_running_go(void **state)
{
	struct codes codes;

	codes_init(&codes);
	for (uint64_t id = 1; id <= 3; id++)
		add(&codes, id);
	assert_true(codes_expire(&codes, now_ns() + HOUR));
	assert_false(codes_expire(&codes, now_ns()));

	/* One is sent again, and one is on the stack of a long wait. */
	add(&codes, 1);
	assert_true(has(&codes, 2));
	assert_true(codes_expire(&codes, now_ns() + HOUR));
	assert_true(has(&codes, 1));
	assert_true(has(&codes, 2));
	assert_false(has(&codes, 3));

	codes_expire(&codes, now_ns() + HOUR);
	codes_expire(&codes, now_ns() + HOUR);
	assert_int_equal(codes.bytes, 0);
	codes_clear(&codes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(those_that_have_stopped_running_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
