// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: sampler COMMAND EVENT...
 *
 * Runs a shell command under some events on the current CPU. An EVENT is
 * "TYPE,CONFIG,PERIOD,PRECISE_IP,FLAGS", with the flags
 *
 *   u  user mode only
 *   k  the kernel only
 *   t  follow the command and its children, not the whole CPU
 *   b  take a branch stack too
 *
 * Prints lines that start with an event's position, and go on with
 *
 *   refused ERRNO
 *   lost COUNT
 *   sample MISC IP BRANCHES PC_REGISTER CALLCHAIN...
 */
#define _GNU_SOURCE
#include <asm/perf_regs.h>
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_EVENTS 2
#define RING_BYTES (8 << 20)

struct event {
	struct perf_event_attr attr;
	struct perf_event_mmap_page *ring;
	int refusal;
};

static void open_event(struct event *event, const char *spec, pid_t command)
{
	struct perf_event_attr *attr = &event->attr;
	unsigned int precise;
	char flags[8] = "";
	int fd;

	if (sscanf(spec, "%u,%llu,%llu,%u,%7s", &attr->type, &attr->config, &attr->sample_period,
		   &precise, flags) < 4)
		errx(2, "bad event: %s", spec);
	attr->size = sizeof(*attr);
	attr->precise_ip = precise;
	attr->exclude_kernel = !!strchr(flags, 'u');
	attr->exclude_user = !!strchr(flags, 'k');
	attr->inherit = !!strchr(flags, 't');
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_INTR;
	attr->sample_regs_intr = 1 << PERF_REG_RISCV_PC;
	attr->sample_max_stack = 4;
	if (strchr(flags, 'b')) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	}

	fd = syscall(SYS_perf_event_open, attr, attr->inherit ? command : -1, sched_getcpu(), -1,
		     0);
	if (fd < 0) {
		event->refusal = errno;
		return;
	}
	event->ring =
		mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (event->ring == MAP_FAILED)
		err(1, "mmap");
}

static void print_sample(const struct event *event, unsigned int misc, const __u64 *words)
{
	const __u64 ip = words[0], depth = words[1], *chain = &words[2];
	const __u64 *rest = chain + depth;
	__u64 branches = 0;

	if (event->attr.branch_sample_type) {
		branches = *rest++;
		rest += branches * sizeof(struct perf_branch_entry) / sizeof(*rest);
	}

	/* The registers follow a word that names their ABI. */
	printf("sample %u %llu %llu %llu", misc, ip, branches, rest[1]);
	for (__u64 i = 0; i < depth; i++)
		if (chain[i] < (__u64)PERF_CONTEXT_MAX)
			printf(" %llu", chain[i]);
	putchar('\n');
}

/* Nothing was consumed while the command ran, so the ring has not wrapped. */
static void print_records(const struct event *event, int position)
{
	const char *next = (char *)event->ring + event->ring->data_offset;
	const char *end = next + __atomic_load_n(&event->ring->data_head, __ATOMIC_ACQUIRE);

	while (next < end) {
		const struct perf_event_header *header = (const void *)next;
		const __u64 *words = (const void *)(header + 1);

		if (header->type == PERF_RECORD_SAMPLE) {
			printf("%d ", position);
			print_sample(event, header->misc, words);
		} else if (header->type == PERF_RECORD_LOST_SAMPLES) {
			printf("%d lost %llu\n", position, words[0]);
		}
		next += header->size;
	}
}

int main(int argc, char **argv)
{
	struct event events[MAX_EVENTS] = { 0 };
	int count = argc - 2;
	pid_t command;
	int status;

	if (count < 1 || count > MAX_EVENTS)
		errx(2, "usage: sampler COMMAND EVENT...");

	command = fork();
	if (command < 0)
		err(1, "fork");
	if (command == 0) {
		raise(SIGSTOP);
		execlp("sh", "sh", "-c", argv[1], NULL);
		err(1, "sh");
	}
	waitpid(command, NULL, WUNTRACED);

	for (int i = 0; i < count; i++)
		open_event(&events[i], argv[2 + i], command);
	kill(command, SIGCONT);
	if (waitpid(command, &status, 0) < 0 || status != 0)
		errx(1, "failed: %s", argv[1]);
	prctl(PR_TASK_PERF_EVENTS_DISABLE);

	for (int i = 0; i < count; i++) {
		if (events[i].refusal)
			printf("%d refused %d\n", i, events[i].refusal);
		else
			print_records(&events[i], i);
	}
	return 0;
}
