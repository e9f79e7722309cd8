// SPDX-License-Identifier: GPL-2.0-only
#include "drain/waits.h"

#include <math.h>

/* With more threads than this, each has its turn only every few batches, with all its time. */
#define THREADS_PER_BATCH 1024

#define STACKS_PER_THREAD 16

/* How much of a stack's share is left after each further sample of its thread. */
#define FADING (31.0 / 32)

/* The program reads the clock a little before it notes a wait. */
#define CLOCK_LEEWAY NS_PER_SEC

/* Where a thread waits. */
struct wait_stack {
	struct skid_context context;
	char *cgroup; /* or NULL */
	uint64_t ip;
	struct counted_stack *frames;
	struct skid_runtime_stack *runtime_stack; /* or NULL */
	uint64_t first,
		last;	   /* when its time was spent; first is UINT64_MAX if that is not known */
	double share;	   /* the unsampled time that its recent waits stand for */
	double new_share;  /* the same, from this batch */
	uint64_t time;	   /* not yet handed out */
	unsigned int refs; /* by waits that are under way */
};

struct thread {
	uint64_t id;
	GPtrArray *stacks;
	GArray *waits;	    /* sampled and not known to be over, oldest first */
	uint64_t unsampled; /* as much as has been shared out */
	uint64_t fraction;  /* of a sample, left over; it starts at random, so none is favoured */
	unsigned int nr_new_shares;
};

struct wait {
	uint64_t start;
	uint64_t counted_until;
	struct wait_stack *stack; /* NULL once it is over */
	uint32_t weight;
	bool is_first;
};

struct waits {
	GHashTable *threads; /* by ID */
	uint64_t horizon;    /* of the batch before */
	uint64_t nr_batches;
};

static void stack_destroy(void *data)
{
	struct wait_stack *stack = data;

	g_free(stack->frames);
	g_free(stack->runtime_stack);
	g_free(stack->cgroup);
	g_free(stack);
}

static void thread_destroy(void *data)
{
	struct thread *thread = data;

	g_ptr_array_unref(thread->stacks);
	g_array_unref(thread->waits);
	g_free(thread);
}

struct waits *waits_new(void)
{
	struct waits *waits = g_new0(struct waits, 1);

	waits->threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, thread_destroy);
	return waits;
}

void waits_free(struct waits *waits)
{
	if (!waits)
		return;
	g_hash_table_unref(waits->threads);
	g_free(waits);
}

static struct thread *thread_of(struct waits *waits, uint64_t id)
{
	struct thread *thread = g_hash_table_lookup(waits->threads, &id);

	if (thread)
		return thread;
	thread = g_new(struct thread, 1);
	*thread = (struct thread){ id, g_ptr_array_new_with_free_func(stack_destroy),
				   array_of(struct wait),
				   .fraction = g_random_int_range(0, OFF_CPU_PERIOD) };
	g_hash_table_insert(waits->threads, &thread->id, thread);
	return thread;
}

/* Not by hash, since each stack that the agent had to finish has one of its own. */
static bool same_frames(const struct counted_stack *a, const struct counted_stack *b)
{
	return a->end == b->end && a->nr_frames == b->nr_frames &&
	       memcmp(a->frames, b->frames, a->nr_frames * sizeof(a->frames[0])) == 0;
}

static uint64_t runtime_hash(const struct skid_runtime_stack *stack)
{
	return stack ? stack->hash : 0;
}

static struct wait_stack *stack_of(struct thread *thread, const struct counts *counts,
				   const struct counted_sample *start)
{
	const struct skid_context *context =
		&g_array_index(counts->contexts, struct counted_context, start->seen.context).key;
	struct wait_stack *added;

	pointers_for_each(struct wait_stack, stack, thread->stacks) {
		if (stack->ip == start->ip && same_frames(stack->frames, start->stack) &&
		    runtime_hash(stack->runtime_stack) == runtime_hash(start->runtime_stack) &&
		    memcmp(&stack->context, context, sizeof(*context)) == 0)
			return stack;
		/* After an exec, its addresses mean something else. */
		if (stack->context.generation != context->generation)
			stack->share = 0;
	}
	added = g_new(struct wait_stack, 1);
	*added = (struct wait_stack){ *context,
				      g_strdup(g_hash_table_lookup(counts->cgroups,
								   &context->cgroup)),
				      start->ip,
				      g_memdup2(start->stack, counted_stack_size(start->stack)),
				      runtime_stack_copy(start->runtime_stack),
				      UINT64_MAX };
	g_ptr_array_add(thread->stacks, added);
	return added;
}

