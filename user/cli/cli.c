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

G_NORETURN static void wrong_usage(const struct command *command, const char *problem,
				   const char *what)
{
	say("%s %s: see 'skidless %s --help'", problem, what, command->name);
	exit(EXIT_USAGE);
}

void parse_options(const struct command *command, int argc, char **argv, const struct option *table,
		   const char *operand, option_handler handler, void *options)
{
	struct error error;
	int option;

	while ((option = getopt_long(argc, argv, ":h", table, NULL)) != -1) {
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
