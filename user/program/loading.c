// SPDX-License-Identifier: GPL-2.0-only
#include "program/loading.h"

#include <bpf/libbpf.h>
#include <stdlib.h>
#include <sys/utsname.h>

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
							      const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && getenv("SKIDLESS_DEBUG") ? vfprintf(stderr, format, args) :
								   0;
}

void loading_set_log(void)
{
	libbpf_set_print(print_libbpf);
}

int loading_failed(int r, const char *step, struct error *error)
{
	struct utsname system = {};

	if (r == -EPERM)
		return fail(
			error, r,
			"no privilege to use BPF: run as root, or with CAP_BPF and CAP_PERFMON");
	uname(&system);
	return fail(
		error, r,
		"cannot %s on Linux %s (%s): it takes 5.10 or later, and SKIDLESS_DEBUG=1 shows the kernel's log",
		step, system.release, strerror(-r));
}
