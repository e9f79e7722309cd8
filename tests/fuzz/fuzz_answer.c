// SPDX-License-Identifier: GPL-2.0-only
/* What a parser process that has been taken over might send to the agent. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	owned(question) struct question *question = question_about(QUESTION_ELF, -1);

	if (!wire_unpack_answer(question, data, size))
		return 0;
	g_assert(!strchr(question->identity.debuglink, '/'));
	g_assert(question->identity.build_id.size <= BUILD_ID_MAX);
	array_for_each(struct symbol_range, range, question->ranges)
		g_assert(!range->name || g_utf8_validate(range->name, -1, NULL));
	check_answer(question);
	return 0;
}
