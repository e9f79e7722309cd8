// SPDX-License-Identifier: GPL-2.0-only
/*
 * spin MS [PROGRAM ARGUMENT...]: spins in the function that -DNAME names, and then executes PROGRAM
 * if there is one. With an MS of "wait", it says "ready" and reads the number from standard input.
 */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef LINKAGE
#define LINKAGE
#endif

/* Neighbours, for a wrong lookup to land on. */
KEEP void before(long rounds)
{
	spin(rounds);
}

LINKAGE KEEP void NAME(long rounds)
{
	spin(rounds);
}

KEEP void after(long rounds)
{
	spin(rounds);
}

int main(int argc, char **argv)
{
	char line[32];

	if (strcmp(argv[1], "wait") == 0) {
		puts("ready");
		fflush(stdout);
		argv[1] = fgets(line, sizeof(line), stdin);
	}
	spin_for(NAME, argv[1] ? atol(argv[1]) : 0);
	return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
