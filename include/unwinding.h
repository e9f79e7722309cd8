/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What unwinding a user stack needs, in the BPF program and in the daemon alike: rules, the cache
 * that holds them, and the state of a walk. docs/stacks.md explains how they work together.
 */
#pragma once

#include "sample.h"

#ifndef __bpf__
#include <stdbool.h>
#endif

#define shared_inline static inline __attribute__((always_inline))

/* bpf/maps.h has the real one. */
#ifndef __bpf__
#define opaque(value) ((void)0)
#endif

enum skid_abi {
	ABI_X86_64,
	ABI_I386,
	ABI_ARM64,
	ABI_RISCV64,
	NR_ABIS,
};

#if defined(__aarch64__)
#define ABI_NATIVE ABI_ARM64
#elif defined(__riscv)
#define ABI_NATIVE ABI_RISCV64
#else
#define ABI_NATIVE ABI_X86_64
#endif

/* Registers have DWARF's numbers. A 32-bit x86 program's have those of x86-64. */
#define NR_REGISTERS 32

/* These three are followed from frame to frame. All others are known only as they were sampled. */
#define REGISTER_SP    32
#define REGISTER_FP    33
#define REGISTER_SPARE 34 /* the link register; on x86 rbx, which holds the lazy binder's frame */

enum skid_rule_kind {
	RULE_NONE,   /* nothing leads to the caller */
	RULE_END,    /* there is no caller */
	RULE_STEP,   /* as the binary says */
	RULE_GUESS,  /* by the frame pointer, which may be none */
	RULE_SIGNAL, /* to the code that a signal interrupted */
};

/* The frame's address is not at the offset from the base, but stored there. */
#define RULE_INDIRECT (1 << 0)
/* The frame pointer and the spare register are saved at offsets from the base. */
#define RULE_SAVED_FROM_BASE (1 << 1)
/* It needs a register that any call overwrites. */
#define RULE_INTERRUPTED_ONLY (1 << 2)
/* No call left this return address: it was planted, and is the first byte of its function. */
#define RULE_PLANTED (1 << 3)
/* Inside clone(), where a result of 0 marks a new thread, which has no caller. */
#define RULE_CLONE (1 << 4)

/* In place of an offset. */
#define SAVED_NOT  0x7fffffff /* the register still has the caller's value */
#define SAVED_LOST 0x7ffffffe

/* How to get from a frame to its caller's. The frame's address is DWARF's CFA: the caller's sp. */
struct skid_rule {
	__s32 cfa;	      /* from the base */
	__s32 return_address; /* these three are saved at offsets from the frame's address */
	__s32 fp;
	__s32 spare;
	__u8 kind;
	__u8 flags;
	__u8 base;
	__u8 argument; /* the register that holds the return address; or what RULE_INDIRECT adds */
};

/* The frame pointer points at the caller's, and the return address. On RISC-V, just past them. */
shared_inline void rule_guess(struct skid_rule *rule, enum skid_abi abi)
{
	__s32 word = abi == ABI_I386 ? 4 : 8;

	*rule = (struct skid_rule){
		.cfa = abi == ABI_RISCV64 ? 0 : 2 * word,
		.return_address = -word,
		.fp = -2 * word,
		.spare = SAVED_LOST,
		.kind = RULE_GUESS,
		.base = REGISTER_FP,
	};
}

/* Rules are cached by pages of this size, whatever the kernel's is. */
#define CODE_PAGE_SHIFT 12
#define CODE_PAGE_SIZE	(1U << CODE_PAGE_SHIFT)

#define CACHE_HELD  1024
#define CACHE_MEMOS 8192
#define CACHE_RULES 8192
#define CACHE_PAGES 8192
#define CACHE_WAYS  4 /* a cache line */
#define CACHE_ROWS  (1 << 19)

/* The rule from this offset in a page up to the next row's. A page's first row is at 0. */
struct skid_row {
	__u16 offset;
	__u16 rule;
};

