/* SPDX-License-Identifier: GPL-2.0-only */
/* Addresses are "HOST:PORT", "[IPV6]:PORT" or ":PORT". Any other gives ERROR_USAGE. */
#pragma once

#include "base/error.h"

int listen_check(const char *address, struct error *error);

/* Returns a listening socket. */
int listen_on(const char *address, struct error *error);

/* The address that a socket is bound to. The caller frees it. */
char *listen_describe(int fd);
