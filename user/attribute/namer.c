// SPDX-License-Identifier: GPL-2.0-only
#include "attribute/namer.h"

#include "attribute/files.h"
#include "attribute/jit.h"
#include "base/name.h"
#include "symbols/symbolizer.h"

/* Over all binaries. Past it, the replies are forgotten, and those still needed come back. */
#define MAX_RANGES 65536

/* Of a large file, only the functions that have run since the sweep before are kept. */
#define SWEEP_INTERVAL (120 * NS_PER_SEC)

/* To learn a small file whole costs about so many requests, so after that many it is time. */
#define REQUESTS_FOR_ALL 6

/* Each holds descriptors. */
#define MAX_REQUESTS 32

/* A file on which the parser failed is left alone for a minute, and twice as long each time. */
#define RETRY_INTERVAL (60 * NS_PER_SEC)
#define MAX_DOUBLINGS  10

#define WARNING_INTERVAL (60 * NS_PER_SEC)

struct namer {
	struct mapped_binaries *binaries;
	struct symbolizer *symbolizer;
	GQueue waiting;	     /* binaries with wanted offsets, each counting as a user */
	GPtrArray *replaced; /* arrays of ranges whose names this batch's places may point to */
	size_t nr_ranges;
	unsigned int nr_requests;
	unsigned int nr_awaited; /* binaries that this batch has asked about, without a reply */
	unsigned int batch;
	unsigned int pass; /* over the places; never 0 */
	void (*warn)(const char *text);
	uint64_t next_warning;
	uint64_t next_sweep;
	bool warned_of_seccomp;
};

int namer_new(struct mapped_binaries *binaries, void (*warn)(const char *text),
	      struct namer **result, struct error *error)
{
	struct namer namer = { binaries, .batch = 1, .warn = warn };
	int r = symbolizer_new(&namer.symbolizer, error);

	if (r < 0)
		return r;
	namer.replaced = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	*result = g_memdup2(&namer, sizeof(namer));
	return 0;
}

void namer_free(struct namer *namer)
{
	if (!namer)
		return;
	symbolizer_free(namer->symbolizer);
	g_queue_clear(&namer->waiting);
	g_ptr_array_unref(namer->replaced);
	g_free(namer);
}

int namer_fd(const struct namer *namer)
{
	return symbolizer_fd(namer->symbolizer);
}

struct symbolizer *namer_symbolizer(const struct namer *namer)
{
	return namer->symbolizer;
}

int namer_prepare(struct namer *namer, struct error *error)
{
	int r = symbolizer_prepare(namer->symbolizer, error);
	struct request *request;

	if (r < 0)
		return r;
	request = request_new(REQUEST_KERNEL, -1);
	request->anchor = g_strdup("_stext");
	symbolizer_ask(namer->symbolizer, request);
	request_free(symbolizer_wait(namer->symbolizer));
	return 0;
}

static void sweep(GArray *array)
{
	struct symbol_range *kept = (void *)array->data;

	/* Those that go gather at the end, where the array releases their names. */
	array_for_each(struct symbol_range, range, array) {
		struct symbol_range used = *range;

		if (!used.is_used)
			continue;
		used.is_used = false;
		*range = *kept;
		*kept++ = used;
	}
	g_array_set_size(array, kept - (struct symbol_range *)array->data);
}

void namer_end_batch(struct namer *namer)
{
	bool sweeps = now_ns() >= namer->next_sweep;

	if (sweeps)
		namer->next_sweep = now_ns() + SWEEP_INTERVAL;
	namer->batch++;
	namer->nr_awaited = 0;
	g_ptr_array_set_size(namer->replaced, 0);
	namer->nr_ranges = 0;
	pointers_for_each(struct mapped_binary, binary, namer->binaries->all) {
		if (sweeps && binary->kind != NAMES_JIT && binary->ranges->len > MAX_SMALL_EDGES)
			sweep(binary->ranges);
		namer->nr_ranges += binary->ranges->len;
	}
	if (namer->nr_ranges <= MAX_RANGES)
		return;
	namer->nr_ranges = 0;
	pointers_for_each(struct mapped_binary, binary, namer->binaries->all) {
		g_array_unref(binary->ranges);
		binary->ranges = symbol_ranges_new();
		binary->nr_requests = 0;
	}
}

