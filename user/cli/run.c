// SPDX-License-Identifier: GPL-2.0-only
/* skidless run: the daemon. */
#include "base/name.h"
#include "cli/counting.h"
#include "cli/pipeline.h"
#include "cli/sampling.h"
#include "drain/drain.h"
#include "export/exposition.h"
#include "export/metrics.h"
#include "export/plan_view.h"
#include "export/readings.h"
#include "serve/server.h"

#include <signal.h>

/* Leaves time to name a window before its first sample is a second old. */
#define WINDOW_US	   750000
#define WINDOW_ACCURACY_US 10000

/* Side-band records are read at once, but no more often than this. */
#define SIDEBAND_INTERVAL_US 10000

#define UNHEALTHY_AFTER (10 * NS_PER_SEC)

enum {
	OPTION_LISTEN = OPTION_AFTER_SAMPLING,
	OPTION_COUNT,
	OPTION_MAX_SERIES,
	OPTION_TABLE_SLOTS,
};

struct run_options {
	struct sampler_options sampler;
	struct count_plan *counts;
	const char *listen;
	unsigned int max_series;
};

struct manager {
	sd_event *loop;
	struct server *server;
	struct pipeline *pipeline;
	struct sampler *sampler;
	struct counters *counters;
	struct drain *drain;
	struct metrics *metrics;
	const char *events[MAX_SAMPLED_EVENTS]; /* names */
	struct sources logged;
	uint64_t last_published;
	struct error error; /* of a failure that ended the loop */
};

static void manager_cleanup(struct manager *manager)
{
	server_free(manager->server);
	sd_event_unref(manager->loop);
	drain_free(manager->drain);
	counters_free(manager->counters);
	sampler_free(manager->sampler);
	pipeline_free(manager->pipeline);
	metrics_free(manager->metrics);
	for (int i = 0; i < MAX_SAMPLED_EVENTS; i++)
		name_unref(manager->events[i]);
}

static unsigned int get_metrics(void *data, GString *body)
{
	const struct manager *manager = data;

	metrics_expose(manager->metrics, &manager->sampler->plan.sources, body);
	readings_expose(manager->counters->readings, body);
	expose_process(body);
	return 200;
}

static unsigned int get_health(void *data, GString *body)
{
	const struct manager *manager = data;
	bool healthy = now_ns() - manager->last_published < UNHEALTHY_AFTER;

	g_string_append(body, healthy ? "ok\n" : "no samples have been drained for ten seconds\n");
	return healthy ? 200 : 503;
}

static const struct route routes[] = {
	{ "/metrics", EXPOSITION_CONTENT_TYPE, get_metrics },
	{ "/healthz", NULL, get_health },
	{},
};

static void publish(void *data, const struct window *window)
{
	owned(summary) struct summary *summary = summary_new(false);
	struct manager *manager = data;

	manager->last_published = now_ns();
	summary_add(summary, window);
	metrics_add(manager->metrics, summary, manager->last_published);
}

/* Each missing source once, when it goes missing. */
static void log_sources(struct manager *manager)
{
	const struct sources *sources = &manager->sampler->plan.sources;

	for (size_t i = 0; i < sources->nr; i++) {
		const struct source *source = &sources->rows[i];

		if (source->state == SOURCE_UNAVAILABLE &&
		    source->reason != manager->logged.rows[i].reason)
			say("without %s: %s", source->name, source->reason);
	}
	manager->logged = *sources;
}

static int end_window(struct manager *manager)
{
	owned(counts) struct counts *counts = NULL;
	uint64_t horizon = now_ns();
	int r;

	r = drain_swap(manager->drain, &counts, &manager->error);
	if (r < 0)
		return sd_event_exit(manager->loop, r);

	/* After the swap, so that every mapping that its samples need is known. */
	sampler_update(manager->sampler);
	log_sources(manager);
	counts->drops[DROP_RECORD_LOST] = watcher_take_lost(manager->sampler->watcher);
	pipeline_add(manager->pipeline, counts, manager->events, horizon);
	return 0;
}

