// SPDX-License-Identifier: GPL-2.0-only
#include "agent/pacing.h"

#include "base/log.h"

static void apply(const struct pacing *pacing)
{
	sampler_set_share(pacing->sampler, pacing->options.duty.resting ? 0 : pacing->budget.share);
}

static void turn_after(const struct pacing *pacing, uint64_t ns)
{
	sd_event_source_set_time(pacing->timer, (now_ns() + ns) / NS_PER_US);
	sd_event_source_set_enabled(pacing->timer,
				    pacing->options.duty.cycle ? SD_EVENT_ONESHOT : SD_EVENT_OFF);
}

static int on_turn(sd_event_source *timer, uint64_t time, void *data)
{
	struct pacing *pacing = data;
	uint64_t length = duty_turn(&pacing->options.duty);

	apply(pacing);
	turn_after(pacing, length);
	return 0;
}

int pacing_init(struct pacing *pacing, sd_event *loop)
{
	const uint64_t accuracy_us = 1000;

	return sd_event_add_time(loop, &pacing->timer, CLOCK_MONOTONIC, UINT64_MAX, accuracy_us,
				 on_turn, pacing);
}

void pacing_cleanup(struct pacing *pacing)
{
	sd_event_source_unref(pacing->timer);
}

static void restart_budget(struct pacing *pacing)
{
	budget_init(&pacing->budget);
	pacing->last_booked = now_ns();
	cost_update(&pacing->cost, pacing->sampler->usage);
	watcher_take_cpu_ns(pacing->sampler->watcher);
}

void pacing_attach(struct pacing *pacing, struct sampler *sampler)
{
	pacing->sampler = sampler;
	restart_budget(pacing);
	apply(pacing);
}

void pacing_configure(struct pacing *pacing, const struct pacing_options *options)
{
	struct pacing_options *own = &pacing->options;

	if (options->budget != own->budget) {
		own->budget = options->budget;
		restart_budget(pacing);
	}
	if (options->duty.on != own->duty.on || options->duty.cycle != own->duty.cycle) {
		own->duty = options->duty;
		turn_after(pacing, own->duty.on);
	}
	apply(pacing);
}

/* A rest earns nothing: the budget holds during the spells too. */
void pacing_update(struct pacing *pacing)
{
	uint64_t spent = cost_update(&pacing->cost, pacing->sampler->usage);
	uint64_t fixed = watcher_take_cpu_ns(pacing->sampler->watcher);
	uint64_t elapsed = now_ns() - pacing->last_booked;
	double cpus = pacing->options.budget * pacing->sampler->nr_online;
	bool was_slowed = pacing->budget.share < 1;

	pacing->last_booked += elapsed;
	if (cpus <= 0 || pacing->options.duty.resting ||
	    !budget_book(&pacing->budget, elapsed, spent, fixed, cpus,
			 sampler_least_share(pacing->sampler)))
		return;
	apply(pacing);

	/* The log hears only of the first step down and the last step up. */
	if (!was_slowed)
		say("sampling less often, to stay inside the CPU budget of %g%%",
		    100 * pacing->options.budget);
	else if (pacing->budget.share == 1)
		say("sampling at the full rate again");
}

void pacing_exempt(struct pacing *pacing, uint64_t (*exempt)(void *data), void *data)
{
	pacing->cost.exempt = exempt;
	pacing->cost.exempt_data = data;
}

struct self_metrics pacing_metrics(const struct pacing *pacing)
{
	return (struct self_metrics){
		.usage = pacing->sampler->usage,
		.cost = pacing->cost,
		.nr_cpus = pacing->sampler->nr_online,
		.budget = pacing->options.budget,
		.share = pacing->budget.share,
		.resting = pacing->options.duty.resting,
	};
}
