// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/wire.h"

#include "base/name.h"
#include "sideband/cursor.h"

/* A reply is this, and then the ranges; a struct elf_runtime; or a count, rules and rows. */
struct wire_identity {
	struct build_id build_id;
	struct build_id content_id;
	uint8_t is_elf;
	uint8_t has_symtab;
	uint16_t is_over_limit;
	uint16_t padding;
	char debuglink[NAME_MAX + 1];
	uint32_t debuglink_crc;
};

/* The name and the symbol follow it, without NULs. */
struct wire_range {
	uint64_t first;
	uint64_t last;
	uint64_t start_or_since;
	uint16_t name_length;
	uint16_t symbol_length;
	uint32_t has_start;
};

static void append(GByteArray *bytes, const void *data, size_t size)
{
	g_byte_array_append(bytes, data, size);
}

static void append_items(GByteArray *bytes, GArray *array)
{
	if (array->len)
		append(bytes, array->data, (size_t)array->len * g_array_get_element_size(array));
}

GByteArray *wire_pack_request(const struct request *request)
{
	struct wire_request head = { request->kind, request->offsets->len, request->wants_all,
				     .jit = request->jit };
	GByteArray *bytes = g_byte_array_new();

	g_strlcpy(head.anchor, request->anchor ?: "", sizeof(head.anchor));
	append(bytes, &head, sizeof(head));
	append_items(bytes, request->offsets);
	return bytes;
}

GByteArray *wire_pack_reply(const struct request *request)
{
	const struct elf_identity *identity = &request->identity;
	struct wire_identity head = {
		identity->build_id,	identity->content_id,
		identity->is_elf,	identity->has_symtab,
		request->is_over_limit, .debuglink_crc = identity->debuglink_crc
	};
	GByteArray *bytes = g_byte_array_new();

	memcpy(head.debuglink, identity->debuglink, sizeof(head.debuglink));
	append(bytes, &head, sizeof(head));
	if (request->kind == REQUEST_RUNTIME)
		append(bytes, &request->runtime, sizeof(request->runtime));
	if (request->kind == REQUEST_UNWIND) {
		append(bytes, &request->rules->len, sizeof(uint32_t));
		append_items(bytes, request->rules);
		append_items(bytes, request->rows);
	}
	array_for_each(struct symbol_range, range, request->ranges) {
		const char *name = range->name ?: "", *symbol = range->symbol ?: "";
		struct wire_range packed = { range->first,
					     range->last,
					     range->since,
					     strnlen(name, NAME_MAX_LENGTH),
					     strnlen(symbol, NAME_MAX_LENGTH),
					     range->has_start };

		append(bytes, &packed, sizeof(packed));
		append(bytes, name, packed.name_length);
		append(bytes, symbol, packed.symbol_length);
	}
	return bytes;
}

static size_t most_ranges(const struct request *request)
{
	if (request->kind == REQUEST_JIT)
		return (size_t)request->offsets->len * MAX_JIT_HISTORY;
	return request->offsets->len + (request->wants_all ? MAX_SMALL_EDGES : 0);
}

size_t wire_reply_limit(const struct request *request)
{
	if (request->kind == REQUEST_RUNTIME)
		return sizeof(struct wire_identity) + sizeof(request->runtime);
	if (request->kind == REQUEST_UNWIND)
		return sizeof(struct wire_identity) + sizeof(uint32_t) +
		       sizeof(struct skid_rule) * MAX_RULES +
		       sizeof(struct skid_row) * CODE_PAGE_SIZE * request->offsets->len;
	return sizeof(struct wire_identity) +
	       most_ranges(request) * (sizeof(struct wire_range) + 2UL * NAME_MAX_LENGTH);
}