static int compare_offset_with_range(const void *key, const void *item)
{
	const struct symbol_range *range = item;
	uint64_t offset = *(const uint64_t *)key;

	return offset < range->first ? -1 : offset > range->last;
}

static struct request *request_for(struct mapped_binary *binary)
{
	struct request *request;

	if (binary->kind == NAMES_JIT)
		return jit_request(binary);
	if (binary->kind == NAMES_ELF) {
		request = request_new(binary->identity ? REQUEST_ELF : REQUEST_IDENTITY,
				      files_of_binary(binary));
		if (binary->identity && !binary->identity->has_symtab)
			files_add_debug(binary, request);
	} else {
		request = request_new(REQUEST_KERNEL, -1);
	}
	if (binary->kind == NAMES_MODULE) {
		request->module = g_strdup(binary->name);
		request->module_start = binary->start;
		request->module_time = binary->loaded;
	}
	request->anchor = g_strdup(binary->anchor);
	return request;
}

static void ask_waiting(struct namer *namer)
{
	struct mapped_binary *binary;

	while (namer->nr_requests < MAX_REQUESTS && (binary = g_queue_pop_head(&namer->waiting))) {
		struct request *request = request_for(binary);

		if (request->kind != REQUEST_IDENTITY) {
			g_array_unref(request->offsets);
			request->offsets = g_steal_pointer(&binary->wanted);
			offsets_sort(request->offsets);
			request->wants_all = ++binary->nr_requests == REQUESTS_FOR_ALL &&
					     namer->nr_ranges < MAX_RANGES / 2;
			binary->asked_batch = namer->batch;
		}
		request->owner = binary;
		symbolizer_ask(namer->symbolizer, request);
		namer->nr_requests++;
	}
}

static void set_aside(struct namer *namer, struct mapped_binary *binary, const char *failure)
{
	g_autofree char *text =
		g_strdup_printf("functions of %s go unnamed for now: %s", binary->path, failure);

	if (now_ns() >= namer->next_warning) {
		namer->next_warning = now_ns() + WARNING_INTERVAL;
		namer->warn(text);
	}
	binary->retry_after = now_ns() + (RETRY_INTERVAL << MIN(binary->failures, MAX_DOUBLINGS));
	binary->failures++;
	g_clear_pointer(&binary->wanted, g_array_unref);
}

static bool covers_all(const GArray *ranges)
{
	uint64_t next = 0;

	array_for_each(struct symbol_range, range, ranges) {
		if (range->first != next)
			return false;
		next = range->last + 1;
		if (next == VARIABLES_FROM)
			return true;
	}
	return ranges->len && !next;
}

/* Both arrays ascend, so they are merged from the back, in place. */
static void take_ranges(struct namer *namer, struct mapped_binary *binary, GArray *reply)
{
	struct symbol_range *new = (void *)reply->data, *ranges;
	size_t nr_new = reply->len, nr_old;

	if (covers_all(reply)) {
		g_ptr_array_add(namer->replaced, binary->ranges);
		binary->ranges = symbol_ranges_new();
	}
	nr_old = binary->ranges->len;
	ranges = (void *)g_array_set_size(binary->ranges, nr_old + nr_new)->data;
	namer->nr_ranges += nr_new;

	for (size_t at = nr_old + nr_new; nr_new;) {
		if (nr_old && ranges[nr_old - 1].first > new[nr_new - 1].first) {
			ranges[--at] = ranges[--nr_old];
		} else {
			ranges[--at] = new[--nr_new];
			new[nr_new] = (struct symbol_range){};
		}
	}
}

