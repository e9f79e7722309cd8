// SPDX-License-Identifier: GPL-2.0-only
/* lookups MS: reads a BPF map of its own. While the kernel copies a value, it runs no program. */
#include "spin.h"

#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static char value[32768];
static int map;

static void look_up(long rounds)
{
	static const uint32_t key;
	static union bpf_attr lookup;

	lookup.map_fd = map;
	lookup.key = (uintptr_t)&key;
	lookup.value = (uintptr_t)value;
	for (long i = 0; i < rounds / 10000; i++)
		if (syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof(lookup)) < 0)
			exit(1);
}

int main(int argc, char **argv)
{
	static union bpf_attr array = { .map_type = BPF_MAP_TYPE_ARRAY,
					.key_size = sizeof(uint32_t),
					.value_size = sizeof(value),
					.max_entries = 1 };

	map = syscall(SYS_bpf, BPF_MAP_CREATE, &array, sizeof(array));
	spin_for(look_up, atol(argv[1]));
	return 0;
}
