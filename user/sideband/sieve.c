// SPDX-License-Identifier: GPL-2.0-only
#include "sideband/sieve.h"

#include "sideband/cursor.h"
#include "sideband/sideband.h"

/* It goes from the newest record to the oldest, and so meets the end of an image first. */
struct pass {
	const struct sieve *sieve;
	GHashTable *ended; /* from the PID of each such image to when it was last needed */
	GHashTable
		*unseen; /* the PIDs of processes that are gone, of which nothing has been kept */
};

static uint64_t needed_until(const struct pass *pass, uint32_t pid)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(pass->ended, GUINT_TO_POINTER(pid))) ?:
											   UINT64_MAX;
}

static void set_needed_until(const struct pass *pass, uint32_t pid, uint64_t time)
{
	g_hash_table_insert(pass->ended, GUINT_TO_POINTER(pid), GSIZE_TO_POINTER(time));
}

static void note_end(const struct pass *pass, uint32_t pid)
{
	const struct skid_process_mark *mark = &pass->sieve->marks[pid % PROCESS_MARKS];
	uint64_t sampled = __atomic_load_n(&mark->sampled, __ATOMIC_ACQUIRE);

	set_needed_until(pass, pid, MAX(sampled, pass->sieve->since));
}

static bool is_start_needed(const struct pass *pass, uint32_t pid, uint64_t time)
{
	return time <= needed_until(pass, pid) ||
	       !g_hash_table_contains(pass->unseen, GUINT_TO_POINTER(pid));
}

static bool note_exec(const struct pass *pass, uint32_t pid, uint64_t time)
{
	bool is_kept = is_start_needed(pass, pid, time);

	if (is_kept)
		g_hash_table_remove(pass->unseen, GUINT_TO_POINTER(pid));
	note_end(pass, pid);
	return is_kept;
}

static bool note_fork(const struct pass *pass, const struct sideband *fork, uint64_t time)
{
	bool is_kept = is_start_needed(pass, fork->pid, time);

	/* Until it runs a program of its own, a child has its parent's mappings. */
	if (needed_until(pass, fork->pid) >= time && needed_until(pass, fork->parent) < time)
		set_needed_until(pass, fork->parent, time);
	/* Even after that, it matters whose descendant it is. */
	if (is_kept)
		g_hash_table_remove(pass->unseen, GUINT_TO_POINTER(fork->parent));
	g_hash_table_remove(pass->unseen, GUINT_TO_POINTER(fork->pid));
	g_hash_table_remove(pass->ended, GUINT_TO_POINTER(fork->pid));
	return is_kept;
}

static bool is_needed(void *data, const struct perf_event_header *record, uint64_t time)
{
	struct cursor cursor = cursor_after_header(record);
	const struct pass *pass = data;
	struct sideband change;

	if (record->type == PERF_RECORD_MMAP2)
		return time <= needed_until(pass, cursor_u32(&cursor));
	if (sideband_decode(record, &change) <= 0)
		return true;
	if (change.kind == SIDEBAND_EXEC)
		return note_exec(pass, change.pid, time);
	if (change.kind == SIDEBAND_FORK)
		return note_fork(pass, &change, time);

	/* Other threads may outlive the first, and even that runs on for a while. */
	if (change.kind == SIDEBAND_EXIT && change.tid == change.pid && task_is_gone(change.pid)) {
		note_end(pass, change.pid);
		g_hash_table_add(pass->unseen, GUINT_TO_POINTER(change.pid));
	}
	return true;
}

void sieve_apply(const struct sieve *sieve, struct order *order, uint64_t time)
{
	g_autoptr(GHashTable) ended = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) unseen = g_hash_table_new(NULL, NULL);

	order_filter(order, time, is_needed, &(struct pass){ sieve, ended, unseen });
}
