// SPDX-License-Identifier: GPL-2.0-only
/* An ELF file: as a program, as its own debug file, and as a vmlinux. */
#include "fuzz.h"
#include "symbols/answer.h"
#include "symbols/elf_file.h"

char *__wrap_cplus_demangle(const char *symbol, int options);

char *__wrap_cplus_demangle(const char *symbol, int options)
{
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	owned(question) struct question *question =
		question_about(QUESTION_ELF, input_file(data, size));

	question->debug_fds[question->nr_debug_fds++] = dup(question->fd);
	question->anchor = size % 2 ? g_strdup("_stext") : NULL;
	question->wants_all = size & 2;
	question->identity = elf_identify(question->fd);
	elf_answer(question);
	check_answer(question);
	return 0;
}
