/* SPDX-License-Identifier: GPL-2.0-only */
/* cmocka, and what the unit tests share. */
#pragma once

#include "base/error.h"
#include "base/util.h"

#include <setjmp.h>

/* cmocka has a fail() of its own. */
#undef fail
#include <cmocka.h>

/* A descriptor of a file in memory that holds @text. */
int file_with(const char *text);

/* Ends the test with the error's text if @r is negative. */
#define assert_done(r, error)                         \
	do {                                          \
		if ((r) < 0)                          \
			fail_msg("%s", (error).text); \
	} while (0)

#define assert_contains(text, part) assert_non_null(strstr(text, part))

#define skip_unless_root()                                 \
	do {                                               \
		if (geteuid() != 0) {                      \
			print_message("BPF needs root\n"); \
			skip();                            \
		}                                          \
	} while (0)
