/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads the BPF programs, and owns their maps. sampler/ and replay/ feed them; drain/ reads them.
 */
#pragma once

#include "base/error.h"
#include "base/util.h"
#include "interpreting.h"
#include "overflows.h"
#include "process_marks.h"
#include "program/tracing.h"
#include "program/unwind_maps.h"
#include "settings.h"
#include "tables.h"

#define MIN_TABLE_SLOTS 2

struct program_options {
	bool replay;		  /* load the replay entry point instead of the live one */
	unsigned int nr_cpus;	  /* live: the highest CPU that can be sampled, plus one */
	unsigned int table_slots; /* a power of two that caps each table; 0 for the full size */
	uint64_t rate;		  /* live: about how many samples each CPU takes in a second */
	/* Of these, the masks and the wakeup mark are worked out here. */
	struct skid_settings settings;
};

struct program {
	struct bpf_object *object;
	int entry_fd;
	int active_bank_fd;
	unsigned int nr_cpus;
	unsigned int sample_slots;
	unsigned int branch_slots;	  /* 0 without branch accounting */
	struct skid_filter *filter;	  /* live */
	struct skid_overflows *overflows; /* live: by CPU, then by event */
	size_t overflows_size;
	struct unwind_maps unwinding;	 /* live */
	struct tracing *tracing;	 /* live */
	unsigned int nr_events;		 /* live */
	struct skid_runtimes *runtimes;	 /* live, unless stacks are off */
	int notify_fd;			 /* live: a BPF ring; see bpf/notify.h */
	struct skid_process_mark *marks; /* live: PROCESS_MARKS of them */
	struct skid_sample *replayed;	 /* replay: REPLAY_SLOTS samples for program_replay() */
	int *ring_fds;			 /* one per CPU */
	size_t bank_size;		 /* per CPU */
	struct {
		int fd;
		char *memory;
	} banks[2];
};

int program_load(const struct program_options *options, struct program **result,
		 struct error *error);
void program_free(struct program *program);
DEFINE_OWNED(program)

static inline struct skid_bank *program_bank(const struct program *program, unsigned int bank,
					     unsigned int cpu)
{
	return (struct skid_bank *)(program->banks[bank].memory + cpu * program->bank_size);
}

/* Makes @bank the one that is counted into. On return, no program still uses the other. */
int program_activate(struct program *program, unsigned int bank, struct error *error);

/* Tells the live program which of the settings' events the perf event with this @id is. */
int program_add_event(struct program *program, uint64_t id, uint32_t number);
void program_remove_event(struct program *program, uint64_t id);

/* Accounts the first @nr of the replayed samples. The ring holds what one call can send. */
int program_replay(struct program *program, unsigned int nr, struct error *error);
