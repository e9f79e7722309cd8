/* SPDX-License-Identifier: GPL-2.0-only */
/* Small files that hold secrets, for both ends of HTTP. The caller frees what it gets. */
#pragma once

#include "base/error.h"

/* A text of at most 1 MiB. @option names it in errors. */
int secret_read(const char *option, const char *path, char **result, struct error *error);

/* A bearer token: one word, without the blanks and byte-order mark that an editor may add. */
int token_read(const char *option, const char *path, char **result, struct error *error);
