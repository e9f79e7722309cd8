/* SPDX-License-Identifier: GPL-2.0-only */
/* What the subcommands share: messages, exit statuses and the parsing of options. */
#pragma once

#include "base/error.h"
#include "base/util.h"

#include <getopt.h>

enum {
	EXIT_DONE,
	EXIT_FAILED,
	EXIT_USAGE,
};

struct command {
	const char *name;
	const char *summary;
	const char *help;
	int (*main)(int argc, char **argv); /* argv[0] is its name; returns the exit status */
	bool takes_command;		    /* the first operand ends the options */
};

extern const struct command check_command, collect_command, diff_command, export_command,
	merge_command, probe_command, record_command, replay_command, report_command, run_command,
	top_command;

/* One line on standard error, whatever the arguments hold. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Prints the error, and returns @status. */
int say_error(const struct error *error, int status);

/* The exit status for a failure with this code. */
static inline int exit_status(int r)
{
	return r == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

/* Takes one option. Returns 0, or a negative errno for a bad value. */
typedef int (*option_handler)(void *options, int option, const char *value, struct error *error);

/* Says "PROBLEM WHAT", points to the help, and exits. */
G_NORETURN void wrong_usage(const struct command *command, const char *problem, const char *what);

/*
 * Runs getopt_long() over the arguments, leaving optind at the operands. An option whose value in
 * @table is a letter has that as its short form. Exits for --help, and for wrong usage.
 */
void parse_flags(const struct command *command, int argc, char **argv, const struct option *table,
		 option_handler handler, void *options);

/* The same, with one operand if @operand describes it, and else none. */
void parse_options(const struct command *command, int argc, char **argv, const struct option *table,
		   const char *operand, option_handler handler, void *options);

/* A whole number from @least to @most, as the value of --@name. */
int parse_number(const char *name, const char *text, uint64_t least, uint64_t most,
		 uint64_t *result, struct error *error);

/* Such as 500ms, 10s, 1.5m, 1h or 7d, in nanoseconds: from 1 ms to ten years. */
int parse_duration(const char *name, const char *text, uint64_t *result, struct error *error);

/* Such as 4096, 64K, 256M or 1.5GiB, in bytes. All are powers of 1024. */
int parse_size(const char *name, const char *text, uint64_t *result, struct error *error);

/* For the options that `run` and `replay` both have. */
int parse_table_slots(const char *text, unsigned int *result, struct error *error);
int parse_max_series(const char *text, unsigned int *result, struct error *error);

#define HELP_LIMITS                                                                           \
	"  --max-series N     hot functions with a series, per metric family (default 500)\n" \
	"  --table-slots N    shrink the BPF tables to N slots, a power of two from 2\n"

/* Flushes standard output, and returns the exit status that it deserves. */
int finish_output(void);
