// SPDX-License-Identifier: GPL-2.0-only
#include "agent/agent.h"

#include "analysis/plan_view.h"
#include "attribute/jit.h"
#include "base/log.h"

#include <signal.h>

/* Leaves time to name a batch before its first sample is a second old. */
#define TICK_US	    750000
#define ACCURACY_US 10000

/*
 * Most of what a batch costs does not depend on its size: waking, cold caches, and a pass over each
 * symbol table. So while nobody is waiting for one, it lasts for many ticks: a little
 * longer than Prometheus usually leaves between scrapes, each of which ends one.
 */
#define IDLE_BATCH (15500 * NS_PER_MS)

/* It meets all that runs, and naming that can take longer than a scrape waits. */
#define FIRST_BATCH (3 * NS_PER_SEC)

/* A batch that is still on its way after so long has met a slow file. */
#define SLOW_BATCH (700 * NS_PER_MS)

/* Processes are remembered until their batch ends, so it does not wait for more than so many. */
#define MAX_STARTS_PER_BATCH 4096

/* Side-band records are read as soon as a sample needs them, but no more often than this. */
#define SIDEBAND_INTERVAL_US 10000

struct sink {
	batch_sink publish;
	void *data;
};

static int check_loop(int r, struct error *error)
{
	return r < 0 ? fail(error, r, "the event loop failed: %s", strerror(-r)) : 0;
}

int agent_on_signal(struct agent *agent, int number, sd_event_signal_handler_t handler, void *data,
		    struct error *error)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, number);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	return check_loop(sd_event_add_signal(agent->loop, NULL, number, handler, data), error);
}

int agent_new(struct agent **result, struct error *error)
{
	owned(agent) struct agent *agent = g_new0(struct agent, 1);
	int r = check_loop(sd_event_new(&agent->loop), error);

	agent->sinks = array_of(struct sink);
	r = r ?: agent_on_signal(agent, SIGINT, NULL, NULL, error);
	r = r ?: agent_on_signal(agent, SIGTERM, NULL, NULL, error);
	r = r ?: check_loop(pacing_init(&agent->pacing, agent->loop), error);
	if (r < 0)
		return r;
	*result = g_steal_pointer(&agent);
	return 0;
}

static void disconnect_inputs(struct agent *agent)
{
	agent->spills = sd_event_source_unref(agent->spills);
	agent->counting = sd_event_source_unref(agent->counting);
}

void agent_free(struct agent *agent)
{
	if (!agent)
		return;
	disconnect_inputs(agent);
	pacing_cleanup(&agent->pacing);
	sd_event_unref(agent->loop);
	inputs_free(agent->inputs);
	pipeline_free(agent->pipeline);
	descendants_cleanup(&agent->descendants);
	g_array_unref(agent->sinks);
	g_free(agent);
}

void agent_add_sink(struct agent *agent, batch_sink sink, void *data)
{
	const struct sink added = { sink, data };

	g_array_append_val(agent->sinks, added);
}

static void publish(void *data, const struct batch *batch)
{
	const struct agent *agent = data;

	array_for_each(struct sink, sink, agent->sinks)
		sink->publish(sink->data, batch);
}

static bool has_row(const struct sources *sources, const struct source *row)
{
	for (size_t i = 0; i < sources->nr; i++)
		if (sources->rows[i].reason == row->reason &&
		    g_str_equal(sources->rows[i].name, row->name))
			return true;
	return false;
}

/* Each once, when it goes missing. */
static void log_missing_sources(struct agent *agent)
{
	const struct sources *sources = &agent->inputs->sampler->plan.sources;

	for (const struct source *row = sources->rows; row < sources->rows + sources->nr; row++)
		if (row->state == SOURCE_UNAVAILABLE && !has_row(&agent->logged, row))
			say("without %s: %s", row->name, row->reason);
	agent->logged = *sources;
}

void agent_log_settings(struct agent *agent, const char *remark)
{
	const struct plan *plan = &agent->inputs->sampler->plan;
	const struct duty *duty = &agent->pacing.options.duty;

	log_missing_sources(agent);
	for (unsigned int i = 0; i < plan->nr_requests; i++) {
		g_autofree char *description = choice_describe(plan_choice(plan, i));

		say("sampling %s%s", description, remark);
	}
	if (duty->cycle)
		say("only for %g s in every %g s", (double)duty->on / NS_PER_SEC,
		    (double)duty->cycle / NS_PER_SEC);
}

