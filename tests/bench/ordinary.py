# SPDX-License-Identifier: GPL-2.0-only
"""Whole stacks on a busy host of ordinary programs, beside perf --call-graph dwarf and samply."""

import contextlib
import itertools
import os
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import memory
from busy import SCRAPES, start_tool, stop_tool
from rig import (MB, Agent, Group, bpf_ms, bpf_timed, is_trial, machine, print_table, run,
                 scratch)

import conda  # noqa: I100 (rig finds these)
import services
from harness import attempt

SPANS = 4


@contextlib.contextmanager
def ordinary_host(directory: Path) -> Iterator[None]:
    """Two servers under load, an interpreter, a C++ program, its compiler and a make, for good."""
    if not (directory / "words").exists():
        run(*services.compile_cxx(directory / "words"))
    with Group("load.service") as load, services.redis(directory, load.enter) as redis, \
            services.nginx(directory, load.enter) as nginx:
        jobs: Sequence[list[str]] = (redis(5), nginx(5), services.python(5),
                                     [str(directory / "words"), "5000"],
                                     [*services.make(directory, 20), "-j1"],
                                     services.compile_cxx(directory / "containers"))
        for job in jobs:
            load.spawn("sh", "-c", f"while :; do {shlex.join(job)}; done")
        try:
            yield
        finally:
            (load.path / "cgroup.kill").write_text("1")


def measure_skidless(directory: Path, seconds: float) -> dict[str, str | float]:
    """Its first span is the one that is compared. In that, the agent meets all the code."""
    with Group("agent") as ours, bpf_timed(), Agent(
            "--event", "cpu-clock", "--spool", directory / "spool", prefix=ours.prefix) as agent:
        spent, scrapes = [(ours.cpu_ms(), 0.0)], []
        memory.forget_peak(agent.pid)
        for _ in range(SPANS):
            for _ in range(SCRAPES):
                time.sleep(seconds / SCRAPES)
                scrape = agent.scrape()
            spent.append((ours.cpu_ms(), bpf_ms([agent.pid])))
            scrapes.append(scrape)
        size = memory.measure(agent.pid, ours.pids()).total()
        peak = size + memory.peak_above_now(agent.pid)
    first = scrapes[0]
    stacks = first.sum("stacks_total")
    host_ms = 1000 * seconds * (os.cpu_count() or 1)
    return {
        "Samples": f"{first.sum('samples_total'):,.0f}",
        "User stacks that are whole": f"{first.sum('stacks_total', end='complete') / stacks:.2%}",
        "User stacks that were copied": f"{first.sum('stack_copies_total') / stacks:.0%}",
        "skidless: start, ms": spent[0][0],
        "skidless: daemon and parser, running, ms": spent[1][0] - spent[0][0],
        "skidless: BPF, ms": spent[1][1],
        "**skidless, in all, ms**": sum(spent[1]),
        f"skidless once ready, of the host, in each of {SPANS} such spans": ", ".join(
            f"{(sum(end) - sum(start)) / host_ms:.2%}" for start, end in itertools.pairwise(spent)),
        "The budget lowered the rate in those": "yes" if "less often" in agent.log else "no",
        "Memory after them, MB": f"{size / MB:.1f}",
        "The same at its peak": f"{peak / MB:.1f}",
    }


def measure_perf(directory: Path, seconds: float) -> float:
    with Group("perf") as perf:
        recorder = start_tool(perf, directory / "perf.log", "Events enabled", "perf", "record",
                              "-a", "--call-graph", "dwarf", "-e", "cpu-clock", "-F", "99",
                              "-D", "1", "--no-buildid-cache", "-o", directory / "perf.data")
        time.sleep(seconds)
        stop_tool(recorder)
        assert "__libc_start_main" in run(*perf.prefix, "perf", "report", "--stdio", "--no-inline",
                                          "-i", directory / "perf.data", errors="replace")
        return float(perf.cpu_ms())


def measure_samply(directory: Path, seconds: float) -> float | None:
    """On Linux it follows only a command, so it starts the same load anew."""
    script = (f"import ordinary, pathlib, time\nwith ordinary.ordinary_host(pathlib.Path("
              f"{str(directory)!r})): time.sleep({seconds})")
    with Group("samply") as samply, Group("starter") as starter:
        done = attempt(*samply.prefix, conda.installed("samply") / "bin/samply", "record",
                       "--rate=99", "--save-only", "--unstable-presymbolicate", "-o",
                       directory / "samply.json", "--", *starter.prefix, sys.executable, "-Bc",
                       script, cwd=Path(__file__).parent)
        if "perf_event_paranoid" in done.stderr:
            print("samply is left out: it wants kernel.perf_event_paranoid at 1 or lower.")
            return None
        assert done.returncode == 0, done.stderr
        assert "redis" in (directory / "samply.json").read_text()
        return float(samply.cpu_ms())


def main() -> None:
    seconds = 6 if is_trial(__doc__) else 60
    with scratch() as directory:
        with ordinary_host(directory):
            rows = measure_skidless(directory, seconds)
            perf_ms = measure_perf(directory, seconds)
        samply_ms = measure_samply(directory, seconds)
    rows["`perf record --call-graph dwarf` and `perf report`, ms"] = perf_ms
    ours = float(rows["**skidless, in all, ms**"])
    rows["perf / skidless"] = f"{perf_ms / ours:.1f}"
    if samply_ms:
        rows["`samply record`, with names, ms"] = samply_ms
        rows["samply / skidless"] = f"{samply_ms / ours:.1f}"
    print_table(f"{seconds} s of ordinary programs, on {machine()}:", ["", "99 Hz"],
                ([name, value if isinstance(value, str) else f"{value:,.0f}"]
                 for name, value in rows.items()))


if __name__ == "__main__":
    main()
