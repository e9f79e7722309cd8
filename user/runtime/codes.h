/* SPDX-License-Identifier: GPL-2.0-only */
/* The interpreted functions that the BPF program has sent, by their IDs. */
#pragma once

#include "attribute/binary.h"
#include "interpreting.h"

/* Past this, no more are taken. */
#define MAX_CODE_BYTES (12 * MIB)

struct codes {
	GHashTable *by_id;
	GHashTable *sources; /* struct mapped_binary, by path */
	size_t bytes;	     /* that both take */
	uint64_t swept;	     /* when the unused last went */
};

void codes_init(struct codes *codes);

/* No place may still be in one of its sources. */
void codes_clear(struct codes *codes);

/* Only the sizes in @message are trusted. */
void codes_add(struct codes *codes, const struct skid_code *message);

/*
 * Returns false for a frame that is not to be shown. The place is unknown if its code has not come.
 * It has its function, which holds until codes_expire(), and is not yet a use of its binary.
 */
bool codes_locate(const struct codes *codes, const struct skid_runtime_frame *frame,
		  struct mapped_place *place);

/*
 * Once a batch, when all samples from before @horizon have been located. Returns true if the BPF
 * program must forget at once which codes it has sent.
 */
bool codes_expire(struct codes *codes, uint64_t horizon);
