/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <linux/perf_event.h>

#define MAX_RECORDS 256

/* What the two BPF helpers gave for one sample. Each size is in bytes, or a negative errno. */
struct helper_results {
	__u64 ip;
	__s64 snapshot_size;
	__s64 records_size;
	struct perf_branch_entry snapshot[MAX_RECORDS];
	struct perf_branch_entry records[MAX_RECORDS];
};
