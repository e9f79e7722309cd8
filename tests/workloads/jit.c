// SPDX-License-Identifier: GPL-2.0-only
/*
 * jit MS NAME...: for each name, copies code to new memory, lists it in the map file and runs it.
 * With an MS of "wait", it says "ready" in between, and reads the number from standard input.
 */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CODE_SIZE 128

KEEP void original(long rounds)
{
	spin(rounds);
}

int main(int argc, char **argv)
{
	char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64], line[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	for (int i = 2; i < argc; i++, memory += CODE_SIZE) {
		memcpy(memory, original, CODE_SIZE);
		__builtin___clear_cache(memory, memory + CODE_SIZE);
		fprintf(map, "%lx %x %s\n", (unsigned long)memory, CODE_SIZE, argv[i]);
		fflush(map);
		if (strcmp(argv[1], "wait") == 0) {
			puts("ready");
			fflush(stdout);
			argv[1] = fgets(line, sizeof(line), stdin) ?: "0";
		}
		spin_for((void (*)(long))memory, atol(argv[1]));
	}
	return 0;
}
