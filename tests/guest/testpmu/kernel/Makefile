# SPDX-License-Identifier: GPL-2.0-only
obj-y += counters.o ibs.o ibs_memory.o inject.o models.o pebs.o power.o recorder.o report.o
obj-y += sysfs.o unit.o
