/* SPDX-License-Identifier: GPL-2.0-only */
/* When to sample under a duty cycle. Arithmetic only. */
#pragma once

#include "base/util.h"

struct duty {
	uint64_t on, cycle; /* in ns. A cycle of 0 means always on. */
	bool resting;
	uint64_t offset; /* of the latest spell within its cycle */
};

/*
 * Ends a spell or a rest, and returns how long the next lasts. Each cycle has one spell, at a
 * random place, so that it keeps in step neither with the workload nor with other hosts.
 */
static inline uint64_t duty_turn(struct duty *duty)
{
	uint64_t room = duty->cycle - duty->on, rest_of_cycle = room - duty->offset;

	duty->resting = !duty->resting;
	if (!duty->resting)
		return duty->on;
	duty->offset = (uint64_t)(g_random_double() * (double)room);
	return rest_of_cycle + duty->offset;
}
