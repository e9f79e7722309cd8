// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/cache.h"

#include <sys/syscall.h>

#define MAX_BYTES   (64 * MIB)
#define MAX_ENTRIES 4096
#define MAX_IDLE    (120 * NS_PER_SEC)

struct entry {
	struct cached cached;
	const char *purpose;
	uint64_t used;
	struct timespec changed; /* the file, at the last cache_get_current() */
};

static GQueue entries; /* the last used first */

struct cached *cache_get(const char *purpose, int fd)
{
	struct entry *entry = NULL;
	struct stat status = {};

	/* glibc's fstat() makes a call that can also take a path, which the parser may not. */
	syscall(SYS_fstat, fd, &status);
	for (GList *link = entries.head; link; link = link->next) {
		struct entry *other = link->data;

		if (other->cached.status.st_ino == status.st_ino &&
		    other->cached.status.st_dev == status.st_dev &&
		    g_str_equal(other->purpose, purpose)) {
			entry = other;
			g_queue_delete_link(&entries, link);
			break;
		}
	}
	entry = entry ?: g_new0(struct entry, 1);
	entry->cached.status = status;
	entry->purpose = purpose;
	entry->used = now_ns();
	g_queue_push_head(&entries, entry);
	return &entry->cached;
}

struct cached *cache_get_current(const char *purpose, int fd)
{
	struct cached *cached = cache_get(purpose, fd);
	struct timespec *changed = &((struct entry *)cached)->changed;

	if (cached->value && memcmp(changed, &cached->status.st_ctim, sizeof(*changed)) != 0)
		cached->destroy(g_steal_pointer(&cached->value));
	*changed = cached->status.st_ctim;
	return cached;
}

void cache_trim(void)
{
	uint64_t now = now_ns();
	struct entry *oldest;
	size_t size = 0;

	for (const GList *link = entries.head; link; link = link->next)
		size += ((const struct entry *)link->data)->cached.size;
	while ((oldest = g_queue_peek_tail(&entries)) &&
	       (size > MAX_BYTES || entries.length > MAX_ENTRIES ||
		now - oldest->used > MAX_IDLE)) {
		size -= oldest->cached.size;
		if (oldest->cached.value)
			oldest->cached.destroy(oldest->cached.value);
		g_free(g_queue_pop_tail(&entries));
	}
}
