/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives locations their functions: from earlier answers, or by asking symbols/. */
#pragma once

#include "attribute/object.h"
#include "base/error.h"

struct namer;

int namer_new(struct objects *objects, struct namer **result, struct error *error);
void namer_free(struct namer *namer);

/* Blocks until the kernel's symbols have been read, so that no window has to wait for them. */
void namer_preload_kernel(struct namer *namer);

/* Readable when there are answers. */
int namer_fd(const struct namer *namer);

/* Takes in the answers that have come. */
void namer_collect(struct namer *namer);

/*
 * Names what it can of a window's locations, and asks about the rest. Returns true when no more
 * answers are to come; until then, call it again after each namer_collect().
 */
bool namer_name(struct namer *namer, GArray *locations);

/* Moves on to the next window. The function names in the last one's locations end here. */
void namer_end_window(struct namer *namer);
