/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads the current thread's CPython frames. All that it follows is the process's to choose, so
 * each loop is bounded, and each read may fail.
 */
#pragma once

#include "kernel_memory.h"
#include "runtime_reader.h"

#define PYTHON_MAX_THREADS 1024 /* with the interpreters that they are in */

/* No two threads of a C library are described within this distance of each other. */
#define THREAD_REACH 4096

/* From 3.11 on, the frames of callers lie just below a frame. */
#define CALLERS_REACH (EXCERPT_SIZE - PYTHON_MAX_OBJECT)

_Static_assert(PYTHON_MAX_OBJECT <= EXCERPT_SLACK, "a frame must fit");

/* In a str's state, past the layout's kind_shift. */
#define STR_WIDTH(state) ((state) & 7)
#define STR_COMPACT	 (1 << 3)
#define STR_ASCII	 (1 << 4)

/* From 3.14 on, the low bits of a reference on the stack say whether it is counted. */
#define REFERENCE_TAG 3ULL

struct task_struct___pointers {
	struct {
		unsigned long fsbase;
		struct {
			unsigned long tp_value;
		} uw;
	} thread;
	int *clear_child_tid;
} __attribute__((preserve_access_index));

/*
 * CPython knows a thread by pthread_self(). Unlike the native ID, that is in every version, and the
 * same in every PID namespace. The kernel has two addresses that may lie just past it: the thread
 * pointer, of which arm64's is stale until a new program is first switched out, and the word that
 * it clears when the thread ends, which glibc keeps there and musl does not.
 */
static __always_inline void note_own_thread(struct skid_reader *reader)
{
	struct task_struct___pointers *task = (void *)bpf_get_current_task();

#if defined(__TARGET_ARCH_x86)
	reader->python.thread_pointer = BPF_CORE_READ(task, thread.fsbase);
#elif defined(__TARGET_ARCH_arm64)
	reader->python.thread_pointer = BPF_CORE_READ(task, thread.uw.tp_value);
#endif
	reader->python.exit_word = (__u64)BPF_CORE_READ(task, clear_child_tid);
}

static __always_inline bool is_own_thread(const struct skid_reader *reader, __u64 pthread)
{
	return pthread && (reader->python.thread_pointer - pthread < THREAD_REACH ||
			   reader->python.exit_word - pthread < THREAD_REACH);
}

/* Fills the reader's frame, and returns true, if the state at @thread is ours and is running. */
__noinline int python_try_thread(__u32 slot, __u64 thread)
{
	struct skid_reader *reader = reader_in(slot);
	const struct skid_python *layout;

	if (!reader || !thread)
		return false;
	layout = &reader->interpreter.python;
	if (!is_own_thread(reader, user_word(thread + layout->thread.id)))
		return false;
	if (layout->thread.has_cframe)
		thread = user_word(thread + layout->thread.cframe);
	reader->python.frame = thread ? user_word(thread + layout->thread.frame) : 0;
	return reader->python.frame != 0;
}

/* Moves on to the next thread, or interpreter. Returns false at ours, or at the end. */
__noinline int python_seek_thread(__u32 slot)
{
	struct skid_reader *reader = reader_in(slot);
	const struct skid_python *layout;

	if (!reader)
		return false;
	layout = &reader->interpreter.python;
	if (reader->python.thread) {
		reader->python.thread = user_word(reader->python.thread + layout->thread.next);
	} else if (reader->python.interpreter) {
		reader->python.thread =
			user_word(reader->python.interpreter + layout->interpreter.threads);
		reader->python.interpreter =
			user_word(reader->python.interpreter + layout->interpreter.next);
	} else {
		return false;
	}
	return !python_try_thread(slot, reader->python.thread);
}

/* Adds the str at @address to the reader's code. Returns its size << 3 | its width; else 0. */
__noinline int python_copy_str(__u32 slot, __u64 address)
{
	struct skid_reader *reader = reader_in(slot);
	const struct skid_python *layout;
	struct {
		__u64 length, hash;
		__u32 state;
	} str;
	__u64 size, state;

	if (!reader)
		return 0;
	layout = &reader->interpreter.python;
	bpf_probe_read_user(&str, sizeof(str), (void *)address + layout->length);
	state = str.state >> (layout->str.kind_shift & 31);
	size = str.length * STR_WIDTH(state);
	size = size < MAX_CODE_TEXT ? size : MAX_CODE_TEXT;
	address += state & STR_ASCII ? layout->str.ascii_size : layout->str.compact_size;
	if (!(state & STR_COMPACT) || !reader_copy(slot, address, size))
		return 0;
	return size << 3 | STR_WIDTH(state);
}

static __always_inline __u64 word_in(const __u64 *copy, __u64 offset)
{
	return copy[offset % PYTHON_MAX_OBJECT / sizeof(__u64)];
}

static __always_inline __s32 int_in(const __u64 *copy, __u64 offset)
{
	return ((const __s32 *)copy)[offset % PYTHON_MAX_OBJECT / sizeof(__s32)];
}

static __always_inline bool copy_object(__u64 *copy, __u64 address, __u64 size)
{
	opaque(size);
	return size <= PYTHON_MAX_OBJECT && !bpf_probe_read_user(copy, size, (void *)address);
}

