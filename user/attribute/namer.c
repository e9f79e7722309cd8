// SPDX-License-Identifier: GPL-2.0-only
#include "attribute/namer.h"

#include "attribute/files.h"
#include "attribute/finder.h"
#include "base/name.h"
#include "symbols/symbolizer.h"

/* Over all objects. Past it, the answers are forgotten, and those still needed come back. */
#define MAX_RANGES 65536

/* A file that keeps being asked about is cheaper to learn whole, if it is small and there is room.
 */
#define QUESTIONS_FOR_ALL 3

/* Each holds descriptors. */
#define MAX_QUESTIONS 32

/* A file on which the parser failed is left alone for a minute, and twice as long each time. */
#define RETRY_WINDOWS 80U
#define MAX_DOUBLINGS 10

#define WARNING_INTERVAL (60 * NS_PER_SEC)

struct namer {
	struct objects *objects;
	struct symbolizer *symbolizer;
	GQueue waiting;	     /* objects with wanted offsets, each counting as a user */
	GPtrArray *replaced; /* arrays of ranges whose names this window's locations may point to */
	size_t nr_ranges;
	unsigned int nr_questions;
	unsigned int window;
	unsigned int pass; /* over the locations; never 0 */
	void (*warn)(const char *text);
	uint64_t next_warning;
	bool warned_of_seccomp;
};

