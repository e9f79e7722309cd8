// SPDX-License-Identifier: GPL-2.0-only
/*
 * inject CPU FILE: has the test PMU take the samples in FILE, an array of struct testpmu_sample,
 * of this process on that CPU. Prints the number of overflows.
 *
 * The samples' addresses are meant to be those of sites.S, which is linked in.
 */
#define _GNU_SOURCE
#include "kernel/abi.h"

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

static sigjmp_buf after_snapshot;

static void on_snapshot(int number)
{
	(void)number;
	siglongjmp(after_snapshot, 1);
}

/* The sample's address must be that of an endless loop. */
static void wait_for_snapshot(const struct testpmu_sample *sample)
{
	if (!sigsetjmp(after_snapshot, 1))
		((void (*)(void))sample->ip)();
}

int main(int argc, char **argv)
{
	struct testpmu_sample sample;
	long overflows = 0;
	cpu_set_t cpus;
	FILE *samples;
	int fd;

	if (argc != 3)
		errx(2, "usage: inject CPU FILE");
	CPU_ZERO(&cpus);
	CPU_SET(atoi(argv[1]), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		err(1, "cannot run on CPU %s", argv[1]);
	samples = fopen(argv[2], "r");
	if (!samples)
		err(1, "cannot open %s", argv[2]);
	fd = open("/sys/kernel/debug/testpmu/inject", O_WRONLY);
	if (fd < 0)
		err(1, "cannot open the test PMU");
	signal(SIGUSR1, on_snapshot);

	while (fread(&sample, sizeof(sample), 1, samples) == 1) {
		int r = ioctl(fd, TESTPMU_INJECT, &sample);

		if (r < 0)
			err(1, "cannot inject a sample");
		overflows += r;
		if (sample.source == TESTPMU_SNAPSHOT)
			wait_for_snapshot(&sample);
	}
	printf("%ld\n", overflows);
	return 0;
}
