/* SPDX-License-Identifier: GPL-2.0-only */
/* A set of stretches of addresses, such as a binary's functions, in a GArray of struct span. */
#pragma once

#include "base/util.h"

struct span {
	uint64_t start;
	uint64_t end; /* exclusive */
};

void spans_add(GArray *spans, uint64_t start, uint64_t end);

/* Sorts them, and joins those that overlap but not those that only touch. Lookups need this. */
void spans_settle(GArray *spans);

/* Counts the starts and ends up to @address. So it is odd in a span, and even between two. */
size_t spans_zone(const GArray *spans, uint64_t address);

static inline bool spans_hold(const GArray *spans, uint64_t address)
{
	return spans_zone(spans, address) % 2;
}
