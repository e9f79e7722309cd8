// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/unwinder.h"

#include "attribute/files.h"
#include "unwind/cache.h"
#include "unwind_cache.h"
#include "unwind_step.h"

/* Of the copies that wait for rows. */
#define MAX_WAITING_BYTES (32 * MIB)

/*
 * A request costs more than several pages, and a stack shows only one missing page at a time. So
 * copies gather, until they take this much or their batch ends, and then go on side by side, in
 * rounds of one request for each file. A slow file drops out of its round.
 */
#define GATHERED_BYTES MIB
#define LONGEST_ROUND  (200 * NS_PER_MS)

#define MAX_FRAMES_WALKED 32768

/* Each holds a descriptor. */
#define MAX_REQUESTS 32

/* Stacks wait so long for a reply, and a file on which the parser failed rests for so long. */
#define PATIENCE       (4 * NS_PER_SEC)
#define RETRY_INTERVAL (60 * NS_PER_SEC)

/* A request for a binary's rows. It counts as a user of the binary. */
struct fetch {
	struct unwinder *unwinder;
	struct mapped_binary *binary;
	struct request *request; /* until it is sent */
	uint64_t sent;
	GQueue waiting; /* struct stack_copy */
	bool is_overdue;
};

struct finished {
	uint64_t hash;
	uint64_t time;
	struct counted_stack *stack; /* NULL while its copy waits */
};

struct unwinder {
	struct attribute *attribute;
	struct symbolizer *symbolizer;
	struct cache cache;
	GQueue ready;	/* struct stack_copy: their rows have come */
	GQueue crowded; /* likewise: there were too many requests for theirs */
	size_t waiting_bytes;
	struct fetch *awaited; /* by the last walk, or NULL */
	GHashTable *stacks;    /* the set of struct finished, by hash */
	GHashTable *fetches;   /* from binary to struct fetch */
	uint64_t missing;      /* the hash of a stack that the oldest batch was last seen to lack */
	uint64_t nr_own_keys;
	uint64_t nr_given;
};

shared_inline bool walk_read(void *copy, __u64 address, __u32 size, __u64 *word)
{
	uint64_t value;
	bool is_there = stack_copy_read(copy, address, size, &value);

	*word = value;
	return is_there;
}

static void finished_destroy(void *finished)
{
	g_free(((struct finished *)finished)->stack);
	g_free(finished);
}

static void fetch_destroy(void *data)
{
	struct fetch *fetch = data;

	g_queue_clear_full(&fetch->waiting, stack_copy_destroy);
	request_free(fetch->request);
	binary_release(fetch->binary);
	g_free(fetch);
}

struct unwinder *unwinder_new(struct attribute *attribute, struct symbolizer *symbolizer)
{
	const struct unwinder unwinder = {
		attribute,
		symbolizer,
		.stacks =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, finished_destroy, NULL),
		.fetches = g_hash_table_new_full(NULL, NULL, NULL, fetch_destroy),
	};

	return g_memdup2(&unwinder, sizeof(unwinder));
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	g_queue_clear_full(&unwinder->ready, stack_copy_destroy);
	g_queue_clear_full(&unwinder->crowded, stack_copy_destroy);
	g_hash_table_unref(unwinder->stacks);
	g_hash_table_unref(unwinder->fetches);
	cache_cleanup(&unwinder->cache);
	g_free(unwinder);
}

void unwinder_share(struct unwinder *unwinder, struct skid_cache *shared)
{
	/* One of its own is made only when it is needed. */
	cache_cleanup(&unwinder->cache);
	if (shared)
		cache_start(&unwinder->cache, shared);
}

static struct cache *cache_of(struct unwinder *unwinder)
{
	if (!unwinder->cache.rows)
		cache_start(&unwinder->cache, NULL);
	return &unwinder->cache;
}

static void add_pages(const struct fetch *fetch, struct request *request)
{
	/* Code in a file that is no program was put there by a JIT compiler. */
	if (!request->rows->len) {
		rule_guess((void *)g_array_set_size(request->rules, 1)->data, ABI_NATIVE);
		g_array_set_size(request->rows, request->offsets->len);
	}
	cache_add_pages(cache_of(fetch->unwinder), fetch->binary->unwind_key, request);
}

static void move_all(GQueue *to, GQueue *from)
{
	for (GList *link; (link = g_queue_pop_head_link(from));)
		g_queue_push_tail_link(to, link);
}

static void on_rows(struct request *request)
{
	struct fetch *fetch = request->owner;

	move_all(&fetch->unwinder->ready, &fetch->waiting);
	move_all(&fetch->unwinder->ready, &fetch->unwinder->crowded);
	if (request->failure)
		fetch->binary->unwind_retry = now_ns() + RETRY_INTERVAL;
	else
		add_pages(fetch, request);
	g_hash_table_remove(fetch->unwinder->fetches, fetch->binary);
	request_free(request);
}

