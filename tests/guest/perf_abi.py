# SPDX-License-Identifier: GPL-2.0-only
"""The enumerations of linux/perf_event.h that the guests' tests use."""

import enum

# enum perf_event_sample_format
Field = enum.IntFlag("Field", "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW "
                     "BRANCH_STACK REGS_USER STACK_USER WEIGHT DATA_SRC")

# enum perf_branch_sample_type, the PERF_BR_* types and the PERF_BR_PRIV_* levels
Want = enum.IntFlag("Want", "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX "
                    "COND CALL_STACK IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX "
                    "PRIV_SAVE COUNTERS")
Type = enum.IntEnum("Type", "UNKNOWN COND UNCOND IND CALL IND_CALL RET SYSCALL SYSRET COND_CALL "
                    "COND_RET ERET IRQ", start=0)
Priv = enum.IntEnum("Priv", "UNKNOWN USER KERNEL", start=0)

RECORD_SAMPLE = 9
RECORD_LOST_SAMPLES = 13

MISC_CPUMODE_MASK = 7
MISC_USER = 2
MISC_EXACT_IP = 1 << 14

# Entries of a call chain from here up are markers, not addresses.
CONTEXT_MAX = 2**64 - 4095
