/* SPDX-License-Identifier: GPL-2.0-only */
/* What the reader of a runtime's frames is given, and how it hands in frames and codes. */
#pragma once

#include "excerpt.h"
#include "interpreting.h"

/* A process chooses what its codes hold, so one sample may send only so much of them. */
#define MAX_CODE_BYTES_SENT 65536

#define ADDRESS_SLOTS 128

_Static_assert(MAX_RUNTIME_FRAMES == 256, "a byte must number the frames, and nothing past them");

/* Of one entry. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct skid_runtimes));
} runtimes SEC(".maps");

struct skid_reader {
	struct skid_interpreter interpreter;
	__u64 state;  /* its address in this process */
	__u64 family; /* goes into the IDs of codes */
	__u64 bytes_sent;
	union {
		struct {
			__u64 thread_pointer, exit_word;
			__u64 interpreter, thread, frame;
			__u64 code_copy[PYTHON_MAX_OBJECT / 8];
		} python;
	};
	struct skid_excerpt frames;
	struct skid_runtime_stack stack;
	__u64 addresses[MAX_RUNTIME_FRAMES];  /* of the frames' codes */
	__u8 frame_by_address[ADDRESS_SLOTS]; /* which may be of an earlier stack */
	struct skid_code code;
};

/* One for each slot of the samples. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct skid_reader);
} readers SEC(".maps");

static __always_inline struct skid_runtimes *runtimes_in_use(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&runtimes, &zero);
}

static __always_inline struct skid_reader *reader_in(__u32 slot)
{
	return bpf_map_lookup_elem(&readers, &slot);
}

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* @address is that of its code. Returns whether there is room for another. */
static __always_inline bool reader_add_frame(struct skid_reader *reader,
					     struct skid_runtime_frame frame, __u64 address)
{
	struct skid_runtime_stack *stack = &reader->stack;
	__u64 nr = stack->nr_frames % MAX_RUNTIME_FRAMES;

	stack->frames[nr] = frame;
	reader->addresses[nr] = address;
	reader->frame_by_address[hash_slot(address, ADDRESS_SLOTS - 1)] = nr;
	stack->nr_frames = nr + 1;
	stack->hash =
		cache_hash(stack->hash ^ frame.code, (__u64)frame.flags << 32 | frame.instruction);
	return nr + 1 < MAX_RUNTIME_FRAMES;
}

/* The ID of the code at @address, if a recent frame of this stack is running it too; else 0. */
static __always_inline __u64 reader_known_code(const struct skid_reader *reader, __u64 address)
{
	__u64 nr = reader->frame_by_address[hash_slot(address, ADDRESS_SLOTS - 1)];

	if (nr >= reader->stack.nr_frames || reader->addresses[nr] != address)
		return 0;
	return reader->stack.frames[nr].code;
}

static __always_inline __u64 *sent_slot(struct skid_runtimes *shared, __u64 id)
{
	return &shared->sent[(id >> 32) % CODE_SLOTS];
}

/* Adds the process's @size bytes at @address to the reader's code. Returns whether it could. */
__noinline int reader_copy(__u32 slot, __u64 address, __u64 size)
{
	struct skid_reader *reader = reader_in(slot);
	__u64 at;

	if (!reader)
		return false;
	at = reader->code.size;
	opaque(at);
	opaque(size);
	if (at > 2 * MAX_CODE_TEXT || size > MAX_LINE_TABLE ||
	    bpf_probe_read_user(reader->code.bytes + at, size, (void *)address))
		return false;
	reader->code.size += size;
	return true;
}

/* A code that is not sent is tried again next time. */
__noinline int reader_may_send(__u32 slot)
{
	struct skid_reader *reader = reader_in(slot);

	return reader && reader->bytes_sent < MAX_CODE_BYTES_SENT && ring_takes_extras(slot);
}

__noinline int reader_send_code(__u32 slot, __u64 id)
{
	struct skid_runtimes *shared = runtimes_in_use();
	struct skid_reader *reader = reader_in(slot);
	struct skid_tables tables;

	if (!shared || !reader || !tables_open(&tables, slot))
		return 0;
	reader->code.id = id;
	reader->code.runtime = reader->interpreter.runtime;
	reader->bytes_sent += reader->code.size;
	if (send_cut(&tables, MESSAGE_CODE, &reader->code, bytes, reader->code.size))
		*sent_slot(shared, id) = id;
	return 0;
}
