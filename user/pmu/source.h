/* SPDX-License-Identifier: GPL-2.0-only */
/* What the agent draws on, and why not on the rest: for the log, probe and skidless_source_info. */
#pragma once

#include <stddef.h>

enum source_state {
	SOURCE_ACTIVE,
	SOURCE_UNAVAILABLE, /* the machine cannot give it */
	SOURCE_OFF,	    /* it is not being asked for */
};

struct source {
	const char *name;
	enum source_state state;
	/* Empty if active; else the cause, then the remedy. Interned, so keep their number small.
	 */
	const char *reason;
};

struct sources {
	struct source rows[448]; /* MAX_COUNTED_PMUS, and those of sampling */
	size_t nr;
};

/* Adds a row, or replaces the one of that name. @name must outlive it; @reason may be NULL. */
void sources_set(struct sources *sources, const char *name, enum source_state state,
		 const char *reason);

const char *source_state_name(enum source_state state);
