// SPDX-License-Identifier: GPL-2.0-only
#include "drain/counts.h"

/* In memory. Most frames are an address and an index, as they share their places. */
#define FRAMES_IN_ROW 4

struct counts *counts_new(void)
{
	struct counts *counts = g_rc_box_new0(struct counts);

	counts->contexts = array_of(struct counted_context);
	counts->samples = array_of(struct counted_sample);
	counts->branches = array_of(struct counted_branch);
	counts->instructions = array_of(struct counted_instruction);
	counts->wait_ends = array_of(struct skid_wait_end);
	counts->stacks = g_hash_table_new(g_int64_hash, g_int64_equal);
	counts->runtime_stacks = g_hash_table_new(g_int64_hash, g_int64_equal);
	counts->codes = g_ptr_array_new_with_free_func(g_free);
	counts->accesses = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	counts->cgroups = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
	return counts;
}

struct counts *counts_ref(struct counts *counts)
{
	return g_rc_box_acquire(counts);
}

static void counts_clear(void *data)
{
	struct counts *counts = data;

	g_array_unref(counts->contexts);
	g_array_unref(counts->samples);
	g_array_unref(counts->branches);
	g_array_unref(counts->instructions);
	g_array_unref(counts->wait_ends);
	g_clear_pointer(&counts->waiters, g_array_unref);
	g_hash_table_unref(counts->stacks);
	g_hash_table_unref(counts->runtime_stacks);
	g_ptr_array_unref(counts->codes);
	g_hash_table_unref(counts->accesses);
	g_hash_table_unref(counts->cgroups);
	arena_cleanup(&counts->arena);
}

void counts_free(struct counts *counts)
{
	if (counts)
		g_rc_box_release_full(counts, counts_clear);
}

size_t counts_weight(const struct counts *counts)
{
	return counts->nr_frames / FRAMES_IN_ROW +
	       counts->code_bytes / sizeof(struct counted_sample) + counts->contexts->len +
	       counts->samples->len + counts->branches->len + counts->instructions->len;
}

void counts_add_cgroup(struct counts *counts, const struct skid_cgroup_message *message)
{
	const char *end = message->names + message->message.arg;
	GString *path = g_string_new(message->message.arg ? "" : "/");

	for (const char *name = message->names; name < end; name += strlen(name) + 1)
		g_string_prepend_c(g_string_prepend(path, name), '/');
	g_hash_table_replace(counts->cgroups, g_memdup2(&message->id, sizeof(message->id)),
			     g_string_free(path, false));
}

uint32_t counts_add_context(struct counts *counts, const struct skid_context_message *message)
{
	struct counted_context context = { message->context, message->start };

	counts->nr_events = MAX(counts->nr_events, context.key.event + 1U);
	g_array_append_val(counts->contexts, context);
	return counts->contexts->len - 1;
}

size_t counted_stack_size(const struct counted_stack *stack)
{
	return offsetof(struct counted_stack, frames[stack->nr_frames]);
}

static size_t unpacked_size(const struct skid_stack *stack)
{
	return offsetof(struct counted_stack, frames[stack->nr_frames + !!stack->nr_left_out]);
}

static struct counted_stack *unpack_stack(struct counted_stack *copy,
					  const struct skid_stack *stack)
{
	uint32_t nr = stack->nr_frames + !!stack->nr_left_out;
	const uint32_t outer = MAX_UNWOUND - OUTER_FRAMES;

	*copy = (struct counted_stack){ stack->hash, stack->end, stack->nr_kernel, nr,
					stack->runtime };
	memcpy(copy->frames, stack->frames, stack->nr_frames * sizeof(copy->frames[0]));
	if (!stack->nr_left_out)
		return copy;

	copy->frames[outer] = FRAME_LEFT_OUT;
	for (uint32_t i = 0; i < OUTER_FRAMES; i++)
		copy->frames[outer + 1 + i] =
			stack->frames[outer + (stack->nr_left_out + i) % OUTER_FRAMES];
	if (copy->end == END_COMPLETE)
		copy->end = END_TOO_DEEP;
	return copy;
}

struct counted_stack *counted_stack_new(const struct skid_stack *stack)
{
	return unpack_stack(g_malloc(unpacked_size(stack)), stack);
}

const struct counted_stack *counts_keep_stack(struct counts *counts,
					      const struct counted_stack *stack)
{
	size_t size = counted_stack_size(stack);

	counts->nr_frames += stack->nr_frames;
	return memcpy(arena_take(&counts->arena, size), stack, size);
}

void counts_add_stack(struct counts *counts, const struct skid_stack *stack)
{
	struct counted_stack *copy;

	if (g_hash_table_contains(counts->stacks, &stack->hash))
		return;
	copy = unpack_stack(arena_take(&counts->arena, unpacked_size(stack)), stack);
	g_hash_table_add(counts->stacks, copy);
	counts->nr_frames += copy->nr_frames;
}

static size_t runtime_stack_size(const struct skid_runtime_stack *stack)
{
	return offsetof(struct skid_runtime_stack, frames[stack->nr_frames]);
}

struct skid_runtime_stack *runtime_stack_copy(const struct skid_runtime_stack *stack)
{
	return stack ? g_memdup2(stack, runtime_stack_size(stack)) : NULL;
}

