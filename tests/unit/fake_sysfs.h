/* SPDX-License-Identifier: GPL-2.0-only */
/* A temporary tree that stands in for /sys. */
#pragma once

#include "base/util.h"

struct sysfs_file {
	const char *path; /* relative to bus/event_source/devices; from /sys if it starts with / */
	const char *text;
};

/* Returns the root to put before /sys. @files ends with an empty row. */
char *fake_sysfs_new(const struct sysfs_file *files);
void fake_sysfs_write(const char *root, const char *path, const char *text);

/* Removes the tree, and frees @root. */
void fake_sysfs_free(char *root);
