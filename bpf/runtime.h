/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds out whether the current process has an interpreter, and has its frames read. */
#pragma once

#include "mappings.h"
#include "python.h"

static __always_inline struct skid_interpreted *interpreted_slot(struct skid_runtimes *shared,
								 const struct skid_sample *sample)
{
	return &shared->processes[sample->context.pid % INTERPRETED_SLOTS];
}

static __always_inline bool is_noted(const struct skid_runtimes *shared,
				     const struct skid_interpreted *process, __u64 stamp)
{
	__u64 index = process->index % MAX_INTERPRETERS;

	opaque(index);
	return process->stamp == stamp && process->key == shared->keys[index];
}

/*
 * Notes the process, and returns true, if this one of the files that its native stack has just led
 * through is an interpreter. So a new process has its frames from its first sample on.
 */
__noinline int runtime_try_mapping(__u32 slot, __u32 index)
{
	struct skid_runtimes *shared = runtimes_in_use();
	struct skid_unwinder *unwinder = unwinder_in(slot);
	struct skid_sample *sample = sample_in(slot);
	const struct skid_mapping *mapping;
	__u64 key, loop;

	if (!shared || !unwinder || !sample)
		return false;
	mapping = &unwinder->seen[index % SEEN_MAPPINGS];
	key = interpreter_key(mapping->file.size, mapping->file.changed);
	for (__u64 i = 0; i < MAX_INTERPRETERS && i < in_memory(shared->nr_interpreters); i++) {
		if (shared->keys[i] != key)
			continue;
		loop = shared->interpreters[i].loop - mapping->offset;
		if (loop >= mapping->size)
			break;
		*interpreted_slot(shared, sample) = (struct skid_interpreted){
			.stamp = process_stamp(&sample->context),
			.key = key,
			.index = i,
			.state = mapping->start + loop + shared->interpreters[i].state,
		};
		return true;
	}
	return false;
}

static __always_inline bool runtime_find(__u32 slot)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	const struct skid_unwinder *unwinder = unwinder_in(slot);

	/* A walk that could not start has left the files of the one before. */
	if (!unwinder || unwinder->mm != (__u64)BPF_CORE_READ(task, mm))
		return false;
	for (__u32 i = 0; i < SEEN_MAPPINGS && i < in_memory(unwinder->nr_seen); i++)
		if (runtime_try_mapping(slot, i))
			return true;
	return false;
}

/*
 * The children of one parent have its codes at the same addresses, so they share their IDs. Other
 * processes cannot guess those, and so cannot pass their own names off under them.
 */
static __always_inline __u64 runtime_family(const struct skid_sample *sample, __u64 state)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	__u64 family = cache_hash(settings.salt, BPF_CORE_READ(task, mm, start_stack));

	family = cache_hash(family, (__u32)bpf_get_current_uid_gid());
	family = cache_hash(family, sample->context.cgroup);
	return cache_hash(family, state);
}

/* In a pass of its own, so that the cache misses in the table overlap. */
__noinline int runtime_send_codes(__u32 slot)
{
	struct skid_runtimes *shared = runtimes_in_use();
	struct skid_reader *reader = reader_in(slot);

	if (!shared || !reader)
		return 0;
	for (__u64 i = 0; i < MAX_RUNTIME_FRAMES && i < in_memory(reader->stack.nr_frames); i++) {
		__u64 id = reader->stack.frames[i].code;

		if (id && *sent_slot(shared, id) != id &&
		    reader->interpreter.runtime == RUNTIME_PYTHON)
			python_send_code(slot, id, reader->addresses[i]);
	}
	return 0;
}

/* Once the sample in @slot has its native stack: reads its interpreted frames, if it has any. */
__noinline int runtime_read_stack(__u32 slot)
{
	struct skid_runtimes *shared = runtimes_in_use();
	struct skid_sample *sample = sample_in(slot);
	struct skid_reader *reader = reader_in(slot);
	const struct skid_interpreted *process;
	__u64 index;

	if (!shared || !sample || !reader)
		return 0;
	sample->stack.runtime = 0;
	if (!shared->nr_interpreters || (sample->stack.nr_frames == sample->stack.nr_kernel &&
					 sample->stack.end == END_NOT_JUDGED))
		return 0;
	process = interpreted_slot(shared, sample);
	if (!is_noted(shared, process, process_stamp(&sample->context)) && !runtime_find(slot) &&
	    !is_noted(shared, process, pid_stamp(sample->context.pid)))
		return 0;

	index = process->index % MAX_INTERPRETERS;
	reader->interpreter = shared->interpreters[index];
	reader->state = process->state;
	reader->family = runtime_family(sample, reader->state);
	reader->bytes_sent = reader->frames.size = 0;
	reader->stack.hash = reader->stack.nr_frames = reader->stack.is_whole = 0;

	if (reader->interpreter.runtime == RUNTIME_PYTHON)
		python_read_stack(slot);
	runtime_send_codes(slot);
	reader->stack.hash = cache_hash(reader->stack.hash, reader->stack.is_whole) | 1;
	if (reader->stack.nr_frames)
		sample->stack.runtime = reader->stack.hash;
	return 0;
}

/* Sends those frames, unless this bank has them. Call it before the sample is counted. */
static __always_inline void runtime_announce(const struct skid_tables *tables, __u32 slot,
					     struct skid_sample *sample)
{
	__u64 hash = sample->stack.runtime, *sent;
	struct skid_reader *reader;

	if (!hash || !(reader = reader_in(slot)))
		return;
	sent = &tables->bank->runtime_stacks[hash_slot(hash, RUNTIME_STACK_SLOTS - 1)];
	if (*sent == hash)
		return;
	if (send_cut(tables, MESSAGE_RUNTIME_STACK, &reader->stack, frames,
		     reader->stack.nr_frames * sizeof(struct skid_runtime_frame)))
		*sent = hash;
	else
		tables->bank->drops[DROP_STACK_RING_FULL]++;
}
