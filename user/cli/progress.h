/* SPDX-License-Identifier: GPL-2.0-only */
/* A progress bar on standard error. It shows only on a terminal, and only once a job drags on. */
#pragma once

#include "base/util.h"

struct progress {
	uint64_t next_draw;
	bool drawn;
};

struct progress progress_start(void);

/* In bytes. Without a @total, it shows only how many are done. */
void progress_update(struct progress *progress, uint64_t done, uint64_t total);

/* Wipes the bar. */
void progress_end(struct progress *progress);
