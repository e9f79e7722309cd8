/* SPDX-License-Identifier: GPL-2.0-only */
/* Answers questions on a thread of its own, so that no file can hold up the event loop. */
#pragma once

#include "base/error.h"
#include "symbols/question.h"

struct symbolizer;

int symbolizer_new(struct symbolizer **result, struct error *error);

/* Frees the questions still with it. A thread that is stuck in a file is left behind. */
void symbolizer_free(struct symbolizer *symbolizer);

/* Takes the question over. */
void symbolizer_ask(struct symbolizer *symbolizer, struct question *question);

/* Readable when there are answers. */
int symbolizer_fd(const struct symbolizer *symbolizer);

/* Gives an answered question back, or NULL. Call it until it does. */
struct question *symbolizer_take(struct symbolizer *symbolizer);
