/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "base/error.h"

/* Returns a listening socket, and its numeric address in @bound for the caller to free. */
int listen_on(const char *address, char **bound, struct error *error);
