/* SPDX-License-Identifier: GPL-2.0-only */
/* The branch recorders, and what each allows. */
#pragma once

#include "pmu/choice.h"

struct recorder {
	const char *name;
	const char *only_event; /* the one event that it works with, or NULL for any */
	bool has_types;
	bool has_call_stacks;
	bool has_snapshots;
	bool has_stale_tails; /* see SAMPLE_STALE_TAIL */
};

/* NULL unless every kind of core has one. */
const struct recorder *recorder_of(const struct machine *machine);

/* The cause and the remedy, for a machine without. */
const char *recorder_why_not(const struct machine *machine);

enum recorder_use {
	RECORD_BRANCHES,
	RECORD_SNAPSHOTS,
	RECORD_CALL_STACKS,
};

/* Has @choice read the machine's recorder. */
void recorder_attach(struct choice *choice, const struct machine *machine, enum recorder_use use,
		     bool with_types);
