// SPDX-License-Identifier: GPL-2.0-only
/* The main thread exits. The other says "ready", reads a time in ms, and spins in survivor(). */
#include "spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

KEEP void survivor(long rounds)
{
	spin(rounds);
}

static void *work(void *main_thread)
{
	char line[32];

	pthread_join((pthread_t)main_thread, NULL);
	puts("ready");
	fflush(stdout);
	spin_for(survivor, fgets(line, sizeof(line), stdin) ? atol(line) : 0);
	exit(0);
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, (void *)pthread_self());
	pthread_exit(NULL);
}