struct skid_page {
	__u64 key; /* 0: empty */
	__u32 first_row;
	__u32 nr_rows;
};

/* One for all CPUs and processes. The daemon writes all of it but the memos. */
struct skid_cache {
	struct skid_page pages[CACHE_PAGES];
	struct skid_row rows[CACHE_ROWS];
	/* Return addresses recur. A memo is one's hash, with its rule's number in the low bits. */
	__u64 memos[CACHE_MEMOS];

	/* Keys of files that the daemon holds open: see bpf/notify.h. */
	__u64 held[CACHE_HELD];

	/* Every walk reads these and the commonest rules, so they share a page. */
	__u32 stack_top;      /* where in a kernel stack the user's registers end; 0 if not known */
	__u32 finds_mappings; /* else every stack is copied */
	__u64 generation;     /* rises before rows or rules are overwritten */
	struct skid_rule rules[CACHE_RULES];
};

/* The daemon's own code and stack, for the BPF program to find. */
struct skid_self_test {
	__u64 code;
	__u64 file_size;
	__u64 frame;
	__u64 stack_top; /* to try */
};

#define SELF_TEST_MAPPINGS  (1 << 0)
#define SELF_TEST_REGISTERS (1 << 1)

/* A register is read from where it was saved only once a rule needs it. */
struct skid_register {
	__u64 value;
	__u64 saved_at; /* 0: the value holds */
};

#define SAVED_NOWHERE 1 /* an address that cannot be read */

#define WALK_INTERRUPTED (1 << 0) /* the pc is not a return address */
#define WALK_GUESSED	 (1 << 1) /* the pc came from a RULE_GUESS */
#define WALK_PAST_SIGNAL (1 << 2) /* the sampled registers are those of a handler */

struct skid_walk {
	__u64 pc;
	__u64 sp;
	struct skid_register fp;
	struct skid_register spare;
	__u64 address_mask; /* takes off an arm64 pointer's signature */
	__u32 abi;
	__u16 flags;
	__u16 nr_descents; /* steps that did not lead up the stack */
	__u64 sampled[NR_REGISTERS];
};

/* The sampled registers must be in place. */
shared_inline void walk_start(struct skid_walk *walk, enum skid_abi abi, __u64 pc)
{
	bool is_arm = abi == ABI_ARM64, is_riscv = abi == ABI_RISCV64;

	walk->abi = abi;
	walk->pc = pc;
	walk->sp = walk->sampled[is_arm ? 31 : is_riscv ? 2 : 7];
	walk->fp = (struct skid_register){ walk->sampled[is_arm ? 29 : is_riscv ? 8 : 6] };
	walk->spare = (struct skid_register){ walk->sampled[is_arm ? 30 : is_riscv ? 1 : 3] };
	walk->flags = WALK_INTERRUPTED;
	walk->nr_descents = 0;
}

/* A file as the kernel has it. The daemon cannot work the key out, since stat() may differ. */
struct skid_file {
	__u64 key; /* 0: none */
	__u64 size;
	__u64 changed; /* its ctime, in ns */
};

#define FILE_KEY_VDSO 2 /* those of real files are odd */

/*
 * A stack that the BPF program could not finish goes through a ring of its own: first this, then
 * pieces of memory, and last its struct skid_stack. The arg of each is the CPU.
 */
struct skid_walk_message {
	struct skid_message message;
	__u64 time;
	__u32 pid;
	__u32 unused;
	struct skid_file file; /* of the pc */
	struct skid_walk walk;
};

#define PIECE_SIZE 4096
#define MAX_PIECES 64

struct skid_piece_message {
	struct skid_message message;
	__u64 address;
	__u64 size;
	char bytes[PIECE_SIZE];
};

/* Its reader is woken when it holds this much. */
#define COPY_RING_WAKEUP (1 << 19)

/* A function may use this much below its stack pointer. */
#define RED_ZONE 128
