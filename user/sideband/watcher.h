/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows what every process maps: from /proc at first, then from a side-band ring per CPU. */
#pragma once

#include "base/error.h"
#include "base/util.h"
#include "program/program.h"
#include "sideband/sideband.h"

struct watcher;

/* It starts with no CPU, and has delivered only the kernel's mapping. */
int watcher_new(unsigned int nr_cpus, struct sideband_sink sink, struct watcher **result,
		struct error *error);
void watcher_free(struct watcher *watcher);

/* Readable when there is something for watcher_poll(). */
int watcher_fd(const struct watcher *watcher);

/* Makes that so whenever @program asks for it. Any earlier program must have stopped sampling. */
int watcher_listen(struct watcher *watcher, const struct program *program, struct error *error);

/* Whether @cpu is watched, and has been online ever since. */
bool watcher_has_cpu(const struct watcher *watcher, unsigned int cpu);

/* Starts to watch @cpu, on which changes may have gone unseen from @since on. */
int watcher_add_cpu(struct watcher *watcher, unsigned int cpu, uint64_t since);

/* Delivers the modules that have been loaded, at the earliest at @since. */
void watcher_check_modules(struct watcher *watcher, uint64_t since);

/* Delivers all changes up to now. After a gap, that is everything in /proc. */
void watcher_poll(struct watcher *watcher);

/* The records that the kernel has reported lost since the last call. */
uint64_t watcher_take_lost(struct watcher *watcher);

/* The CPU time that watcher_poll() has taken since the last call. */
uint64_t watcher_take_cpu_ns(struct watcher *watcher);
