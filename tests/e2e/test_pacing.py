# SPDX-License-Identifier: GPL-2.0-only
"""The CPU budget and the duty cycle."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import SANITIZED, Agent, wait_for


def scrape_when(agent, condition, what):
    return wait_for(lambda: condition(scrape := agent.scrape()) and scrape, what)


def rate(scrape):
    return scrape.sum("sampling_rate_ratio")


def test_the_budget_lowers_the_rate_and_raises_it_again(build, cgroup):
    """Page faults at a period of 1 cost as much as the workload makes them, and then nothing."""
    storm, probe = build("system.c", output="storm"), build("system.c", output="probe")
    budget = 3 / os.sysconf("SC_NPROCESSORS_ONLN")
    with Agent("--event", "page-faults", "--period", "1", "--cgroup", cgroup.path,
               "--cpu-budget", f"{budget}%") as agent:
        assert agent.scrape().sum("cpu_budget_ratio") == pytest.approx(budget / 100)

        def stormy():
            cgroup.run(storm, "faults", "100000")
            return (now := rate(agent.scrape())) < 0.6 and now
        lowered = wait_for(stormy, "a lower rate")

        cgroup.run(probe, "faults", "100000")
        touched = {"object": "probe", "function": "touch_pages"}
        scrape_when(agent, lambda s: s.sum("function_events_total", **touched) > 97000,
                    "the faults")
        scrape = scrape_when(agent, lambda s: rate(s) > lowered, "a higher rate")
    assert scrape.sum("function_events_total", **touched) == pytest.approx(100000, rel=0.03)
    assert scrape.sum("function_samples_total", **touched) < 99000
    assert "to stay inside the CPU budget" in agent.log


def test_a_slowed_clock_still_adds_up_to_the_time(build, cgroup):
    with Agent("--event", "cpu-clock", "--frequency", "1000", "--cgroup", cgroup.path,
               "--cpu-budget", "0.00001") as agent:
        assert rate(agent.scrape()) == 1
        scrape_when(agent, lambda s: rate(s) == 0.001, "the lowest rate")
        spinner = subprocess.Popen([build("spin.c"), "1000000"], preexec_fn=cgroup.enter)
        try:
            scrape = scrape_when(agent, lambda s: s.sum("samples_total"), "a sample")
        finally:
            spinner.kill()
            spinner.wait()
    assert scrape.sum("function_events_total") == scrape.sum("samples_total") * 1e9


@pytest.mark.parametrize("options, budget", [
    ("", 0.005), ("--frequency 99", 0.005), ("--cpu-budget OFF", None), ("--frequency 100", None),
    ("--period 10000000", None), ("--event cpu-clock/freq=999/", None),
    ("--frequency 999 --cpu-budget 2", 0.02),
])
def test_the_default_budget_yields_to_a_rate_that_was_asked_for(options, budget):
    with Agent(*options.split()) as agent:
        shown = agent.scrape().select("cpu_budget_ratio")
    assert shown == ([({}, budget)] if budget else [])
    assert ("no CPU budget" in agent.log) == (not budget and "OFF" not in options)


def test_the_cost_is_what_the_kernel_charges(watch, cgroup, build):
    def times(pid):
        """Its own, and that of the children that it has reaped."""
        fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
        ticks = [int(field) / os.sysconf("SC_CLK_TCK") for field in fields[11:15]]
        return sum(ticks[:2]), sum(ticks[2:])

    def charged():
        children = Path(f"/proc/{agent.pid}/task/{agent.pid}/children").read_text().split()
        own, reaped = times(agent.pid)
        return {"daemon": own, "children": reaped + sum(times(pid)[0] for pid in children)}

    with watch() as agent:
        cgroup.run(build("spin.c"), "300")
        agent.settle()
        least, scrape, most = charged(), agent.settle(), charged()
    cost = scrape.by("part", "cpu_seconds_total")
    for part in least:
        assert 0 < cost[part] and least[part] <= cost[part] <= most[part] + 0.06, part
    runs = scrape.sum("samples_total") + scrape.sum("dropped_total", reason="sample_filtered")
    assert cost["bpf"] > 10e-9 * runs > 0


def test_a_duty_cycle_closes_its_events_in_between():
    def open_events():
        descriptors = Path(f"/proc/{agent.pid}/fd").iterdir()
        return sum("perf_event" in os.path.realpath(path) for path in descriptors)

    def active(scrape):
        return scrape.sum("sampling_active")

    cpus = os.sysconf("SC_NPROCESSORS_ONLN")
    with Agent("--event", "cpu-clock", "--frequency", "1000", "--count", "off", "--duty-cycle",
               "500ms/1500ms", binary=SANITIZED) as agent:
        for _ in range(2):
            # The side-band events stay, and take no counter.
            wait_for(lambda: not active(agent.scrape()) and open_events() == cpus, "a rest")
            wait_for(lambda: active(agent.scrape()) and open_events() == 2 * cpus, "a spell")
        assert agent.get("/healthz") == "ok\n"

        def balances(scrape):
            """Were the rests taken for skipped samples, it never would."""
            seen = scrape.sum("samples_total") + scrape.sum("dropped_total")
            return seen == pytest.approx(1000 * scrape.sum("sampling_enabled_seconds_total"),
                                         rel=0.05)
        scrape_when(agent, balances, "the samples to match the time that was sampled")
