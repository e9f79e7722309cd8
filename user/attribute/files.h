/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Opening files whose paths profiled programs control. A path is first opened with O_PATH, which
 * neither blocks on a FIFO nor reaches a driver, and is read only once it is known to be a regular
 * file. Functions that return a descriptor return -1 for none.
 */
#pragma once

#include "attribute/binary.h"
#include "base/patient.h"

/* The root directory of thread @tid; the agent's own for 0. */
int files_root(uint32_t tid);

/* As patient_find(), but only a regular file, for which it fills @status. */
int files_find(int root, const char *path, dev_t device, struct stat *status);

/* The same for the entry @name of @directory, which must not be a symbolic link. */
int files_find_entry(int directory, const char *name, struct stat *status);

/*
 * Whether the contents of a file are no secret from @user. The agent can read more than a process
 * can, and must not show it, as names, what a link or a mount of its own making leads to.
 */
static inline bool files_open_to(const struct stat *status, uid_t user)
{
	return status->st_uid == user || (status->st_mode & S_IROTH);
}

/* @path as the agent sees it, through any kind of link. */
int files_find_here(const char *path, struct stat *status);

/* A descriptor of a binary's own file for a request, unless that has been written since. */
int files_of_binary(const struct mapped_binary *binary);

bool files_unchanged(const struct stat *a, const struct stat *b);

/* A copy of the agent's own vDSO, which is that of every 64-bit process. */
int files_vdso(void);

/*
 * Whether it has yet to be named, and its process sees other files than the agent does. It says so
 * once for each process.
 */
bool files_are_fleeting(struct mapped_binary *binary);

/* Adds the files that may hold the symbols of @binary, which must have its identity. */
void files_add_debug(const struct mapped_binary *binary, struct request *request);
