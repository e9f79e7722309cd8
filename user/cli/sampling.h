/* SPDX-License-Identifier: GPL-2.0-only */
/* The options that say what to sample, for every command that samples or plans to. */
#pragma once

#include "cli/cli.h"
#include "sampler/sampler.h"

enum {
	OPTION_EVENT = 256,
	OPTION_FREQUENCY,
	OPTION_PERIOD,
	OPTION_BRANCHES,
	OPTION_STACKS,
	OPTION_PRECISE,
	OPTION_MEMORY,
	OPTION_PID,
	OPTION_CGROUP,
	OPTION_EXCLUDE_CGROUP,
	OPTION_AFTER_SAMPLING,
};

/* clang-format off */
#define OPTIONS_SOURCE \
	{ "event", required_argument, NULL, OPTION_EVENT }, \
	{ "frequency", required_argument, NULL, OPTION_FREQUENCY }, \
	{ "period", required_argument, NULL, OPTION_PERIOD }, \
	{ "branches", required_argument, NULL, OPTION_BRANCHES }, \
	{ "stacks", required_argument, NULL, OPTION_STACKS }, \
	{ "precise", optional_argument, NULL, OPTION_PRECISE }, \
	{ "memory", optional_argument, NULL, OPTION_MEMORY }

#define OPTIONS_TARGETS \
	{ "pid", required_argument, NULL, OPTION_PID }, \
	{ "cgroup", required_argument, NULL, OPTION_CGROUP }, \
	{ "exclude-cgroup", required_argument, NULL, OPTION_EXCLUDE_CGROUP }
/* clang-format on */

#define HELP_SOURCE                                                                            \
	"  --event EVENTS     in perf's syntax; repeatable (default cycles, else cpu-clock)\n" \
	"  --frequency HZ     samples a second on each CPU (default 99)\n"                     \
	"  --period N         a sample every N events, instead of a frequency\n"               \
	"  --branches MODE    auto (default), sample, snapshot or off\n"                       \
	"  --stacks SOURCE    of user stacks: frame-pointers (default) or recorder\n"          \
	"  --precise          charge the exact instruction, with PEBS, IBS or Sspesa\n"        \
	"  --memory           also sample loads and stores; on AMD, instruction fetches too\n"

#define HELP_TARGETS                                                                      \
	"  --pid PID[,PID]    only these processes, with all their threads; repeatable\n" \
	"  --cgroup PATH      only this cgroup and those below it; repeatable\n"          \
	"  --exclude-cgroup PATH  never this cgroup or those below it; repeatable\n"

/* In any letter case. */
static inline bool is_word(const char *value, const char *word)
{
	return g_ascii_strcasecmp(value, word) == 0;
}

/* The options keep pointers to the values. */
int parse_sampling_option(struct sampler_options *options, int option, const char *value,
			  struct error *error);
