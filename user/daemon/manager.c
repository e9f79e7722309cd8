// SPDX-License-Identifier: GPL-2.0-only
#include "daemon/manager.h"

#include "base/resident.h"
#include "daemon/systemd.h"
#include "metrics/counters.h"
#include "metrics/exposition.h"
#include "program/privileges.h"

#include <signal.h>

void manager_cleanup(struct manager *manager)
{
	server_free(manager->server);
	web_cleanup(&manager->web);
	agent_free(manager->agent);
	advisor_cleanup(&manager->advisor);
	metrics_free(manager->metrics);
	spool_free(manager->spool);
	manager_end_push(manager);
	run_options_free(manager->input_options);
	run_options_free(manager->options);
}

static void expose(void *data, uint64_t horizon, GString *body)
{
	struct manager *manager = data;
	struct self_metrics self = pacing_metrics(&manager->agent->pacing);

	self.reload_failed = manager->reload_error.text[0];
	self.query_ns = pool_cpu_ns(manager->web.site.pool);
	self.loaded = manager->loaded;
	metrics_expose(manager->metrics, manager->web.site.sources, horizon, body);
	counters_expose(manager->agent->inputs->counters->readings, body);
	self_metrics_expose(&self, body);
	push_expose(&manager->push, body);
	expose_process(body);
}

/* Neither a long query nor catching up with a receiver is to cut the sampling rate. */
static uint64_t exempt_ns(void *data)
{
	struct manager *manager = data;

	return pool_cpu_ns(manager->web.site.pool) + subprocesses_cpu_ns(&manager->push.processes);
}

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *info, void *manager)
{
	manager_reload(manager);
	return 0;
}

static int start_server(struct manager *manager, struct error *error)
{
	with_privilege(PRIVILEGE_PORTS);

	manager->web.agent = manager;
	manager->web.expose = expose;
	return server_new(&manager->options->server, manager->agent->loop, web_routes,
			  &manager->web, &manager->server, error);
}

static int start(struct manager *manager, struct error *error)
{
	struct run_options *options = manager->options;
	owned(spool) struct spool *spool = NULL;
	int r = agent_new(&manager->agent, error);

	signal(SIGPIPE, SIG_IGN);
	r = r ?: agent_on_signal(manager->agent, SIGHUP, on_hangup, manager, error);
	r = r ?: web_init(&manager->web, manager->agent, error);
	if (r == 0)
		pacing_exempt(&manager->agent->pacing, exempt_ns, manager);
	r = r ?: start_server(manager, error);
	r = r ?: agent_start(manager->agent, &options->inputs, &options->pacing, error);
	r = r ?: spool_new(&options->spool, NULL, &spool, error);
	if (r < 0)
		return r;

	manager->input_options = run_options_ref(options);
	manager->loaded = time(NULL);
	manager_add_sinks(manager);
	manager_announce_inputs(manager);
	manager_open_spool(manager, g_steal_pointer(&spool));
	push_aim(&manager->push, options->target);
	return 0;
}

int manager_run(struct manager *manager, struct error *error)
{
	g_autofree char *status = NULL;
	int r = start(manager, error);

	if (r < 0)
		return r;
	manager_log_settings(manager);
	status = manager_status(manager);
	release_code_pages();
	systemd_notify_ready(status);

	r = agent_run(manager->agent, 0, error);
	systemd_notify_stopping();
	manager_cancel_reload(manager);

	/* No other sink outlasts the daemon. */
	if (r == 0 && manager->spool)
		r = agent_finish(manager->agent, error);
	manager_close_spool(manager);
	return r;
}
