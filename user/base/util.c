// SPDX-License-Identifier: GPL-2.0-only
#include "base/util.h"

#include <signal.h>
#include <sys/resource.h>

__attribute__((format(printf, 1, 0))) static char *read_text_at(const char *format, va_list args)
{
	g_autofree char *path = g_strdup_vprintf(format, args);
	owned(file) FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size = 0;

	if (!file || getdelim(&text, &size, '\0', file) < 0) {
		free(text);
		return NULL;
	}
	return g_strstrip(text);
}

char *read_text(const char *path_format, ...)
{
	va_list args;
	char *text;

	va_start(args, path_format);
	text = read_text_at(path_format, args);
	va_end(args);
	return text;
}

int64_t read_number(int64_t otherwise, const char *path_format, ...)
{
	g_autofree char *text = NULL;
	va_list args;
	gint64 number;

	va_start(args, path_format);
	text = read_text_at(path_format, args);
	va_end(args);
	if (!text || !g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &number, NULL))
		return otherwise;
	return number;
}

uint64_t kernel_address_of(const char *symbol)
{
	g_autofree char *ending = g_strdup_printf(" %s\n", symbol), *line = NULL;
	owned(file) FILE *symbols = fopen(KALLSYMS, "re");
	size_t size = 0;

	while (symbols && getline(&line, &size, symbols) >= 0)
		if (g_str_has_suffix(line, ending))
			return g_ascii_strtoull(line, NULL, 16);
	return 0;
}

bool task_is_gone(uint32_t tid)
{
	return kill((pid_t)tid, 0) < 0 && errno == ESRCH;
}

time_t process_start_time(uint32_t pid)
{
	g_autofree char *stat = read_text("/proc/%u/stat", pid);
	const char *after_name = stat ? strrchr(stat, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(after_name ?: "", " ", 22);
	struct timespec uptime;

	if (g_strv_length(fields) < 22 || clock_gettime(CLOCK_BOOTTIME, &uptime) < 0)
		return 0;
	return time(NULL) - uptime.tv_sec +
	       g_ascii_strtoll(fields[20], NULL, 10) / sysconf(_SC_CLK_TCK);
}

const char *file_error_cause(const GError *failure)
{
	const char *last = g_strrstr(failure->message, ": ");

	return last ? last + 2 : failure->message;
}

static struct rlimit given_file_limit;

void raise_file_limit(void)
{
	if (getrlimit(RLIMIT_NOFILE, &given_file_limit) == 0)
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ given_file_limit.rlim_max, given_file_limit.rlim_max });
}

void restore_file_limit(void)
{
	if (given_file_limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &given_file_limit);
}
