/* SPDX-License-Identifier: GPL-2.0-only */
/* Profiles added up by function: what both the metrics and the report are made from. */
#pragma once

#include "export/tally.h"
#include "profile/profile.h"

/* The sums that need no bound. */
struct totals {
	GHashTable *events; /* a tally of samples by event */
	uint64_t branch_types[BRANCH_TYPES];
	uint64_t drops[NR_DROPS];
};

struct summary {
	struct totals totals;
	GHashTable *samples;  /* a tally by event, service, object and function */
	GHashTable *branches; /* a tally by the service, object and function of the source */
	bool with_callers;    /* fill VALUE_ON_STACK, which adds rows that have no samples */
};

struct summary *summary_new(bool with_callers);
void summary_free(struct summary *summary);
DEFINE_OWNED(summary)

/* The locations must have been named. */
void summary_add(struct summary *summary, const struct profile *profile);

const char *branch_type_name(unsigned int type);
const char *drop_name(enum skid_drop reason);
