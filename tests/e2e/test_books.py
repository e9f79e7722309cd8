# SPDX-License-Identifier: GPL-2.0-only
"""When the agent cannot keep up, it carries on and says what it missed."""

import contextlib
import os
import signal
import subprocess
import time

import pytest
from harness import SANITIZED, SKIDLESS, TIMEOUT, Agent, run, wait_for
from profile_files import report

# In seconds: by default, twice as long as a context lasts.
PAUSE = float(os.environ.get("SKIDLESS_PAUSE", 4))


@contextlib.contextmanager
def stopped(agent):
    os.kill(agent.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(agent.pid, signal.SIGCONT)


def samples_seen(scrape):
    drops = scrape.by("reason", "dropped_total")
    return scrape.sum("samples_total") + sum(
        count for reason, count in drops.items() if reason.startswith("sample_"))


def test_after_a_long_stop_with_full_rings_every_tick_is_accounted_for(build, cgroup):
    frequency, cpus = 5000, os.sysconf("SC_NPROCESSORS_ONLN")
    launch, spin, ratio = build("launch.c"), build("spin.c"), build("ratio.c")
    earliest = time.monotonic()
    with Agent("--event", "cpu-clock", "--frequency", frequency, "--table-slots", "2",
               binary=SANITIZED) as agent:
        latest = time.monotonic()
        with stopped(agent):
            for cpu in sorted(os.sched_getaffinity(0))[:2]:
                run("taskset", "-c", str(cpu), launch, "600", "0", spin)
            time.sleep(max(latest + PAUSE - time.monotonic(), 0))
        resumed = time.monotonic()

        agent.settle()
        cgroup.run(ratio, "300")
        scrape = agent.settle()
        ticks = samples_seen(scrape) / frequency / cpus
        assert resumed - latest < ticks < time.monotonic() - earliest
        assert agent.get("/healthz") == "ok\n"
    drops = scrape.by("reason", "dropped_total")
    assert drops["sample_ring_full"] and drops["record_lost"]
    assert scrape.sum("function_samples_total") == scrape.sum("samples_total")
    assert scrape.sum("function_samples_total", service=cgroup.name, function="heavy") > 100


def test_with_a_full_ring_the_books_match_the_kernels_own_count(build, cgroup):
    def counted():
        return agent.scrape().sum("pmu_events_total")

    launch, spin = build("launch.c"), build("spin.c")
    with Agent("--event", "page-faults", "--period", "1", "--count", "page-faults",
               "--cgroup", cgroup.path, "--table-slots", "2") as agent:
        with stopped(agent):
            cgroup.run(launch, "1000", "0", spin)
        least = wait_for(lambda: (count := counted()) > 30000 and count, "the counter")
        scrape = wait_for(lambda: run("true") or (samples_seen(now := agent.scrape()) >= least
                                                  and now), "the samples to reach the counter")
        assert scrape.sum("dropped_total", reason="sample_ring_full") > 10000
        # The counter started a moment after the sampling.
        wait_for(lambda: counted() + 1000 >= samples_seen(scrape), "the counter to catch up")


@contextlib.contextmanager
def by_run(path, *options):
    with Agent("--spool", path.parent / "spool", *options, binary=SANITIZED):
        yield
    run(SKIDLESS, "merge", "-o", path, path.parent / "spool")


@contextlib.contextmanager
def by_record(path, *options):
    with subprocess.Popen([SANITIZED, "record", "-o", path, *options], stderr=subprocess.PIPE,
                          text=True) as recorder:
        try:
            assert any("until Ctrl-C" in line for line in recorder.stderr)
            yield
        finally:
            recorder.terminate()
        assert recorder.wait(TIMEOUT) == 0


@pytest.mark.parametrize("sampling", [by_run, by_record])
def test_run_and_record_keep_the_same_balance(build, cgroup, tmp_path, sampling):
    """Against the faults and the CPU time that the workloads are known to take, and the clock."""
    lookups, system, path = build("lookups.c"), build("system.c"), tmp_path / "p.skid"
    earliest = time.monotonic()
    with sampling(path, "--event", "cpu-clock", "--frequency", "999", "--cgroup", cgroup.path):
        latest = time.monotonic()
        cgroup.run(lookups, "1000")
        busy = time.monotonic() - latest
    ticks = 999 * os.sysconf("SC_NPROCESSORS_ONLN")
    profile = report(path)
    taken, drops = profile["events"][0]["samples"], profile["dropped"]
    assert taken < 900 and taken + drops["sample_skipped"] > 950
    seen = taken + sum(count for reason, count in drops.items() if reason.startswith("sample_"))
    assert 0.98 * busy < seen / ticks < time.monotonic() - earliest

    path = tmp_path / "faults" / "p.skid"
    path.parent.mkdir()
    with sampling(path, "--event", "page-faults", "--period", "1", "--cgroup", cgroup.path,
                  "--table-slots", "2"):
        cgroup.run(system, "faults", "5000")
    [event] = report(path)["events"]
    assert [row["samples"] for row in event["functions"]
            if row["function"] == "touch_pages"] == [5000]


def test_skipped_samples_reach_the_metrics(build, watch, cgroup):
    program = build("lookups.c")
    with watch() as agent:
        cgroup.run(program, "300")
        scrape = agent.settle()
    assert scrape.sum("samples_total") + scrape.sum("dropped_total", reason="sample_skipped") > 285
    assert scrape.sum("samples_total") < 270


def test_what_an_event_excludes_is_not_taken_for_skipped(build, cgroup):
    with Agent("--event", "cpu-clock:u", "--frequency", "999") as agent:
        cgroup.run(build("system.c"), "kernel", "300")
        cgroup.run(build("spin.c"), "100")
        scrape = wait_for(lambda: (now := agent.scrape()).sum(
            "function_samples_total", service=cgroup.name) > 50 and now, "the samples")
    assert scrape.sum("dropped_total", reason="sample_skipped") == 0
