/* SPDX-License-Identifier: GPL-2.0-only */
/* One parser process, seen from the agent. Nothing here waits for it. */
#pragma once

#include "base/error.h"
#include "symbols/confine.h"
#include "symbols/request.h"

/* It is sent requests ahead, since on a busy host each turn that it takes waits for a CPU. */
#define MAX_PIPELINED 16

struct parser {
	pid_t pid;    /* 0: there is none */
	int epoll_fd; /* borrowed */
	int channel;
	int lifeline;
	bool is_ready; /* it has said how it is confined */
	struct confinement confinement;
	unsigned int ticks; /* for the caller: 0 when it gets ready, or moves on to a request */

	/* Oldest first. They are borrowed, and NULL once they have been withdrawn. */
	struct request *requests[MAX_PIPELINED];
	size_t reply_limits[MAX_PIPELINED];
	unsigned int nr_requests;

	GByteArray *out; /* the newest, until all of it is sent */
	size_t sent;
	bool awaits_room;
	GByteArray *in;
};

/* @epoll_fd becomes readable whenever there is something for parser_advance() to do. */
int parser_start(struct parser *parser, int epoll_fd, struct error *error);

/* Kills it. Returns its PID, for the caller to reap. */
pid_t parser_stop(struct parser *parser);

static inline bool parser_has_room(const struct parser *parser)
{
	return !parser->out && parser->nr_requests < MAX_PIPELINED;
}

/* The request must have a file, and the parser room. It may be @answered at once. */
void parser_ask(struct parser *parser, struct request *request, GQueue *answered);

/* Puts all requests but the one that it is working on at the head of @asked. */
void parser_withdraw(struct parser *parser, GQueue *asked);

/* Adds the requests that have their replies to @answered. After a failure, stop the parser. */
int parser_advance(struct parser *parser, GQueue *answered, struct error *error);