void namer_collect(struct namer *namer)
{
	struct request *request;

	while ((request = symbolizer_take(namer->symbolizer))) {
		struct mapped_binary *binary = request->owner;

		if (request->on_reply) {
			request->on_reply(request);
			continue;
		}
		if (request->failure)
			set_aside(namer, binary, request->failure);
		if (request->kind == REQUEST_IDENTITY && !request->failure) {
			binary->identity = g_memdup2(&request->identity, sizeof(request->identity));
			if (!binary->build_id.size)
				binary->build_id = request->identity.build_id;
			g_queue_push_head(&namer->waiting, binary);
		} else {
			take_ranges(namer, binary, request->ranges);
			binary->is_over_limit = request->is_over_limit;
			binary->busy_since = 0;
			namer->nr_awaited -= binary->busy_batch == namer->batch;
			binary_release(binary);
		}
		namer->nr_requests--;
		request_free(request);
	}
	ask_waiting(namer);

	if (!namer->warned_of_seccomp && symbolizer_lacks_seccomp(namer->symbolizer)) {
		namer->warned_of_seccomp = true;
		namer->warn(
			"without seccomp: the parser process has no privileges, but may make any system call; boot a kernel built with CONFIG_SECCOMP_FILTER=y");
	}
}

/* Brings the replies up to date, once a batch, for binaries whose names need no request. */
static void refresh(struct mapped_binary *binary)
{
	struct symbol_range everything = { 0, UINT64_MAX };

	if (binary->kind == NAMES_JIT)
		jit_refresh(binary);
	if (binary->ranges->len || (binary->kind != NAMES_NONE && binary->kind != NAMES_FUNCTION))
		return;
	if (binary->kind == NAMES_FUNCTION)
		everything.name = name_new(binary->path);
	g_array_append_val(binary->ranges, everything);
}

static void take_name(struct mapped_place *place, struct symbol_range *range)
{
	range->is_used = true;
	if (place->binary->is_over_limit)
		place->unnamed = DROP_NAME_FILE_LIMIT;
	if (place->binary->kind == NAMES_JIT) {
		jit_name(place, range);
		return;
	}
	place->function = range->name;
	place->symbol = range->symbol;
	place->has_start = range->has_start;
	place->function_start = range->has_start ? range->function_start : 0;
}

static void name_place(struct namer *namer, struct mapped_place *place)
{
	struct mapped_binary *binary = place->binary;
	struct symbol_range *range = NULL;

	if (binary->checked_batch != namer->batch) {
		binary->checked_batch = namer->batch;
		if (binary->retry_after && binary->retry_after <= now_ns())
			binary->retry_after = 0;
		refresh(binary);
	}
	if (binary->ranges->len)
		range = bsearch(&place->offset, binary->ranges->data, binary->ranges->len,
				sizeof(*range), compare_offset_with_range);

	/* A file that has outlasted the wait of one batch does not hold up the next as well. */
	if (!range && binary->busy_since && binary->busy_since != namer->pass) {
		place->looked_up = binary->busy_batch != namer->batch;
		place->unnamed = place->looked_up ? DROP_NAME_LATE : 0;
		return;
	}

	/* One request a batch, whatever its reply, so that naming always ends. */
	if (range || binary->asked_batch == namer->batch || binary->retry_after) {
		place->looked_up = true;
		if (range)
			take_name(place, range);
		else if (binary->retry_after)
			place->unnamed = DROP_NAME_PARSER_FAILED;
		return;
	}
	if (!binary->wanted) {
		binary->wanted = array_of(uint64_t);
		binary->busy_since = namer->pass;
		binary->busy_batch = namer->batch;
		namer->nr_awaited++;
		g_queue_push_tail(&namer->waiting, binary_use(binary));
	}
	if (binary->kind == NAMES_JIT)
		jit_want(binary, place);
	g_array_append_val(binary->wanted, place->offset);
}

bool namer_is_waiting(const struct namer *namer)
{
	return namer->nr_awaited;
}

bool namer_name(struct namer *namer, GArray *places)
{
	bool is_done = true;

	namer->pass = namer->pass + 1 ?: 1;
	array_for_each(struct mapped_place, place, places) {
		if (!place->binary || place->looked_up)
			continue;
		name_place(namer, place);
		is_done &= place->looked_up;
	}
	ask_waiting(namer);
	return is_done;
}