/* Asks for the rows of the page at @offset. Returns STEP_TAKEN if there are none to be had. */
static enum skid_stack_end want_page(struct unwinder *unwinder, struct mapped_binary *binary,
				     uint64_t offset)
{
	struct fetch *fetch = g_hash_table_lookup(unwinder->fetches, binary);

	unwinder->awaited = NULL;
	if (!fetch) {
		int fd;

		if (binary->kind != NAMES_ELF || now_ns() < binary->unwind_retry)
			return STEP_TAKEN;
		if (g_hash_table_size(unwinder->fetches) >= MAX_REQUESTS)
			return END_PENDING;
		fd = files_of_binary(binary);
		if (fd < 0)
			return STEP_TAKEN;
		unwinder->attribute->binaries.has_fleeting |= files_are_fleeting(binary);
		fetch = g_new(struct fetch, 1);
		*fetch = (struct fetch){ unwinder, binary_use(binary),
					 request_new(REQUEST_UNWIND, fd) };
		g_hash_table_insert(unwinder->fetches, binary, fetch);
	}
	unwinder->awaited = fetch;
	offset -= offset % CODE_PAGE_SIZE;
	if (fetch->request)
		g_array_append_val(fetch->request->offsets, offset);
	return fetch->is_overdue ? END_NO_ROOM : END_PENDING;
}

/* Those for which at least so many copies wait. */
static void send_requests(struct unwinder *unwinder, unsigned int nr_copies)
{
	table_for_each(struct fetch, fetch, unwinder->fetches) {
		if (!fetch->request || fetch->waiting.length < nr_copies)
			continue;
		offsets_sort(fetch->request->offsets);
		fetch->sent = now_ns();
		fetch->request->owner = fetch;
		fetch->request->on_reply = on_rows;
		symbolizer_ask(unwinder->symbolizer, g_steal_pointer(&fetch->request));
	}
}

/*
 * Rows under the kernel's key serve every process that maps the file. perf reports no mremap(), so
 * a process could pass one file off as another, but it cannot forge a ctime.
 */
static bool is_same_file(const struct mapped_binary *binary, const struct skid_file *file)
{
	struct stat status;

	if (file->key == FILE_KEY_VDSO)
		return g_str_equal(binary->path, "[vdso]");
	return patient_stat(binary->fd, &status) == 0 && (uint64_t)status.st_size == file->size &&
	       status.st_ctim.tv_sec * NS_PER_SEC + status.st_ctim.tv_nsec == file->changed;
}

static void note_if_held(struct skid_cache *rows, const struct mapped_binary *binary)
{
	if (binary->fd >= 0 && binary->unwind_key % 2 && !binary->is_urgent)
		*cache_held(rows, binary->unwind_key) = binary->unwind_key;
}

/* Until the BPF program has missed in a binary, its rows go under a key that no file has. */
static uint64_t key_of(struct unwinder *unwinder, struct mapped_binary *binary,
		       struct skid_file *missed)
{
	if (missed->key && missed->key != binary->unwind_key && binary->kind == NAMES_ELF &&
	    is_same_file(binary, missed)) {
		binary->unwind_key = missed->key;
		note_if_held(cache_of(unwinder)->rows, binary);
	}
	missed->key = 0;
	if (!binary->unwind_key)
		binary->unwind_key = cache_hash(++unwinder->nr_own_keys, 0) << 1;
	return binary->unwind_key;
}

/* Fills @rule, and returns STEP_TAKEN. */
static enum skid_stack_end find_rule(struct unwinder *unwinder, struct stack_copy *copy,
				     const struct image *image, struct skid_rule *rule)
{
	uint64_t address = walk_address(&copy->walk);
	const struct span when = { .first = copy->time, .last = copy->time };
	const struct skid_rule *cached;
	struct mapped_place place = {};

	if (address < KERNEL_HALF)
		place = attribute_locate(unwinder->attribute, &(struct owner){ .image = image },
					 &when, address);
	if (!place.binary)
		return walk_astray(&copy->walk);
	if (place.binary->offsets_are_addresses) {
		copy->file.key = 0;
		rule_guess(rule, copy->walk.abi);
		return STEP_TAKEN;
	}

	cached = cache_rule(cache_of(unwinder), key_of(unwinder, place.binary, &copy->file),
			    place.offset);
	*rule = cached ? *cached : (struct skid_rule){};
	return cached ? STEP_TAKEN : want_page(unwinder, place.binary, place.offset);
}

static bool walk(struct unwinder *unwinder, struct stack_copy *copy)
{
	const struct image *image =
		processes_find(&unwinder->attribute->processes, copy->pid, copy->time);
	struct skid_stack *stack = &copy->stack;
	enum skid_stack_end end = STEP_TAKEN;
	struct skid_rule rule = {};

	while (end == STEP_TAKEN && stack->nr_left_out < MAX_FRAMES_WALKED) {
		end = find_rule(unwinder, copy, image, &rule);
		if (end != STEP_TAKEN)
			break;
		walk_note_frame(&copy->walk, rule.flags, stack);
		end = walk_step(&copy->walk, &rule, copy);
	}
	stack->end =
		end == STEP_TAKEN || (end == END_UNREADABLE && copy->ran_out) ? END_NO_ROOM : end;
	return end != END_PENDING;
}

