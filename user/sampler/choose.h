/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the best choice of a plan that the kernel accepts. */
#pragma once

#include "pmu/plan.h"

/* Opens a system-wide event on @cpu. Returns its descriptor. */
int perf_open(const struct perf_event_attr *attr, unsigned int cpu);

/* Explains a failure @r of perf_open(), and returns it. */
int perf_open_failed(int r, const char *what, struct error *error);

/* Leaves nothing open. @sources says what is active, and why the better choices are not. */
int choose(const struct machine *machine, const struct wishes *wishes, struct choice *result,
	   struct sources *sources, struct error *error);
