/* SPDX-License-Identifier: GPL-2.0-only */
/* One request and its reply, as a route sees them. */
#pragma once

#include "base/util.h"

#include <microhttpd.h>
#include <systemd/sd-event.h>

/* Each connection has one, which serves request after request. */
struct exchange {
	const char *path;

	/* private */
	struct MHD_Connection *connection;
	sd_event_source *timer; /* that runs libmicrohttpd */
	enum {
		EXCHANGE_RECEIVING,
		EXCHANGE_DEFERRED,
		EXCHANGE_SENDING,
		EXCHANGE_CUT_OFF,
	} state;
	uint64_t since; /* in that state */
	bool has_headers;
	struct MHD_Response *response;
	unsigned int status;
	void (*cancel)(void *data);
	void *cancel_data;
	GList link;
};

/* From the query string, decoded; NULL if it is absent or empty. */
const char *exchange_argument(const struct exchange *exchange, const char *name);

/* The quality, from 0 to 1, that a header such as Accept gives @choice by name. */
double exchange_preference(const struct exchange *exchange, const char *header, const char *choice);

/* A route must call one of these three, or defer. This takes a reference of its own to @body. */
void exchange_reply(struct exchange *exchange, const char *content_type, GBytes *body);

/* Takes @fd over. */
void exchange_reply_file(struct exchange *exchange, int fd, uint64_t size);

/* Plain text, to which a newline is added. */
__attribute__((format(printf, 3, 4))) void
exchange_say(struct exchange *exchange, unsigned int status, const char *format, ...);

/* Adds to the reply that has just been made. */
void exchange_add_header(struct exchange *exchange, const char *name, const char *value);

/* Promises a reply later. If the server stops first, it calls @cancel instead. */
void exchange_defer(struct exchange *exchange, void (*cancel)(void *data), void *data);
