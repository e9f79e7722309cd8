// SPDX-License-Identifier: GPL-2.0-only
/* skidless export: a profile in another tool's format. */
#include "cli/cli.h"
#include "cli/output.h"
#include "debuginfo/library.h"
#include "export/folded.h"
#include "export/pprof.h"
#include "profile/file.h"

enum {
	OPTION_FORMAT = 256,
	OPTION_BINARY,
	OPTION_EVENT,
	OPTION_SERVICE,
};

static const struct format {
	const char *name;
	GBytes *(*encode)(const struct profile *profile, const struct selection *selection);
	const char *next; /* the command that takes the file */
	bool is_binary;
	bool one_event;
} formats[] = {
	{ "pprof", pprof_encode, "go tool pprof -top", .is_binary = true },
	{ "folded", folded_encode, "flamegraph.pl >flames.svg", .one_event = true },
};

struct job {
	const struct format *format;
	const char *output;
	GPtrArray *binaries;
	struct selection selection;
};

static int export_samples(struct job *job, const char *path, struct error *error)
{
	owned(library) struct library *library = library_new();
	owned(profile) struct profile *profile = NULL;
	g_autoptr(GPtrArray) events = NULL;
	g_autoptr(GBytes) bytes = NULL;
	int r;

	r = output_check(job->output, job->format->is_binary, error);
	r = r ?: output_spare(job->output, path, error);
	pointers_for_each(const char, binary, job->binaries)
		r = r						     ?:
			    output_spare(job->output, binary, error) ?:
			    library_add(library, binary, error);
	r = r ?: profile_read(path, &profile, error);
	r = r ?: library_check(library, profile, path, error);
	r = r ?: selection_check(&job->selection, profile, path, error);
	if (r < 0)
		return r;

	events = selection_events(&job->selection, profile);
	if (!events->len)
		return fail(error, -ENODATA,
			    "%s holds no such samples, so the export would be empty", path);
	if (job->format->one_event && events->len > 1) {
		job->selection.event = events->pdata[0];
		say("exporting %s, the most sampled event: --event picks another",
		    job->selection.event);
	}
	library_name_places(library, profile);
	bytes = job->format->encode(profile, &job->selection);
	return output_write(job->output, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
			    error);
}

static int on_option(void *data, int option, const char *value, struct error *error)
{
	struct job *job = data;

	switch (option) {
	case 'o':
		job->output = value;
		return 0;
	case OPTION_BINARY:
		g_ptr_array_add(job->binaries, (char *)value);
		return 0;
	case OPTION_EVENT:
		job->selection.event = value;
		return 0;
	case OPTION_SERVICE:
		job->selection.service = value;
		return 0;
	default:
		for (job->format = formats; job->format < formats + G_N_ELEMENTS(formats);
		     job->format++)
			if (g_str_equal(value, job->format->name))
				return 0;
		return fail(error, -EINVAL, "--format takes pprof or folded, not '%s'", value);
	}
}

static int export_main(int argc, char **argv)
{
	static const struct option table[] = {
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "output", required_argument, NULL, 'o' },
		{ "binary", required_argument, NULL, OPTION_BINARY },
		{ "event", required_argument, NULL, OPTION_EVENT },
		{ "service", required_argument, NULL, OPTION_SERVICE },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	g_autoptr(GPtrArray) binaries = g_ptr_array_new();
	struct job job = { .output = "-", .binaries = binaries };
	g_autofree char *quoted = NULL;
	struct error error;
	int r;

	parse_options(&export_command, argc, argv, table, "the profile", on_option, &job);
	if (!job.format)
		wrong_usage(&export_command, "missing", "--format");
	r = export_samples(&job, argv[optind], &error);
	if (r < 0)
		return say_error(&error, exit_status(r));
	quoted = g_shell_quote(g_str_equal(job.output, "-") ? "FILE" : job.output);
	say("next: %s %s", job.format->next, quoted);
	return EXIT_DONE;
}

const struct command export_command = {
	"export",
	"write a profile in another tool's format",
	"Usage: skidless export --format FORMAT [OPTION]... PROFILE\n"
	"Write a profile for another tool, and print the command to run next.\n"
	"\n"
	"  --format FORMAT    pprof or folded\n"
	"  -o, --output FILE  instead of standard output\n"
	"  --binary FILE      a profiled program, library or vmlinux, for names; repeatable\n"
	"  --event NAME       only this event's samples\n"
	"  --service NAME     only this service\n"
	"\n"
	"Examples:\n"
	"  skidless export --format pprof -o app.pb.gz app.skid\n"
	"  skidless export --format folded app.skid | flamegraph.pl >app.svg\n",
	export_main,
};
