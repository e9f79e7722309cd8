// SPDX-License-Identifier: GPL-2.0-only
#include "sampler/budget.h"

/* The first batches pay for naming everything that runs. */
#define WARM_UP (5.0 * NS_PER_SEC)

#define VERDICT_INTERVAL (2.9 * NS_PER_SEC)

/* A burst, such as reading one huge symbol table, may draw on so much of the allowance. */
#define MAX_OVERDRAFT (30.0 * NS_PER_SEC)

/* In parts of the allowance: what a change aims for, and below what the rate rises again. */
#define TARGET	    0.9
#define RAISE_BELOW 0.8

/* A lower rate saves none of the fixed cost, which may therefore claim only this part. */
#define MAX_FIXED 0.5

void budget_init(struct budget *budget)
{
	*budget = (struct budget){ .share = 1, .warm_up = WARM_UP };
}

/*
 * Each step takes all cost to be proportional to the rate. Some is fixed, so a step falls short in
 * either direction, and the share settles without swinging.
 */
bool budget_book(struct budget *budget, uint64_t elapsed, uint64_t spent, uint64_t fixed,
		 double cpus, double least_share)
{
	double before = budget->share, limit = MAX_OVERDRAFT * cpus, load;

	if (budget->warm_up > 0) {
		budget->warm_up -= (double)elapsed;
		return false;
	}
	budget->elapsed += (double)elapsed;
	budget->spent += (double)spent;
	budget->fixed += (double)MIN(fixed, spent);
	if (budget->elapsed < VERDICT_INTERVAL)
		return false;

	budget->spent -= MAX(budget->fixed - MAX_FIXED * budget->elapsed * cpus, 0);
	load = MAX(budget->spent, 1) / (budget->elapsed * cpus);
	budget->overdraft = MAX(budget->overdraft + budget->spent - budget->elapsed * cpus, 0);
	budget->overdrawn_for += budget->elapsed;
	/* The end of a batch pays for many seconds at once, so a cut goes by the longer view. */
	if (budget->overdraft > limit)
		load = 1 + (budget->overdraft - budget->overdrawn_from) /
				   (budget->overdrawn_for * cpus);
	if (budget->overdraft > limit || load < RAISE_BELOW)
		budget->share = CLAMP(budget->share * TARGET / load, least_share, 1);
	if (budget->share != before || !budget->overdraft || budget->overdraft > limit) {
		budget->overdrawn_from = budget->overdraft = MIN(budget->overdraft, limit);
		budget->overdrawn_for = 0;
	}
	budget->elapsed = budget->spent = budget->fixed = 0;
	return budget->share != before;
}
