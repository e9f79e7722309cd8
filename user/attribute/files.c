// SPDX-License-Identifier: GPL-2.0-only
#include "attribute/files.h"

#include "symbols/search.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/mman.h>

int files_root(uint32_t tid)
{
	g_autofree char *path = tid ? g_strdup_printf("/proc/%u/root", tid) : g_strdup("/");

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Those of /proc and tracefs, some of which a read would drain, have a size of 0. */
static int if_regular(int fd, struct stat *status)
{
	if (fd >= 0 &&
	    (patient_stat(fd, status) < 0 || !S_ISREG(status->st_mode) || !status->st_size))
		fd_cleanup(&fd);
	return fd;
}

static dev_t device_of(int fd)
{
	struct stat status;

	return patient_stat(fd, &status) == 0 ? status.st_dev : 0;
}

int files_find(int root, const char *path, dev_t device, struct stat *status)
{
	return if_regular(patient_find(root, path, 0, device), status);
}

int files_find_entry(int directory, const char *name, struct stat *status)
{
	return if_regular(patient_find(directory, name, O_NOFOLLOW, device_of(directory)), status);
}

int files_find_here(const char *path, struct stat *status)
{
	return if_regular(open(path, O_PATH | O_CLOEXEC), status);
}

/* A program may be overwritten in place between its exit and the naming of its samples. */
static bool is_rewritten(const struct mapped_binary *binary)
{
	const struct stat *then = &binary->status;
	struct stat now;

	return then->st_ino && patient_stat(binary->fd, &now) == 0 &&
	       (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

int files_of_binary(const struct mapped_binary *binary)
{
	return is_rewritten(binary) ? -1 : fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);
}

bool files_unchanged(const struct stat *a, const struct stat *b)
{
	/* The time of the last change also tells a reused inode from its former self. */
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

int files_vdso(void)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	owned(fd) int fd = vdso ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	size_t size;

	if (fd < 0)
		return -1;
	size = vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize;
	return write(fd, vdso, size) == (ssize_t)size ? fd_take(&fd) : -1;
}

/* The kernel's own files pass for regular ones, but to read one may drain a log or poke a device.
 */
static bool holds_stored_data(int fd)
{
	long filesystem = patient_filesystem(fd);

	return filesystem != -1 && filesystem != PROC_SUPER_MAGIC && filesystem != SYSFS_MAGIC;
}

static void add_debug_under(uint32_t tid, char **paths, const struct stat *program,
			    struct request *request)
{
	owned(fd) int root = files_root(tid);

	for (; root >= 0 && *paths && request->nr_debug_fds < MAX_DEBUG_FILES; paths++) {
		struct stat status;
		owned(fd) int found = files_find(root, *paths, program->st_dev, &status);

		if (found >= 0 && files_open_to(&status, program->st_uid) &&
		    holds_stored_data(found))
			request->debug_fds[request->nr_debug_fds++] = fd_take(&found);
	}
}

bool files_are_fleeting(struct mapped_binary *binary)
{
	g_autofree char *path = NULL;
	struct stat theirs, ours;

	if (binary->identity || binary->last_asked_tid == binary->tid)
		return false;
	binary->last_asked_tid = binary->tid;
	path = g_strdup_printf("/proc/%u/ns/mnt", binary->tid);
	return stat(path, &theirs) == 0 && stat("/proc/self/ns/mnt", &ours) == 0 &&
	       theirs.st_ino != ours.st_ino;
}

void files_add_debug(const struct mapped_binary *binary, struct request *request)
{
	g_auto(GStrv) paths = search_debug_paths(binary->path, binary->identity);
	struct stat program;

	if (patient_stat(binary->fd, &program) < 0)
		return;
	add_debug_under(0, paths, &program, request);
	if (binary->tid)
		add_debug_under(binary->tid, paths, &program, request);
}
