/* SPDX-License-Identifier: GPL-2.0-only */
/* Has questions answered elsewhere, so that no file can harm the agent or hold up its loop. */
#pragma once

#include "base/error.h"
#include "symbols/question.h"

struct symbolizer;

int symbolizer_new(struct symbolizer **result, struct error *error);

/* Frees the questions still with it, and ends its processes. */
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_OWNED(symbolizer)

/* Starts a parser process now, rather than at the first question for one. */
int symbolizer_prepare(struct symbolizer *symbolizer, struct error *error);

/* Whether a parser process has had to do without seccomp. */
bool symbolizer_lacks_seccomp(const struct symbolizer *symbolizer);

/* Takes the question over. */
void symbolizer_ask(struct symbolizer *symbolizer, struct question *question);

/* Readable when symbolizer_take() has something to do. */
int symbolizer_fd(const struct symbolizer *symbolizer);

/* Gives back a question that has its answer or has failed, or NULL. Call it until it does. */
struct question *symbolizer_take(struct symbolizer *symbolizer);

/* The same, but it blocks until there is one. */
struct question *symbolizer_wait(struct symbolizer *symbolizer);
