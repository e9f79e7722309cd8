// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/request.h"

#include "base/name.h"

struct request *request_new(enum request_kind kind, int fd)
{
	struct request *request = g_new0(struct request, 1);

	request->kind = kind;
	request->fd = fd;
	request->offsets = array_of(uint64_t);
	request->ranges = symbol_ranges_new();
	request->rows = array_of(struct skid_row);
	request->rules = array_of(struct skid_rule);
	return request;
}

void request_free(struct request *request)
{
	if (!request)
		return;
	fd_cleanup(&request->fd);
	for (unsigned int i = 0; i < request->nr_debug_fds; i++)
		close(request->debug_fds[i]);
	g_array_unref(request->offsets);
	g_array_unref(request->ranges);
	g_array_unref(request->rows);
	g_array_unref(request->rules);
	g_free(request->anchor);
	g_free(request->module);
	g_free(request->failure);
	g_free(request);
}

void request_destroy(void *request)
{
	request_free(request);
}

static void symbol_range_clear(void *range)
{
	name_unref(((struct symbol_range *)range)->name);
	name_unref(((struct symbol_range *)range)->symbol);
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
