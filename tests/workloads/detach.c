// SPDX-License-Identifier: GPL-2.0-only
/* The parent exits at once. Its child says "ready", reads a time in ms, and spins in detached(). */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

KEEP void detached(long rounds)
{
	spin(rounds);
}

int main(void)
{
	char line[32];

	if (fork())
		return 0;
	puts("ready");
	fflush(stdout);
	spin_for(detached, fgets(line, sizeof(line), stdin) ? atol(line) : 0);
	return 0;
}
