// SPDX-License-Identifier: GPL-2.0-only
/* hash ALGORITHM: spends half a second in one of the kernel's hash functions, which are modules. */
#include "spin.h"

#include <err.h>
#include <linux/if_alg.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int hasher;

static void hash(long rounds)
{
	static char data[1 << 16];

	if (write(hasher, data, sizeof(data)) < 0)
		err(1, "write");
}

int main(int argc, char **argv)
{
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);

	strncpy((char *)address.salg_name, argv[1], sizeof(address.salg_name) - 1);
	if (bind(algorithm, (struct sockaddr *)&address, sizeof(address)) < 0)
		err(1, "bind");
	hasher = accept(algorithm, NULL, NULL);
	spin_for(hash, 500);
	return 0;
}
