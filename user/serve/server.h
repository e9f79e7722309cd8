/* SPDX-License-Identifier: GPL-2.0-only */
/* An HTTP server inside the event loop. */
#pragma once

#include "base/error.h"
#include "base/util.h"

#include <systemd/sd-event.h>

#define DEFAULT_LISTEN "127.0.0.1:9731"

struct route {
	const char *path;
	const char *content_type; /* NULL: plain text */
	/* Appends the body, and returns the HTTP status. */
	unsigned int (*get)(void *data, GString *body);
};

struct server;

/*
 * Binds "HOST:PORT", "[IPV6]:PORT" or ":PORT". Returns ERROR_USAGE if it is none of those. Requests
 * are answered once @loop runs. @routes ends with an empty one, and must outlive the server.
 */
int server_new(const char *address, sd_event *loop, const struct route *routes, void *data,
	       struct server **result, struct error *error);
void server_free(struct server *server);
DEFINE_OWNED(server)

/* Where it listens, with the port that the kernel chose if 0 was asked for. */
const char *server_address(const struct server *server);
