// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/codes.h"

#include "base/name.h"
#include "runtime/runtime.h"

/* What the heap and a hash table take for each thing that they hold. */
#define OVERHEAD 96

/* Sweeps come so often, and at every batch while the codes take more than this. */
#define SWEEP_INTERVAL (120 * NS_PER_SEC)
#define CROWDED_BYTES  (MAX_CODE_BYTES / 3)

struct code {
	uint64_t id;
	const char *function;
	struct mapped_binary *source; /* NULL if it is hidden */
	uint32_t first_line;
	uint32_t size; /* as it counts among the bytes */
	bool is_used;  /* since the last sweep */
	uint32_t nr_spans;
	struct line_span spans[];
};

static void code_destroy(void *data)
{
	struct code *code = data;

	name_unref(code->function);
	binary_release(code->source);
	g_free(code);
}

static void source_destroy(void *data)
{
	struct mapped_binary *source = data;

	name_unref(source->name);
	name_unref(source->path);
	g_free(source);
}

void codes_init(struct codes *codes)
{
	*codes = (struct codes){
		.by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, code_destroy, NULL),
		.sources = g_hash_table_new_full(NULL, NULL, NULL, source_destroy),
	};
}

void codes_clear(struct codes *codes)
{
	g_clear_pointer(&codes->by_id, g_hash_table_unref);
	g_clear_pointer(&codes->sources, g_hash_table_unref);
}

/* A name, from characters that need not be valid. */
static const char *take_text(struct cursor *bytes, struct skid_text text)
{
	const char *units = cursor_take(bytes, text.size, 1);
	size_t width = CLAMP(text.width, 1, sizeof(gunichar));
	g_autoptr(GString) utf8 = g_string_new(NULL);

	for (size_t at = 0; units && at + width <= text.size; at += width) {
		gunichar character = 0;

		memcpy(&character, units + at, width);
		g_string_append_unichar(
			utf8, character && g_unichar_validate(character) ? character : 0xfffd);
	}
	return name_new(utf8->len ? utf8->str : "unknown");
}

static size_t source_size(const struct mapped_binary *source)
{
	return sizeof(*source) + 2 * strlen(source->path) + 3UL * OVERHEAD;
}

/* Not among the mapped binaries, whose number one process could then use up for all. */
static struct mapped_binary *source_for(struct codes *codes, const struct runtime *runtime,
					const char *path)
{
	struct mapped_binary *source = g_hash_table_lookup(codes->sources, path);

	if (source)
		return source;
	source = g_new(struct mapped_binary, 1);
	*source = (struct mapped_binary){ NAMES_SOURCE, name_new(runtime->shorten(path)),
					  .path = (char *)name_ref(path), .fd = -1 };
	g_hash_table_insert(codes->sources, source->path, source);
	codes->bytes += source_size(source);
	return source;
}

void codes_add(struct codes *codes, const struct skid_code *message)
{
	const struct runtime *runtime = runtime_of(message->runtime);
	struct cursor bytes = { message->bytes, message->size };
	g_autoptr(GArray) spans = NULL;
	const char *function, *file;
	struct code *code = g_hash_table_lookup(codes->by_id, &message->id);
	size_t size;

	if (code)
		code->is_used = true;
	if (code || !runtime || codes->bytes > MAX_CODE_BYTES)
		return;
	function = take_text(&bytes, message->function);
	file = take_text(&bytes, message->file);
	spans = array_of(struct line_span);
	runtime->read_lines(message, bytes, spans);

	size = spans->len * sizeof(struct line_span);
	code = g_malloc(sizeof(*code) + size);
	*code = (struct code){ message->id,
			       function,
			       NULL,
			       message->first_line,
			       sizeof(*code) + size + strlen(function) + OVERHEAD,
			       true,
			       spans->len };
	if (size)
		memcpy(code->spans, spans->data, size);
	if (!runtime->is_hidden(file, message->first_line))
		code->source = binary_use(source_for(codes, runtime, file));
	name_unref(file);
	g_hash_table_add(codes->by_id, code);
	codes->bytes += code->size;
}

static uint32_t line_at(const struct code *code, uint32_t instruction)
{
	uint32_t low = 0, high = code->nr_spans;

	/* A frame that has not begun points just before its code. */
	if ((int32_t)instruction < 0)
		return code->first_line;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (code->spans[middle].end <= instruction)
			low = middle + 1;
		else
			high = middle;
	}
	return low < code->nr_spans ? code->spans[low].line : 0;
}

bool codes_locate(const struct codes *codes, const struct skid_runtime_frame *frame,
		  struct mapped_place *place)
{
	struct code *code = g_hash_table_lookup(codes->by_id, &frame->code);

	if (!code) {
		*place = (struct mapped_place){};
		return frame->code;
	}
	code->is_used = true;
	*place = (struct mapped_place){
		.binary = code->source,
		.offset = source_offset(line_at(code, frame->instruction), code->first_line),
		.function = code->function,
		.looked_up = true,
	};
	return code->source;
}

static gboolean sweep_code(void *key, void *value, void *data)
{
	struct codes *codes = data;
	struct code *code = key;
	bool goes = !code->is_used;

	code->is_used = false;
	codes->bytes -= goes ? code->size : 0;
	return goes;
}

static gboolean sweep_source(void *path, void *value, void *data)
{
	const struct mapped_binary *source = value;
	struct codes *codes = data;

	codes->bytes -= source->users ? 0 : source_size(source);
	return !source->users;
}

/* A later sample has had its codes sent since the last sweep, so it needs none of those that go. */
bool codes_expire(struct codes *codes, uint64_t horizon)
{
	if (horizon <= codes->swept + (codes->bytes > CROWDED_BYTES ? 0 : SWEEP_INTERVAL))
		return false;
	g_hash_table_foreach_remove(codes->by_id, sweep_code, codes);
	g_hash_table_foreach_remove(codes->sources, sweep_source, codes);
	codes->swept = now_ns();
	return true;
}
