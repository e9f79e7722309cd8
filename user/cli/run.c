// SPDX-License-Identifier: GPL-2.0-only
/* skidless run: the daemon. */
#include "cli/counting.h"
#include "cli/live_origin.h"
#include "cli/pipeline.h"
#include "cli/routes.h"
#include "cli/sampling.h"
#include "drain/drain.h"
#include "export/exposition.h"
#include "export/metrics.h"
#include "export/plan_view.h"
#include "export/readings.h"

#include <signal.h>

/* Leaves time to name a window before its first sample is a second old. */
#define WINDOW_US	   750000
#define WINDOW_ACCURACY_US 10000

/* Side-band records are read at once, but no more often than this. */
#define SIDEBAND_INTERVAL_US 10000

#define UNHEALTHY_AFTER (10 * NS_PER_SEC)

enum {
	OPTION_LISTEN = OPTION_AFTER_SAMPLING,
	OPTION_TLS_CERT,
	OPTION_TLS_KEY,
	OPTION_TLS_CLIENT_CA,
	OPTION_TOKEN_FILE,
	OPTION_SPOOL,
	OPTION_SPOOL_SIZE,
	OPTION_SPOOL_AGE,
	OPTION_SPOOL_INTERVAL,
	OPTION_COUNT,
	OPTION_MAX_SERIES,
	OPTION_TABLE_SLOTS,
};

struct run_options {
	struct sampler_options sampler;
	struct count_plan *counts;
	struct server_options server;
	struct spool_options spool;
	unsigned int max_series;
};

struct manager {
	sd_event *loop;
	struct server *server;
	struct site site;
	struct pipeline *pipeline;
	struct sampler *sampler;
	struct counters *counters;
	struct drain *drain;
	struct metrics *metrics;
	struct spool *spool; /* or NULL */
	struct origin *machine;
	const char *events[MAX_SAMPLED_EVENTS]; /* the machine's */
	struct sources logged;
	uint64_t last_published;
	struct error error; /* of a failure that ended the loop */
};

static void manager_cleanup(struct manager *manager)
{
	server_free(manager->server);
	site_cleanup(&manager->site);
	sd_event_unref(manager->loop);
	drain_free(manager->drain);
	counters_free(manager->counters);
	sampler_free(manager->sampler);
	pipeline_free(manager->pipeline);
	metrics_free(manager->metrics);
	spool_free(manager->spool);
	origin_free(manager->machine);
}

static void expose(void *data, GString *body)
{
	const struct manager *manager = data;

	metrics_expose(manager->metrics, &manager->sampler->plan.sources, body);
	readings_expose(manager->counters->readings, body);
	expose_process(body);
}

static bool is_healthy(void *data)
{
	const struct manager *manager = data;

	return now_ns() - manager->last_published < UNHEALTHY_AFTER;
}

/* Logs the windows that the spool has lost, and returns their number. */
static uint64_t check_spool(struct spool *spool)
{
	struct error why;
	uint64_t nr_lost = spool_take_lost(spool, &why);

	if (nr_lost)
		say("%s", why.text);
	return nr_lost;
}

static void publish(void *data, const struct window *window)
{
	owned(summary) struct summary *summary = summary_new(false);
	struct manager *manager = data;

	manager->last_published = now_ns();
	summary_add(summary, window);
	if (manager->spool) {
		spool_add(manager->spool, window);
		summary->totals.drops[DROP_WINDOW_UNSAVED] += check_spool(manager->spool);
	}
	metrics_add(manager->metrics, summary, manager->last_published);
	site_publish(&manager->site, window);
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
		return r;

	/* After the swap, so that every mapping that its samples need is known. */
	sampler_update(manager->sampler);
	log_sources(manager);
	counts->drops[DROP_RECORD_LOST] = watcher_take_lost(manager->sampler->watcher);
	pipeline_add(manager->pipeline, counts, manager->events, horizon);
	return 0;
}

static int end_window_or_loop(struct manager *manager)
{
	int r = end_window(manager);

	return r < 0 ? sd_event_exit(manager->loop, r) : 0;
}

/* Saves all that has been sampled up to now. */
static int flush_spool(struct manager *manager)
{
	int r = end_window(manager);

	pipeline_finish(manager->pipeline);
	spool_flush(manager->spool);
	check_spool(manager->spool);
	return r;
}

