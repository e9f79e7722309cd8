// SPDX-License-Identifier: GPL-2.0-only
#include "cli/output.h"

#include "profile/file.h"

#include <inttypes.h>
#include <sys/stat.h>

static bool is_stdout(const char *path)
{
	return g_str_equal(path, "-");
}

/* A symbolic link stays one, and the file behind it is replaced. */
static char *real_path(const char *path)
{
	return realpath(path, NULL) ?: g_strdup(path);
}

int output_check(const char *path, bool is_binary, struct error *error)
{
	g_autofree char *target = real_path(path), *directory = g_path_get_dirname(target);
	struct stat status;
	bool exists = stat(path, &status) == 0;

	if (is_stdout(path))
		return is_binary && isatty(STDOUT_FILENO) ?
			       fail(error, ERROR_USAGE,
				    "the output is binary, and this is a terminal: give -o FILE") :
			       0;
	if (!*path)
		return fail(error, ERROR_USAGE, "-o takes a file name, not an empty string");
	if (exists && S_ISDIR(status.st_mode))
		return fail(error, -EISDIR, "cannot write %s: it is a directory; give -o a file",
			    path);
	if ((exists && access(path, W_OK) < 0) ||
	    ((!exists || S_ISREG(status.st_mode)) && access(directory, W_OK | X_OK) < 0))
		return fail_errno(error, "cannot write %s: %m; choose another place with -o", path);
	return 0;
}

int output_spare(const char *path, const char *input, struct error *error)
{
	struct stat a, b;

	if (!is_stdout(path) && stat(path, &a) == 0 && stat(input, &b) == 0 && S_ISREG(a.st_mode) &&
	    a.st_dev == b.st_dev && a.st_ino == b.st_ino)
		return fail(error, ERROR_USAGE,
			    "-o would overwrite the input %s: give another name", input);
	return 0;
}

static int write_stream(FILE *file, const char *name, const void *bytes, size_t size,
			struct error *error)
{
	if (!file || fwrite(bytes, 1, size, file) != size || fflush(file) != 0)
		return fail_errno(error, "cannot write %s: %m", name);
	return 0;
}

int output_write(const char *path, const void *bytes, size_t size, struct error *error)
{
	g_autofree char *target = real_path(path);
	struct stat status = { .st_mode = S_IFREG | 0666 };
	g_autoptr(GError) failure = NULL;

	if (is_stdout(path))
		return write_stream(stdout, "the output", bytes, size, error);
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		owned(file) FILE *device = fopen(path, "we");

		return write_stream(device, path, bytes, size, error);
	}
	if (!g_file_set_contents_full(target, bytes, (gssize)size,
				      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				      (int)(status.st_mode & 0777), &failure))
		return fail(error, -EIO, "cannot write %s: %s", path, file_error_cause(failure));
	return 0;
}

int output_profile(const char *path, const struct profile *profile, struct error *error)
{
	g_autoptr(GBytes) file = NULL;
	int r = profile_encode(profile, is_stdout(path) ? "the output" : path, &file, error);

	return r ?: output_write(path, g_bytes_get_data(file, NULL), g_bytes_get_size(file), error);
}

char *describe_counts(const struct profile *profile)
{
	uint64_t samples = 0, records = 0;

	table_for_each(struct profile_sample, sample, profile->samples)
		samples += sample->count;
	table_for_each(struct profile_branch, branch, profile->branches)
		records += branch->count;
	return g_strdup_printf("%" PRIu64 " sample%s and %" PRIu64 " branch record%s", samples,
			       plural(samples), records, plural(records));
}
