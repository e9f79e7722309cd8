/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Unpacks the records of `perf record -z`. The compressed records together hold one zstd stream,
 * and a record inside it may start in one of them and end in the next.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

struct inflater;

struct inflater *inflater_new(void);
void inflater_free(struct inflater *inflater);

/* Copies the payload of a compressed record. inflater_next() must have used up the last one. */
void inflater_feed(struct inflater *inflater, const void *bytes, size_t size);

/* Returns 1 with a record in @record, which has room for any; 0 for more input; or -EBADMSG. */
int inflater_next(struct inflater *inflater, struct perf_event_header *record);

/* Whether it holds the start of a record whose end never came. */
bool inflater_is_midway(const struct inflater *inflater);
