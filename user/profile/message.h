/* SPDX-License-Identifier: GPL-2.0-only */
/* A profile as the message of profile.proto. Windows and counts are packed apart. */
#pragma once

#include "profile/profile.h"

/* Equal profiles give equal bytes, in whatever order they were added up. */
GBytes *message_pack_windows(const struct profile *profile);
GBytes *message_pack_counts(const struct profile *profile);

/*
 * Adds what a message holds to @profile. Returns NULL, or what is wrong with the message, after
 * which the profile is good only for freeing.
 */
const char *message_unpack(struct profile *profile, const void *bytes, size_t size);
