// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/question.h"

#include "base/name.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares one that clashes with glibc's */
#include <libiberty/demangle.h>

struct question *question_new(enum question_kind kind, int fd)
{
	struct question *question = g_new0(struct question, 1);

	question->kind = kind;
	question->fd = fd;
	question->offsets = array_of(uint64_t);
	question->ranges = symbol_ranges_new();
	return question;
}

void question_free(struct question *question)
{
	if (!question)
		return;
	fd_cleanup(&question->fd);
	for (unsigned int i = 0; i < question->nr_debug_fds; i++)
		close(question->debug_fds[i]);
	g_array_unref(question->offsets);
	g_array_unref(question->ranges);
	g_free(question->anchor);
	g_free(question->module);
	g_free(question->failure);
	g_free(question);
}

void question_destroy(void *question)
{
	question_free(question);
}

static void symbol_range_clear(void *range)
{
	name_unref(((struct symbol_range *)range)->name);
}

GArray *symbol_ranges_new(void)
{
	GArray *ranges = array_of(struct symbol_range);

	g_array_set_clear_func(ranges, symbol_range_clear);
	return ranges;
}

static int compare_offsets(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

void offsets_sort(GArray *array)
{
	uint64_t *offsets = (void *)array->data;
	unsigned int nr = 0;

	g_array_sort(array, compare_offsets);
	for (unsigned int i = 0; i < array->len; i++)
		if (!nr || offsets[i] != offsets[nr - 1])
			offsets[nr++] = offsets[i];
	g_array_set_size(array, nr);
}

int symbol_rank(const char *name, bool is_global)
{
	return is_global - 2 * (int)MIN(strspn(name, "_"), 8);
}

const char *symbol_name_new(const char *symbol)
{
	g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
	g_autofree char *demangled = cplus_demangle(bare, DMGL_AUTO);

	return name_new(demangled ?: bare);
}
