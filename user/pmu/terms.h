/* SPDX-License-Identifier: GPL-2.0-only */
/* What stands between the slashes of an event. For syntax.c. */
#pragma once

#include "pmu/syntax.h"

/*
 * Applies @terms to @spec, whose PMU is set, or else its generic event. Returns -ENOENT if the PMU
 * lacks an event or a field that they name.
 */
int terms_apply(GPtrArray *pmus, const char *terms, struct event_spec *spec, struct error *error);

/* Reads "r00c4". */
bool parse_raw(const char *text, uint64_t *config);
