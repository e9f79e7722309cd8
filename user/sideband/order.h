/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts perf records, which each CPU writes on its own, back in order of time. */
#pragma once

#include "base/util.h"

#include <linux/perf_event.h>

struct order {
	GArray *queue;
	GByteArray *records; /* in the order of their pushing */
	uint64_t newest;     /* the latest time ever pushed */
	size_t bytes;	     /* now queued */
	bool is_sorted;
};

/* Returns 0, or a negative errno that ends the flush. */
typedef int (*order_handler)(void *data, const struct perf_event_header *record, uint64_t time);

void order_init(struct order *order);
void order_clear(struct order *order);

/* Queues a copy of @record. */
void order_push(struct order *order, const struct perf_event_header *record, uint64_t time);

/* Asks about the records up to and including @time, newest first, and drops those not to @keep. */
void order_filter(struct order *order, uint64_t time,
		  bool (*keep)(void *data, const struct perf_event_header *record, uint64_t time),
		  void *data);

/* Hands over the records up to and including @time. Equal times keep the order of pushing. */
int order_flush(struct order *order, uint64_t time, order_handler handler, void *data);
