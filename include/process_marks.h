/* SPDX-License-Identifier: GPL-2.0-only */
/* What the BPF programs note of each process that they sample. */
#pragma once

#include "sample.h"

/* By PID. Where two processes clash, the agent only does work that it could have spared. */
#define PROCESS_MARKS 4096

struct skid_process_mark {
	__u64 sampled; /* the time of its last sample */
	__u64 layout;  /* a digest of its address space when the agent was last woken for it */
};