static bool unpack_identity(struct cursor *cursor, struct request *request)
{
	struct elf_identity *identity = &request->identity;
	struct wire_identity head;

	cursor_copy(cursor, &head, sizeof(head));
	/* The agent opens files by this name, so it must not lead out of a directory. */
	if (cursor->overrun || !memchr(head.debuglink, '\0', sizeof(head.debuglink)) ||
	    strchr(head.debuglink, '/'))
		return false;

	*identity = (struct elf_identity){ .is_elf = head.is_elf,
					   .has_symtab = head.has_symtab,
					   .debuglink_crc = head.debuglink_crc };
	request->is_over_limit = head.is_over_limit;
	build_id_set(&identity->build_id, head.build_id.bytes, head.build_id.size);
	build_id_set(&identity->content_id, head.content_id.bytes, head.content_id.size);
	g_strlcpy(identity->debuglink, head.debuglink, sizeof(identity->debuglink));
	return true;
}

static const char *take_name(struct cursor *cursor, size_t length)
{
	g_autofree char *text = g_strndup(cursor_take(cursor, length, 1), length);

	return name_if_any(text);
}

static bool may_follow(const struct request *request, const struct symbol_range *last,
		       const struct wire_range *next)
{
	return next->first > last->last || (request->kind == REQUEST_JIT &&
					    next->first == last->first && next->last == last->last);
}

/* They must ascend, be few enough, and leave out no offset. */
static bool unpack_ranges(struct cursor *cursor, struct request *request)
{
	const uint64_t *offsets = (const void *)request->offsets->data;
	GArray *ranges = request->ranges;
	struct symbol_range range = {};
	size_t covered = 0;

	while (cursor->left) {
		struct wire_range packed;

		cursor_copy(cursor, &packed, sizeof(packed));
		if (ranges->len == most_ranges(request) || packed.first > packed.last ||
		    (ranges->len && !may_follow(request, &range, &packed)))
			return false;
		while (covered < request->offsets->len && offsets[covered] >= packed.first &&
		       offsets[covered] <= packed.last)
			covered++;

		range = (struct symbol_range){ packed.first, packed.last,
					       .since = packed.start_or_since };
		/* The start of a function of JIT code would be an address. */
		range.has_start = packed.has_start && request->kind == REQUEST_ELF;
		range.name = take_name(cursor, packed.name_length);
		range.symbol = take_name(cursor, packed.symbol_length);
		g_array_append_val(ranges, range);
		if (cursor->overrun)
			return false;
	}
	return covered == request->offsets->len;
}

static void take_items(struct cursor *cursor, GArray *array, size_t nr)
{
	const void *items = cursor_take(cursor, nr, g_array_get_element_size(array));

	if (items && nr)
		g_array_append_vals(array, items, nr);
}

/* They must start each page that was asked for, and ascend in it. Any rule is safe to follow. */
static bool unpack_rows(struct cursor *cursor, struct request *request)
{
	size_t started = 0;

	take_items(cursor, request->rules, cursor_u32(cursor));
	take_items(cursor, request->rows, cursor->left / sizeof(struct skid_row));
	array_for_each(struct skid_row, row, request->rows) {
		if (row->rule >= request->rules->len || row->offset >= CODE_PAGE_SIZE ||
		    (row->offset && (!started || row->offset <= row[-1].offset)))
			return false;
		started += !row->offset;
	}
	return !cursor->overrun && !cursor->left && (!started || started == request->offsets->len);
}

/* Whatever its offsets are, they lead only into the memory of processes that run the file. */
static bool unpack_runtime(struct cursor *cursor, struct request *request)
{
	cursor_copy(cursor, &request->runtime, sizeof(request->runtime));
	request->runtime.problem[sizeof(request->runtime.problem) - 1] = '\0';
	return !cursor->overrun;
}

static bool unpack_rest(struct cursor *cursor, struct request *request)
{
	if (request->kind == REQUEST_RUNTIME)
		return unpack_runtime(cursor, request);
	return (request->kind == REQUEST_UNWIND ? unpack_rows : unpack_ranges)(cursor, request);
}

bool wire_unpack_reply(struct request *request, const void *bytes, size_t size)
{
	struct cursor cursor = { bytes, size };

	if (unpack_identity(&cursor, request) && unpack_rest(&cursor, request))
		return true;
	request->identity = (struct elf_identity){};
	g_array_set_size(request->ranges, 0);
	g_array_set_size(request->rows, 0);
	g_array_set_size(request->rules, 0);
	return false;
}
