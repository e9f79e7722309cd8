// SPDX-License-Identifier: GPL-2.0-only
/*
 * hold FILE [COMMAND...]: opens the events in FILE, an array of struct request, and prints 0 or the
 * errno for each. The command then runs with them open.
 */
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

struct request {
	char pmu[16]; /* empty to leave attr.type as it is */
	int cpu;
	int joins_group; /* that of the last event that did not */
	union {
		struct perf_event_attr attr;
		char padding[256];
	};
};

static unsigned int type_of(const char *pmu)
{
	unsigned int type;
	char path[128];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%.16s/type", pmu);
	file = fopen(path, "r");
	if (!file || fscanf(file, "%u", &type) != 1)
		err(1, "cannot read %s", path);
	fclose(file);
	return type;
}

int main(int argc, char **argv)
{
	struct request request;
	FILE *requests;
	int leader = -1;

	if (argc < 2)
		errx(2, "usage: hold FILE [COMMAND...]");
	requests = fopen(argv[1], "r");
	if (!requests)
		err(1, "cannot open %s", argv[1]);

	while (fread(&request, sizeof(request), 1, requests) == 1) {
		int fd;

		if (request.pmu[0])
			request.attr.type = type_of(request.pmu);
		fd = (int)syscall(SYS_perf_event_open, &request.attr, -1, request.cpu,
				  request.joins_group ? leader : -1, 0);
		printf("%d\n", fd < 0 ? errno : 0);
		if (!request.joins_group)
			leader = fd;
	}
	if (argc == 2)
		return 0;
	fflush(stdout);
	execvp(argv[2], argv + 2);
	err(1, "cannot run %s", argv[2]);
}
