/* SPDX-License-Identifier: GPL-2.0-only */
/* What sysfs and /proc/cpuinfo say about a machine's means of sampling. */
#pragma once

#include "base/util.h"
#include "pmu/cpus.h"

enum architecture {
	ARCH_OTHER,
	ARCH_X86,
	ARCH_ARM64,
	ARCH_RISCV,
};

/* The PMU of one kind of core. */
struct core_pmu {
	char name[64];
	uint32_t type;
	struct cpus cpus;
	unsigned int branch_depth; /* 0: no branch recorder */
};

struct machine {
	enum architecture architecture;
	bool is_virtual;
	bool has_ctr;	  /* the RISC-V ISA string lists Ssctr */
	bool has_precise; /* PEBS or IBS */
	GArray *cores;	  /* struct core_pmu */
};

/* @root is put before /sys and /proc; @uname_machine is what `uname -m` prints there. */
struct machine *machine_describe(const char *root, const char *uname_machine);
struct machine *machine_describe_this(void);
void machine_free(struct machine *machine);
DEFINE_OWNED(machine)

/* The deepest recorder, or 0 if some kind of core has none. */
unsigned int machine_branch_depth(const struct machine *machine);
