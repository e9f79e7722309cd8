// SPDX-License-Identifier: GPL-2.0-only
#include "sampler/cost.h"

#include <fcntl.h>
#include <sys/resource.h>

/* getrusage() knows only those that have been reaped. The calling thread starts them all. */
static uint64_t children_ns(void)
{
	static int list = -1; /* to open it costs more than all else in a tick */
	char living[4096] = "";
	struct rusage reaped = {};
	uint64_t sum;
	pid_t pid;

	if (list < 0)
		list = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
	if (pread(list, living, sizeof(living) - 1, 0) < 0)
		living[0] = '\0';
	getrusage(RUSAGE_CHILDREN, &reaped);
	sum = (reaped.ru_utime.tv_sec + reaped.ru_stime.tv_sec) * NS_PER_SEC +
	      (reaped.ru_utime.tv_usec + reaped.ru_stime.tv_usec) * NS_PER_US;
	for (char *rest = living; (pid = (pid_t)strtol(rest, &rest, 10)) > 0;) {
		clockid_t clock;

		if (clock_getcpuclockid(pid, &clock) == 0)
			sum += clock_ns(clock);
	}
	return sum;
}

uint64_t cost_update(struct cost *cost, const struct usage *usage)
{
	uint64_t children = children_ns();
	uint64_t exempt = cost->exempt ? cost->exempt(cost->exempt_data) : 0;
	const uint64_t now[NR_COST_PARTS] = {
		[COST_BPF] = usage->bpf_ns,
		[COST_DAEMON] = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
		[COST_CHILDREN] = children - MIN(children, exempt),
	};
	uint64_t growth = 0;

	for (int part = 0; part < NR_COST_PARTS; part++) {
		if (now[part] <= cost->ns[part])
			continue;
		growth += now[part] - cost->ns[part];
		cost->ns[part] = now[part];
	}
	return growth;
}
