/* SPDX-License-Identifier: GPL-2.0-only */
/* Burning CPU time in a function of a known name. */
#pragma once

#include <time.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

/* Always inlined, so that the time is its caller's. */
__attribute__((always_inline)) static inline void spin(long rounds)
{
	for (long i = 0; i < rounds; i++)
		__asm__ volatile("" : : : "memory");
}

/* About a third of a millisecond. */
#define ROUNDS 1000000

/* CPU time, so that a busy machine changes how long a workload runs but not its samples. */
static inline long cpu_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static inline void spin_for(void (*spinner)(long), long ms)
{
	for (long end = cpu_ms() + ms; cpu_ms() < end;)
		spinner(ROUNDS);
}
