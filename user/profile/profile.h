/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A profile: sums by binary and offset, over any number of windows and hosts. It is what is stored,
 * merged, reported and exported. profile.proto says what each field means.
 *
 * Strings are names (base/name.h). They, the binaries, places, stacks and label sets last as long
 * as the profile, and within it equal ones have equal addresses.
 */
#pragma once

#include "base/arena.h"
#include "base/label_set.h"
#include "base/origin.h"
#include "profile/place.h"

/* In each kind of row the sums come first, and the rest is its key, which has no padding. */
struct profile_sample {
	uint64_t count;
	uint64_t period;

	const char *event;
	const struct label_set *labels;
	const struct stack *stack;
	const char *end; /* as stack_end_name() has it; NULL if it was not judged */
	uint64_t exact;
};

#define BRANCH_IN_TRANSACTION (1 << 0)
#define BRANCH_ABORT	      (1 << 1)

struct profile_branch {
	uint64_t count;
	uint64_t mispredicts;
	uint64_t cycles;

	const struct label_set *labels;
	const struct place *source;
	const struct place *target;
	uint32_t run; /* bytes from the target to the next source, RUN_NONE or RUN_IMPOSSIBLE */
	uint16_t type;
	uint16_t judged;
	uint32_t filter;      /* PERF_SAMPLE_BRANCH_*; 0 if every kind was recorded */
	uint32_t transaction; /* BRANCH_IN_TRANSACTION and BRANCH_ABORT */
};

struct profile_instruction {
	uint64_t count;
	uint64_t latency;
	uint64_t retire_cycles;

	const struct label_set *labels;
	const struct place *place;
	uint64_t facts; /* see facts.h */

	/* The data that it touched. Whatever is not known is NULL or 0. */
	const char *region;	    /* such as "heap" */
	const struct place *global; /* the variable, whose name stands as the function's */
	uint64_t cache_line;	    /* a number that stands for the line; never its address */
	uint32_t cache_line_offset; /* this and the thread's ID come only with a line */
	uint32_t tid;
};

struct profile_drop {
	uint64_t count;

	const char *reason;
};

/* The samples of one service in one step of the timeline. */
struct profile_total {
	uint64_t count;
	uint64_t period;

	const char *event;
	const char *service;
	uint64_t second; /* Unix time at which the step starts */
};

/* A timeline that would have more steps gets longer ones: 1, 5, 10, 30, 60 seconds and so on. */
#define TIMELINE_MAX_STEPS 4096

/* What is left behind when counts are added to a profile. All zeros keeps everything. */
struct summing {
	uint32_t depth;	 /* if not 0, only so many frames of a stack are kept */
	uint32_t labels; /* the LABEL_BIT() of each label to sum over */
};

/* Each table is a set, to be walked with table_for_each(). Their order means nothing. */
struct profile {
	GHashTable *origins;
	GHashTable *binaries;
	GHashTable *places;
	GHashTable *stacks;
	GHashTable *label_sets;
	GHashTable *samples;
	GHashTable *branches;
	GHashTable *instructions;
	GHashTable *drops;
	GHashTable *totals;

	uint64_t step;		/* of the totals, in seconds */
	struct summing summing; /* for what is merged or read into this one */
	size_t bytes;		/* about how much memory the rows and places take */
	bool overflowed;	/* all sums together have passed 2^63, so some may be wrong */
	bool is_never_shown;	/* it is only written to a file, so its places need no stand-ins */

	/* private */
	struct arena entries; /* of all tables but the origins */
	GHashTable *names;
	GHashTable *custom_labels;
	int64_t sum_of_rows, sum_of_totals;
	uint64_t first_second, last_second;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_OWNED(profile)

/*
 * These find the profile's own one like the given one, or add it. The binary of a place, and the
 * frames of a stack, must be the profile's own. What a known binary or place lacks is filled in.
 */
const struct binary *profile_binary(struct profile *profile, const struct binary *like);
const struct place *profile_place(struct profile *profile, const struct place *like);
const struct stack *profile_stack(struct profile *profile, const struct place *const *frames,
				  uint32_t depth);
const struct label_set *profile_labels(struct profile *profile, const struct label_set *like);

/*
 * For what is being sampled. Once the profile has MAX_LABEL_SETS, a new set gets LABEL_OTHER as its
 * PID; a quarter more, and as its thread too; another quarter, and as its process.
 */
#define MAX_LABEL_SETS 4096
const struct label_set *profile_bounded_labels(struct profile *profile,
					       const struct label_set *like);

void profile_add_host(struct profile *profile, const struct binary *binary, const char *host);

/* These add a row's sums, times @weight. All that it points to but names must be the profile's. */
void profile_add_sample(struct profile *profile, const struct profile_sample *row, uint64_t weight);
void profile_add_branch(struct profile *profile, const struct profile_branch *row, uint64_t weight);
void profile_add_instruction(struct profile *profile, const struct profile_instruction *row,
			     uint64_t weight);
void profile_add_drop(struct profile *profile, const struct profile_drop *row, uint64_t weight);
void profile_add_total(struct profile *profile, const struct profile_total *row, uint64_t weight);

/* Makes the steps of the timeline at least so many seconds long. */
void profile_widen_steps(struct profile *profile, uint64_t step);

/*
 * Says that all that has been added so far is one window, and takes @origin over. Every label set
 * gets the origin's host and custom labels.
 */
void profile_seal(struct profile *profile, struct origin *origin);

/* The host of all its windows; NULL if they are of several, or do not say. */
const char *profile_sole_host(const struct profile *profile);

/* The two must have no window in common. */
void profile_merge(struct profile *sum, const struct profile *profile, uint64_t weight);

/* Of the frames that one place may be rewritten as. */
#define PROFILE_MAX_INLINED 64

/*
 * @frames starts with a copy of @old. Changes that, or puts the frames that were inlined there
 * ahead of it, innermost first. Returns how many there are, 1 + PROFILE_MAX_INLINED at most.
 */
typedef uint32_t place_rewriter(void *data, const struct place *old, struct place *frames);

/* Replaces *@profile. Stacks get all frames of a place; branches and instructions the outermost. */
void profile_rewrite(struct profile **profile, place_rewriter *rewrite, void *data);
