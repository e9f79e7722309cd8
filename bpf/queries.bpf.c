// SPDX-License-Identifier: GPL-2.0-only
/* Questions that only a BPF helper can answer. These programs are test-run, and never attached. */
#define BPF_NO_PRESERVE_ACCESS_INDEX

#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

/* Room for the kernel's KSYM_SYMBOL_LEN. */
char symbol[1024];

SEC("raw_tp")
int name_address(struct bpf_raw_tracepoint_args *ctx)
{
	static const char format[] = "%pS";
	__u64 address = ctx->args[0];

	return bpf_snprintf(symbol, sizeof(symbol), format, &address, sizeof(address)) > 0;
}

SEC("raw_tp")
int try_snapshot(void *ctx)
{
	__u64 record[3] = {};

	return bpf_get_branch_snapshot(record, sizeof(record), 0) >= 0;
}
