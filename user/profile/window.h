/* SPDX-License-Identifier: GPL-2.0-only */
/* One window of counts, by service and location instead of by process and address. */
#pragma once

#include "attribute/attribute.h"

struct window_sample {
	const char *event;
	const char *service;
	uint32_t location; /* the index of the sampled place; its callers follow it */
	uint32_t depth;	   /* locations, 1 or more */
	uint64_t period;
	uint32_t count;
	bool exact;
};

struct window_branch {
	const char *service;
	uint32_t location; /* the index of the source; the target follows it */
	struct branch_facts facts;
};

struct window_instruction {
	const char *service;
	uint32_t location;
	struct precise_facts facts;
};

/* Rows may repeat a key; whoever reads them adds them up. */
struct window {
	GArray *samples;      /* struct window_sample */
	GArray *branches;     /* struct window_branch */
	GArray *instructions; /* struct window_instruction */
	GArray *locations; /* struct location. That of a caller is inside its call instruction. */
	GPtrArray *names;  /* the references behind the events and services */
	uint64_t drops[NR_DROPS];
};

/* @events has the name of each event in the contexts. @attribute must outlive the window. */
struct window *window_build(const struct counts *counts, const struct attribute *attribute,
			    const char *const *events);
void window_free(struct window *window);

static inline const struct location *window_location(const struct window *window, uint32_t index)
{
	return &g_array_index(window->locations, struct location, index);
}
