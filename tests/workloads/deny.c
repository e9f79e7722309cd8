// SPDX-License-Identifier: GPL-2.0-only
/*
 * deny WHAT PROGRAM ARGUMENT...: executes a program under a seccomp filter. WHAT is a list of
 * system calls that kill, as they do under systemd; or "filters", to act as a kernel that has none.
 */
#include <errno.h>
#include <seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int r = 0;

	for (const char *call; !r && (call = strsep(&argv[1], ","));) {
		if (strcmp(call, "filters") == 0)
			r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(prctl), 1,
					     SCMP_A0(SCMP_CMP_EQ, PR_SET_SECCOMP));
		else
			r = seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS,
					     seccomp_syscall_resolve_name(call), 0);
	}
	return r || seccomp_load(filter) || execvp(argv[2], argv + 2);
}
