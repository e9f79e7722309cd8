// SPDX-License-Identifier: GPL-2.0-only
#include "base/token.h"

#include "base/util.h"

#define MAX_SECRET	MIB
#define MAX_TOKEN	(4 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int secret_read(const char *option, const char *path, char **result, struct error *error)
{
	owned(file) FILE *file = fopen(path, "re");
	g_autofree char *text = g_malloc0(MAX_SECRET + 2);
	size_t size = file ? fread(text, 1, MAX_SECRET + 1, file) : 0;

	if (!file || ferror(file))
		return fail_errno(error, "cannot read %s: %m; check --%s", path, option);
	if (size > MAX_SECRET)
		return fail(error, -EFBIG, "%s is over 1 MiB: check --%s", path, option);
	if (strlen(text) != size)
		return fail(error, -EINVAL, "%s is not plain text: save it as ASCII or UTF-8",
			    path);
	*result = g_strdup(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? 3 : 0));
	return 0;
}

int token_read(const char *option, const char *path, char **result, struct error *error)
{
	g_autofree char *token = NULL;
	int r = secret_read(option, path, &token, error);
	size_t length = 0;

	if (r < 0)
		return r;
	g_strstrip(token);
	while (g_ascii_isgraph(token[length]))
		length++;
	if (!length || token[length] || length > MAX_TOKEN)
		return fail(
			error, -EINVAL,
			"%s holds no token: it must be one word of at most 4096 ASCII characters",
			path);
	*result = g_steal_pointer(&token);
	return 0;
}