static int on_window(sd_event_source *timer, uint64_t time, void *manager)
{
	sd_event_source_set_time_relative(timer, WINDOW_US);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
	return end_window(manager);
}

static int on_counters(sd_event_source *timer, uint64_t time, void *data)
{
	struct manager *manager = data;

	sd_event_source_set_time_relative(timer, COUNTERS_INTERVAL_US);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
	counters_update(manager->counters);
	counters_describe(manager->counters, &manager->sampler->plan.sources);
	return 0;
}

static int on_spills(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct manager *manager = data;

	return drain_rings(manager->drain) ? end_window(manager) : 0;
}

static int on_sideband(sd_event_source *source, int fd, uint32_t events, void *data)
{
	watcher_poll(((struct manager *)data)->sampler->watcher);
	return 0;
}

static int on_names(sd_event_source *source, int fd, uint32_t events, void *data)
{
	pipeline_advance(((struct manager *)data)->pipeline);
	return 0;
}

/* Before any thread starts, so that all of them inherit the mask. */
static int create_loop(sd_event **loop)
{
	static const int stop_signals[] = { SIGTERM, SIGINT };
	sigset_t blocked;
	int r = sd_event_new(loop);

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&blocked);
	for (size_t i = 0; i < G_N_ELEMENTS(stop_signals) && r >= 0; i++) {
		sigaddset(&blocked, stop_signals[i]);
		sigprocmask(SIG_BLOCK, &blocked, NULL);
		/* Without a handler, the signal ends the loop with status 0. */
		r = sd_event_add_signal(*loop, NULL, stop_signals[i], NULL, NULL);
	}
	return r;
}

static int add_sources(struct manager *manager)
{
	const struct {
		int fd;
		sd_event_io_handler_t handler;
		uint64_t min_interval;
	} inputs[] = {
		{ drain_fd(manager->drain), on_spills },
		{ watcher_fd(manager->sampler->watcher), on_sideband, SIDEBAND_INTERVAL_US },
		{ namer_fd(manager->pipeline->namer), on_names },
	};
	int r = sd_event_add_time_relative(manager->loop, NULL, CLOCK_MONOTONIC, WINDOW_US,
					   WINDOW_ACCURACY_US, on_window, manager);

	if (r >= 0 && manager->counters->plan->groups->len)
		r = sd_event_add_time_relative(manager->loop, NULL, CLOCK_MONOTONIC,
					       COUNTERS_INTERVAL_US, WINDOW_ACCURACY_US,
					       on_counters, manager);
	for (size_t i = 0; i < G_N_ELEMENTS(inputs) && r >= 0; i++) {
		__attribute__((cleanup(sd_event_source_unrefp))) sd_event_source *source = NULL;

		r = sd_event_add_io(manager->loop, &source, inputs[i].fd, EPOLLIN,
				    inputs[i].handler, manager);
		if (r >= 0)
			r = sd_event_source_set_floating(source, true);
		if (r >= 0 && inputs[i].min_interval)
			r = sd_event_source_set_ratelimit(source, inputs[i].min_interval, 1);
	}
	return r;
}

static int loop_failed(int r, struct error *error)
{
	return fail(error, r, "cannot set up the event loop: %s", strerror(-r));
}

