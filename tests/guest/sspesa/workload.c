// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: workload user|irqs-off|faults ROUNDS
 *
 * Code whose samples have a known right place.
 */
#define _GNU_SOURCE
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define BACKLOG 10000
#define PAGES	64

static __attribute__((noinline)) void spin(long turns)
{
	while (turns--)
		__asm__ volatile("");
}

/* The load has a label, and is neither the first nor the last instruction between two branches. */
static __attribute__((noinline)) void touch(const char *page)
{
	__asm__ volatile("nop\n"
			 ".globl the_load\n"
			 "the_load: lb zero, (%0)\n"
			 "nop\n"
			 "nop\n"
			 :
			 : "r"(page));
}

/* Every load misses the TLB and then faults, so that its interrupt arrives in the kernel. */
static void fault(long rounds)
{
	size_t page = getpagesize();

	while (rounds--) {
		char *area =
			mmap(NULL, PAGES * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (area == MAP_FAILED)
			err(1, "mmap");
		for (int i = 0; i < PAGES; i++)
			touch(area + i * page);
		munmap(area, PAGES * page);
	}
}

static int64_t cpu_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void queue_signal(int number)
{
	if (sigqueue(getpid(), number, (union sigval){ 0 }) < 0)
		err(1, "sigqueue");
}

/* Takes turns in the kernel and in spin(), of lengths that keep in step with no period. */
static int64_t send_and_take(long rounds)
{
	int64_t start = cpu_time_ns();
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, SIGRTMIN);
	srandom(1);
	while (rounds--) {
		queue_signal(SIGRTMIN);
		if (sigwaitinfo(&one, NULL) < 0)
			err(1, "sigwaitinfo");
		spin(random() % 8192);
	}
	return cpu_time_ns() - start;
}

/*
 * To take one signal, the kernel's __dequeue_signal() walks all that are queued, with interrupts
 * off. Prints the time spent walking: what the same rounds take longer behind a backlog.
 */
static void walk_with_interrupts_off(long rounds)
{
	const struct rlimit room = { 2 * BACKLOG, 2 * BACKLOG };
	int64_t unhindered;
	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, SIGRTMIN);
	sigaddset(&both, SIGRTMIN + 1);
	if (sigprocmask(SIG_BLOCK, &both, NULL) < 0 || setrlimit(RLIMIT_SIGPENDING, &room) < 0)
		err(1, "making room for signals");

	unhindered = send_and_take(rounds);
	for (int i = 0; i < BACKLOG; i++)
		queue_signal(SIGRTMIN + 1);
	printf("%lld\n", (long long)(send_and_take(rounds) - unhindered));
}

int main(int argc, char **argv)
{
	long rounds = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	if (rounds > 0 && strcmp(argv[1], "user") == 0)
		spin(rounds);
	else if (rounds > 0 && strcmp(argv[1], "irqs-off") == 0)
		walk_with_interrupts_off(rounds);
	else if (rounds > 0 && strcmp(argv[1], "faults") == 0)
		fault(rounds);
	else
		errx(2, "usage: workload user|irqs-off|faults ROUNDS");
	return 0;
}
