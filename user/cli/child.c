// SPDX-License-Identifier: GPL-2.0-only
#include "cli/child.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define PATIENCE (5 * NS_PER_SEC)

/* A byte on the socket says go. It answers with errno, or closes by a successful exec. */
G_NORETURN static void run_child(int socket, char **argv, bool quiet)
{
	int failure;
	char go;

	if (read(socket, &go, 1) != 1)
		_exit(1);
	if (quiet)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	restore_file_limit();
	execvp(argv[0], argv);
	failure = errno;
	send(socket, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(127);
}

int child_start(struct child *child, char **argv, bool quiet, struct error *error)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || (pid = fork()) < 0)
		return fail_errno(error, "cannot start %s: %m", argv[0]);
	close(ends[pid != 0]);
	if (pid == 0)
		run_child(ends[1], argv, quiet);
	*child = (struct child){ pid, ends[0], argv[0] };
	return 0;
}

int child_release(struct child *child, struct error *error)
{
	int failure;

	send(child->socket, "", 1, MSG_NOSIGNAL);
	if (read(child->socket, &failure, sizeof(failure)) == sizeof(failure))
		return fail(error, -ENOEXEC, "cannot run %s: %s", child->name, strerror(failure));
	return 0;
}

bool child_has_ended(struct child *child, int *status)
{
	if (!child->pid || waitpid(child->pid, status, WNOHANG) == 0)
		return false;
	child->pid = 0;
	return true;
}

void child_cleanup(struct child *child)
{
	uint64_t deadline = now_ns() + PATIENCE;
	int status;

	if (child->name)
		fd_cleanup(&child->socket);
	if (child->pid)
		kill(child->pid, SIGTERM);
	while (child->pid && !child_has_ended(child, &status)) {
		if (now_ns() > deadline)
			kill(child->pid, SIGKILL);
		g_usleep(10000);
	}
}