static int start_sampling(struct manager *manager, const struct run_options *options)
{
	struct error *error = &manager->error;
	int r;

	r = pipeline_new(&(struct attribute_options){ .live = true }, publish, manager,
			 &manager->pipeline, error);
	if (r < 0)
		return r;
	r = sampler_start(&options->sampler, attribute_sink(manager->pipeline->attribute),
			  &manager->sampler, error);
	if (r < 0)
		return r;
	r = start_counting(options->counts, &manager->sampler->plan.sources, &manager->counters,
			   error);
	if (r < 0)
		return r;
	r = drain_new(manager->sampler->program, &manager->drain, error);
	if (r < 0)
		return r;

	manager->metrics = metrics_new(options->max_series);
	manager->last_published = now_ns();
	for (unsigned int i = 0; i < manager->sampler->plan.nr_requests; i++) {
		manager->events[i] = name_new(plan_choice(&manager->sampler->plan, i)->name);
		metrics_expect(manager->metrics, manager->events[i]);
	}
	r = add_sources(manager);
	return r < 0 ? loop_failed(r, error) : 0;
}

static void log_start(struct manager *manager)
{
	const struct plan *plan = &manager->sampler->plan;

	log_sources(manager);
	for (unsigned int i = 0; i < plan->nr_requests; i++) {
		g_autofree char *description = choice_describe(plan_choice(plan, i));

		say("sampling %s", description);
	}
	say("serving http://%s/metrics", server_address(manager->server));
}

static int on_option(void *data, int option, const char *value, struct error *error)
{
	struct run_options *options = data;

	switch (option) {
	case OPTION_LISTEN:
		options->listen = value;
		return 0;
	case OPTION_COUNT:
		return count_plan_add(options->counts, value, error);
	case OPTION_MAX_SERIES:
		return parse_max_series(value, &options->max_series, error);
	case OPTION_TABLE_SLOTS:
		return parse_table_slots(value, &options->sampler.table_slots, error);
	default:
		return parse_sampling_option(&options->sampler, option, value, error);
	}
}

static int run_main(int argc, char **argv)
{
	static const struct option table[] = {
		OPTIONS_SOURCE,
		OPTIONS_TARGETS,
		{ "count", required_argument, NULL, OPTION_COUNT },
		{ "listen", required_argument, NULL, OPTION_LISTEN },
		{ "max-series", required_argument, NULL, OPTION_MAX_SERIES },
		{ "table-slots", required_argument, NULL, OPTION_TABLE_SLOTS },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	owned(count_plan) struct count_plan *counts = count_plan_new("");
	struct run_options options = { .counts = counts,
				       .listen = DEFAULT_LISTEN,
				       .max_series = DEFAULT_MAX_SERIES };
	owned(manager) struct manager manager = {};
	struct error *error = &manager.error;
	int r;

	parse_options(&run_command, argc, argv, table, NULL, on_option, &options);

	r = create_loop(&manager.loop);
	if (r < 0) {
		loop_failed(r, error);
		return say_error(error, EXIT_FAILED);
	}
	r = server_new(options.listen, manager.loop, routes, &manager, &manager.server, error);
	r = r ?: start_sampling(&manager, &options);
	if (r < 0)
		return say_error(error, exit_status(r));

	log_start(&manager);
	r = sd_event_loop(manager.loop);
	if (r < 0 && !error->text[0])
		loop_failed(r, error);
	return r < 0 ? say_error(error, EXIT_FAILED) : EXIT_DONE;
}

const struct command run_command = {
	"run",
	"sample this machine, and serve the counts to Prometheus",
	"Usage: skidless run [OPTION]...\n"
	"Sample every CPU, and serve /metrics and /healthz until SIGTERM or SIGINT.\n"
	"\n"
	"  --listen ADDRESS   HOST:PORT, [IPV6]:PORT or :PORT (default " DEFAULT_LISTEN
	")\n" HELP_SOURCE HELP_COUNT HELP_TARGETS HELP_LIMITS "\n"
	"Examples:\n"
	"  sudo skidless run\n"
	"  sudo skidless run --listen :9731 --cgroup system.slice/nginx.service\n"
	"  sudo skidless run --event page-faults --period 100 --pid 1234\n"
	"  sudo skidless run --count 'uncore_imc_*/cas_count_read/' --count power/energy-pkg/\n",
	run_main,
};
