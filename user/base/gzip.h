/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <glib.h>

/* At the quickest level: the daemon pays for it. */
GBytes *gzip(const void *bytes, size_t size);
