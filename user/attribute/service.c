// SPDX-License-Identifier: GPL-2.0-only
#include "attribute/service.h"

#include "base/name.h"
#include "base/util.h"

#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH	    12 /* as "docker ps" shows it */

/* Runtimes name the cgroup "ID" under cgroupfs, and "RUNTIME-ID.scope" under systemd. */
static char *container_in(const char *component)
{
	const char *dash = strrchr(component, '-'), *id = dash ? dash + 1 : component;

	if (g_str_has_prefix(component, "lxc.payload."))
		return g_strconcat("container-", component + strlen("lxc.payload."), NULL);

	/* conmon's scope bears the ID of the container that it watches from outside. */
	if (strspn(id, "0123456789abcdef") != CONTAINER_ID_LENGTH || strstr(component, "conmon"))
		return NULL;
	id += CONTAINER_ID_LENGTH;
	if (*id && !g_str_equal(id, ".scope"))
		return NULL;
	return g_strdup_printf("container-%.*s", SHORT_ID_LENGTH, id - CONTAINER_ID_LENGTH);
}

static bool is_unit(const char *component)
{
	static const char *const kinds[] = {
		".service", ".scope", ".socket", ".mount", ".swap", NULL,
	};
	const char *suffix = strrchr(component, '.');

	return suffix && g_strv_contains(kinds, suffix);
}

const char *service_of_cgroup(const char *path)
{
	g_auto(GStrv) components = g_strsplit(path, "/", -1);
	g_autofree char *container = NULL;
	const char *unit = NULL;

	/* The innermost of each: a user's manager holds units, and a container may hold others. */
	for (char **component = components; *component; component++) {
		char *inner = container_in(*component);

		if (inner) {
			g_free(container);
			container = inner;
		}
		if (is_unit(*component))
			unit = *component;
	}
	return name_new(container ?: unit ?: path);
}
