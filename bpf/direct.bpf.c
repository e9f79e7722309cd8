// SPDX-License-Identifier: GPL-2.0-only
/*
 * The live programs once more, with the loads of kernel_memory.h. A setting would not do, since
 * Linux 5.13 to 5.15 refuse a call to a function that they lack even where it cannot be reached.
 */
#define DIRECT_LOADS true
#define BPF_NO_KFUNC_PROTOTYPES

#include "live.bpf.c"
