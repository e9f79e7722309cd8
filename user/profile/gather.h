/* SPDX-License-Identifier: GPL-2.0-only */
/* From the agent's short windows into a profile. This is where runtime addresses are left behind.
 */
#pragma once

#include "profile/profile.h"
#include "profile/window.h"

/* The locations must have been named. */
void profile_gather(struct profile *profile, const struct window *window);