/* Sends the code object at @address. */
__noinline int python_send_code(__u32 slot, __u64 id, __u64 address)
{
	struct skid_reader *reader = reader_in(slot);
	const struct skid_python *layout;
	__u64 name, file, lines, size;
	__u32 function_text, file_text;
	const __u64 *code;

	if (!reader || !reader_may_send(slot))
		return 0;
	layout = &reader->interpreter.python;
	if (!copy_object(reader->python.code_copy, address, layout->code.size))
		return 0;
	code = reader->python.code_copy;
	name = word_in(code, layout->code.qualified_name);
	file = word_in(code, layout->code.file);
	lines = word_in(code, layout->code.lines) + layout->length;

	/* A frame that was caught half made may lead to any object. */
	if (user_word(name + layout->type) != user_word(file + layout->type))
		return 0;
	reader->code.size = 0;
	function_text = python_copy_str(slot, name);
	file_text = python_copy_str(slot, file);
	if (!function_text || !file_text)
		return 0;
	reader->code.function = (struct skid_text){ function_text >> 3, STR_WIDTH(function_text) };
	reader->code.file = (struct skid_text){ file_text >> 3, STR_WIDTH(file_text) };
	reader->code.first_line = int_in(code, layout->code.first_line);
	reader->code.line_format = layout->line_format;

	/* If its page is not in memory, the function goes without lines. */
	size = user_word(lines);
	reader_copy(slot, lines + 2 * sizeof(__u64), size < MAX_LINE_TABLE ? size : MAX_LINE_TABLE);
	return reader_send_code(slot, id);
}

/* The allocator soon gives a freed code's addresses to another. The hash of its name differs. */
static __always_inline __u64 python_code_id(const struct skid_reader *reader, __u64 address)
{
	const struct skid_python *layout = &reader->interpreter.python;
	const __u64 *code = reader->python.code_copy;
	__u64 name = word_in(code, layout->code.name), id = cache_hash(reader->family, address);

	id = cache_hash(id, user_word(name + layout->length + sizeof(__u64)));
	id = cache_hash(id, word_in(code, layout->code.qualified_name));
	id = cache_hash(id, word_in(code, layout->code.file));
	id = cache_hash(id, word_in(code, layout->code.lines));
	return cache_hash(id, int_in(code, layout->code.first_line)) | 1;
}

static __always_inline __u32 python_instruction(const struct skid_reader *reader,
						const __u64 *frame, __u64 code)
{
	const struct skid_python *layout = &reader->interpreter.python;
	__u64 bytecode = code + layout->code.size;
	__u32 copy = layout->frame.copy ? int_in(frame, layout->frame.copy) : 0;

	if (layout->frame.instruction_size)
		return int_in(frame, layout->frame.instruction) * layout->frame.instruction_size;
	/* The array of copies starts with its length. */
	if (copy)
		bytecode = user_word(word_in(reader->python.code_copy, layout->code.copies) +
				     (1ULL + copy) * sizeof(__u64));
	return word_in(frame, layout->frame.instruction) - bytecode;
}

/* Adds the reader's frame to its stack, and moves on to the caller. Returns whether to go on. */
__noinline int python_read_frame(__u32 slot)
{
	struct skid_reader *reader = reader_in(slot);
	struct skid_runtime_frame found = {};
	const struct skid_python *layout;
	const __u64 *frame;
	__u64 code = 0, entry;

	if (!reader)
		return false;
	layout = &reader->interpreter.python;
	frame = excerpt_read(&reader->frames, reader->python.frame, layout->frame.size,
			     layout->entries == PYTHON_ENTRIES_ALL ? 0 : CALLERS_REACH, 0);
	if (!frame)
		return false;
	entry = ((const __u8 *)frame)[layout->frame.entry % PYTHON_MAX_OBJECT];

	if (layout->entries == PYTHON_ENTRIES_SHIMS && entry >= PYTHON_OWNER_SHIM) {
		found.flags = FRAME_IS_ENTRY;
	} else {
		code = word_in(frame, layout->frame.code) & ~REFERENCE_TAG;
		/* Only the code object says where its thread's copy of the bytecode is. */
		found.code = layout->frame.copy ? 0 : reader_known_code(reader, code);
		if (!found.code) {
			if (!copy_object(reader->python.code_copy, code, layout->code.size))
				return false;
			found.code = python_code_id(reader, code);
		}
		found.instruction = python_instruction(reader, frame, code);
		if (layout->entries == PYTHON_ENTRIES_ALL ||
		    (layout->entries == PYTHON_ENTRIES_FLAGGED && entry))
			found.flags = FRAME_IS_ENTRY;
	}
	reader->python.frame = word_in(frame, layout->frame.previous);
	reader->stack.is_whole = !reader->python.frame;
	return reader_add_frame(reader, found, code) && reader->python.frame;
}

/* Finds the thread's state, whether or not it holds the GIL, and fills the reader's stack. */
__noinline int python_read_stack(__u32 slot)
{
	struct skid_runtimes *shared = runtimes_in_use();
	struct skid_reader *reader = reader_in(slot);
	__u64 *remembered;

	if (!shared || !reader)
		return 0;
	note_own_thread(reader);
	remembered = &shared->threads[bpf_get_current_pid_tgid() % INTERPRETED_SLOTS];
	reader->python.thread = *remembered;
	reader->python.frame = 0;
	if (!python_try_thread(slot, reader->python.thread)) {
		reader->python.thread = 0;
		reader->python.interpreter =
			user_word(reader->state + reader->interpreter.python.interpreters);
		for (int i = 0; i < PYTHON_MAX_THREADS && python_seek_thread(slot); i++)
			continue;
	}
	if (!reader->python.frame)
		return 0;
	for (int i = 0; i < MAX_RUNTIME_FRAMES && python_read_frame(slot); i++)
		continue;

	/* A state that has been freed keeps its thread's ID for a while, but leads nowhere. */
	*remembered = reader->stack.nr_frames ? reader->python.thread : 0;
	return 0;
}
