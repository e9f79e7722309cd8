// SPDX-License-Identifier: GPL-2.0-only
#include "sideband/watcher.h"

#include "program/privileges.h"
#include "sideband/cursor.h"
#include "sideband/proc.h"
#include "sideband/ring.h"
#include "sideband/sieve.h"

#include <bpf/libbpf.h>
#include <sys/epoll.h>

/* So that a fork storm, which overflows the rings again and again, cannot make the agent spin. */
#define MIN_SCAN_INTERVAL (500 * NS_PER_MS)

struct watcher {
	struct sideband_sink sink;
	int epoll_fd;
	unsigned int nr_cpus;
	struct ring *rings;
	struct ring_buffer *notifications;
	struct order order;
	struct sieve sieve;
	GHashTable *modules;
	/* Changes were missed, so the records mean nothing until /proc has been read again. */
	bool blind;
	uint64_t next_scan;
	uint64_t lost;
	uint64_t cpu_ns;
};

int watcher_new(unsigned int nr_cpus, struct sideband_sink sink, struct watcher **result,
		struct error *error)
{
	int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	struct watcher *watcher;

	if (epoll_fd < 0)
		return fail_errno(error, "cannot create an epoll set: %m");

	watcher = g_new(struct watcher, 1);
	*watcher = (struct watcher){ sink, epoll_fd, nr_cpus, g_new(struct ring, nr_cpus) };
	for (unsigned int cpu = 0; cpu < nr_cpus; cpu++)
		watcher->rings[cpu].fd = -1;
	order_init(&watcher->order);
	proc_describe_kernel(&sink);
	*result = watcher;
	return 0;
}

void watcher_free(struct watcher *watcher)
{
	if (!watcher)
		return;
	for (unsigned int cpu = 0; cpu < watcher->nr_cpus; cpu++)
		ring_close(&watcher->rings[cpu]);
	ring_buffer__free(watcher->notifications);
	g_clear_pointer(&watcher->modules, g_hash_table_unref);
	order_clear(&watcher->order);
	close(watcher->epoll_fd);
	g_free(watcher->rings);
	g_free(watcher);
}

int watcher_fd(const struct watcher *watcher)
{
	return watcher->epoll_fd;
}

static int on_notification(void *data, void *payload, size_t size)
{
	return 0;
}

int watcher_listen(struct watcher *watcher, const struct program *program, struct error *error)
{
	struct epoll_event readable = { .events = EPOLLIN };
	with_privilege(PRIVILEGE_MAPS); /* libbpf asks the kernel about the ring */

	watcher->sieve = (struct sieve){ program->marks, now_ns() };
	ring_buffer__free(watcher->notifications);
	watcher->notifications = ring_buffer__new(program->notify_fd, on_notification, NULL, NULL);
	if (!watcher->notifications ||
	    epoll_ctl(watcher->epoll_fd, EPOLL_CTL_ADD,
		      ring_buffer__epoll_fd(watcher->notifications), &readable) < 0)
		return fail_errno(error, "cannot map the BPF rings: %m");
	return 0;
}

static int on_record(void *data, const struct perf_event_header *record, uint64_t time)
{
	struct watcher *watcher = data;
	struct sideband change;

	if (record->type == PERF_RECORD_LOST) {
		struct cursor cursor = cursor_after_header(record);

		cursor_u64(&cursor); /* the event's ID */
		watcher->lost += cursor_u64(&cursor);
	}
	/* Processes outside the agent's PID namespace all appear as PID 0. */
	if (sideband_decode(record, &change) > 0 && change.pid &&
	    (!watcher->blind || change.pid == PID_KERNEL)) {
		change.time = time;
		/* Files are reached through a thread, and the one that mapped them may have ended.
		 */
		if (change.kind == SIDEBAND_MMAP && change.pid != PID_KERNEL &&
		    change.tid != change.pid && task_is_gone(change.tid))
			change.tid = change.pid;
		sideband_deliver(&watcher->sink, &change);
	}
	return 0;
}

static void go_blind(struct watcher *watcher, uint64_t since)
{
	struct sideband gap = { SIDEBAND_GAP, since };

	order_flush(&watcher->order, since, on_record, watcher);
	sideband_deliver(&watcher->sink, &gap);
	watcher->blind = true;
}

/*
 * Returns the time up to which all has been delivered. It is taken first: a record stamped before
 * it is in its ring by then, and so is every record that led to it, on whichever CPU.
 */
static uint64_t read_rings(struct watcher *watcher)
{
	uint64_t now = now_ns(), gap = UINT64_MAX;

	for (unsigned int cpu = 0; cpu < watcher->nr_cpus; cpu++)
		if (!ring_read(&watcher->rings[cpu], &watcher->order))
			gap = MIN(gap, watcher->rings[cpu].last_time);
	if (gap != UINT64_MAX)
		go_blind(watcher, gap);
	if (!watcher->blind && watcher->order.queue->len)
		sieve_apply(&watcher->sieve, &watcher->order, now);
	order_flush(&watcher->order, now, on_record, watcher);
	return now;
}

/* Each process is read at a point in the stream of records, so later ones apply on top of it. */
static void scan(struct watcher *watcher)
{
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	const char *name;

	watcher->blind = false;
	while (processes && !watcher->blind && (name = g_dir_read_name(processes)))
		if (g_ascii_isdigit(name[0]))
			proc_describe_process(g_ascii_strtoull(name, NULL, 10), read_rings(watcher),
					      &watcher->sink);
	watcher->next_scan = now_ns() + MIN_SCAN_INTERVAL;
}

void watcher_poll(struct watcher *watcher)
{
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (watcher->notifications)
		ring_buffer__consume(watcher->notifications);
	if (read_rings(watcher) >= watcher->next_scan && watcher->blind)
		scan(watcher);
	watcher->cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
}

bool watcher_has_cpu(const struct watcher *watcher, unsigned int cpu)
{
	return ring_is_alive(&watcher->rings[cpu]);
}

int watcher_add_cpu(struct watcher *watcher, unsigned int cpu, uint64_t since)
{
	struct epoll_event readable = { .events = EPOLLIN };
	struct ring *ring = &watcher->rings[cpu];
	int r;

	ring_close(ring);
	go_blind(watcher, since);
	r = ring_open(ring, cpu);
	if (r < 0)
		return r;
	if (epoll_ctl(watcher->epoll_fd, EPOLL_CTL_ADD, ring->fd, &readable) < 0)
		return negative_errno();
	return 0;
}

void watcher_check_modules(struct watcher *watcher, uint64_t since)
{
	proc_describe_modules(&watcher->modules, since, &watcher->sink);
}

uint64_t watcher_take_lost(struct watcher *watcher)
{
	uint64_t lost = watcher->lost;

	watcher->lost = 0;
	return lost;
}

uint64_t watcher_take_cpu_ns(struct watcher *watcher)
{
	uint64_t ns = watcher->cpu_ns;

	watcher->cpu_ns = 0;
	return ns;
}
