// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracer [-u] [-g MICROSECONDS] [-n SAMPLES] PERF_DATA COMMAND...
 *
 * A branch recorder for x86-64 machines that have none. It single-steps a program with one thread,
 * from its entry point, and makes a sample of every 32 taken branches. So each branch is in exactly
 * one sample, and counts can be compared with the program's own.
 *
 *   -u  leave the branches' types unknown
 *   -g  let the program run at full speed for this long between samples
 *   -n  end the program after so many samples
 *
 * Only the mispredictions are invented: a branch counts as one if it did something else last time.
 */
#include "tracer.h"

#include <elf.h>
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEPTH 32
#define SITES (1 << 16)
#define RIP   offsetof(struct user, regs.rip)
#define INT3  0xcc

struct site {
	uint64_t address;
	uint64_t last_successor;
	struct instruction instruction;
};

static pid_t child;
static int status;

/* Returns false once the program has ended. */
static bool wait_for(int signal)
{
	if (waitpid(child, &status, 0) < 0)
		err(1, "waitpid");
	if (WIFSTOPPED(status) && WSTOPSIG(status) != signal)
		errx(1, "the program got signal %d", WSTOPSIG(status));
	return WIFSTOPPED(status);
}

static uint64_t entry_point(void)
{
	Elf64_auxv_t entry;
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/auxv", child);
	file = fopen(path, "re");
	do {
		if (!file || fread(&entry, sizeof(entry), 1, file) != 1)
			errx(1, "no entry point in %s", path);
	} while (entry.a_type != AT_ENTRY);
	fclose(file);
	return entry.a_un.a_val;
}

/* By its entry point, a program's libraries are all mapped. */
static void start(char **command)
{
	uint64_t entry, code;
	cpu_set_t one;

	/* The two take turns, and waking another CPU for each step would cost more than the step.
	 */
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);

	child = fork();
	if (child == 0) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execvp(command[0], command);
		err(1, "%s", command[0]);
	}
	if (!wait_for(SIGTRAP))
		exit(1);
	ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL);

	entry = entry_point();
	code = ptrace(PTRACE_PEEKTEXT, child, entry, NULL);
	ptrace(PTRACE_POKETEXT, child, entry, (code & ~0xffUL) | INT3);
	ptrace(PTRACE_CONT, child, NULL, NULL);
	if (!wait_for(SIGTRAP))
		errx(1, "%s ended before its entry point", command[0]);
	ptrace(PTRACE_POKETEXT, child, entry, code);
	ptrace(PTRACE_POKEUSER, child, RIP, entry);
}

static struct site *site_at(uint64_t address)
{
	static struct site sites[SITES];
	struct site *site = &sites[address % SITES];
	long code[INSTRUCTION_BYTES / sizeof(long)];

	if (site->address == address)
		return site;
	for (size_t i = 0; i < sizeof(code) / sizeof(*code); i++)
		code[i] = ptrace(PTRACE_PEEKTEXT, child, address + i * sizeof(*code), NULL);
	*site = (struct site){ address, 0, decode((uint8_t *)code) };
	return site;
}

/* Returns false once the program has ended. */
static bool take_sample(bool with_types)
{
	struct perf_branch_entry stack[DEPTH], *newest = stack + DEPTH;
	uint64_t ip = ptrace(PTRACE_PEEKUSER, child, RIP, NULL);

	while (newest > stack) {
		struct site *site = site_at(ip);
		unsigned int type = site->instruction.type;

		ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
		if (!wait_for(SIGTRAP))
			break;
		ip = ptrace(PTRACE_PEEKUSER, child, RIP, NULL);
		if (type != PERF_BR_UNKNOWN && ip != site->address + site->instruction.length)
			*--newest = (struct perf_branch_entry){
				.from = site->address,
				.to = ip,
				.mispred = ip != site->last_successor,
				.predicted = ip == site->last_successor,
				.type = with_types ? type : PERF_BR_UNKNOWN,
			};
		site->last_successor = ip;
	}
	if (newest < stack + DEPTH)
		writer_add_sample(child, ip, newest, stack + DEPTH - newest);
	return WIFSTOPPED(status);
}

static bool run_freely(long microseconds)
{
	ptrace(PTRACE_CONT, child, NULL, NULL);
	usleep(microseconds);
	kill(child, SIGSTOP);
	return wait_for(SIGSTOP);
}

int main(int argc, char **argv)
{
	long gap = 0, samples = -1;
	bool with_types = true;
	int option;

	while ((option = getopt(argc, argv, "+ug:n:")) != -1) {
		if (option == 'u')
			with_types = false;
		else if (option == 'g')
			gap = atol(optarg);
		else if (option == 'n')
			samples = atol(optarg);
		else
			return 2;
	}
	if (argc - optind < 2)
		errx(2, "usage: tracer [-u] [-g MICROSECONDS] [-n SAMPLES] PERF_DATA COMMAND...");

	writer_open(argv[optind], with_types);
	start(argv + optind + 1);
	writer_add_process(child);
	while (samples-- && (!gap || run_freely(gap)) && take_sample(with_types))
		;
	writer_close();

	if (WIFSTOPPED(status))
		return kill(child, SIGKILL) || waitpid(child, NULL, 0) < 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
