// SPDX-License-Identifier: GPL-2.0-only
/* Writes the perf.data that "perf record -j any,u" would, without any code of skidless's own. */
#include "tracer.h"

#include <elfutils/libdwelf.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FEATURE_BUILD_ID     2
#define FEATURE_BRANCH_STACK 15
#define MISC_BUILD_ID_SIZE   (1 << 15)
#define PERIOD		     100003
#define NS_PER_RECORD	     100000

struct section {
	uint64_t offset, size;
};

static struct {
	char magic[8];
	uint64_t size, attr_size;
	struct section attrs, data, event_types;
	uint64_t features[4];
} header = { "PERFILE2" };

static struct {
	struct perf_event_attr attr;
	struct section ids;
} event;

/* The fields that sample_id_all puts at the end of every record. */
struct identity {
	uint32_t pid, tid;
	uint64_t time;
};

static FILE *out, *build_ids;
static char *build_id_table;
static size_t build_id_size;

static struct identity identify(pid_t pid)
{
	static uint64_t time = 1000000000;

	return (struct identity){ pid, pid, time += NS_PER_RECORD };
}

/* @fixed starts with the record's header, whose size is filled in here. */
static void put_record(FILE *file, void *fixed, size_t size, const char *text, pid_t pid)
{
	struct identity identity = identify(pid);
	size_t padding = 8 - strlen(text) % 8, trailer = pid ? sizeof(identity) : 0;

	((struct perf_event_header *)fixed)->size = size + strlen(text) + padding + trailer;
	fwrite(fixed, 1, size, file);
	fputs(text, file);
	fwrite(&(uint64_t){ 0 }, 1, padding, file);
	fwrite(&identity, 1, trailer, file);
}

void writer_open(const char *path, bool with_types)
{
	event.attr = (struct perf_event_attr){
		.size = PERF_ATTR_SIZE_VER5,
		.sample_period = PERIOD,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER |
				      (with_types ? PERF_SAMPLE_BRANCH_TYPE_SAVE : 0),
		.exclude_kernel = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.sample_id_all = 1,
	};
	header.size = sizeof(header);
	header.attr_size = event.attr.size + sizeof(event.ids);
	header.attrs = (struct section){ header.size, header.attr_size };
	header.data.offset = header.size + header.attr_size;
	header.features[0] = 1 << FEATURE_BUILD_ID | 1 << FEATURE_BRANCH_STACK;

	out = fopen(path, "we");
	build_ids = open_memstream(&build_id_table, &build_id_size);
	if (!out || !build_ids || fseek(out, header.data.offset, SEEK_SET) < 0)
		err(1, "%s", path);
}

static void add_build_id(const char *path)
{
	struct {
		struct perf_event_header header;
		int32_t pid;
		uint8_t bytes[20], size, reserved[3];
	} record = { { .misc = PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE }, -1 };
	int fd = open(path, O_RDONLY);
	const void *bytes;
	ssize_t size;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	size = dwelf_elf_gnu_build_id(elf, &bytes);
	if (size > 0 && (size_t)size <= sizeof(record.bytes)) {
		memcpy(record.bytes, bytes, record.size = size);
		put_record(build_ids, &record, sizeof(record), path, 0);
	}
	elf_end(elf);
	close(fd);
}

static void add_mapping(pid_t pid, const char *line)
{
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, size, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
	} record = { { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER }, pid, pid };
	char path[PATH_MAX];

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " r-xp %" SCNx64 " %x:%x %" SCNu64 " %4095[^\n]",
		   &record.start, &record.size, &record.offset, &record.major, &record.minor,
		   &record.inode, path) != 7)
		return;
	record.size -= record.start;
	record.protection = PROT_READ | PROT_EXEC;
	record.flags = MAP_PRIVATE;
	put_record(out, &record, sizeof(record), path, pid);
	if (path[0] == '/')
		add_build_id(path);
}

static FILE *open_proc(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re") ?: (err(1, "%s", path), NULL);
}

void writer_add_process(pid_t pid)
{
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
	} record = { { PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC }, pid, pid };
	FILE *comm = open_proc(pid, "comm"), *maps = open_proc(pid, "maps");
	char line[PATH_MAX + 128];

	if (fscanf(comm, "%16[^\n]", line) == 1)
		put_record(out, &record, sizeof(record), line, pid);
	while (fgets(line, sizeof(line), maps))
		add_mapping(pid, line);
	fclose(comm);
	fclose(maps);
}

void writer_add_sample(pid_t pid, uint64_t ip, const struct perf_branch_entry *newest_first,
		       unsigned int count)
{
	struct {
		struct perf_event_header header;
		uint64_t ip;
		struct identity identity;
		uint64_t period, count;
	} record = {
		{ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER }, ip, identify(pid), PERIOD, count
	};

	record.header.size = sizeof(record) + count * sizeof(*newest_first);
	fwrite(&record, sizeof(record), 1, out);
	fwrite(newest_first, sizeof(*newest_first), count, out);
}

void writer_close(void)
{
	struct section features[2];
	uint64_t end = ftell(out);

	fclose(build_ids);
	header.data.size = end - header.data.offset;
	features[0] = (struct section){ end + sizeof(features), build_id_size };
	features[1] = (struct section){ features[0].offset + build_id_size, 0 };
	fwrite(features, sizeof(features), 1, out);
	fwrite(build_id_table, 1, build_id_size, out);
	free(build_id_table);

	if (fseek(out, 0, SEEK_SET) < 0)
		err(1, "cannot write the recording");
	fwrite(&header, sizeof(header), 1, out);
	fwrite(&event.attr, event.attr.size, 1, out);
	fwrite(&event.ids, sizeof(event.ids), 1, out);
	if (ferror(out) || fclose(out))
		err(1, "cannot write the recording");
}
