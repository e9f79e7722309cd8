/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Wakes the agent when a process is sampled whose code it may not know yet.
 *
 * A process's files are only sure to be in reach while it lives, so its side-band records cannot
 * wait for the end of the batch. But waking costs more than all else that a short process takes,
 * and most of those are never sampled, or only in files that the agent holds already.
 */
#pragma once

#include "process_marks.h"
#include "unwind.h"

#define YOUTH_NS 2000000000ULL

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} notifications SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, PROCESS_MARKS);
	__type(key, __u32);
	__type(value, struct skid_process_mark);
} process_marks SEC(".maps");

static __always_inline bool is_held(struct skid_cache *cache, __u64 file)
{
	return file == FILE_KEY_VDSO || (file && *cache_held(cache, file) == file);
}

/* Whether it holds the program, and every file that the walk of this sample's stack came to. */
__noinline int holds_files(__u32 slot)
{
	struct skid_unwinder *unwinder = unwinder_in(slot);
	struct skid_cache *cache;
	struct skid_file program;
	struct mm_struct *mm;

	if (!unwinder || !(cache = cache_in_use()) || unwinder->nr_seen - 1 >= SEEN_MAPPINGS)
		return false;
	for (int i = 0; i < SEEN_MAPPINGS && i < unwinder->nr_seen; i++)
		if (!is_held(cache, unwinder->seen[i].file.key))
			return false;
	mm = (void *)unwinder->mm;
	describe_file(unwinder, BPF_CORE_READ(mm, exe_file), &program);
	return is_held(cache, program.key);
}

/* @sample is in @slot, and has its stack. */
static __always_inline void notify_if_changed(const struct skid_sample *sample, __u32 slot)
{
	struct mm_struct *mm = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
	__u32 index = sample->context.pid % PROCESS_MARKS;
	struct skid_process_mark *mark = bpf_map_lookup_elem(&process_marks, &index);
	__u64 layout;

	if (!mark)
		return;
	mark->sampled = sample->time;
	if (!mm || (sample->context.flags & CONTEXT_IN_EXEC) || sample->context.pid == PID_FOREIGN)
		return;

	/*
	 * The size of the code leaves out what is writable too, as a JIT compiler's may be. The
	 * number of mappings shows that, but in some servers it changes all the time.
	 */
	layout = BPF_CORE_READ(mm, exec_vm);
	/* The generation is the time of the start, give or take a few ns. */
	if (sample->time - sample->context.generation < YOUTH_NS)
		layout += (__u64)BPF_CORE_READ(mm, map_count) << 32;
	layout = layout * HASH_FACTOR + sample->context.generation;

	if (mark->layout == layout)
		return;
	/* Branch records and data addresses lead into files that are on no stack. */
	if (!settings.max_branches && !(settings.features & SAMPLE_HAS_FACTS) && holds_files(slot))
		return;
	mark->layout = layout;
	/* If this fails, the ring is full or being written, and so the agent wakes. */
	bpf_ringbuf_output(&notifications, &index, sizeof(index), 0);
}
