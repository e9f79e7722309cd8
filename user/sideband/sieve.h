/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Most short processes are gone before any sample meets them. Their starts and mappings are most
 * of the side band, and nothing will ever look at them, so they are taken out before they cost
 * anything.
 */
#pragma once

#include "process_marks.h"
#include "sideband/order.h"

struct sieve {
	const struct skid_process_mark *marks; /* PROCESS_MARKS of them */
	uint64_t since;			       /* they tell nothing of the time before */
};

/* No record up to @time may be missing from @order. */
void sieve_apply(const struct sieve *sieve, struct order *order, uint64_t time);
