// SPDX-License-Identifier: GPL-2.0-only
/* The lines of /proc/PID/maps, and the address space that they make. */
#include "attribute/space.h"
#include "fuzz.h"
#include "sideband/sideband.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	struct object objects[4] = {};
	struct space space = {};
	uint64_t time = 0;

	for (char **line = lines; *line; line++) {
		struct object *object;
		struct sideband change = {};
		struct location found;

		if (!sideband_parse_maps_line(*line, &change))
			continue;
		g_assert(strlen(change.path) > 0);
		object = &objects[change.inode % G_N_ELEMENTS(objects)];
		space_map(&space,
			  (struct mapping){ change.start, change.end, change.offset - change.start,
					    ++time, .object = object });

		/* From now on its last byte is its own, whatever it was mapped over. */
		if (change.start >= change.end)
			continue;
		g_assert(space_locate(&space, change.end - 1, time, time, &found));
		g_assert(found.object == object &&
			 found.offset == change.offset + (change.end - 1 - change.start));
	}
	space_clear(&space);
	for (size_t i = 0; i < G_N_ELEMENTS(objects); i++)
		g_assert(objects[i].users == 0);
	return 0;
}
