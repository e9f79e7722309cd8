/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the parser keeps of a file from one request to the next, because making it again would be
 * costly. It may be gone at any request, so no reply depends on it.
 */
#pragma once

#include "base/util.h"

#include <sys/stat.h>

struct cached {
	void *value; /* NULL in a new entry, for the caller to fill */
	GDestroyNotify destroy;
	size_t size;
	struct stat status; /* of the file, now */
};

/* The entry for one @purpose of the file in @fd. It holds until cache_trim(). */
struct cached *cache_get(const char *purpose, int fd);

/* The same, but emptied if the file has changed since it was filled. */
struct cached *cache_get_current(const char *purpose, int fd);

/* Between requests: lets go of what has not been used for long, and of what is over the limit. */
void cache_trim(void);
