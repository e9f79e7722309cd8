/* SPDX-License-Identifier: GPL-2.0-only */
/* The record types that perf and other tools add to the kernel's, from tools/lib/perf. */
#pragma once

enum tool_record {
	RECORD_FIRST_OF_TOOLS = 64,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_FIRST_OF_SIMPLEPERF = 32768,
};

/* Each range has room for types that are yet to come. Anything else is corruption. */
#define RECORD_TYPES_PER_RANGE 128
