/* SPDX-License-Identifier: GPL-2.0-only */
/* The maps, and the way out through the rings. User space sizes them all before it loads. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "settings.h"
#include "tables.h"

/*
 * The verifier follows bounds register by register. This stops the compiler from checking one copy
 * of a value and using another.
 */
#define opaque(value) asm volatile("" : "+r"(value))

/*
 * A value that goes through memory is a mere number to the verifier. A counter kept in a register
 * would have it walk a loop once for every value that the counter can take.
 */
#define in_memory(field) (*(volatile typeof(field) *)&(field))

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	return value < limit ? value : limit;
}

const volatile struct skid_settings settings;

/* One CPU's working memory. The kernel never nests perf_event programs, so it needs no lock. */
struct skid_scratch {
	__u64 nr_users; /* other programs do nest: see cpu_claim() */
	__u64 number;	/* for as_any_number() */
	__u64 spilled_records;
	struct skid_branch_message spill;
	struct skid_cgroup_message cgroup;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct skid_scratch);
} scratches SEC(".maps");

/* Live, a slot per CPU. In a replay, those that user space filled. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct skid_sample);
} samples SEC(".maps");

/* Holds the bank in use: an array with a struct skid_bank per CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} active_bank SEC(".maps");

/* A ring per CPU: in an NMI, a shared ring would drop whenever another CPU held its lock. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} rings SEC(".maps");

/* Before Linux 5.12 a global function can take only numbers, so a sample is passed by its slot. */
static __always_inline struct skid_sample *sample_in(__u32 slot)
{
	return bpf_map_lookup_elem(&samples, &slot);
}

/* Where one sample is counted. Looked up once, since user space may swap banks at any time. */
struct skid_tables {
	struct skid_bank *bank;
	struct skid_scratch *scratch;
	__u32 cpu;
};

static __always_inline bool tables_open(struct skid_tables *tables, __u32 cpu)
{
	__u32 zero = 0, key = cpu;
	void *banks = bpf_map_lookup_elem(&active_bank, &zero);

	if (!banks)
		return false;
	tables->cpu = cpu;
	tables->bank = bpf_map_lookup_elem(banks, &key);
	if (!tables->bank)
		return false;
	tables->scratch = bpf_map_lookup_elem(&scratches, &key);
	return tables->scratch;
}

/*
 * A ring that is filling up gives up detail before it gives up counts: first what the agent would
 * have to work on, and then stacks. These are eighths of it, and its reader is woken at four.
 */
#define RING_FOR_EXTRAS 6
#define RING_FOR_STACKS 7

static __always_inline bool is_within(__u64 used, __u64 eighths)
{
	return used / eighths < settings.ring_wakeup / 4;
}

static __always_inline bool ring_takes_extras(__u32 cpu)
{
	void *ring = bpf_map_lookup_elem(&rings, &cpu);

	return ring && is_within(bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA), RING_FOR_EXTRAS);
}

/* Returns false if the ring is full. A wakeup costs an interrupt, so it waits until one is due. */
static __always_inline bool send(const struct skid_tables *tables, enum skid_message_kind kind,
				 struct skid_message *message, __u64 size)
{
	__u32 key = tables->cpu;
	void *ring = bpf_map_lookup_elem(&rings, &key);
	__u64 wakeup = BPF_RB_NO_WAKEUP, used;

	if (!ring)
		return false;
	used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	if ((kind == MESSAGE_STACK || kind == MESSAGE_RUNTIME_STACK) &&
	    !is_within(used, RING_FOR_STACKS))
		return false;
	if (used >= settings.ring_wakeup)
		wakeup = BPF_RB_FORCE_WAKEUP;
	message->kind = kind;
	message->bank = tables->bank->id;
	return !bpf_ringbuf_output(ring, message, size, wakeup);
}

/* Sends a structure only as far as the first @bytes of its last member, an array. */
#define send_cut(tables, kind, whole, array, bytes)                                      \
	({                                                                               \
		__u64 size = __builtin_offsetof(typeof(*(whole)), array) + (bytes);      \
                                                                                         \
		opaque(size);                                                            \
		size <= sizeof(*(whole)) && send(tables, kind, &(whole)->message, size); \
	})

/* Fibonacci hashing: the upper bits of the product depend on every bit below them. */
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

static __always_inline __u64 hash_slot(__u64 key, __u64 mask)
{
	return (key * HASH_FACTOR >> 48) & mask;
}

static __always_inline __u64 hash_more(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * HASH_FACTOR;
	return hash ^ hash >> 32;
}
