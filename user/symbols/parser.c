// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/parser.h"

#include "base/patient.h"
#include "sideband/cursor.h"
#include "symbols/child.h"
#include "symbols/wire.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/wait.h>

/*
 * A fresh image, since a fork would hold the agent's tables, secrets and kernel addresses. The link
 * leads to the running binary even after an upgrade has replaced it.
 */
static int spawn(pid_t *pid, int lifeline, int channel)
{
	/* These go to whole groups of processes, and the agent names its last batch after them. */
	static const int group_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	g_autofree char *libraries =
		g_strconcat("LD_LIBRARY_PATH=", getenv("LD_LIBRARY_PATH"), NULL);
	char *environment[] = { libraries, "GNUTLS_NO_IMPLICIT_INIT=1", NULL };
	char *arguments[] = { (char *)parser_process_name, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t blocked;
	int r;

	sigemptyset(&blocked);
	for (size_t i = 0; i < G_N_ELEMENTS(group_signals); i++)
		sigaddset(&blocked, group_signals[i]);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &blocked);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);

	r = posix_spawn_file_actions_adddup2(&actions, lifeline, LIFELINE_FD);
	r = r ?: posix_spawn_file_actions_adddup2(&actions, channel, CHANNEL_FD);
	r = r ?: posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -r;
}

int parser_start(struct parser *parser, int epoll_fd, struct error *error)
{
	struct epoll_event changes = { .events = EPOLLIN | EPOLLET };
	int lifeline[2] = { -1, -1 }, channel[2] = { -1, -1 }, r;
	pid_t pid = 0;

	if (pipe2(lifeline, O_CLOEXEC) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) < 0 ||
	    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, channel[0], &changes) < 0)
		r = negative_errno();
	else
		r = spawn(&pid, lifeline[0], channel[1]);

	fd_cleanup(&lifeline[0]);
	fd_cleanup(&channel[1]);
	if (r < 0) {
		fd_cleanup(&lifeline[1]);
		fd_cleanup(&channel[0]);
		return fail(error, r, "cannot start the parser process: %s", strerror(-r));
	}
	*parser =
		(struct parser){ pid, epoll_fd, channel[0], lifeline[1], .in = g_byte_array_new() };
	return 0;
}

pid_t parser_stop(struct parser *parser)
{
	pid_t pid = parser->pid;

	/* Until it is ready, the lifeline is not tied. The PID is ours for as long as it is
	 * unreaped. */
	if (waitpid(pid, NULL, WNOHANG) == 0)
		kill(pid, SIGKILL);
	close(parser->lifeline);
	close(parser->channel);
	g_clear_pointer(&parser->out, g_byte_array_unref);
	g_byte_array_unref(parser->in);
	*parser = (struct parser){};
	return pid;
}

struct open_files {
	int fds[WIRE_MAX_FDS];
	unsigned int nr;
};

static void open_files_cleanup(struct open_files *files)
{
	while (files->nr)
		patient_close(files->fds[--files->nr]);
}

/* Returns false if the first cannot be opened. The files of a JIT request go by their positions. */
static bool attach_files(struct request *request, struct open_files *files, struct msghdr *message)
{
	union wire_control *control = message->msg_control;
	size_t size;

	for (unsigned int i = 0; i <= request->nr_debug_fds; i++) {
		int fd = patient_open(i ? request->debug_fds[i - 1] : request->fd);

		if (fd >= 0) {
			files->fds[files->nr++] = fd;
		} else if (!i || request->kind == REQUEST_JIT) {
			if (!i)
				request->failure = g_strdup(
					errno == ETIME ? "its file system does not answer" :
							 g_strerror(errno));
			break;
		}
	}
	size = files->nr * sizeof(int);
	control->header = (struct cmsghdr){ CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(&control->header), files->fds, size);
	message->msg_controllen = CMSG_SPACE(size);
	return files->nr != 0;
}

/* Only while it is needed: else each read of the parser's would wake the agent. */
static void await_room(struct parser *parser, bool awaits)
{
	struct epoll_event changes = { .events = EPOLLIN | EPOLLET | (awaits ? EPOLLOUT : 0) };

	if (awaits != parser->awaits_room &&
	    epoll_ctl(parser->epoll_fd, EPOLL_CTL_MOD, parser->channel, &changes) == 0)
		parser->awaits_room = awaits;
}

