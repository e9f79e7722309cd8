// SPDX-License-Identifier: GPL-2.0-only
/*
 * What profiles.py cannot do itself:
 *
 *   profiles copy PROFILE COPY...   writes its counts as new windows
 *   profiles keys PROFILE           prints its number of rows, and of windows
 *   profiles cost COMMAND...        prints CPU seconds and peak RSS in kB
 *
 * A process inherits its parent's peak RSS, so that is measured from here and not from Python.
 */
#include "cli/output.h"
#include "profile/file.h"

#include <err.h>
#include <sys/resource.h>
#include <sys/wait.h>

static int cost(char **command)
{
	struct rusage usage;
	pid_t child = fork();
	int status;

	if (child == 0) {
		execv(command[0], command);
		err(1, "%s", command[0]);
	}
	if (wait4(child, &status, 0, &usage) < 0 || status)
		return 1;
	printf("%f %ld\n",
	       usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
		       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
	       usage.ru_maxrss);
	return 0;
}

static int copy(struct profile *profile, char **paths)
{
	owned(origin) struct origin *machine = origin_here();
	struct error error;

	for (; *paths; paths++) {
		g_hash_table_remove_all(profile->origins);
		profile_seal(profile, origin_stamp(machine, now_ns()));
		if (output_profile(*paths, profile, &error) < 0)
			errx(1, "%s", error.text);
	}
	return 0;
}

int main(int argc, char **argv)
{
	owned(profile) struct profile *profile = NULL;
	struct error error;

	if (argc < 3)
		errx(2, "usage: profiles copy|keys|cost ARGUMENT...");
	if (g_str_equal(argv[1], "cost"))
		return cost(argv + 2);
	if (profile_read(argv[2], &profile, &error) < 0)
		errx(1, "%s", error.text);
	if (g_str_equal(argv[1], "copy"))
		return copy(profile, argv + 3);
	printf("%u %u\n",
	       g_hash_table_size(profile->samples) + g_hash_table_size(profile->branches),
	       g_hash_table_size(profile->origins));
	return 0;
}
