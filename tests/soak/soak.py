# SPDX-License-Identifier: GPL-2.0-only
"""Runs the daemon under churn and scraping, and fails if its memory or descriptors keep growing."""

import argparse
import contextlib
import os
import re
import shutil
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from rig import MB, Agent, Group, build_busy, machine, print_table, scratch  # noqa: E402

from otlp_rig import Receiver  # noqa: E402, I100 (rig finds it)

PROCESSES_PER_SECOND = 10
PARTS = 6

# Five times a second it runs a function that has never been seen.
SCRIPT = """
import itertools, time
for number in itertools.count():
    exec(f"def job_{number}():\\n for _ in range(100000): pass\\njob_{number}()", {})
    time.sleep(0.2)
"""

# The caches fill for five minutes, and then begin to let go. A shorter run would fail for that.
LEAST_MINUTES = 21

# Over a third of the run. In 30 minutes that is 500 kB for 6,000 processes and 600 cgroups.
MEMORY_SLACK = 0.5 * MB
DESCRIPTOR_SLACK = 4


class Reading(NamedTuple):
    memory: float
    descriptors: float
    series: float


def bystanders_files(pids: list[int]) -> set[str]:
    """The agent holds every file that any process has mapped, whatever its filters say."""
    files: set[str] = set()
    for maps in Path("/proc").glob("[0-9]*/maps"):
        if int(maps.parent.name) not in pids:
            with contextlib.suppress(OSError):
                files.update(re.findall(r" r.x. .*? (/.*)", maps.read_text(errors="replace")))
    return files


def read(agent: Agent, pids: list[int]) -> Reading:
    held = Counter(os.readlink(link) for pid in pids for link in Path(f"/proc/{pid}/fd").iterdir())
    memory = sum(int(size) for pid in pids for size in re.findall(
        r"^(?:RssAnon|VmSwap):\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M))
    return Reading(1024 * memory, (held - Counter(bystanders_files(pids))).total(),
                   len(re.findall(r"^\w", agent.get("/metrics"), re.M)))


def churn(parent: Group, original: Path, second: int) -> None:
    """A service that has never been seen runs a binary that has never been seen, and both go."""
    program = Path(shutil.copy(original, original.with_name(f"release-{second:06}")))
    with Group(f"job-{second:06}.service", parent.path) as service:
        for _ in range(PROCESSES_PER_SECOND):
            service.spawn(program, "-m", 4, "-n", 100).wait()
    program.unlink()


def soak(seconds: int) -> list[Reading]:
    readings = []
    with scratch() as directory, Group("agent") as ours, Group("load") as load, \
            Group("python.service", load.path) as python, Receiver() as receiver:
        program, = build_busy(directory, 1)
        python.spawn(sys.executable, "-c", SCRIPT)
        with Agent("--event", "cpu-clock", "--frequency", 999, "--cgroup", load.path,
                   "--spool", directory / "spool", "--spool-interval=10s", "--otlp", receiver.url,
                   prefix=ours.prefix) as agent:
            start = time.monotonic()
            for second in range(seconds):
                churn(load, program, second)
                time.sleep(max(0, start + second + 1 - time.monotonic()))
                # A spare parser may end, or a file be closed, between the listing and the reading.
                try:
                    readings.append(read(agent, ours.pids()))
                except (FileNotFoundError, ProcessLookupError):
                    assert agent.process.poll() is None
            scrape = agent.scrape()

    # It is still at work.
    assert scrape.sum("samples_total") > seconds
    named = [labels["object"] for labels, _ in scrape.select("function_samples_total")
             if labels["function"].startswith("step_")]
    assert max(named) >= f"release-{max(seconds - 600, 0):06}", "late programs went unnamed"
    assert any(name.startswith("job_") for name in scrape.by("function"))
    assert len(receiver.accepted) > seconds / 12
    assert "parser" not in agent.log, agent.log
    return readings


def summarise(readings: list[Reading], parts: int,
              summary: Callable[[Sequence[float]], float]) -> list[Reading]:
    size = len(readings) // parts
    return [Reading(*map(summary, zip(*readings[part * size:(part + 1) * size])))
            for part in range(parts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    minutes = parser.parse_args().minutes

    readings = soak(round(60 * minutes))
    print_table(f"Medians of the daemon and its helpers, on {machine()}:",
                ["Minutes", "Private MB", "Descriptors", "Series"],
                ([f"{part * minutes / PARTS:g}-{(part + 1) * minutes / PARTS:g}",
                  f"{it.memory / MB:.2f}", f"{it.descriptors:.0f}", f"{it.series:,.0f}"]
                 for part, it in enumerate(summarise(readings, PARTS, statistics.median))))

    # Files that other programs ran a moment ago are still held, but only a leak raises the floor.
    _, middle_floor, last_floor = summarise(readings, 3, min)
    _, middle, last = summarise(readings, 3, statistics.median)
    if last_floor.descriptors > middle_floor.descriptors + DESCRIPTOR_SLACK:
        sys.exit("soak: the number of descriptors is still growing")
    if minutes < LEAST_MINUTES:
        print(f"\nMemory was not judged: that takes a run of {LEAST_MINUTES} minutes.")
    elif last.memory > middle.memory + MEMORY_SLACK:
        sys.exit("soak: memory is still growing")


if __name__ == "__main__":
    main()