static int on_window(sd_event_source *timer, uint64_t time, void *manager)
{
	sd_event_source_set_time_relative(timer, WINDOW_US);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
	return end_window_or_loop(manager);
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

	return drain_rings(manager->drain) ? end_window_or_loop(manager) : 0;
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
	manager->machine = live_origin(&manager->sampler->plan);
	for (unsigned int i = 0; i < manager->machine->events->len; i++) {
		manager->events[i] =
			g_array_index(manager->machine->events, struct origin_event, i).name;
		metrics_expect(manager->metrics, manager->events[i]);
	}
	if (options->spool.directory)
		r = spool_new(&options->spool, manager->machine, &manager->spool, error);
	if (r < 0)
		return r;

	manager->site = (struct site){ manager,		 expose,
				       is_healthy,	 &manager->sampler->plan.sources,
				       manager->machine, manager->spool };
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
	say("serving %s/metrics", server_url(manager->server));
}

static int on_option(void *data, int option, const char *value, struct error *error)
{
	struct run_options *options = data;

	switch (option) {
	case OPTION_LISTEN:
		options->server.listen = value;
		return 0;
	case OPTION_TLS_CERT:
		options->server.access.tls_cert = value;
		return 0;
	case OPTION_TLS_KEY:
		options->server.access.tls_key = value;
		return 0;
	case OPTION_TLS_CLIENT_CA:
		options->server.access.tls_client_ca = value;
		return 0;
	case OPTION_TOKEN_FILE:
		options->server.access.token_file = value;
		return 0;
	case OPTION_SPOOL:
		options->spool.directory = value;
		return 0;
	case OPTION_SPOOL_SIZE:
		return parse_size("spool-size", value, &options->spool.max_size, error);
	case OPTION_SPOOL_AGE:
		return parse_duration("spool-age", value, &options->spool.max_age, error);
	case OPTION_SPOOL_INTERVAL:
		return parse_duration("spool-interval", value, &options->spool.interval, error);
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
		{ "tls-cert", required_argument, NULL, OPTION_TLS_CERT },
		{ "tls-key", required_argument, NULL, OPTION_TLS_KEY },
		{ "tls-client-ca", required_argument, NULL, OPTION_TLS_CLIENT_CA },
		{ "token-file", required_argument, NULL, OPTION_TOKEN_FILE },
		{ "spool", required_argument, NULL, OPTION_SPOOL },
		{ "spool-size", required_argument, NULL, OPTION_SPOOL_SIZE },
		{ "spool-age", required_argument, NULL, OPTION_SPOOL_AGE },
		{ "spool-interval", required_argument, NULL, OPTION_SPOOL_INTERVAL },
		{ "max-series", required_argument, NULL, OPTION_MAX_SERIES },
		{ "table-slots", required_argument, NULL, OPTION_TABLE_SLOTS },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	owned(count_plan) struct count_plan *counts = count_plan_new("");
	struct run_options options = { .counts = counts,
				       .server.listen = DEFAULT_LISTEN,
				       .spool = SPOOL_DEFAULTS,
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
	r = server_new(&options.server, manager.loop, site_routes, &manager.site, &manager.server,
		       error);
	r = r ?: start_sampling(&manager, &options);
	if (r < 0)
		return say_error(error, exit_status(r));

	log_start(&manager);
	r = sd_event_loop(manager.loop);
	if (r < 0 && !error->text[0])
		loop_failed(r, error);
	if (r >= 0 && manager.spool)
		r = flush_spool(&manager);
	return r < 0 ? say_error(error, EXIT_FAILED) : EXIT_DONE;
}

const struct command run_command = {
	"run",
	"sample this machine, and serve the counts to Prometheus",
	"Usage: skidless run [OPTION]...\n"
	"Sample every CPU, and serve metrics, profiles and a page until SIGTERM or SIGINT.\n"
	"\n"
	"  --listen ADDRESS   HOST:PORT, [IPV6]:PORT or :PORT (default " DEFAULT_LISTEN ")\n"
	"  --tls-cert FILE    serve HTTPS, with this certificate chain in PEM\n"
	"  --tls-key FILE     its private key\n"
	"  --tls-client-ca FILE  demand client certificates from this authority\n"
	"  --token-file FILE  demand this bearer token\n"
	"  --spool DIR        keep a profile of each minute there, and serve them at /profiles\n"
	"  --spool-size SIZE  the most that they may take (default 256M)\n"
	"  --spool-age TIME   how long to keep them (default 24h)\n"
	"  --spool-interval TIME  how much time each covers (default 1m)\n" HELP_SOURCE HELP_COUNT
		HELP_TARGETS HELP_LIMITS "\n"
	"Examples:\n"
	"  sudo skidless run\n"
	"  sudo skidless run --listen :9731 --cgroup system.slice/nginx.service\n"
	"  sudo skidless run --event page-faults --period 100 --pid 1234\n"
	"  sudo skidless run --count 'uncore_imc_*/cas_count_read/' --count power/energy-pkg/\n",
	run_main,
};