/* A request whose file cannot be opened is @answered. If the parser has died, reading says so. */
static void transmit(struct parser *parser, GQueue *answered)
{
	while (parser->out && parser->is_ready) {
		struct request *request = parser->requests[parser->nr_requests - 1];
		struct iovec rest = { parser->out->data + parser->sent,
				      parser->out->len - parser->sent };
		union wire_control control = {};
		struct msghdr message = { .msg_iov = &rest,
					  .msg_iovlen = 1,
					  .msg_control = &control };
		owned(open_files) struct open_files files = {};
		ssize_t sent;

		if (!parser->sent && !attach_files(request, &files, &message)) {
			g_clear_pointer(&parser->out, g_byte_array_unref);
			g_queue_push_tail(answered, request);
			parser->nr_requests--;
			break;
		}
		sent = sendmsg(parser->channel, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
		if (sent < 0)
			break;
		parser->sent += sent;
		if (parser->sent == parser->out->len)
			g_clear_pointer(&parser->out, g_byte_array_unref);
	}
	await_room(parser, parser->out && parser->is_ready);
}

void parser_ask(struct parser *parser, struct request *request, GQueue *answered)
{
	if (!parser->nr_requests)
		parser->ticks = 0;
	parser->requests[parser->nr_requests] = request;
	parser->reply_limits[parser->nr_requests++] = wire_reply_limit(request);
	parser->out = wire_pack_request(request);
	parser->sent = 0;
	transmit(parser, answered);
}

/* What has been sent cannot be called back, so its reply is thrown away. */
void parser_withdraw(struct parser *parser, GQueue *asked)
{
	for (unsigned int i = parser->nr_requests; i-- > 1;)
		if (parser->requests[i])
			g_queue_push_head(asked, g_steal_pointer(&parser->requests[i]));
	if (parser->nr_requests > 1 && parser->out && !parser->sent) {
		g_clear_pointer(&parser->out, g_byte_array_unref);
		parser->nr_requests--;
	}
}

static int misbehaved(struct error *error)
{
	return fail(error, -EBADMSG, "the parser process gave an impossible reply");
}

static int take_greeting(struct parser *parser, const void *message, size_t size,
			 struct error *error)
{
	int r;

	memcpy(&parser->confinement, message, size);
	r = parser->confinement.error;
	if (r < 0)
		return fail(
			error, r,
			"cannot confine the parser process (%s): allow the agent capset, prctl and prlimit64",
			strerror(-r));
	parser->is_ready = true;
	return 0;
}

static int take_reply(struct parser *parser, const void *message, size_t size, GQueue *answered,
		      struct error *error)
{
	struct request *request = parser->requests[0];

	if (parser->nr_requests <= !!parser->out ||
	    (request && !wire_unpack_reply(request, message, size)))
		return misbehaved(error);
	if (request)
		g_queue_push_tail(answered, request);
	parser->nr_requests--;
	for (unsigned int i = 0; i < parser->nr_requests; i++) {
		parser->requests[i] = parser->requests[i + 1];
		parser->reply_limits[i] = parser->reply_limits[i + 1];
	}
	return 0;
}

/* Those that have come in whole. */
static int take_messages(struct parser *parser, GQueue *answered, struct error *error)
{
	struct cursor cursor = { (const char *)parser->in->data, parser->in->len };
	size_t taken = 0;
	int r = 0;

	while (r == 0 && cursor.left >= sizeof(wire_size)) {
		size_t limit = parser->nr_requests ? parser->reply_limits[0] : 0;
		const void *message;
		wire_size size;

		cursor_copy(&cursor, &size, sizeof(size));
		if (size > (parser->is_ready ? limit : sizeof(parser->confinement)))
			return misbehaved(error);
		message = cursor_take(&cursor, size, 1);
		if (!message)
			break;
		r = parser->is_ready ? take_reply(parser, message, size, answered, error) :
				       take_greeting(parser, message, size, error);
		parser->ticks = 0;
		taken += sizeof(size) + size;
	}
	g_byte_array_remove_range(parser->in, 0, taken);
	return r;
}

int parser_advance(struct parser *parser, GQueue *answered, struct error *error)
{
	uint8_t piece[16 * KIB];
	ssize_t got;

	while ((got = recv(parser->channel, piece, sizeof(piece), MSG_DONTWAIT)) > 0) {
		int r;

		g_byte_array_append(parser->in, piece, got);
		r = take_messages(parser, answered, error);
		if (r < 0)
			return r;
	}
	if (got == 0 || errno != EAGAIN)
		return fail(error, -EPIPE, "the parser process died");
	/* It may have grown for one large reply. */
	if (!parser->nr_requests && !parser->in->len)
		g_free(g_byte_array_steal(parser->in, NULL));
	transmit(parser, answered);
	return 0;
}