static void widen(struct wait_stack *stack, uint64_t first, uint64_t last)
{
	stack->first = MIN(stack->first, first);
	stack->last = MAX(stack->last, last);
}

static int compare_starts(const void *a, const void *b)
{
	return compare_numbers(((const struct counted_sample *)a)->seen.first,
			       ((const struct counted_sample *)b)->seen.first);
}

static void start_waits(struct waits *waits, struct counts *counts)
{
	g_autoptr(GArray) starts = array_of(struct counted_sample);

	for (unsigned int i = counts->samples->len; i--;) {
		if (!g_array_index(counts->samples, struct counted_sample, i).wait.thread)
			continue;
		g_array_append_val(starts,
				   g_array_index(counts->samples, struct counted_sample, i));
		g_array_remove_index_fast(counts->samples, i);
	}
	g_array_sort(starts, compare_starts);

	array_for_each(struct counted_sample, start, starts) {
		struct thread *thread = thread_of(waits, start->wait.thread);
		const struct wait wait = { start->seen.first, start->seen.first,
					   stack_of(thread, counts, start), start->period,
					   start->wait.is_first };

		widen(wait.stack, wait.start, wait.start);
		wait.stack->refs++;
		/* A trace of a share, for a thread whose first unsampled wait is a long one. */
		wait.stack->new_share++;
		thread->nr_new_shares += !wait.is_first && wait.weight > 1;
		g_array_append_val(thread->waits, wait);
	}
}

/* A thread's first sampled wait stands for those of threads that were not being timed yet. */
static void count_until(struct wait *wait, uint64_t time)
{
	uint64_t length = time - MIN(time, wait->counted_until);

	widen(wait->stack, wait->counted_until, time);
	wait->counted_until += length;
	wait->stack->time += wait->is_first ? length * wait->weight : length;
	if (!wait->is_first)
		wait->stack->new_share += (double)length * (wait->weight - 1);
}

static void close_wait(struct wait *wait)
{
	wait->stack->refs--;
	wait->stack = NULL;
}

static int compare_waits(const void *a, const void *b)
{
	return compare_numbers(((const struct wait *)a)->start, ((const struct wait *)b)->start);
}

static void end_wait(struct thread *thread, const struct skid_wait_end *end)
{
	struct wait *wait = bsearch(&(struct wait){ end->start }, thread->waits->data,
				    thread->waits->len, sizeof(*wait), compare_waits);

	if (wait && wait->stack) {
		count_until(wait, end->end);
		close_wait(wait);
	}
}

/* A wait that is over, but whose end has not come, lost that in a full ring. */
static void follow_waits(struct thread *thread, const struct waiter_reading *reading)
{
	unsigned int nr_open = 0;

	array_for_each(struct wait, wait, thread->waits) {
		if (wait->stack && wait->start == reading->waiter.since)
			count_until(wait, reading->time);
		else if (wait->stack && wait->start + CLOCK_LEEWAY < reading->time)
			close_wait(wait);
		if (wait->stack)
			g_array_index(thread->waits, struct wait, nr_open++) = *wait;
	}
	g_array_set_size(thread->waits, nr_open);
}

static void share_out(struct thread *thread, const struct waiter_reading *reading)
{
	const struct skid_waiter *waiter = &reading->waiter;
	bool is_waiting = waiter->since && !waiter->is_sampled && reading->time > waiter->since;
	uint64_t unsampled = waiter->unsampled, more;
	double fading = pow(FADING, thread->nr_new_shares), total = 0;

	if (is_waiting)
		unsampled += reading->time - waiter->since;
	more = unsampled - MIN(unsampled, thread->unsampled);
	thread->unsampled += more;
	thread->nr_new_shares = 0;

	pointers_for_each(struct wait_stack, stack, thread->stacks) {
		stack->share = stack->share * fading + stack->new_share;
		stack->new_share = 0;
		total += stack->share;
	}
	pointers_for_each(struct wait_stack, stack, thread->stacks) {
		if (!more || stack->share <= 0)
			continue;
		stack->time += (uint64_t)((double)more * stack->share / total);
		if (is_waiting)
			widen(stack, waiter->since, reading->time);
	}
}