const struct skid_runtime_stack *counts_add_runtime_stack(struct counts *counts,
							  const struct skid_runtime_stack *stack)
{
	struct skid_runtime_stack *copy = g_hash_table_lookup(counts->runtime_stacks, &stack->hash);

	if (copy)
		return copy;
	copy = arena_take(&counts->arena, runtime_stack_size(stack));
	memcpy(copy, stack, runtime_stack_size(stack));
	g_hash_table_insert(counts->runtime_stacks, &copy->hash, copy);
	counts->nr_frames += stack->nr_frames;
	return copy;
}

void counts_add_code(struct counts *counts, const struct skid_code *code)
{
	size_t size = offsetof(struct skid_code, bytes[code->size]);

	g_ptr_array_add(counts->codes, g_memdup2(code, size));
	counts->code_bytes += size;
}

static struct span span_of(const struct counts *counts, uint32_t context, uint64_t first_tick,
			   uint64_t last_tick)
{
	uint64_t start = g_array_index(counts->contexts, struct counted_context, context).start;

	return (struct span){
		.context = context,
		.first = start + (first_tick << TICK_SHIFT),
		.last = start + ((last_tick + 1) << TICK_SHIFT) - 1,
	};
}

void counts_add_access(struct counts *counts, const struct skid_access_message *message)
{
	struct skid_access_message *copy = g_memdup2(message, sizeof(*message));

	g_hash_table_replace(counts->accesses, &copy->hash, copy);
}

static void add_instruction(struct counts *counts, struct span seen,
			    const struct skid_sample_entry *entry)
{
	const struct skid_access_message *described =
		(entry->tag & SAMPLE_TAG_ACCESS) == SAMPLE_TAG_ACCESS ?
			g_hash_table_lookup(counts->accesses, &entry->detail) :
			NULL;
	uint32_t facts = described ? described->access.facts : entry->detail;
	struct counted_instruction instruction = {
		.seen = seen,
		.ip = entry->ip,
		.facts.facts = facts,
		.facts.count = entry->count,
		.facts.latency = FACTS_LATENCY(facts, entry->sum),
		.facts.retire_cycles = FACTS_RETIRE_CYCLES(facts, entry->sum),
		.access = described ? described->access : (struct skid_access){},
	};

	g_array_append_val(counts->instructions, instruction);
}

void counts_add_sample(struct counts *counts, uint32_t context,
		       const struct skid_sample_entry *entry)
{
	struct counted_sample sample = {
		.seen = span_of(counts, context, entry->first, entry->last),
		.ip = entry->ip,
		.period = entry->sum,
		.count = entry->count,
		.exact = entry->tag & SAMPLE_TAG_EXACT,
	};

	if (entry->tag & SAMPLE_TAG_FACTS) {
		add_instruction(counts, sample.seen, entry);
		return;
	}
	if (entry->detail)
		sample.stack = g_hash_table_lookup(counts->stacks, &entry->detail);
	if (sample.stack && sample.stack->runtime)
		sample.runtime_stack =
			g_hash_table_lookup(counts->runtime_stacks, &sample.stack->runtime);
	g_array_append_val(counts->samples, sample);
	counts->nr_frames += sample.runtime_stack ? sample.runtime_stack->nr_frames : 0;
	counts->nr_frames += sample.stack ? sample.stack->nr_frames : 0;
}

void counts_add_wait(struct counts *counts, uint32_t context, const struct skid_wait_start *start)
{
	const struct counted_sample sample = {
		.seen = { context, start->start, start->start },
		.ip = start->ip,
		.stack = g_hash_table_lookup(counts->stacks, &start->stack),
		.period = start->weight,
		.wait = { start->thread, start->is_first },
	};

	g_array_append_val(counts->samples, sample);
}

/* Between two filtered records, code ran that neither tells of. */
static void apply_context(struct counted_branch *branch, uint64_t flags)
{
	uint64_t sign = -(branch->from >> 63);
	uint64_t kept =
		(branch->from ^ sign) >> BRANCH_TRANSACTION_SHIFT & flags & CONTEXT_TRANSACTIONS;

	branch->from ^= kept << BRANCH_TRANSACTION_SHIFT;
	branch->facts.transaction = kept / RECORD_IN_TRANSACTION;
	branch->facts.filter = flags & CONTEXT_BRANCH_FILTER;
	if (branch->facts.filter) {
		branch->facts.run = RUN_NONE;
		branch->facts.cycles = 0;
	}
}

void counts_add_branch(struct counts *counts, uint32_t context,
		       const struct skid_branch_entry *entry)
{
	struct counted_branch branch = {
		.seen = span_of(counts, context, entry->first, entry->last),
		.from = entry->from,
		.to = entry->to,
		.facts.count = BRANCH_SUMS_COUNT(entry->sums),
		.facts.mispredicts = BRANCH_SUMS_MISPREDICTS(entry->sums),
		.facts.cycles = BRANCH_SUMS_CYCLES(entry->sums),
		.facts.run = BRANCH_TAG_RUN(entry->tag),
		.facts.type = BRANCH_TAG_TYPE(entry->tag),
		.facts.judged = BRANCH_TAG_JUDGED(entry->tag),
	};

	apply_context(&branch,
		      g_array_index(counts->contexts, struct counted_context, context).key.flags);
	g_array_append_val(counts->branches, branch);
}
