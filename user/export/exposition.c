// SPDX-License-Identifier: GPL-2.0-only
#include "export/exposition.h"

#include <inttypes.h>
#include <sys/resource.h>

void expose_family(GString *out, const char *name, const char *type, const char *help)
{
	g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void append_escaped(GString *out, const char *text)
{
	for (;;) {
		size_t plain = strcspn(text, "\\\"\n");

		g_string_append_len(out, text, (gssize)plain);
		text += plain;
		if (!*text)
			return;
		g_string_append_c(out, '\\');
		g_string_append_c(out, *text == '\n' ? 'n' : *text);
		text++;
	}
}

void expose_count(GString *out, const char *name, const struct label *labels, size_t nr_labels,
		  uint64_t value)
{
	char number[32];
	bool any = false;

	g_string_append(out, name);
	for (size_t i = 0; i < nr_labels; i++) {
		if (!labels[i].value)
			continue;
		g_string_append_c(out, any ? ',' : '{');
		g_string_append(out, labels[i].name);
		g_string_append(out, "=\"");
		append_escaped(out, labels[i].value);
		g_string_append_c(out, '"');
		any = true;
	}
	snprintf(number, sizeof(number), "%s %" PRIu64 "\n", any ? "}" : "", value);
	g_string_append(out, number);
}

static void expose_own(GString *out, const char *name, const char *help, double value)
{
	expose_family(out, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help);
	g_string_append_printf(out, "%s %.15g\n", name, value);
}

static unsigned int count_descriptors(void)
{
	g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);
	unsigned int count = 0;

	while (directory && g_dir_read_name(directory))
		count++;
	return count - !!directory;
}

void expose_process(GString *out)
{
	static time_t start; /* worked out once, or rounding would make it flicker */
	g_autofree char *pages = read_text("/proc/self/statm");
	struct rlimit files = {};
	struct timespec cpu = {};
	char *resident;

	start = start ?: process_start_time(getpid());
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
	getrlimit(RLIMIT_NOFILE, &files);

	expose_own(out, "process_cpu_seconds_total", "User and system CPU time of the agent.",
		   (double)cpu.tv_sec + (double)cpu.tv_nsec / NS_PER_SEC);
	expose_own(out, "process_start_time_seconds", "When the agent started, in Unix time.",
		   (double)start);
	expose_own(out, "process_open_fds", "Open file descriptors.", count_descriptors());
	expose_own(out, "process_max_fds", "The limit on open file descriptors.",
		   (double)files.rlim_cur);
	if (!pages)
		return;
	expose_own(out, "process_virtual_memory_bytes", "Virtual memory size.",
		   g_ascii_strtod(pages, &resident) * getpagesize());
	expose_own(out, "process_resident_memory_bytes", "Resident memory size.",
		   g_ascii_strtod(resident, NULL) * getpagesize());
}
