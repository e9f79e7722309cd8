/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads the kernel's memory, for BPF_CORE_READ() and all else.
 *
 * A sample takes some fifty small reads. Through the helper, each is three calls deep, and an x86
 * kernel that guards against speculation makes every return slow. From Linux 6.2 on a plain load
 * does as well: if it faults, it gives 0.
 */
#pragma once

#include "maps.h"

#include <bpf/bpf_core_read.h>

#ifndef DIRECT_LOADS
#define DIRECT_LOADS false
#else

#define MAX_LOADED 24

typedef __u32 __attribute__((may_alias)) any_u32;
typedef __u64 __attribute__((may_alias)) any_u64;

extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;

/* Any structure that starts with a 64-bit number will do. */
#define load(type, address)                               \
	(*(const volatile type *)bpf_rdonly_cast(address, \
						 bpf_core_type_id_kernel(struct timespec64)))

static __always_inline long read_kernel(void *to, __u32 size, const void *from)
{
	if (!__builtin_constant_p(size) || size > MAX_LOADED ||
	    (size != sizeof(__u32) && size % sizeof(__u64)))
		return bpf_probe_read_kernel(to, size, from);
	if (size == sizeof(__u32))
		*(any_u32 *)to = load(__u32, from);
#pragma unroll
	for (__u32 at = 0; at + sizeof(__u64) <= size; at += sizeof(__u64))
		*(any_u64 *)(to + at) = load(__u64, from + at);
	return 0;
}

/* So a small read never reports a failure. */
#define bpf_probe_read_kernel read_kernel

#endif

static __always_inline __u64 kernel_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}
