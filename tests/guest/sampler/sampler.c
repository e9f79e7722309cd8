// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: sampler DIRECTORY COMMAND EVENT...
 *
 * Runs a shell command under some events on the current CPU. An EVENT is
 * "TYPE,CONFIG,PERIOD,BRANCH_SAMPLE_TYPE,PRECISE_IP,FLAGS", with the flags
 *
 *   t  follow the command and its children, not the whole CPU
 *   g  join the group of the first event
 *   u  user mode only
 *   k  the kernel only
 *   c  take a call chain and the PC register too
 *   h  set exclude_host
 *   b  attach helpers.bpf.o
 *
 * Event N leaves in DIRECTORY either N.errno, if the kernel refused it; or N.helpers, an array of
 * struct helper_results; or N.ring, the records in its ring buffer.
 */
#define _GNU_SOURCE
#include <asm/perf_regs.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helpers.h"

#define MAX_EVENTS 4
#define RING_BYTES (8 << 20)

struct event {
	int fd;
	FILE *output;
	struct perf_event_mmap_page *ring;
	struct ring_buffer *helper_results;
};

static FILE *create_output(const char *directory, int index, const char *suffix)
{
	char path[256];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%d.%s", directory, index, suffix);
	file = fopen(path, "w");
	if (!file)
		err(1, "%s", path);
	return file;
}

static int write_results(void *output, void *data, size_t size)
{
	return fwrite(data, size, 1, output) == 1 ? 0 : -EIO;
}

static void attach_helpers(struct event *event)
{
	struct bpf_object *object = bpf_object__open("helpers.bpf.o");

	if (!object || bpf_object__load(object) < 0 ||
	    !bpf_program__attach_perf_event(bpf_object__next_program(object, NULL), event->fd))
		err(1, "helpers.bpf.o");
	event->helper_results = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "results"),
						 write_results, event->output, NULL);
	if (!event->helper_results)
		err(1, "ring_buffer__new");
}

static struct perf_event_attr parse_event(const char *spec, char flags[static 8])
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID,
	};
	unsigned int precise;

	if (sscanf(spec, "%u,%llu,%llu,%llu,%u,%7s", &attr.type, &attr.config, &attr.sample_period,
		   &attr.branch_sample_type, &precise, flags) < 5)
		errx(2, "bad event: %s", spec);
	if (attr.branch_sample_type)
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	if (strchr(flags, 'c')) {
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_INTR;
		attr.sample_regs_intr = 1 << PERF_REG_RISCV_PC;
		attr.sample_max_stack = 4;
	}
	attr.precise_ip = precise;
	attr.exclude_kernel = !!strchr(flags, 'u');
	attr.exclude_user = !!strchr(flags, 'k');
	attr.inherit = !!strchr(flags, 't');
	attr.exclude_host = !!strchr(flags, 'h');
	return attr;
}

static void open_event(struct event *events, int index, const char *spec, pid_t command,
		       const char *directory)
{
	char flags[8] = "";
	struct perf_event_attr attr = parse_event(spec, flags);
	struct event *event = &events[index];

	event->fd = syscall(SYS_perf_event_open, &attr, attr.inherit ? command : -1, sched_getcpu(),
			    strchr(flags, 'g') ? events[0].fd : -1, 0);
	if (event->fd < 0) {
		int refusal = errno;

		event->output = create_output(directory, index, "errno");
		fprintf(event->output, "%d\n", refusal);
	} else if (strchr(flags, 'b')) {
		event->output = create_output(directory, index, "helpers");
		attach_helpers(event);
	} else {
		event->output = create_output(directory, index, "ring");
		event->ring = mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE,
				   MAP_SHARED, event->fd, 0);
		if (event->ring == MAP_FAILED)
			err(1, "mmap");
	}
}

/* Nothing was consumed while the command ran, so the ring has not wrapped. */
static void save_event(struct event *event)
{
	if (event->ring)
		fwrite((char *)event->ring + event->ring->data_offset, 1,
		       __atomic_load_n(&event->ring->data_head, __ATOMIC_ACQUIRE), event->output);
	if (event->helper_results && ring_buffer__consume(event->helper_results) < 0)
		err(1, "ring_buffer__consume");
	if (ferror(event->output) || fclose(event->output) != 0)
		err(1, "write");
}

/* Returns a child that is stopped just before it starts the command. */
static pid_t prepare_command(const char *command)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child == 0) {
		raise(SIGSTOP);
		execlp("sh", "sh", "-c", command, NULL);
		err(1, "sh");
	}
	waitpid(child, NULL, WUNTRACED);
	return child;
}

int main(int argc, char **argv)
{
	struct event events[MAX_EVENTS] = { 0 };
	int count = argc - 3;
	pid_t command;
	int status;

	if (count < 1 || count > MAX_EVENTS)
		errx(2, "usage: sampler DIRECTORY COMMAND EVENT...");

	command = prepare_command(argv[2]);
	for (int i = 0; i < count; i++)
		open_event(events, i, argv[3 + i], command, argv[1]);

	kill(command, SIGCONT);
	if (waitpid(command, &status, 0) < 0 || status != 0)
		errx(1, "failed: %s", argv[2]);

	prctl(PR_TASK_PERF_EVENTS_DISABLE);
	for (int i = 0; i < count; i++)
		save_event(&events[i]);
	return 0;
}
