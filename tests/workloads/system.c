// SPDX-License-Identifier: GPL-2.0-only
/* system vdso|kernel|faults N: spends N ms in the vDSO or the kernel, or takes N page faults. */
#include "spin.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void in_vdso(long rounds)
{
	struct timespec now;

	for (long i = 0; i < rounds / 100; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static void in_kernel(long rounds)
{
	static char buffer[1 << 16];
	int fd = open("/dev/urandom", O_RDONLY);

	if (read(fd, buffer, sizeof(buffer)) < 0)
		exit(1);
	close(fd);
}

KEEP static void touch_pages(long count)
{
	long size = getpagesize();
	volatile char *memory =
		mmap(NULL, count * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, count * size, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		memory[i * size] = 1;
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "faults") == 0)
		touch_pages(atol(argv[2]));
	else
		spin_for(strcmp(argv[1], "vdso") == 0 ? in_vdso : in_kernel, atol(argv[2]));
	return 0;
}