static void catch_up(struct agent *agent)
{
	sampler_update(agent->inputs->sampler);
	pacing_update(&agent->pacing);
	log_missing_sources(agent);
}

/* The side band must have been read since the copies were. */
static void unwind(struct agent *agent, GQueue *copies)
{
	if (agent->descendants.members)
		descendants_filter_copies(&agent->descendants, copies);
	unwinder_add(agent->pipeline->unwinder, copies);
}

static void begin_batch(struct agent *agent, uint64_t time)
{
	agent->batch_began = time;
	agent->batch_due = time + IDLE_BATCH;
}

/* Sends on what @inputs has counted. No later sample is from before @horizon. */
static int end_batch(struct agent *agent, const struct inputs *inputs, uint64_t horizon,
		     struct error *error)
{
	struct sampler *sampler = agent->inputs->sampler;
	owned(counts) struct counts *counts = NULL;
	int r = drain_swap(inputs->drain, &counts, error);

	if (r < 0)
		return r;

	/* After the swap, so that every mapping and fork that its samples need is known. */
	catch_up(agent);
	begin_batch(agent, horizon);
	sampler_take_drops(sampler, counts->drops);
	unwind(agent, drain_copies(inputs->drain));
	if (agent->descendants.members)
		descendants_filter(&agent->descendants, counts);
	pipeline_add(agent->pipeline, counts, inputs->events, horizon);
	return 0;
}

/* A handler that returned the error would only be switched off. */
static int exit_on_failure(struct agent *agent, int r)
{
	return r < 0 ? sd_event_exit(agent->loop, r) : 0;
}

static int end_own_batch(struct agent *agent)
{
	processes_find_gone(&agent->pipeline->attribute->processes);
	return exit_on_failure(agent, end_batch(agent, agent->inputs, now_ns(), &agent->error));
}

