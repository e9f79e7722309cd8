/* SPDX-License-Identifier: GPL-2.0-only */
/* Unwinds the current task's user stack by the cached rules, as far as they go. */
#pragma once

#include "copy.h"
#include "registers.h"

/* A deeper stack is left to the agent, so that the interrupt takes a bounded time. */
#define MAX_STEPS      1024
#define STEPS_PER_TURN 32

/* Rules are numbered as they are first met, so common ones tend to come early. */
#define COMMON_RULES 192

#define PF_KERNEL_THREAD 0x00200000

/* Of one entry, which is a struct skid_cache if stacks are unwound. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
} unwind_cache SEC(".maps");

static __always_inline struct skid_cache *cache_in_use(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&unwind_cache, &zero);
}

shared_inline bool walk_read(void *excerpt, __u64 address, __u32 size, __u64 *word)
{
	const __u64 *found = excerpt_read(excerpt, address, size, 0, EXCERPT_SIZE - sizeof(*word));

	*word = found ? *found & ~0ULL >> 8 * (sizeof(*word) - size) : 0;
	return found;
}

static __always_inline bool is_in(const struct skid_mapping *mapping, __u64 address)
{
	return address - mapping->start < mapping->size;
}

/* Sets the unwinder's latest mapping, and returns STEP_TAKEN. */
__noinline int find_code(__u32 slot, __u64 address)
{
	struct skid_unwinder *unwinder = unwinder_in(slot);
	struct skid_cache *cache;
	int lookup;

	if (!unwinder || !(cache = cache_in_use()) || !cache->finds_mappings)
		return END_PENDING;
	for (__u64 i = 0; i < SEEN_MAPPINGS && i < unwinder->nr_seen; i++) {
		unwinder->latest = i;
		if (is_in(&unwinder->seen[i], address))
			return STEP_TAKEN;
	}

	/* The tree may have been changing. The agent's word is worth a copy; a guess is not. */
	lookup = find_mapping(slot, address);
	if (lookup == LOOKUP_FAILED)
		return END_PENDING;
	if (lookup == LOOKUP_NOTHING || unwinder->found.content == CONTENT_DATA)
		return unwinder->out.walk.flags & WALK_GUESSED ? walk_astray(&unwinder->out.walk) :
								 END_PENDING;
	unwinder->latest = unwinder->nr_seen++;
	unwinder->seen[unwinder->latest % SEEN_MAPPINGS] = unwinder->found;
	return STEP_TAKEN;
}

static __always_inline volatile __u64 *memo_for(struct skid_cache *cache, __u64 hash)
{
	return &cache->memos[hash % CACHE_MEMOS];
}

/* The memo in the place for @hash. This CPU's copies are few enough to warm for each walk. */
static __always_inline __u64 recall(struct skid_unwinder *unwinder, struct skid_cache *cache,
				    __u64 hash)
{
	__u64 *near = &unwinder->memos[(hash >> 32) % NEAR_MEMOS];

	if (!is_memo_of(*near, hash))
		*near = *memo_for(cache, hash);
	return *near;
}

/* The number of the rule, or -1. Sampled addresses seldom recur, so they come with no @hash. */
__noinline int search_rule(__u64 file, __u64 offset, __u64 hash)
{
	struct skid_cache *cache = settings.stacks == STACKS_UNWIND ? cache_in_use() : NULL;
	int number = cache && file ? cache_find(cache, file, offset) : -1;

	if (number >= 0 && hash)
		*memo_for(cache, hash) = hash / CACHE_RULES * CACHE_RULES + number;
	return number;
}

/*
 * Fills the unwinder's rule, and returns STEP_TAKEN. Most frames get by without a call, whose
 * return costs more than all of this on a kernel that guards against speculation.
 */
static __always_inline int find_rule(struct skid_unwinder *unwinder, struct skid_cache *cache,
				     __u32 slot)
{
	const struct skid_walk *walk = &unwinder->out.walk;
	const struct skid_mapping *mapping = &unwinder->seen[unwinder->latest % SEEN_MAPPINGS];
	__u64 generation, offset, hash = 0, memo = CACHE_RULES;
	int result;

	if (!unwinder->nr_seen || !is_in(mapping, walk_address(walk))) {
		result = find_code(slot, walk_address(walk));
		if (result != STEP_TAKEN)
			return result;
		mapping = &unwinder->seen[unwinder->latest % SEEN_MAPPINGS];
	}
	if (mapping->content == CONTENT_GENERATED) {
		rule_guess(&unwinder->rule, walk->abi);
		return STEP_TAKEN;
	}

	generation = in_memory(cache->generation);
	offset = walk_address(walk) - mapping->start + mapping->offset;
	if (!(walk->flags & WALK_INTERRUPTED)) {
		hash = memo_hash(mapping->file.key, offset, generation);
		memo = recall(unwinder, cache, hash);
	}
	result = is_memo_of(memo, hash) ? memo % CACHE_RULES :
					  search_rule(mapping->file.key, offset, hash);
	unwinder->rule = cache->rules[result & (CACHE_RULES - 1)];
	asm volatile("" ::: "memory");
	if (result >= 0 && in_memory(cache->generation) == generation)
		return STEP_TAKEN;
	unwinder->out.file = mapping->file;
	return END_PENDING;
}

