/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives locations their functions: from earlier answers, or by asking symbols/. */
#pragma once

#include "attribute/object.h"
#include "base/error.h"

struct namer;

/* @warn is told, seldom and in a line, when files are not read as they should be. */
int namer_new(struct objects *objects, void (*warn)(const char *text), struct namer **result,
	      struct error *error);
void namer_free(struct namer *namer);

/* Starts a parser, and gets ready to name the kernel, so that no window has to wait. */
int namer_prepare(struct namer *namer, struct error *error);

/* Readable when there is something for namer_collect(). */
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
