// SPDX-License-Identifier: GPL-2.0-only
#include "pmu/source.h"

#include <glib.h>

void sources_set(struct sources *sources, const char *name, enum source_state state,
		 const char *reason)
{
	size_t i = 0;

	while (i < sources->nr && !g_str_equal(sources->rows[i].name, name))
		i++;
	g_assert(i < G_N_ELEMENTS(sources->rows));
	sources->nr = MAX(sources->nr, i + 1);
	sources->rows[i] = (struct source){ name, state, g_intern_string(reason ?: "") };
}

const char *source_state_name(enum source_state state)
{
	static const char *const names[] = {
		[SOURCE_ACTIVE] = "active",
		[SOURCE_UNAVAILABLE] = "unavailable",
		[SOURCE_OFF] = "off",
	};

	return names[state];
}
