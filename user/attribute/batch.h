/* SPDX-License-Identifier: GPL-2.0-only */
/* One batch of counts, by labels and place instead of by process and address. */
#pragma once

#include "attribute/attribute.h"
#include "base/label_set.h"
#include "stack_end.h"

/* The name of the frame that stands for those that a stack had no room for. */
#define MARK_LEFT_OUT "[frames left out]"

#define NR_RECENT_PLACES 16384

struct batch_sample {
	const char *event;
	const struct label_set *labels;
	uint32_t place; /* the index of the sampled place; its callers follow it */
	uint32_t depth; /* places, 1 or more */
	uint64_t period;
	uint64_t first, last; /* when the first and the last of them were taken */
	uint32_t count;
	bool exact;
	enum skid_stack_end end;
};

struct batch_branch {
	const struct label_set *labels;
	uint32_t place; /* the index of the source; the target follows it */
	struct branch_facts facts;
};

struct batch_instruction {
	const struct label_set *labels;
	uint32_t place; /* the index of the instruction; that of attribute_variable() follows it */
	struct precise_facts facts;
	enum skid_region region;
	uint64_t cache_line; /* as in struct profile_instruction, as are the next two */
	uint32_t cache_line_offset;
	uint32_t tid;
};

/* Rows may repeat a key; whoever reads them adds them up. */
struct batch {
	GArray *samples;      /* struct batch_sample */
	GArray *branches;     /* struct batch_branch */
	GArray *instructions; /* struct batch_instruction */
	GArray *places; /* struct mapped_place. That of a caller is inside its call instruction. */
	GArray *frames; /* uint32_t: indexes of places, which recur. The rows index these. */
	GArray *label_sets; /* struct label_set, to which the rows point. They may repeat too. */
	GPtrArray *names;   /* the references behind the events */
	uint64_t epoch;	    /* added to a sample's time, it gives Unix time in ns; 0 if not known */
	uint64_t drops[NR_DROPS];
	uint64_t nr_copies; /* stacks that were finished from one */

	/* private */
	uint32_t recent[NR_RECENT_PLACES]; /* by hash, the index of a place plus 1 */
};

/* @events has the name of each event in the contexts. @attribute must outlive the batch. */
struct batch *batch_build(const struct counts *counts, const struct attribute *attribute,
			  const char *const *events);
void batch_free(struct batch *batch);

/* Returns its number. The batch holds on to the binary and the function. */
uint32_t batch_add_place(struct batch *batch, const struct mapped_place *place);

/* Adds frames with the places of these @numbers, and returns the index of the first. */
uint32_t batch_add_frames(struct batch *batch, const uint32_t *numbers, uint32_t nr);

static inline uint32_t batch_place_number(const struct batch *batch, uint32_t frame)
{
	return g_array_index(batch->frames, uint32_t, frame);
}

static inline const struct mapped_place *batch_place(const struct batch *batch, uint32_t frame)
{
	return &g_array_index(batch->places, struct mapped_place, batch_place_number(batch, frame));
}
