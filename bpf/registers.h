/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The registers with which the current task left user space. They are at the top of its kernel
 * stack, whether it made a system call or was interrupted, and no precise event has changed them.
 */
#pragma once

#include "mappings.h"

#if defined(__TARGET_ARCH_x86)

/* The order of struct pt_regs, which ptrace() has made part of the ABI. */
enum {
	X86_R15,
	X86_R14,
	X86_R13,
	X86_R12,
	X86_BP,
	X86_BX,
	X86_R11,
	X86_R10,
	X86_R9,
	X86_R8,
	X86_AX,
	X86_CX,
	X86_DX,
	X86_SI,
	X86_DI,
	X86_ORIG_AX,
	X86_IP,
	X86_CS,
	X86_FLAGS,
	X86_SP,
	REGISTER_WORDS,
};

#define SP_WORD X86_SP

#define USER_CS_32 0x23
#define USER_CS_64 0x33

static __always_inline bool take_registers(struct skid_walk *walk, const __u64 *words)
{
	bool is_narrow = (__u16)words[X86_CS] == USER_CS_32;
	__u64 *to = walk->sampled;

	to[0] = words[X86_AX], to[1] = words[X86_DX], to[2] = words[X86_CX], to[3] = words[X86_BX];
	to[4] = words[X86_SI], to[5] = words[X86_DI], to[6] = words[X86_BP], to[7] = words[X86_SP];
	to[8] = words[X86_R8], to[9] = words[X86_R9], to[10] = words[X86_R10];
	to[11] = words[X86_R11], to[12] = words[X86_R12], to[13] = words[X86_R13];
	to[14] = words[X86_R14], to[15] = words[X86_R15];
	walk_start(walk, is_narrow ? ABI_I386 : ABI_X86_64, words[X86_IP]);
	return true;
}

/* Not by way of the stack: old kernels allow a chain of calls 512 bytes, in steps of 32. */
static __always_inline bool read_registers(struct skid_unwinder *unwinder, __u64 address)
{
	return !bpf_probe_read_kernel(unwinder->node, REGISTER_WORDS * sizeof(__u64),
				      (void *)address) &&
	       take_registers(&unwinder->out.walk, unwinder->node);
}

#else

#ifdef __TARGET_ARCH_arm64
#define SP_WORD 31
#else
#define SP_WORD 2
#endif

/* These two keep their registers in DWARF's order. */
static __always_inline bool read_registers(struct skid_unwinder *unwinder, __u64 address)
{
	struct skid_walk *walk = &unwinder->out.walk;

	if (bpf_probe_read_kernel(walk->sampled, sizeof(walk->sampled), (void *)address))
		return false;
#if defined(__TARGET_ARCH_arm64)
	const __u64 psr_mode_32 = 0x10;
	__u64 pc_and_state[2];

	bpf_probe_read_kernel(pc_and_state, sizeof(pc_and_state),
			      (void *)address + sizeof(walk->sampled));
	walk_start(walk, ABI_ARM64, pc_and_state[0]);
	return !(pc_and_state[1] & psr_mode_32);
#else
	walk_start(walk, ABI_RISCV64, walk->sampled[0]); /* the pc has the place of x0 */
	return true;
#endif
}

#endif

static __always_inline __u64 registers_of(struct task_struct *task, __u32 stack_top)
{
	__u64 size = bpf_core_type_size(struct pt_regs);

#ifdef __TARGET_ARCH_riscv
	size = (size + 15) & ~15;
#endif
	return (__u64)BPF_CORE_READ(task, stack) + stack_top - size;
}
