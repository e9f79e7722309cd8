// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/symbolizer.h"

#include "symbols/kernel_names.h"
#include "symbols/parser.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

/* Patience is counted in ticks that the agent saw, so time in which it was frozen is not. */
#define TICKS_PER_SEC 4
#define SLOW_TICKS    2 /* from then on, other files do not wait for this one */
#define HUNG_SECONDS  10
#define START_SECONDS 60

/* There is one, unless files are slow. */
#define MAX_PARSERS 4

/* Killed parsers that a dead file server keeps from dying. Past this, no more are started. */
#define MAX_DYING 16

/* In the epoll set. */
enum {
	SOURCE_PARSER,
	SOURCE_TIMER,
	SOURCE_WAKE,
};

struct symbolizer {
	int epoll_fd;
	int timer_fd;
	int wake_fd;
	bool is_woken;
	bool is_ticking;
	bool lacks_seccomp;
	GQueue asked;
	GQueue answered;
	GArray *parsers; /* MAX_PARSERS of struct parser */
	GArray *dying;	 /* pid_t */
	struct kernel_names kernel;
};

int symbolizer_new(struct symbolizer **result, struct error *error)
{
	owned(symbolizer) struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
	struct epoll_event timer = { EPOLLIN, .data.u32 = SOURCE_TIMER };
	struct epoll_event wake = { EPOLLIN, .data.u32 = SOURCE_WAKE };

	symbolizer->parsers = g_array_set_size(array_of(struct parser), MAX_PARSERS);
	symbolizer->dying = array_of(pid_t);
	symbolizer->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	symbolizer->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	symbolizer->wake_fd = symbolizer->kernel.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (symbolizer->epoll_fd < 0 || symbolizer->timer_fd < 0 || symbolizer->wake_fd < 0 ||
	    epoll_ctl(symbolizer->epoll_fd, EPOLL_CTL_ADD, symbolizer->timer_fd, &timer) < 0 ||
	    epoll_ctl(symbolizer->epoll_fd, EPOLL_CTL_ADD, symbolizer->wake_fd, &wake) < 0)
		return fail_errno(error, "cannot set up the naming of functions: %m");
	*result = g_steal_pointer(&symbolizer);
	return 0;
}

static void give_up(struct symbolizer *symbolizer, struct request *request, const struct error *why)
{
	request->failure = g_strdup(why->text);
	g_queue_push_tail(&symbolizer->answered, request);
}

static void stop(struct symbolizer *symbolizer, struct parser *parser, const struct error *why)
{
	pid_t pid;

	parser_withdraw(parser, &symbolizer->asked);
	if (parser->nr_requests && parser->requests[0])
		give_up(symbolizer, parser->requests[0], why);
	pid = parser_stop(parser);
	g_array_append_val(symbolizer->dying, pid);
}

static void reap(GArray *dying)
{
	for (unsigned int i = dying->len; i-- > 0;)
		if (waitpid(g_array_index(dying, pid_t, i), NULL, WNOHANG) != 0)
			g_array_remove_index_fast(dying, i);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	array_for_each(struct parser, parser, symbolizer->parsers)
		if (parser->pid)
			stop(symbolizer, parser, &(struct error){});
	for (int ms = 0; symbolizer->dying->len && ms < 1000; ms++) {
		g_usleep(1000);
		reap(symbolizer->dying);
	}
	kernel_names_clear(&symbolizer->kernel);
	g_queue_clear_full(&symbolizer->asked, request_destroy);
	g_queue_clear_full(&symbolizer->answered, request_destroy);
	g_array_unref(symbolizer->parsers);
	g_array_unref(symbolizer->dying);
	fd_cleanup(&symbolizer->epoll_fd);
	fd_cleanup(&symbolizer->timer_fd);
	fd_cleanup(&symbolizer->wake_fd);
	g_free(symbolizer);
}

static int start(struct symbolizer *symbolizer, struct parser *parser, struct error *error)
{
	if (symbolizer->dying->len >= MAX_DYING)
		return fail(error, -EBUSY, "%d parser processes are stuck in a file system",
			    MAX_DYING);
	return parser_start(parser, symbolizer->epoll_fd, error);
}

int symbolizer_prepare(struct symbolizer *symbolizer, struct error *error)
{
	return start(symbolizer, &g_array_index(symbolizer->parsers, struct parser, 0), error);
}

bool symbolizer_lacks_seccomp(const struct symbolizer *symbolizer)
{
	return symbolizer->lacks_seccomp;
}

static bool is_slow(const struct parser *parser)
{
	return parser->is_ready && parser->nr_requests && parser->ticks >= SLOW_TICKS;
}

