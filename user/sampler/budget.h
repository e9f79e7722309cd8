/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the share of the planned sampling rate that a CPU budget pays for. Arithmetic only. */
#pragma once

#include "base/util.h"

struct budget {
	double share;

	/* private; all in ns */
	double warm_up;	  /* what is left of it */
	double overdraft; /* what was spent beyond the budget, and has not been saved since */
	double elapsed, spent, fixed; /* since the last verdict */
	double overdrawn_for,
		overdrawn_from; /* since the overdraft began, or the share last changed */
};

/* At the full rate, and blind to what the first seconds cost. */
void budget_init(struct budget *budget);

/*
 * Books @spent ns of CPU time over @elapsed ns, against an allowance of @cpus, and returns whether
 * the share has changed. It never falls below @least_share. @fixed is the part of @spent that is
 * known to be the same at any rate.
 */
bool budget_book(struct budget *budget, uint64_t elapsed, uint64_t spent, uint64_t fixed,
		 double cpus, double least_share);
