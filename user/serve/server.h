/* SPDX-License-Identifier: GPL-2.0-only */
/* An HTTP server inside the event loop. */
#pragma once

#include "serve/access.h"
#include "serve/exchange.h"

#define DEFAULT_LISTEN "127.0.0.1:9731"

struct server_options {
	const char *listen; /* "HOST:PORT", "[IPV6]:PORT" or ":PORT" */
	struct access_options access;
};

struct route {
	const char *path; /* a final '*' stands for anything */
	void (*get)(void *data, struct exchange *exchange);
	bool is_public; /* needs no token or certificate */
};

struct server;

/* Finds all that is wrong with the options, short of binding the address. */
int server_check(const struct server_options *options, struct error *error);

/*
 * Requests are answered once @loop runs. @routes ends with an empty one, and must outlive the
 * server. Returns ERROR_USAGE for options that make no sense.
 */
int server_new(const struct server_options *options, sd_event *loop, const struct route *routes,
	       void *data, struct server **result, struct error *error);
void server_free(struct server *server);
DEFINE_OWNED(server)

/*
 * Reads the secrets again. If they or the address have changed, open connections are closed. After
 * a failure all is as it was.
 */
int server_configure(struct server *server, const struct server_options *options,
		     struct error *error);

/* As in "http://127.0.0.1:9731", with the port that the kernel chose if 0 was asked for. */
const char *server_url(const struct server *server);