static void attend(struct symbolizer *symbolizer, struct parser *parser, bool tick)
{
	unsigned int patience = parser->is_ready ? HUNG_SECONDS : START_SECONDS;
	struct error error;
	int r = parser_advance(parser, &symbolizer->answered, &error);

	symbolizer->lacks_seccomp |= parser->confinement.seccomp_error != 0;
	if (r == 0 && parser->nr_requests && tick && ++parser->ticks > patience * TICKS_PER_SEC)
		r = fail(&error, -ETIME, "the parser process gave no reply in %u s", patience);
	if (r < 0)
		stop(symbolizer, parser, &error);
	else if (is_slow(parser))
		parser_withdraw(parser, &symbolizer->asked);
}

/* One that can take a request; else, if all are stuck with slow files, room for one; else NULL. */
static struct parser *choose(struct symbolizer *symbolizer)
{
	struct parser *room = NULL;
	bool all_slow = true;

	array_for_each(struct parser, parser, symbolizer->parsers) {
		if (!parser->pid)
			room = room ?: parser;
		else if (!is_slow(parser) && parser_has_room(parser))
			return parser;
		else
			all_slow &= is_slow(parser);
	}
	return all_slow ? room : NULL;
}

static void hand_out(struct symbolizer *symbolizer)
{
	struct parser *parser;
	struct error error;

	while (symbolizer->asked.length && (parser = choose(symbolizer))) {
		struct request *request = g_queue_pop_head(&symbolizer->asked);

		if (!parser->pid && start(symbolizer, parser, &error) < 0) {
			give_up(symbolizer, request, &error);
			continue;
		}
		parser_ask(parser, request, &symbolizer->answered);
	}
}

/* Keeps one idle parser, and lets the timer run only while there is something to watch. */
static void tidy(struct symbolizer *symbolizer)
{
	bool has_idle = false, must_tick = false;
	struct timespec interval = {};

	array_for_each(struct parser, parser, symbolizer->parsers) {
		if (parser->nr_requests)
			must_tick = true;
		else if (parser->pid && has_idle)
			stop(symbolizer, parser, NULL);
		else if (parser->pid)
			has_idle = true;
	}
	reap(symbolizer->dying);
	must_tick |= symbolizer->dying->len != 0;
	if (must_tick == symbolizer->is_ticking)
		return;
	symbolizer->is_ticking = must_tick;
	interval.tv_nsec = must_tick ? NS_PER_SEC / TICKS_PER_SEC : 0;
	timerfd_settime(symbolizer->timer_fd, 0, &(struct itimerspec){ interval, interval }, NULL);
}

static void advance(struct symbolizer *symbolizer)
{
	struct epoll_event events[MAX_PARSERS + 2];
	int nr = epoll_wait(symbolizer->epoll_fd, events, G_N_ELEMENTS(events), 0);
	bool tick = false;
	uint64_t count;

	if (nr <= 0)
		return;
	for (int i = 0; i < nr; i++) {
		if (events[i].data.u32 == SOURCE_TIMER)
			tick = read(symbolizer->timer_fd, &count, sizeof(count)) > 0;
		if (events[i].data.u32 == SOURCE_WAKE)
			eventfd_read(symbolizer->wake_fd, &count);
	}
	symbolizer->is_woken = false;

	kernel_names_advance(&symbolizer->kernel, &symbolizer->answered);
	array_for_each(struct parser, parser, symbolizer->parsers)
		if (parser->pid)
			attend(symbolizer, parser, tick);
	hand_out(symbolizer);
	tidy(symbolizer);
}

void symbolizer_ask(struct symbolizer *symbolizer, struct request *request)
{
	if (request->kind == REQUEST_KERNEL)
		g_queue_push_tail(&symbolizer->kernel.asked, request);
	else if (request->kind == REQUEST_UNWIND && request->fd >= 0)
		g_queue_push_head(&symbolizer->asked, request); /* copies of stacks wait for it */
	else
		g_queue_push_tail(request->fd < 0 ? &symbolizer->answered : &symbolizer->asked,
				  request);
	if (!symbolizer->is_woken)
		symbolizer->is_woken = eventfd_write(symbolizer->wake_fd, 1) == 0;
}

int symbolizer_fd(const struct symbolizer *symbolizer)
{
	return symbolizer->epoll_fd;
}

struct request *symbolizer_take(struct symbolizer *symbolizer)
{
	if (!symbolizer->answered.length)
		advance(symbolizer);
	return g_queue_pop_head(&symbolizer->answered);
}

struct request *symbolizer_wait(struct symbolizer *symbolizer)
{
	struct pollfd work = { symbolizer->epoll_fd, POLLIN };
	struct request *request;

	while (!(request = symbolizer_take(symbolizer)))
		poll(&work, 1, -1);
	return request;
}
