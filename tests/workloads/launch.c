// SPDX-License-Identifier: GPL-2.0-only
/* launch COUNT MS PROGRAM...: runs COUNT processes one after another, taking the programs in turn.
 */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int status = 0;

	for (int i = 0; i < atoi(argv[1]) && !status; i++) {
		const char *program = argv[3 + i % (argc - 3)];

		if (fork() == 0)
			return execl(program, program, argv[2], NULL);
		wait(&status);
	}
	return !!status;
}
