// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/pattern.h"

#include "base/suggest.h"

/* A pattern may come in a URL, and a short one can backtrack for years. */
#define STEP_LIMIT "(*LIMIT_MATCH=100000)"
#define TIME_LIMIT (2 * NS_PER_SEC)

static int match_expression(const char *pattern, const GPtrArray *functions, GPtrArray *matches,
			    struct error *error)
{
	g_autofree char *limited = g_strconcat(STEP_LIMIT "(?:)", pattern, NULL);
	uint64_t deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + TIME_LIMIT;
	g_autoptr(GRegex) regex = NULL;
	g_autoptr(GError) failure = NULL;

	/* First as it is, so that the message is about what the user wrote. */
	regex = g_regex_new(pattern, 0, 0, &failure);
	if (regex) {
		g_regex_unref(regex);
		regex = g_regex_new(limited, 0, 0, &failure);
	}
	if (!regex)
		return fail(
			error, ERROR_USAGE,
			"'%s' is neither a function's name nor a regular expression:%s", pattern,
			strrchr(failure->message, ':') ? strrchr(failure->message, ':') + 1 : "");

	pointers_for_each(struct function, function, functions) {
		if (g_regex_match_full(regex, function->title, -1, 0, 0, NULL, &failure))
			g_ptr_array_add(matches, function);
		if (failure || clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline)
			return fail(error, ERROR_USAGE,
				    "the pattern '%s' takes too long to match: write a simpler one",
				    pattern);
	}
	return 0;
}

/* glibc has several strcmp(), such as __strcmp_evex. The plain name is only its loader's. */
static bool is_variant(const char *title, const char *name)
{
	static const char *const cpus[] = { "_sse",  "_ssse",  "_avx", "_evex",
					    "_erms", "_asimd", "_sve", "_generic" };

	if (!g_str_has_prefix(title, "__") || !g_str_has_prefix(title + 2, name))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++)
		if (g_str_has_prefix(title + 2 + strlen(name), cpus[i]))
			return true;
	return false;
}

int pattern_match(const char *pattern, const GPtrArray *functions, GPtrArray *matches,
		  struct error *error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *choices = NULL;
	bool is_named = false;
	int r;

	pointers_for_each(struct function, function, functions) {
		bool is_it = g_str_equal(function->title, pattern) ||
			     !g_strcmp0(function->symbol, pattern);

		is_named |= is_it;
		if (is_it || is_variant(function->title, pattern))
			g_ptr_array_add(matches, function);
		g_ptr_array_add(names, (char *)function->title);
	}
	if (!is_named)
		g_ptr_array_set_size(matches, 0);
	r = matches->len ? 0 : match_expression(pattern, functions, matches, error);
	if (r < 0 || matches->len)
		return r;
	choices = suggest_near(pattern, names);
	return fail(error, -ENOENT, "no sampled function matches '%s': %s%s", pattern,
		    choices ?: "'skidless report --sort total' lists them", choices ? "?" : "");
}
