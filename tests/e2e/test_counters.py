# SPDX-License-Identifier: GPL-2.0-only
"""--count on this machine's own PMUs, and the recording rules."""

import json
import math
import os
import re
import sys
import time
from pathlib import Path

import pytest

from harness import (ROOT, SANITIZED, SKIDLESS, TIMEOUT, Agent, Scrape, assert_refused, attempt,
                     run, wait_for)

DEVICES = Path("/sys/bus/event_source/devices")
RULES = ROOT / "deploy" / "prometheus"


def next_reading(agent, within=TIMEOUT):
    """A scrape that shows a new reading, and the middle of the time in which that was made."""
    deadline = time.monotonic() + TIMEOUT
    asked, clocks = -math.inf, None
    while (now := time.monotonic()) < deadline:
        text = agent.get("/metrics")
        answered = time.monotonic()
        if (found := re.findall("skidless_pmu_enabled.*", text)) != clocks:
            if answered - asked < within:
                return Scrape(text), (asked + answered) / 2
        asked, clocks = now, found
        time.sleep(0.005)
    pytest.fail("no new reading could be timed")


@pytest.mark.skipif(not (DEVICES / "msr/events/tsc").exists(), reason="no msr PMU: it is x86's")
def test_tsc_rate_agrees_with_perf_stat():
    with Agent("--count", "msr/tsc/") as agent:
        first, start = next_reading(agent, within=0.08)
        lines = attempt("perf", "stat", "-a", "-x,", "-e", "msr/tsc/", "sleep", "10").stderr
        last, end = next_reading(agent, within=0.08)

    def increase(family):
        return last.sum(family, pmu="msr", event="tsc") - first.sum(family, pmu="msr", event="tsc")

    # perf's time, like the agent's, is summed over the CPUs.
    count, _, _, nanoseconds = lines.splitlines()[-1].split(",")[:4]
    cpus = os.sysconf("SC_NPROCESSORS_ONLN")
    expected = int(count) / (int(nanoseconds) / 1e9) * cpus
    by_clock = increase("pmu_events_total") / (end - start)
    by_agent = increase("pmu_events_total") / increase("pmu_running_seconds_total") * cpus
    print(f"perf {expected:.0f}/s; by the test's clock {by_clock:.0f}, by its own {by_agent:.0f}")
    assert by_clock == pytest.approx(expected, rel=0.01)
    assert by_agent == pytest.approx(expected, rel=0.01)


def test_group_counts_a_workload():
    pages = 20000
    touch = (f"import mmap; m = mmap.mmap(-1, {pages} * mmap.PAGESIZE); "
             f"m.madvise(mmap.MADV_NOHUGEPAGE); m[::mmap.PAGESIZE] = bytes({pages})")
    with Agent("--count", '{cs,faults/name=a"b/}', binary=SANITIZED) as agent:
        before, _ = next_reading(agent)
        run(sys.executable, "-c", touch)
        after, _ = next_reading(agent)
        wait_for(lambda: agent.scrape().sum("samples_total"), "samples beside the counts")

    faults = [scrape.sum("pmu_events_total", event='a"b') for scrape in (before, after)]
    assert faults[1] - faults[0] >= pages
    assert len(set(after.by("event", "pmu_running_seconds_total", pmu="software").values())) == 1
    assert after.select("source_info", source="pmu:software", state="active")
    assert not after.select("pmu_bytes_total")
    run("promtool", "check", "metrics", input=after.text)


@pytest.mark.parametrize("value, status, words", [
    ("softwar/config=1/", 2, ["unknown PMU", "did you mean software"]),
    ("fualts", 2, ["unknown event", "page-faults"]),
    ("software/colour=1/", 2, ["unknown field 'colour'"]),
    ("software/config=-1/", 2, ["takes a number from 0"]),
    ("cs/period=10/", 2, ["--event"]),
    ("cs,cs", 2, ["twice", "name="]),
    ("{cs},{faults}", 2, ["braces"]),
    ("", 2, ["an event is missing"]),
    ("software/config=9999/", 1, ["software cannot count 'config=9999'"]),
])
def test_bad_count_is_refused(value, status, words):
    for command in (["run", "--listen", "127.0.0.1:0"], ["probe"]):
        assert_refused(attempt(SANITIZED, *command, "--count", value), status, *words)


def test_probe_lists_every_pmu():
    pmus = json.loads(run(SKIDLESS, "probe", "--json", "--count", "cs"))["pmus"]
    table = run(SKIDLESS, "probe", "--count", "cs")

    assert {pmu["name"] for pmu in pmus} == {path.name for path in DEVICES.iterdir()}
    for pmu in pmus:
        directory = DEVICES / pmu["name"]
        assert pmu["type"] == int((directory / "type").read_text())
        assert pmu["formats"] == {path.name: path.read_text().strip()
                                  for path in directory.glob("format/*")}
        assert pmu["counted"] == (["cs"] if pmu["name"] == "software" else [])
        assert re.search(rf"^{pmu['name']} ", table, re.MULTILINE)


def test_recording_rules():
    run("promtool", "test", "rules", RULES / "counters.test.yml")