/* These two return an enum skid_stack_end. Each is global, so the verifier walks it once. */
__noinline int unwind_frame(__u32 slot)
{
	struct skid_unwinder *unwinder = unwinder_in(slot);
	struct skid_sample *sample = sample_in(slot);
	struct skid_cache *cache;
	int end;

	if (!unwinder || !(cache = cache_in_use()) || !sample)
		return END_CORRUPT;
	end = find_rule(unwinder, cache, slot);
	if (end != STEP_TAKEN)
		return end;
	walk_note_frame(&unwinder->out.walk, unwinder->rule.flags, &sample->stack);
	return walk_step(&unwinder->out.walk, &unwinder->rule, &unwinder->excerpt);
}

__noinline int unwind_turn(__u32 slot)
{
	int end = STEP_TAKEN;

	for (int i = 0; i < STEPS_PER_TURN && end == STEP_TAKEN; i++)
		end = unwind_frame(slot);
	return end;
}

__noinline int warm_unwinder(__u32 slot)
{
	struct skid_unwinder *unwinder = unwinder_in(slot);
	struct skid_cache *cache;

	if (!unwinder || !(cache = cache_in_use()))
		return 0;
	warm(unwinder->memos, sizeof(unwinder->memos));
	warm(cache->rules, COMMON_RULES * sizeof(cache->rules[0]));
	trail_begin(trail_of(unwinder), unwinder->mm);
	return 0;
}

/* Adds to the stack of the sample in @slot. @kernel_sp is 0 unless it interrupted the kernel. */
__noinline int unwind_user_stack(__u32 slot, __u64 kernel_sp)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct skid_unwinder *unwinder = unwinder_in(slot);
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	struct skid_sample *sample = sample_in(slot);
	int end = STEP_TAKEN;
	struct skid_cache *cache;
	struct skid_walk *walk;
	__u64 registers;

	if (!unwinder || !(cache = cache_in_use()) || !sample)
		return END_NOT_JUDGED;
	unwinder->nr_seen = unwinder->excerpt.size = unwinder->out.file.key = 0;
	if (!mm || !cache->stack_top || (sample->context.flags & CONTEXT_IN_EXEC) ||
	    (BPF_CORE_READ(task, flags) & PF_KERNEL_THREAD))
		return END_NOT_JUDGED;

	/* An NMI can come while a system call is still saving the registers. */
	registers = registers_of(task, cache->stack_top);
	if (kernel_sp && (!(kernel_sp >> 63) || kernel_sp - registers - 1 < sizeof(walk->sampled)))
		return END_UNREADABLE;
	walk = &unwinder->out.walk;
	if (!read_registers(unwinder, registers))
		return END_NO_UNWIND_DATA;
	/* io_uring's workers share a process's memory, but never run its code. */
	if (!walk->pc || !walk->sp)
		return END_NOT_JUDGED;

	walk->address_mask = settings.address_mask;
	unwinder->mm = (__u64)mm;
	warm_unwinder(slot);
	for (int i = 0; i < MAX_STEPS / STEPS_PER_TURN && end == STEP_TAKEN; i++)
		end = unwind_turn(slot);
	if (end != STEP_TAKEN && end != END_PENDING)
		return end;
	return send_copy(slot) ? END_PENDING : END_NO_ROOM;
}

/* Never attached. The agent test-runs this with a struct skid_self_test. */
SEC("raw_tp")
int on_self_test(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	const struct skid_self_test test = { ctx->args[0], ctx->args[1], ctx->args[2],
					     ctx->args[3] };
	struct skid_unwinder *unwinder = unwinder_in(0);
	const __u64 library_frames = 16384;
	int found = 0;

	if (!unwinder)
		return 0;
	unwinder->mm = (__u64)BPF_CORE_READ(task, mm);
	if (find_mapping(0, test.code) == LOOKUP_FOUND && unwinder->found.content == CONTENT_FILE &&
	    unwinder->found.file.size == test.file_size)
		found |= SELF_TEST_MAPPINGS;
	if (read_registers(unwinder, registers_of(task, test.stack_top)) &&
	    test.frame - unwinder->out.walk.sp < library_frames)
		found |= SELF_TEST_REGISTERS;
	return found;
}
