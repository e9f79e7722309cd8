// SPDX-License-Identifier: GPL-2.0-only
#include "fdo/lists.h"

#include <inttypes.h>

static void list(GString *out, const GArray *arcs, const char *link, uint64_t base,
		 bool with_entries)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	size_t count = 0;

	array_for_each(struct arc, arc, arcs) {
		if (arc->to == ELSEWHERE || (arc->from == ELSEWHERE && !with_entries))
			continue;
		g_string_append_printf(lines, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
				       arc->from - base, link, arc->to - base, arc->count);
		count++;
	}
	g_string_append_printf(out, "%zu\n%s", count, lines->str);
}

void list_ranges(GString *out, const struct flow *flow, uint64_t base)
{
	list(out, flow->ranges, "-", base, false);
}

void list_branches(GString *out, const struct flow *flow, uint64_t base, bool with_entries)
{
	list(out, flow->branches, "->", base, with_entries);
}
