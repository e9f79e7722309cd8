// SPDX-License-Identifier: GPL-2.0-only
#include "page/page.h"

#define EMBED(kind)                                                               \
	__asm__(".pushsection .rodata\n"                                          \
		".globl page_" #kind "\n.hidden page_" #kind "\n"                 \
		"page_" #kind ": .incbin \"user/page/page." #kind "\"\n.byte 0\n" \
		".popsection");                                                   \
	extern const char page_##kind[] __attribute__((visibility("hidden")))

EMBED(html);
EMBED(css);
EMBED(js);

GBytes *page_file(const char *path, const char **content_type)
{
	static const struct {
		const char *path;
		const char *type;
		const char *text;
	} files[] = {
		{ "/page.css", "text/css; charset=utf-8", page_css },
		{ "/page.js", "text/javascript; charset=utf-8", page_js },
		{ NULL, "text/html; charset=utf-8", page_html },
	};
	size_t i = 0;

	while (files[i].path && !g_str_equal(files[i].path, path))
		i++;
	*content_type = files[i].type;
	return g_bytes_new_static(files[i].text, strlen(files[i].text));
}
