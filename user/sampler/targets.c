// SPDX-License-Identifier: GPL-2.0-only
#include "sampler/targets.h"

#include <linux/magic.h>
#include <mntent.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

struct found_cgroup {
	char *directory;
	uint32_t hierarchy;
};

struct targets {
	struct target_list list;
	int pidfds[FILTER_MAX];
	struct found_cgroup cgroups[FILTER_MAX];
	struct found_cgroup excluded[FILTER_MAX];
};

/* The number of the v1 hierarchy that has @controller; 0 if there is none. */
static uint32_t hierarchy_with(const char *controller)
{
	g_autofree char *text = read_text("/proc/self/cgroup");
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
		g_auto(GStrv) controllers =
			g_strsplit(fields[0] && fields[1] ? fields[1] : "", ",", -1);

		if (g_strv_contains((const char *const *)controllers, controller))
			return g_ascii_strtoull(fields[0], NULL, 10);
	}
	return 0;
}

/* The first of these that is mounted mirrors the services best. */
static uint32_t service_hierarchy(void)
{
	return hierarchy_with("name=systemd") ?:
		       hierarchy_with("pids") ?:
		       hierarchy_with("cpu")  ?:
						hierarchy_with("memory");
}

/* A v1 mount has its controllers among its options. */
static uint32_t hierarchy_on(dev_t device)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	uint32_t hierarchy = 0;
	struct mntent *mount;
	struct stat root;

	while (mounts && !hierarchy && (mount = getmntent(mounts))) {
		g_auto(GStrv) options = NULL;

		if (!g_str_equal(mount->mnt_type, "cgroup") || stat(mount->mnt_dir, &root) < 0 ||
		    root.st_dev != device)
			continue;
		options = g_strsplit(mount->mnt_opts, ",", -1);
		for (char **option = options; *option && !hierarchy; option++)
			hierarchy = hierarchy_with(*option);
	}
	if (mounts)
		endmntent(mounts);
	return hierarchy;
}

/* @name is a cgroup's directory, or its path as /proc/PID/cgroup shows it. */
static bool find_cgroup(const char *name, struct found_cgroup *found)
{
	static const char *const roots[] = {
		"",
		"/sys/fs/cgroup/",
		"/sys/fs/cgroup/unified/",
		"/sys/fs/cgroup/systemd/",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
		g_autofree char *path = g_strconcat(roots[i], name, NULL);
		struct statfs filesystem;
		struct stat status;

		if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode) ||
		    statfs(path, &filesystem) < 0)
			continue;
		found->hierarchy =
			filesystem.f_type == CGROUP_SUPER_MAGIC ? hierarchy_on(status.st_dev) : 0;
		if (found->hierarchy || filesystem.f_type == CGROUP2_SUPER_MAGIC) {
			found->directory = g_steal_pointer(&path);
			return true;
		}
	}
	return false;
}

int targets_new(const struct target_list *list, struct skid_settings *settings,
		struct targets **result, struct error *error)
{
	owned(targets) struct targets *targets = g_new0(struct targets, 1);

	targets->list = *list;
	memset(targets->pidfds, -1, sizeof(targets->pidfds));
	for (unsigned int i = 0; i < list->nr_pids; i++) {
		targets->pidfds[i] = (int)syscall(SYS_pidfd_open, list->pids[i], 0);
		if (targets->pidfds[i] < 0)
			return fail_errno(
				error,
				"no process %u (%m): --pid takes the ID of a running process",
				list->pids[i]);
	}
	for (unsigned int i = 0; i < list->nr_cgroups; i++)
		if (!find_cgroup(list->cgroups[i], &targets->cgroups[i]))
			return fail(
				error, -ENOENT,
				"no cgroup '%s': give its directory under /sys/fs/cgroup, or its path as /proc/PID/cgroup shows it",
				list->cgroups[i]);

	settings->nr_pids = list->nr_pids;
	settings->nr_cgroups = list->nr_cgroups;
	settings->nr_excluded = list->nr_excluded;
	settings->v1_hierarchy = service_hierarchy();
	*result = g_steal_pointer(&targets);
	return 0;
}

void targets_free(struct targets *targets)
{
	if (!targets)
		return;
	for (unsigned int i = 0; i < FILTER_MAX; i++) {
		fd_cleanup(&targets->pidfds[i]);
		g_free(targets->cgroups[i].directory);
		g_free(targets->excluded[i].directory);
	}
	g_free(targets);
}

/* The inode number of a cgroup's directory is the cgroup's ID. */
static void follow(const struct found_cgroup *found, struct skid_filter_cgroup *entry)
{
	struct stat status;

	entry->hierarchy = found->hierarchy;
	if (stat(found->directory, &status) == 0)
		entry->id = status.st_ino;
}

const char *targets_update(struct targets *targets, struct skid_filter *filter)
{
	const char *missing = NULL;

	for (unsigned int i = 0; i < targets->list.nr_pids; i++) {
		struct pollfd ended = { targets->pidfds[i], POLLIN };

		filter->pids[i] = poll(&ended, 1, 0) > 0 ? PID_GONE : targets->list.pids[i];
	}
	for (unsigned int i = 0; i < targets->list.nr_cgroups; i++)
		follow(&targets->cgroups[i], &filter->cgroups[i]);
	for (unsigned int i = 0; i < targets->list.nr_excluded; i++) {
		struct found_cgroup *found = &targets->excluded[i];

		if (found->directory || find_cgroup(targets->list.excluded[i], found))
			follow(found, &filter->excluded[i]);
		else
			missing = missing ?: targets->list.excluded[i];
	}
	return missing;
}