static void rearm(sd_event_source *timer, uint64_t us)
{
	sd_event_source_set_time_relative(timer, us);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

/* The pipeline's patience with a slow file is counted in batches. */
static bool is_batch_due(const struct agent *agent)
{
	const struct attribute *attribute = agent->pipeline->attribute;
	uint64_t now = now_ns();

	return now < agent->hurry_until || now >= agent->batch_due ||
	       (pipeline_is_busy(agent->pipeline) && now - agent->batch_began >= SLOW_BATCH) ||
	       attribute->processes.nr_starts >= MAX_STARTS_PER_BATCH ||
	       attribute->binaries.has_fleeting || jit_any_changed(&attribute->binaries);
}

static int on_tick(sd_event_source *timer, uint64_t time, void *data)
{
	struct agent *agent = data;

	rearm(timer, TICK_US);
	if (is_batch_due(agent))
		return end_own_batch(agent);
	catch_up(agent);
	return 0;
}

static int on_spills(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct agent *agent = data;
	GQueue *copies = drain_copies(agent->inputs->drain);

	if (drain_rings(agent->inputs->drain))
		return end_own_batch(agent);
	if (copies->length) {
		watcher_poll(agent->inputs->sampler->watcher);
		unwind(agent, copies);
	}
	return 0;
}

static int on_counters(sd_event_source *timer, uint64_t time, void *data)
{
	struct inputs *inputs = data;

	rearm(timer, COUNTERS_INTERVAL_US);
	counters_update(inputs->counters);
	counters_describe(inputs->counters, &inputs->sampler->plan.sources);
	return 0;
}

static int on_sideband(sd_event_source *source, int fd, uint32_t events, void *data)
{
	watcher_poll(((struct agent *)data)->inputs->sampler->watcher);
	return 0;
}

static int on_names(sd_event_source *source, int fd, uint32_t events, void *pipeline)
{
	pipeline_advance(pipeline);
	return 0;
}

static int connect_inputs(struct agent *agent, struct error *error)
{
	struct inputs *inputs = agent->inputs;
	int r = sd_event_add_io(agent->loop, &agent->spills, drain_fd(inputs->drain), EPOLLIN,
				on_spills, agent);

	unwinder_share(agent->pipeline->unwinder, inputs->sampler->program->unwinding.cache);
	runtimes_share(agent->pipeline->runtimes, inputs->sampler->program->runtimes);
	if (r >= 0 && inputs->counters && inputs->counters->plan->groups->len)
		r = sd_event_add_time_relative(agent->loop, &agent->counting, CLOCK_MONOTONIC,
					       COUNTERS_INTERVAL_US, ACCURACY_US, on_counters,
					       inputs);
	return check_loop(r, error);
}

/* Those that outlast a switch of the inputs. */
static int add_sources(struct agent *agent, struct error *error)
{
	__attribute__((cleanup(sd_event_source_unrefp))) sd_event_source *sideband = NULL;
	int r = sd_event_add_time_relative(agent->loop, NULL, CLOCK_MONOTONIC, TICK_US, ACCURACY_US,
					   on_tick, agent);

	if (r >= 0)
		r = sd_event_add_io(agent->loop, NULL, namer_fd(agent->pipeline->namer), EPOLLIN,
				    on_names, agent->pipeline);
	if (r >= 0)
		r = sd_event_add_io(agent->loop, &sideband,
				    watcher_fd(agent->inputs->sampler->watcher), EPOLLIN,
				    on_sideband, agent);
	if (r >= 0)
		r = sd_event_source_set_ratelimit(sideband, SIDEBAND_INTERVAL_US, 1);
	return check_loop(r < 0 ? r : sd_event_source_set_floating(sideband, true), error);
}

int agent_start(struct agent *agent, const struct input_options *inputs,
		const struct pacing_options *pacing, struct error *error)
{
	struct sideband_sink changes;
	int r = pipeline_new(&(struct attribute_options){ .live = true }, publish, agent,
			     &agent->pipeline, error);

	if (r < 0)
		return r;
	changes = attribute_sink(agent->pipeline->attribute);
	if (inputs->ancestor)
		changes = descendants_init(&agent->descendants, inputs->ancestor, changes);
	r = inputs_start(inputs, changes, &agent->inputs, error);
	if (r < 0)
		return r;
	begin_batch(agent, now_ns());
	agent_end_batch_by(agent, agent->batch_began + FIRST_BATCH);
	pacing_attach(&agent->pacing, agent->inputs->sampler);
	pacing_configure(&agent->pacing, pacing);
	return connect_inputs(agent, error) ?: add_sources(agent, error);
}

int agent_run(struct agent *agent, uint64_t duration, struct error *error)
{
	const uint64_t accuracy_us = 1;
	int r = 0;

	/* With no handler, a timer ends the loop. */
	if (duration)
		r = sd_event_add_time_relative(agent->loop, NULL, CLOCK_MONOTONIC,
					       duration / NS_PER_US, accuracy_us, NULL, NULL);
	if (r >= 0)
		r = sd_event_loop(agent->loop);
	if (r < 0 && agent->error.text[0])
		return fail(error, r, "%s", agent->error.text);
	return check_loop(r, error);
}

void agent_stop(struct agent *agent)
{
	sd_event_exit(agent->loop, 0);
}

int agent_finish(struct agent *agent, struct error *error)
{
	sampler_set_share(agent->inputs->sampler, 0);
	return end_batch(agent, agent->inputs, now_ns(), error);
}

void agent_hurry(struct agent *agent, uint64_t duration)
{
	agent->hurry_until = MAX(agent->hurry_until, now_ns() + duration);
}

void agent_end_batch_by(struct agent *agent, uint64_t time)
{
	agent->batch_due = MIN(agent->batch_due, time);
}

bool agent_freshen(struct agent *agent)
{
	if (now_ns() - agent->batch_began < NS_PER_SEC)
		return false;
	end_own_batch(agent);
	return pipeline_is_busy(agent->pipeline);
}

void agent_flush(struct agent *agent)
{
	pipeline_finish(agent->pipeline);
}

int agent_switch(struct agent *agent, struct inputs **next, struct error *error)
{
	owned(inputs) struct inputs *old = NULL;
	uint64_t began = now_ns();
	int r = inputs_take_over(*next, agent->inputs, error);

	if (r < 0)
		return r;
	disconnect_inputs(agent);
	old = agent->inputs;
	agent->inputs = g_steal_pointer(next);
	pacing_attach(&agent->pacing, agent->inputs->sampler);

	/* There is no way back from here. */
	r = connect_inputs(agent, &agent->error) ?: end_batch(agent, old, began, &agent->error);
	exit_on_failure(agent, r);
	return 0;
}