bool unwinder_walk(struct unwinder *unwinder, struct stack_copy *copy)
{
	bool has_ended = walk(unwinder, copy);

	send_requests(unwinder, 0);
	return has_ended;
}

static void finish(struct unwinder *unwinder, struct stack_copy *copy)
{
	struct finished *finished = g_hash_table_lookup(unwinder->stacks, &copy->stack.hash);

	if (copy->stack.end == END_PENDING)
		copy->stack.end = END_NO_ROOM;
	if (finished && !finished->stack)
		finished->stack = counted_stack_new(&copy->stack);
	unwinder->waiting_bytes -= copy->size;
	stack_copy_free(copy);
}

static void walk_all(struct unwinder *unwinder, GQueue *copies)
{
	for (struct stack_copy *copy; (copy = g_queue_pop_head(copies));) {
		if (!walk(unwinder, copy) && unwinder->waiting_bytes <= MAX_WAITING_BYTES) {
			g_queue_push_tail(unwinder->awaited ? &unwinder->awaited->waiting :
							      &unwinder->crowded,
					  copy);
			continue;
		}
		finish(unwinder, copy);
	}
}

void unwinder_add(struct unwinder *unwinder, GQueue *copies)
{
	for (const GList *link = copies->head; link; link = link->next) {
		const struct stack_copy *copy = link->data;
		const struct finished finished = { copy->stack.hash, copy->time };

		g_hash_table_add(unwinder->stacks, g_memdup2(&finished, sizeof(finished)));
		unwinder->waiting_bytes += copy->size;
	}
	walk_all(unwinder, copies);
	unwinder_advance(unwinder, false);
}

static bool is_round_over(const struct unwinder *unwinder)
{
	uint64_t now = now_ns();

	table_for_each(struct fetch, fetch, unwinder->fetches)
		if (!fetch->request && now - fetch->sent < LONGEST_ROUND)
			return false;
	return true;
}

static unsigned int longest_queue(const struct unwinder *unwinder)
{
	unsigned int longest = 0;

	table_for_each(struct fetch, fetch, unwinder->fetches)
		if (fetch->request)
			longest = MAX(longest, fetch->waiting.length);
	return longest;
}

void unwinder_advance(struct unwinder *unwinder, bool is_awaited)
{
	walk_all(unwinder, &unwinder->ready);
	if ((is_awaited || unwinder->waiting_bytes >= GATHERED_BYTES) && is_round_over(unwinder))
		send_requests(unwinder, is_awaited ? 0 : longest_queue(unwinder) / 2);
}

static void finish_all(struct unwinder *unwinder, GQueue *copies)
{
	for (struct stack_copy *copy; (copy = g_queue_pop_head(copies));)
		finish(unwinder, copy);
}

void unwinder_give_up(struct unwinder *unwinder, bool on_all)
{
	table_for_each(struct fetch, fetch, unwinder->fetches) {
		fetch->is_overdue = !fetch->request && now_ns() - fetch->sent > PATIENCE;
		if (fetch->is_overdue || on_all)
			finish_all(unwinder, &fetch->waiting);
	}
	if (on_all)
		finish_all(unwinder, &unwinder->crowded);
}

bool unwinder_complete(struct unwinder *unwinder, struct counts *counts)
{
	struct finished *finished = g_hash_table_lookup(unwinder->stacks, &unwinder->missing);

	/* This is asked after every reply. */
	if (finished && !finished->stack)
		return false;
	array_for_each(struct counted_sample, sample, counts->samples) {
		if (!sample->stack || sample->stack->end != END_PENDING)
			continue;
		finished = g_hash_table_lookup(unwinder->stacks, &sample->stack->hash);
		if (finished && !finished->stack) {
			unwinder->missing = finished->hash;
			return false;
		}
		if (finished) {
			sample->stack = counts_keep_stack(counts, finished->stack);
			g_hash_table_remove(unwinder->stacks, finished);
			unwinder->nr_given++;
		}
	}
	return true;
}

uint64_t unwinder_take_count(struct unwinder *unwinder)
{
	uint64_t count = unwinder->nr_given;

	unwinder->nr_given = 0;
	return count;
}

static gboolean is_older(void *finished, void *value, void *horizon)
{
	return ((struct finished *)finished)->time < *(uint64_t *)horizon;
}

void unwinder_expire(struct unwinder *unwinder, uint64_t horizon)
{
	struct skid_cache *rows = unwinder->cache.rows;

	g_hash_table_foreach_remove(unwinder->stacks, is_older, &horizon);
	if (!rows)
		return;
	memset(rows->held, 0, sizeof(rows->held));
	pointers_for_each(struct mapped_binary, binary, unwinder->attribute->binaries.all)
		note_if_held(rows, binary);
}
