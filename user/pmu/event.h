/* SPDX-License-Identifier: GPL-2.0-only */
/* perf's generic hardware and software events. */
#pragma once

#include "base/error.h"

#include <linux/perf_event.h>
#include <stdint.h>

struct event {
	const char *name;
	const char *alias; /* or NULL */
	uint32_t type;
	uint64_t config;
};

/* The error lists the valid names. */
int event_by_name(const char *name, const struct event **result, struct error *error);

/* NULL if it is no generic event. */
const struct event *event_by_config(uint32_t type, uint64_t config);
