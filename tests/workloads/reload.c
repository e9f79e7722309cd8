// SPDX-License-Identifier: GPL-2.0-only
/* reload LIBRARY MS...: loads, runs and unloads each plugin in turn, and prints its address. */
#include "spin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (**spinner)(long) = dlsym(library, "spinner");

		printf("%p\n", (void *)*spinner);
		spin_for(*spinner, atol(argv[i + 1]));
		dlclose(library);
	}
	return 0;
}
