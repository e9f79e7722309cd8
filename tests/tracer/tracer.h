/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* decode.c */

/* The most that decode() reads. */
#define INSTRUCTION_BYTES 16

struct instruction {
	unsigned int type;   /* PERF_BR_*; PERF_BR_UNKNOWN if it is no branch */
	unsigned int length; /* of a conditional branch only */
};

struct instruction decode(const uint8_t *code);

/* writer.c. All of these exit on failure. */

void writer_open(const char *path, bool with_types);
void writer_add_process(pid_t pid);
void writer_add_sample(pid_t pid, uint64_t ip, const struct perf_branch_entry *newest_first,
		       unsigned int count);
void writer_close(void);
