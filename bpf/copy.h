/* SPDX-License-Identifier: GPL-2.0-only */
/* Sends the agent a stack that could not be finished: the walk so far, and the memory above it. */
#pragma once

#include "mappings.h"

/* Left free by the pieces, for the messages that end their copies. */
#define RING_RESERVE 65536

/* Of a struct ucontext: where its alternate stack is noted, and the interrupted stack pointer. */
#define UCONTEXT_STACK 16
#if defined(__TARGET_ARCH_x86)
#define UCONTEXT_SP 160
#elif defined(__TARGET_ARCH_arm64)
#define UCONTEXT_SP 432
#else
#define UCONTEXT_SP 192
#endif

/* With all its vector registers, a signal's frame takes up to this. */
#define MAX_SIGNAL_FRAME 16384
#define STACK_ALIGNMENT	 16

/* Its own ring, or copies would push the counts out. All CPUs share it, as few misses coincide. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} copies SEC(".maps");

/* Page by page, so that one that is absent fails alone. Returns whether to go on. */
__noinline int send_piece(__u32 slot, __u64 address, __u64 size)
{
	struct skid_piece_message *piece;

	if (!unwinder_in(slot) || size > PIECE_SIZE ||
	    bpf_ringbuf_query(&copies, BPF_RB_AVAIL_DATA) >
		    bpf_ringbuf_query(&copies, BPF_RB_RING_SIZE) - RING_RESERVE)
		return false;
	piece = bpf_ringbuf_reserve(&copies, sizeof(*piece), 0);
	if (!piece)
		return false;
	piece->message = (struct skid_message){ .kind = MESSAGE_PIECE, .arg = slot };
	piece->address = address;
	piece->size = size;
	if (bpf_probe_read_user(piece->bytes, size, (void *)address))
		piece->size = 0;
	bpf_ringbuf_submit(piece, BPF_RB_NO_WAKEUP);
	return true;
}

/* From @sp up to @top, or if that is 0 to where its stack ends. */
__noinline int send_memory(__u32 slot, __u64 sp, __u64 top)
{
	struct skid_unwinder *unwinder = unwinder_in(slot);
	__u64 at = sp - RED_ZONE, first_sp;
	struct mm_struct *mm;

	if (!unwinder)
		return 0;
	mm = (void *)unwinder->mm;
	first_sp = BPF_CORE_READ(mm, start_stack);
	if (!top && find_mapping(slot, sp) == LOOKUP_FOUND)
		top = unwinder->found.start + unwinder->found.size;
	/* Above the first frame lies only the environment. */
	if (!top || (sp <= first_sp && first_sp < top))
		top = sp <= first_sp ? first_sp : sp + MAX_PIECES * PIECE_SIZE;

	for (int i = 0; i < MAX_PIECES && at < top; i++) {
		__u64 next = (at | (PIECE_SIZE - 1)) + 1;

		if (!send_piece(slot, at, (next < top ? next : top) - at))
			break;
		at = next;
	}
	return 0;
}

/* The signal that moved to the alternate stack left its context at the top, at no fixed place. */
__noinline int send_interrupted_stack(__u32 slot, __u64 base, __u64 size)
{
	__u64 at = (base + size) & -STACK_ALIGNMENT, noted[3], sp;

	for (int i = 0; i < MAX_SIGNAL_FRAME / STACK_ALIGNMENT; i++) {
		at -= STACK_ALIGNMENT;
		bpf_probe_read_user(noted, sizeof(noted), (void *)at);
		if ((noted[0] ^ base) | (noted[2] ^ size))
			continue;
		if (!bpf_probe_read_user(&sp, sizeof(sp),
					 (void *)at - UCONTEXT_STACK + UCONTEXT_SP))
			send_memory(slot, sp, 0);
		break;
	}
	return 0;
}

/* Returns whether the ring had room. The stack then has the hash under which it is finished. */
__noinline int send_copy(__u32 slot)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct skid_unwinder *unwinder = unwinder_in(slot);
	struct skid_sample *sample = sample_in(slot);
	__u64 base, size, wakeup = BPF_RB_NO_WAKEUP;
	struct skid_walk_message *out;
	struct skid_walk *walk;

	/* No two such samples add up, so each takes room in the CPU's own ring as well. */
	if (!unwinder || !sample || !ring_takes_extras(slot))
		return false;
	out = &unwinder->out;
	walk = &out->walk;
	register_load(&walk->fp, walk_word_size(walk), &unwinder->excerpt);
	register_load(&walk->spare, walk_word_size(walk), &unwinder->excerpt);
	out->message = (struct skid_message){ .kind = MESSAGE_WALK, .arg = slot };
	out->time = sample->time;
	out->pid = sample->context.pid;
	if (bpf_ringbuf_output(&copies, out, sizeof(*out), BPF_RB_NO_WAKEUP))
		return false;

	base = BPF_CORE_READ(task, sas_ss_sp);
	size = BPF_CORE_READ(task, sas_ss_size);
	if (walk->sp - base < size) {
		send_memory(slot, walk->sp, base + size);
		send_interrupted_stack(slot, base, size);
	} else {
		send_memory(slot, walk->sp, 0);
	}

	sample->stack.message = (struct skid_message){ .kind = MESSAGE_STACK, .arg = slot };
	sample->stack.hash = cache_hash(sample->time << 16, slot) | 1;
	size = __builtin_offsetof(struct skid_stack, frames) +
	       sample->stack.nr_frames * sizeof(__u64);
	if (bpf_ringbuf_query(&copies, BPF_RB_AVAIL_DATA) >= COPY_RING_WAKEUP)
		wakeup = BPF_RB_FORCE_WAKEUP;
	opaque(size);
	return size <= sizeof(sample->stack) &&
	       !bpf_ringbuf_output(&copies, &sample->stack, size, wakeup);
}