/* The processes' past is gone up to @horizon, but the code on a waiting stack is still there. */
static void add_sample(struct counts *counts, const struct wait_stack *stack, uint64_t count,
		       uint64_t horizon)
{
	const uint64_t last = MAX(stack->last, horizon), first = CLAMP(stack->first, horizon, last);
	const struct skid_context_message context = { .context = stack->context, .start = first };
	struct counted_sample sample = {
		.seen = { counts_add_context(counts, &context), first, last },
		.ip = stack->ip,
		.period = count * OFF_CPU_PERIOD,
		.count = MIN(count, UINT32_MAX),
	};

	sample.stack = counts_keep_stack(counts, stack->frames);
	if (stack->runtime_stack)
		sample.runtime_stack = counts_add_runtime_stack(counts, stack->runtime_stack);
	if (stack->cgroup && !g_hash_table_contains(counts->cgroups, &stack->context.cgroup))
		g_hash_table_insert(
			counts->cgroups,
			g_memdup2(&stack->context.cgroup, sizeof(stack->context.cgroup)),
			g_strdup(stack->cgroup));
	g_array_append_val(counts->samples, sample);
}

/* Those in use come first. */
static int compare_shares(const void *a, const void *b)
{
	const struct wait_stack *one = *(void *const *)a, *other = *(void *const *)b;

	return compare_numbers(other->refs, one->refs) ?: compare_numbers(other->share, one->share);
}

static void hand_out(struct thread *thread, struct counts *counts, uint64_t horizon)
{
	unsigned int nr_kept = MAX(STACKS_PER_THREAD, thread->waits->len);

	pointers_for_each(struct wait_stack, stack, thread->stacks) {
		thread->fraction += stack->time;
		stack->time = 0;
		if (thread->fraction >= OFF_CPU_PERIOD)
			add_sample(counts, stack, thread->fraction / OFF_CPU_PERIOD, horizon);
		thread->fraction %= OFF_CPU_PERIOD;
		stack->first = UINT64_MAX;
	}
	if (thread->stacks->len > nr_kept) {
		g_ptr_array_sort(thread->stacks, compare_shares);
		g_ptr_array_set_size(thread->stacks, (int)nr_kept);
	}
}

static bool has_turn(const struct waits *waits, const struct thread *thread,
		     unsigned int nr_threads)
{
	uint64_t turn = hash_bytes(&thread->id, sizeof(thread->id)) + waits->nr_batches;

	return turn % (nr_threads / THREADS_PER_BATCH + 1) == 0;
}

static void count_batch(struct waits *waits, struct counts *counts)
{
	unsigned int nr_threads;
	struct thread *thread;

	start_waits(waits, counts);
	nr_threads = g_hash_table_size(waits->threads);
	array_for_each(struct skid_wait_end, end, counts->wait_ends)
		if ((thread = g_hash_table_lookup(waits->threads, &end->thread)) &&
		    thread->waits->len)
			end_wait(thread, end);

	array_for_each(struct waiter_reading, reading, counts->waiters) {
		thread = g_hash_table_lookup(waits->threads, &reading->waiter.id);
		if (!thread)
			continue;
		follow_waits(thread, reading);
		share_out(thread, reading);
		if (reading->waiter.is_gone || has_turn(waits, thread, nr_threads))
			hand_out(thread, counts, waits->horizon);
		if (reading->waiter.is_gone)
			g_hash_table_remove(waits->threads, &thread->id);
	}
}

void waits_count(struct waits *waits, struct counts *counts, uint64_t horizon)
{
	if (counts->waiters)
		count_batch(waits, counts);
	waits->horizon = horizon;
	waits->nr_batches++;
}
