/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the BPF program and the daemon share to show the frames of interpreted code. A "runtime" is
 * a language's implementation, an "interpreter" a file that holds one, and a "code" one function as
 * it keeps it. docs/python.md explains how they work together.
 */
#pragma once

#include "python_layout.h"
#include "unwind_cache.h"

enum skid_runtime {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	NR_RUNTIMES,
};

struct skid_interpreter {
	__u64 loop;    /* the offset in the file of the function that interprets */
	__u64 state;   /* from there to the runtime's global state, in memory */
	__u64 runtime; /* enum skid_runtime */
	union {
		struct skid_python python;
	};
};

/* Never 0. Both ends can work it out, and no process can choose a file's ctime. */
shared_inline __u64 interpreter_key(__u64 file_size, __u64 changed)
{
	return cache_hash(file_size, changed) | 1;
}

/* A process that is known to have an interpreter. */
struct skid_interpreted {
	__u64 stamp; /* process_stamp(), or pid_stamp() */
	__u64 key;   /* of the interpreter, which may since have lost its place */
	__u64 index;
	__u64 state; /* an address */
};

shared_inline __u64 process_stamp(const struct skid_context *context)
{
	return cache_hash(context->generation, context->pid) | 1;
}

/* Side-band records lack the generation. Such an entry may be an earlier process's, and lead
 * nowhere. */
shared_inline __u64 pid_stamp(__u32 pid)
{
	return (__u64)pid << 1;
}

#define MAX_INTERPRETERS  64
#define INTERPRETED_SLOTS 2048
#define CODE_SLOTS	  16384

/* One for all CPUs. All that a torn entry can spoil is one sample's interpreted frames. */
struct skid_runtimes {
	/* The daemon writes these. */
	__u64 nr_interpreters;
	__u64 keys[MAX_INTERPRETERS];
	struct skid_interpreter interpreters[MAX_INTERPRETERS];

	/* Either end writes a process, by PID, once it has found its interpreter. */
	struct skid_interpreted processes[INTERPRETED_SLOTS];

	__u64 threads[INTERPRETED_SLOTS]; /* by TID: where its state was last found */
	__u64 sent[CODE_SLOTS]; /* the IDs of codes that the daemon has; it clears them at times */
};

#define MAX_RUNTIME_FRAMES 256

/* The outermost of those that one native call of the interpreter's loop is running. */
#define FRAME_IS_ENTRY (1 << 0)

struct skid_runtime_frame {
	__u64 code;	   /* an ID; 0 for a frame that is not to be shown */
	__u32 instruction; /* in bytes from the code's start */
	__u32 flags;
};

/* Innermost first. A struct skid_stack refers to it by its hash. */
struct skid_runtime_stack {
	struct skid_message message;
	__u64 hash;
	__u32 nr_frames;
	__u32 is_whole;
	struct skid_runtime_frame frames[MAX_RUNTIME_FRAMES];
};

#define MAX_CODE_TEXT  512 /* bytes */
#define MAX_LINE_TABLE 16384

/* Characters of 1, 2 or 4 bytes. */
struct skid_text {
	__u32 size; /* in bytes */
	__u32 width;
};

/* A code may be freed at any moment, so it is copied when it is first seen. */
struct skid_code {
	struct skid_message message;
	__u64 id;
	__u16 runtime;
	__u16 line_format; /* the runtime's own number for it */
	__u32 first_line;
	struct skid_text function;
	struct skid_text file;
	__u64 size; /* of the bytes */
	/* The two texts, and then the table of lines, or its beginning. */
	char bytes[2 * MAX_CODE_TEXT + MAX_LINE_TABLE];
};
