// SPDX-License-Identifier: GPL-2.0-only
#include "cli/cli.h"

#include "base/name.h"
#include "program/program.h"

#include <inttypes.h>

void say(const char *format, ...)
{
	g_autofree char *text = NULL, *line = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	line = printable(text);
	fprintf(stderr, "skidless: %s\n", line);
}

int say_error(const struct error *error, int status)
{
	say("%s", error->text);
	return status;
}

int finish_output(void)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_DONE;
	say("cannot write the output: %s", strerror(errno));
	return EXIT_FAILED;
}

void wrong_usage(const struct command *command, const char *problem, const char *what)
{
	say("%s %s: see 'skidless %s --help'", problem, what, command->name);
	exit(EXIT_USAGE);
}

void parse_flags(const struct command *command, int argc, char **argv, const struct option *table,
		 option_handler handler, void *options)
{
	g_autoptr(GString) letters = g_string_new(command->takes_command ? "+:" : ":");
	struct error error;
	int option;

	for (const struct option *entry = table; entry->name; entry++)
		if (entry->val <= 'z' && g_ascii_isalpha(entry->val))
			g_string_append_printf(letters, "%c%s", entry->val,
					       entry->has_arg ? ":" : "");

	while ((option = getopt_long(argc, argv, letters->str, table, NULL)) != -1) {
		const char letter[] = { '-', (char)optopt, '\0' };

		if (option == 'h') {
			fputs(command->help, stdout);
			exit(finish_output());
		}
		if (option == ':')
			wrong_usage(command, "a value is missing after", argv[optind - 1]);
		if (option == '?')
			wrong_usage(command, "unknown option",
				    optopt > 0 && optopt <= CHAR_MAX ? letter : argv[optind - 1]);
		if (handler(options, option, optarg, &error) < 0)
			exit(say_error(&error, EXIT_USAGE));
	}
}

void parse_options(const struct command *command, int argc, char **argv, const struct option *table,
		   const char *operand, option_handler handler, void *options)
{
	parse_flags(command, argc, argv, table, handler, options);
	if (operand && optind == argc)
		wrong_usage(command, "missing", operand);
	if (optind + !!operand < argc)
		wrong_usage(command, "unexpected argument", argv[optind + !!operand]);
}

int parse_number(const char *name, const char *text, uint64_t least, uint64_t most,
		 uint64_t *result, struct error *error)
{
	if (!g_ascii_string_to_unsigned(text, 10, least, most, result, NULL))
		return fail(error, -EINVAL,
			    "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			    name, least, most, text);
	return 0;
}

struct unit {
	const char *names; /* between spaces */
	double size;
};

/* A number and one of @units, which end with an empty one. Returns 0 for anything else. */
static double parse_quantity(const char *text, const struct unit *units)
{
	size_t digits = strspn(text, "0123456789.");
	g_autofree char *number = g_strndup(text, digits),
			*typed = g_ascii_strdown(text + digits, -1);
	g_autofree char *word = g_strdup_printf(" %s ", g_strstrip(typed));
	char *end;
	double value = g_ascii_strtod(number, &end);

	for (; units->names && !*end && !strchr(typed, ' '); units++)
		if (strstr(units->names, word))
			return value * units->size;
	return 0;
}

int parse_duration(const char *name, const char *text, uint64_t *result, struct error *error)
{
	static const struct unit units[] = {
		{ " ms ", 1e6 },   { " s sec ", 1e9 }, { " m min ", 60e9 },
		{ " h ", 3600e9 }, { " d ", 86400e9 }, {},
	};
	double ns = parse_quantity(text, units);

	if (ns < 1e6 || ns > 3650 * 86400e9)
		return fail(
			error, -EINVAL,
			"--%s takes a time with its unit, such as 500ms, 10s, 5m, 1h or 7d, not '%s'",
			name, text);
	*result = (uint64_t)ns;
	return 0;
}

int parse_size(const char *name, const char *text, uint64_t *result, struct error *error)
{
	static const struct unit units[] = {
		{ "  b ", 1 },
		{ " k kb kib ", 0x1p10 },
		{ " m mb mib ", 0x1p20 },
		{ " g gb gib ", 0x1p30 },
		{ " t tb tib ", 0x1p40 },
		{},
	};
	double bytes = parse_quantity(text, units);

	if (bytes < 1 || bytes > 0x1p60)
		return fail(error, -EINVAL, "--%s takes a size such as 64K, 256M or 2G, not '%s'",
			    name, text);
	*result = (uint64_t)bytes;
	return 0;
}

int parse_table_slots(const char *text, unsigned int *result, struct error *error)
{
	uint64_t slots;
	int r = parse_number("table-slots", text, MIN_TABLE_SLOTS, BRANCH_SLOTS, &slots, error);

	if (r < 0)
		return r;
	if (slots & (slots - 1))
		return fail(error, -EINVAL, "--table-slots takes a power of two, not %s", text);
	*result = slots;
	return 0;
}

int parse_max_series(const char *text, unsigned int *result, struct error *error)
{
	uint64_t series;
	int r = parse_number("max-series", text, 1, 100000, &series, error);

	if (r == 0)
		*result = series;
	return r;
}
