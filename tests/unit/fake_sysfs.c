// SPDX-License-Identifier: GPL-2.0-only
#include "fake_sysfs.h"

#include <ftw.h>

void fake_sysfs_write(const char *root, const char *path, const char *text)
{
	g_autofree char *file = g_strconcat(
		root, *path == '/' ? "/sys" : "/sys/bus/event_source/devices/", path, NULL);
	g_autofree char *directory = g_path_get_dirname(file);
	g_autofree char *line = g_strconcat(text, "\n", NULL);

	if (g_mkdir_with_parents(directory, 0700) < 0 ||
	    !g_file_set_contents_full(file, line, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL))
		g_error("cannot write %s", file);
}

char *fake_sysfs_new(const struct sysfs_file *files)
{
	char *root = g_dir_make_tmp("skidless-sysfs-XXXXXX", NULL);

	g_assert(root);
	for (; files->path; files++)
		fake_sysfs_write(root, files->path, files->text);
	return root;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where)
{
	return remove(path);
}

void fake_sysfs_free(char *root)
{
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	g_free(root);
}
