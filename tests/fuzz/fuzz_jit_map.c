// SPDX-License-Identifier: GPL-2.0-only
/* A perf-PID.map file. */
#include "fuzz.h"
#include "symbols/answer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	owned(question) struct question *question =
		question_about(QUESTION_JIT, input_file(data, size));

	jit_answer(question);
	check_answer(question);
	return 0;
}
