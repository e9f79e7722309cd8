/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What all CPUs counted into one bank, from its tables and its spills, with the packing undone.
 * Addresses are still those of run time. A key may appear more than once.
 */
#pragma once

#include "base/arena.h"
#include "facts.h"
#include "interpreting.h"
#include "program/tracing.h"
#include "stack_end.h"
#include "tables.h"

/* Who an entry belongs to, and the span of time in which it was counted, both ends included. */
struct span {
	uint32_t context; /* index into the contexts */
	uint64_t first;
	uint64_t last;
};

struct counted_context {
	struct skid_context key;
	uint64_t start; /* the time of its first sample */
};

/* In place of the frames that a stack had no room for. */
#define FRAME_LEFT_OUT UINT64_MAX

struct counted_stack {
	uint64_t hash;
	enum skid_stack_end end;
	uint32_t nr_kernel;
	uint32_t nr_frames;
	uint64_t runtime; /* the hash of its interpreted frames, or 0 */
	uint64_t frames[];
};

struct counted_sample {
	struct span seen;
	uint64_t ip;
	const struct counted_stack *stack;		/* or NULL */
	const struct skid_runtime_stack *runtime_stack; /* or NULL; cut after its last frame */
	uint64_t period;
	uint32_t count;
	bool exact;
	/* The start of a wait has these, its weight for a period, and no count: see waits.h. */
	struct {
		uint64_t thread;
		bool is_first;
	} wait;
};

/* What the precise samples of one instruction had in common. */
struct precise_facts {
	uint32_t facts; /* see facts.h */
	uint32_t count;
	uint64_t latency; /* these two are sums, in cycles */
	uint64_t retire_cycles;
};

struct counted_instruction {
	struct span seen;
	uint64_t ip;
	struct precise_facts facts;
	struct skid_access access; /* zeros if its data is not known */
};

/* A branch without its addresses. */
struct branch_facts {
	uint32_t count;
	uint32_t mispredicts; /* means nothing unless judged */
	uint32_t cycles;      /* 0: not reported */
	uint16_t run;	      /* bytes, RUN_NONE or RUN_IMPOSSIBLE */
	uint8_t type;
	bool judged;
	uint16_t filter;     /* as CONTEXT_BRANCH_FILTER */
	uint8_t transaction; /* bit 0: it was in one; bit 1: it was an abort */
};

struct counted_branch {
	struct span seen;
	uint64_t from;
	uint64_t to;
	struct branch_facts facts;
};

struct counts {
	GArray *contexts;	    /* struct counted_context */
	GArray *samples;	    /* struct counted_sample */
	GArray *branches;	    /* struct counted_branch */
	GArray *instructions;	    /* struct counted_instruction */
	GHashTable *stacks;	    /* the set of struct counted_stack, by hash */
	GHashTable *runtime_stacks; /* struct skid_runtime_stack, by hash */
	GPtrArray *codes;	    /* struct skid_code, each cut after its bytes */
	GHashTable *accesses;	    /* struct skid_access_message, by hash */
	GHashTable *cgroups;	    /* uint64_t ID to path */
	GArray *wait_ends;	    /* struct skid_wait_end */
	GArray *waiters;	    /* struct waiter_reading; NULL without off-cpu */
	unsigned int nr_events;	    /* more than the number of any event in the contexts */
	size_t nr_frames;	    /* in all stacks, and again for each sample that has one */
	size_t code_bytes;
	uint64_t drops[NR_DROPS];
	struct arena arena; /* holds the stacks of both kinds */
};

/* They are counted by reference. */
struct counts *counts_new(void);
struct counts *counts_ref(struct counts *counts);
void counts_free(struct counts *counts);
DEFINE_OWNED(counts)

/* Entries and frames: a measure of the memory that the counts take. */
size_t counts_weight(const struct counts *counts);

struct counted_stack *counted_stack_new(const struct skid_stack *stack);
size_t counted_stack_size(const struct counted_stack *stack);

/* Cut after its last frame. Accepts NULL. */
struct skid_runtime_stack *runtime_stack_copy(const struct skid_runtime_stack *stack);

/* Returns a copy of @stack, which lasts as long as the counts. */
const struct counted_stack *counts_keep_stack(struct counts *counts,
					      const struct counted_stack *stack);

/* These copy from the BPF layouts. @context is what counts_add_context() returned. */
void counts_add_cgroup(struct counts *counts, const struct skid_cgroup_message *message);
uint32_t counts_add_context(struct counts *counts, const struct skid_context_message *message);
void counts_add_stack(struct counts *counts, const struct skid_stack *stack);
const struct skid_runtime_stack *counts_add_runtime_stack(struct counts *counts,
							  const struct skid_runtime_stack *stack);
void counts_add_code(struct counts *counts, const struct skid_code *code);
void counts_add_access(struct counts *counts, const struct skid_access_message *message);
void counts_add_sample(struct counts *counts, uint32_t context,
		       const struct skid_sample_entry *entry);
void counts_add_wait(struct counts *counts, uint32_t context, const struct skid_wait_start *start);
void counts_add_branch(struct counts *counts, uint32_t context,
		       const struct skid_branch_entry *entry);
