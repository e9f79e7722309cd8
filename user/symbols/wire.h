/* SPDX-License-Identifier: GPL-2.0-only */
/* What the agent and its parser process say to each other. Both ends are the same binary. */
#pragma once

#include "symbols/question.h"

#include <sys/socket.h>

/* The file and its debug files. They travel with the first byte of a question. */
#define WIRE_MAX_FDS (1 + MAX_DEBUG_FILES)

union wire_control {
	struct cmsghdr header;
	char space[CMSG_SPACE(WIRE_MAX_FDS * sizeof(int))];
};

/* The offsets follow it. */
struct wire_question {
	uint32_t kind;
	uint32_t nr_offsets;
	uint32_t wants_all;
	char anchor[128]; /* empty for none */
};

/* Starts whatever the parser sends: first a struct confinement, and then the answers. */
typedef uint64_t wire_size;

GByteArray *wire_pack_question(const struct question *question);
GByteArray *wire_pack_answer(const struct question *question);

/* The size of the longest answer that @question can have. */
size_t wire_answer_limit(const struct question *question);

/*
 * Gives @question the answer in @bytes, which come from a process that has read a hostile file.
 * Returns false, and leaves it unanswered, unless they are an answer to that very question.
 */
bool wire_unpack_answer(struct question *question, const void *bytes, size_t size);
