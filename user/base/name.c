// SPDX-License-Identifier: GPL-2.0-only
#include "base/name.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* GLib 2.74 lets one thread find an interned string while another is freeing it. */
static GMutex interning;

/* Spells out the control characters but @spared, and stops short of @limit bytes if it has to. */
static char *spell_out(const char *text, size_t length, char spared, size_t limit)
{
	g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
	const char *p = valid;
	GString *shown;

	while (*p && (g_ascii_isprint(*p) || !g_unichar_iscntrl(g_utf8_get_char(p))))
		p = g_utf8_next_char(p);
	if (!*p)
		return g_steal_pointer(&valid);

	shown = g_string_new_len(valid, p - valid);
	for (; *p && shown->len + strlen("\\x00") <= limit; p = g_utf8_next_char(p)) {
		gunichar c = g_utf8_get_char(p);

		if (g_unichar_iscntrl(c) && *p != spared)
			g_string_append_printf(shown, "\\x%02x", c);
		else
			g_string_append_unichar(shown, c);
	}
	return g_string_free(shown, FALSE);
}

static bool is_plain(const char *text, size_t length)
{
	bool is_odd = false;

	for (size_t i = 0; i < length; i++)
		is_odd |= (unsigned char)(text[i] - ' ') > '~' - ' ';
	return !is_odd && !text[length];
}

/* Every text format has an escape of its own for a newline, and none has for all the others. */
const char *name_new(const char *text)
{
	size_t length = strnlen(text, NAME_MAX_LENGTH);
	g_autofree char *valid =
		is_plain(text, length) ? NULL : spell_out(text, length, '\n', NAME_MAX_LENGTH);
	g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&interning);

	return g_ref_string_new_intern(valid ?: text);
}

const char *name_if_any(const char *text)
{
	return text && *text ? name_new(text) : NULL;
}

const char *name_ref(const char *name)
{
	return name ? g_ref_string_acquire((char *)name) : NULL;
}

void name_unref(const char *name)
{
	if (!name)
		return;
	g_mutex_lock(&interning);
	g_ref_string_release((char *)name);
	g_mutex_unlock(&interning);
}

void name_destroy(void *name)
{
	name_unref(name);
}

char *printable(const char *text)
{
	return spell_out(text, strlen(text), '\0', SIZE_MAX);
}
