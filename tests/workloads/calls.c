// SPDX-License-Identifier: GPL-2.0-only
/* calls MS: calls often() three times for each call of seldom(). Each has one branch: its return.
 */
#include "spin.h"

#include <stdlib.h>

static volatile long sink;

KEEP static void often(void)
{
	sink++;
}

KEEP static void seldom(void)
{
	sink--;
}

/* The order is random, so that no period can fall into step with it. */
KEEP static void dispatch(long rounds)
{
	static unsigned long state = 1;

	for (long i = 0; i < rounds / 100; i++) {
		state = state * 6364136223846793005UL + 1442695040888963407UL;
		if (state >> 62)
			often();
		else
			seldom();
	}
}

int main(int argc, char **argv)
{
	spin_for(dispatch, atol(argv[1]));
	return 0;
}
