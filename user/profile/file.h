/* SPDX-License-Identifier: GPL-2.0-only */
/* The profile file: a version, then the message, compressed and checksummed. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define PROFILE_VERSION 1
#define PROFILE_SUFFIX	".skid"

/* Of a file, and of each of its two parts once uncompressed. */
#define PROFILE_MAX_SIZE (256 * MIB)

/* @name says in errors which profile is meant. */
int profile_encode(const struct profile *profile, const char *name, GBytes **result,
		   struct error *error);
int profile_decode(GBytes *file, const char *name, struct profile **result, struct error *error);

/* Gives a profile that has the origins and nothing else, which is much quicker. */
int profile_decode_origins(GBytes *file, const char *name, struct profile **result,
			   struct error *error);

static inline const char *input_name(const char *path)
{
	return g_str_equal(path, "-") ? "standard input" : path;
}

/* The bytes of a file that starts like a profile. */
int profile_load(const char *path, GBytes **result, struct error *error);

/* Loads and decodes. */
int profile_read(const char *path, struct profile **result, struct error *error);
