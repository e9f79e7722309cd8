// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls functions directly, through a pointer and from the C library, and prints how often each
 * ran. As a library, it is built with -DLIBRARY, and its program with -DPROGRAM.
 */
#include <stdio.h>
#include <stdlib.h>

void tally(void);

#ifndef PROGRAM

#define KEEP   __attribute__((noinline))
#define ROUNDS 1000
#define KEPT   24

static unsigned int often_calls, seldom_calls, rare_calls, step_calls, compare_calls;
static volatile unsigned int sink;

static inline unsigned int scramble(unsigned int value)
{
	value = value * 1103515245 + 12345;
	return value ^ value >> 15;
}

static unsigned int often(unsigned int value)
{
	often_calls++;
	for (unsigned int i = 0; i < (value >> 8 & 3); i++)
		sink += i;
	return scramble(value);
}

static unsigned int seldom(unsigned int value)
{
	seldom_calls++;
	return scramble(value + sink);
}

KEEP static void rare(void)
{
	rare_calls++;
}

KEEP static void never(void)
{
	puts("never");
}

static unsigned int (*volatile handlers[])(unsigned int) = { often, seldom };

KEEP static unsigned int step(unsigned int value)
{
	step_calls++;
	if ((value >> 4 & 15) == 0)
		rare();
	if (sink == ~0U)
		never();
	return handlers[value % 10 == 0](value) + 1;
}

static int compare(const void *a, const void *b)
{
	compare_calls++;
	return *(const unsigned char *)a - *(const unsigned char *)b;
}

KEEP void tally(void)
{
	unsigned char kept[KEPT];
	unsigned int value = 1;

	for (int i = 0; i < ROUNDS; i++)
		kept[i % KEPT] = value = step(value);
	qsort(kept, KEPT, 1, compare);
	printf("often %u\nseldom %u\nrare %u\nstep %u\ncompare %u\n", often_calls, seldom_calls,
	       rare_calls, step_calls, compare_calls);
}

#endif
#ifndef LIBRARY

int main(void)
{
	tally();
	return 0;
}

#endif
