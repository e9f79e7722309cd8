/* SPDX-License-Identifier: GPL-2.0-only */
/* The IBS registers, as they follow the capabilities in a sample's raw data. */
#pragma once

#include "testpmu.h"

#include <asm/amd-ibs.h>

enum {
	CONTROL,
	RIP
};
enum {
	OP_DATA = 2,
	OP_DATA2,
	OP_DATA3,
	OP_LINEAR,
	OP_PHYSICAL,
	OP_TARGET,
	NR_OP_REGISTERS
};
enum {
	FETCH_PHYSICAL = 2,
	FETCH_EXTENDED,
	NR_FETCH_REGISTERS
};

/* The one model without them is Zen 3, and has its errata. */
static inline bool has_zen4_extensions(const struct perf_event *event)
{
	return spec_of(event)->ibs_caps & IBS_CAPS_ZEN4;
}

static inline unsigned int op_source(const struct perf_event *event, const u64 *registers)
{
	union ibs_op_data2 data2 = { registers[OP_DATA2] };

	return data2.data_src_lo + (has_zen4_extensions(event) ? data2.data_src_hi * 8 : 0);
}

void testpmu_ibs_memory(struct perf_event *event, const u64 *registers,
			struct perf_sample_data *data);
