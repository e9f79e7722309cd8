// SPDX-License-Identifier: GPL-2.0-only
/* Usage: workload NAME. Runs code whose branches the driver's tests know in advance. */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void transfers_a(long rounds);
void transfers_b(long rounds);

static void loop_a(void)
{
	transfers_a(1500000);
}

static void loop_b(void)
{
	transfers_b(1500000);
}

static void system_calls(void)
{
	for (int i = 0; i < 60000; i++) {
		transfers_a(2);
		syscall(SYS_getppid);
	}
}

static void in_two_processes(void (*first)(void), void (*second)(void))
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child == 0) {
		second();
		_exit(0);
	}
	first();
	waitpid(child, NULL, 0);
}

/* A turn is far too short to fill the recorder, so anything left in it would show. */
static void take_turns(void (*transfers)(long))
{
	for (int i = 0; i < 4000; i++) {
		transfers(3);
		/* Gives samples time to land here, without adding records. */
		__asm__ volatile(".rept 2000\nnop\n.endr");
		sched_yield();
	}
}

static void turns_a(void)
{
	take_turns(transfers_a);
}

static void turns_b(void)
{
	take_turns(transfers_b);
}

static void turns(void)
{
	in_two_processes(turns_a, turns_b);
}

static void spin(void)
{
	for (volatile int i = 0; i < 2000; i++)
		;
}

/* The calls that lead here were made many context switches ago. */
static void spin_and_yield(void)
{
	for (int i = 0; i < 1000; i++) {
		spin();
		sched_yield();
	}
}

static void inner_a(void)
{
	spin_and_yield();
}

static void outer_a(void)
{
	inner_a();
}

static void outer_b(void)
{
	spin_and_yield();
}

static void stacks(void)
{
	in_two_processes(outer_a, outer_b);
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) < 0)
		err(1, "sched_setaffinity");
}

static void leave(void)
{
	move_to(0);
}

/* Leaves CPU 1 inside one function, and comes back inside another. */
static void excursion(void)
{
	leave();
	move_to(1);
	outer_b();
}

static void naps(void)
{
	for (int i = 0; i < 30; i++) {
		usleep(20000);
		transfers_a(50000);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} workloads[] = {
		{ "loop-a", loop_a }, { "loop-b", loop_b }, { "system-calls", system_calls },
		{ "turns", turns },   { "stacks", stacks }, { "excursion", excursion },
		{ "naps", naps },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(workloads) / sizeof(*workloads); i++) {
		if (strcmp(argv[1], workloads[i].name) == 0) {
			workloads[i].run();
			return 0;
		}
	}
	errx(2, "no such workload");
}