int namer_new(struct objects *objects, void (*warn)(const char *text), struct namer **result,
	      struct error *error)
{
	struct namer namer = { objects, .window = 1, .warn = warn };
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

int namer_prepare(struct namer *namer, struct error *error)
{
	int r = symbolizer_prepare(namer->symbolizer, error);
	struct question *question;

	if (r < 0)
		return r;
	question = question_new(QUESTION_KERNEL, -1);
	question->anchor = g_strdup("_stext");
	symbolizer_ask(namer->symbolizer, question);
	question_free(symbolizer_wait(namer->symbolizer));
	return 0;
}

void namer_end_window(struct namer *namer)
{
	namer->window++;
	g_ptr_array_set_size(namer->replaced, 0);
	namer->nr_ranges = 0;
	pointers_for_each(struct object, object, namer->objects->all)
		namer->nr_ranges += object->ranges->len;
	if (namer->nr_ranges <= MAX_RANGES)
		return;
	namer->nr_ranges = 0;
	pointers_for_each(struct object, object, namer->objects->all) {
		g_array_unref(object->ranges);
		object->ranges = symbol_ranges_new();
		object->nr_questions = 0;
	}
}

static int compare_offset_with_range(const void *key, const void *item)
{
	const struct symbol_range *range = item;
	uint64_t offset = *(const uint64_t *)key;

	return offset < range->first ? -1 : offset > range->last;
}

/* A program may be overwritten in place between its exit and the naming of its samples. */
static bool is_rewritten(const struct object *object)
{
	const struct stat *then = &object->status;
	struct stat now;

	return then->st_ino && fstat(object->fd, &now) == 0 &&
	       (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

static struct question *question_for(struct object *object)
{
	struct question *question;
	struct stat status;

	if (object->kind == OBJECT_JIT) {
		owned(fd) int map = jit_find_map(object, &status);

		return question_new(QUESTION_JIT, files_read(map));
	}
	if (object->kind == OBJECT_ELF) {
		question = question_new(object->identity ? QUESTION_ELF : QUESTION_IDENTITY,
					is_rewritten(object) ? -1 : files_read(object->fd));
		if (object->identity && !object->identity->has_symtab)
			files_add_debug(object, question);
	} else {
		question = question_new(QUESTION_KERNEL, -1);
	}
	if (object->kind == OBJECT_MODULE) {
		question->module = g_strdup(object->name);
		question->module_start = object->start;
		question->module_time = object->loaded;
	}
	question->anchor = g_strdup(object->anchor);
	return question;
}

static void ask_waiting(struct namer *namer)
{
	struct object *object;

	while (namer->nr_questions < MAX_QUESTIONS &&
	       (object = g_queue_pop_head(&namer->waiting))) {
		struct question *question = question_for(object);

		if (question->kind != QUESTION_IDENTITY) {
			g_array_unref(question->offsets);
			question->offsets = g_steal_pointer(&object->wanted);
			offsets_sort(question->offsets);
			question->wants_all = ++object->nr_questions == QUESTIONS_FOR_ALL &&
					      namer->nr_ranges < MAX_RANGES / 2;
			object->asked_window = namer->window;
		}
		question->asker = object;
		symbolizer_ask(namer->symbolizer, question);
		namer->nr_questions++;
	}
}

static void set_aside(struct namer *namer, struct object *object, const char *failure)
{
	g_autofree char *text =
		g_strdup_printf("functions of %s go unnamed for now: %s", object->path, failure);

	if (now_ns() >= namer->next_warning) {
		namer->next_warning = now_ns() + WARNING_INTERVAL;
		namer->warn(text);
	}
	object->retry_window =
		namer->window + (RETRY_WINDOWS << MIN(object->failures, MAX_DOUBLINGS));
	object->failures++;
	g_clear_pointer(&object->wanted, g_array_unref);
}

static bool covers_all(const GArray *ranges)
{
	uint64_t next = 0;

	array_for_each(struct symbol_range, range, ranges) {
		if (range->first != next)
			return false;
		next = range->last + 1;
	}
	return ranges->len && !next;
}

/* Both arrays ascend, so they are merged from the back, in place. */
static void take_ranges(struct namer *namer, struct object *object, GArray *answer)
{
	struct symbol_range *new = (void *)answer->data, *ranges;
	size_t nr_new = answer->len, nr_old;

	if (covers_all(answer)) {
		g_ptr_array_add(namer->replaced, object->ranges);
		object->ranges = symbol_ranges_new();
	}
	nr_old = object->ranges->len;
	ranges = (void *)g_array_set_size(object->ranges, nr_old + nr_new)->data;
	namer->nr_ranges += nr_new;

	for (size_t at = nr_old + nr_new; nr_new;) {
		if (nr_old && ranges[nr_old - 1].first > new[nr_new - 1].first) {
			ranges[--at] = ranges[--nr_old];
		} else {
			ranges[--at] = new[--nr_new];
			new[nr_new].name = NULL;
		}
	}
}

void namer_collect(struct namer *namer)
{
	struct question *question;

	while ((question = symbolizer_take(namer->symbolizer))) {
		struct object *object = question->asker;

		if (question->failure)
			set_aside(namer, object, question->failure);
		if (question->kind == QUESTION_IDENTITY && !question->failure) {
			object->identity =
				g_memdup2(&question->identity, sizeof(question->identity));
			if (!object->build_id.size)
				object->build_id = question->identity.build_id;
			g_queue_push_head(&namer->waiting, object);
		} else {
			take_ranges(namer, object, question->ranges);
			object->busy_since = 0;
			object_release(object);
		}
		namer->nr_questions--;
		question_free(question);
	}
	ask_waiting(namer);

	if (!namer->warned_of_seccomp && symbolizer_lacks_seccomp(namer->symbolizer)) {
		namer->warned_of_seccomp = true;
		namer->warn(
			"without seccomp: the parser process has no privileges, but may make any system call; boot a kernel built with CONFIG_SECCOMP_FILTER=y");
	}
}

/* Brings the answers up to date, once a window, for objects whose names need no question. */
static void refresh(struct object *object)
{
	struct symbol_range everything = { 0, UINT64_MAX };
	struct stat status = {};

	if (object->kind == OBJECT_JIT) {
		owned(fd) int map = jit_find_map(object, &status);

		/* A map file grows, and a new line may name old addresses anew. */
		if (map < 0 || !files_unchanged(&status, &object->status))
			g_array_set_size(object->ranges, 0);
		object->status = map < 0 ? (struct stat){} : status;
		if (map >= 0)
			return;
	} else if (object->ranges->len ||
		   (object->kind != OBJECT_NAMELESS && object->kind != OBJECT_FUNCTION)) {
		return;
	}
	if (object->kind == OBJECT_FUNCTION)
		everything.name = name_new(object->path);
	g_array_append_val(object->ranges, everything);
}

static void name_location(struct namer *namer, struct location *location)
{
	struct object *object = location->object;
	const struct symbol_range *range = NULL;

	if (object->checked_window != namer->window) {
		object->checked_window = namer->window;
		refresh(object);
	}
	if (object->ranges->len)
		range = bsearch(&location->offset, object->ranges->data, object->ranges->len,
				sizeof(*range), compare_offset_with_range);

	/* A file that has outlasted the wait of one window does not hold up the next as well. */
	if (!range && object->busy_since && object->busy_since != namer->pass) {
		location->looked_up = object->busy_window != namer->window;
		return;
	}

	/* One question a window, whatever its answer, so that naming always ends. */
	if (range || object->asked_window == namer->window ||
	    namer->window < object->retry_window) {
		location->function = range ? range->name : NULL;
		location->looked_up = true;
		return;
	}
	if (!object->wanted) {
		object->wanted = array_of(uint64_t);
		object->busy_since = namer->pass;
		object->busy_window = namer->window;
		g_queue_push_tail(&namer->waiting, object_use(object));
	}
	g_array_append_val(object->wanted, location->offset);
}

bool namer_name(struct namer *namer, GArray *locations)
{
	bool is_done = true;

	namer->pass = namer->pass + 1 ?: 1;
	array_for_each(struct location, location, locations) {
		if (!location->object || location->looked_up)
			continue;
		name_location(namer, location);
		is_done &= location->looked_up;
	}
	ask_waiting(namer);
	return is_done;
}
