/* SPDX-License-Identifier: GPL-2.0-only */
/* Branch edges by runtime address, summed over all processes, for `replay --edges`. */
#pragma once

#include "drain/counts.h"

/* A GHashTable, to be unreferenced as one. */
GHashTable *edges_new(void);

void edges_add(GHashTable *edges, const struct counts *counts);

/* A line for each edge, by address: "from to count mispredicts". */
void edges_print(GHashTable *edges, FILE *out);
