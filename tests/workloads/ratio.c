// SPDX-License-Identifier: GPL-2.0-only
/* ratio MS: spends three quarters of its time in heavy(), and the rest in light(). */
#include "spin.h"

#include <stdlib.h>

/* Aligned alike, so that the two loops run at the same speed. */
__attribute__((aligned(64))) KEEP void heavy(long rounds)
{
	spin(rounds);
}

__attribute__((aligned(64))) KEEP void light(long rounds)
{
	spin(rounds);
}

int main(int argc, char **argv)
{
	for (long end = cpu_ms() + atol(argv[1]); cpu_ms() < end;) {
		/* Of varying length, so that it cannot fall into step with the sampling. */
		long rounds = ROUNDS / 4 + random() % ROUNDS;

		heavy(3 * rounds);
		light(rounds);
	}
	return 0;
}
