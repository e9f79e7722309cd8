/* SPDX-License-Identifier: GPL-2.0-only */
/* Who may ask: the server's certificate, and the certificate or token that it wants of clients. */
#pragma once

#include "base/error.h"
#include "base/util.h"

#include <microhttpd.h>

/* Paths; each may be NULL. */
struct access_options {
	const char *tls_cert;
	const char *tls_key;
	const char *tls_client_ca;
	const char *token_file;
};

/* Their contents. */
struct access {
	char *cert;
	char *key;
	char *client_ca;
	char *token;
};

/* @access needs access_cleanup() whatever the result. */
int access_load(const struct access_options *options, struct access *access, struct error *error);
void access_cleanup(struct access *access);

bool access_equal(const struct access *a, const struct access *b);

/* Each is true if none is wanted. A browser can give the token as the password of any user. */
bool access_has_certificate(const struct access *access, struct MHD_Connection *connection);
bool access_has_token(const struct access *access, struct MHD_Connection *connection);
