# SPDX-License-Identifier: GPL-2.0-only
"""How CPU time and memory grow with processes, mappings, cgroups and distinct edges."""

import contextlib
import os
import time
from pathlib import Path

import memory
from rig import (MB, SKIDLESS, Agent, Group, bpf_ms, bpf_timed, build_busy, is_trial, machine,
                 print_table, scratch, usage_of)

import perfdata

# Processes, further mappings in each, and cgroups.
HOSTS = {
    "The usual": (50, 20, 5),
    "Ten times the processes": (500, 20, 5),
    "Ten times the mappings": (50, 200, 5),
    "Ten times the cgroups": (50, 20, 50),
    "Ten times all three": (500, 200, 50),
    "Past the limit of mappings": (1, 10_000, 1),
    "Far past it": (1, 50_000, 1),
}
MAX_FILES = 200
SLEEP_US_PER_PROCESS = 1000
DEPTH = 16


def measure_host(programs: list[Path], seconds: float, processes: int, mappings: int,
                 cgroups: int) -> list[str]:
    files = ["-d", programs[0].parent] if mappings <= MAX_FILES else []
    with contextlib.ExitStack() as stack:
        ours = stack.enter_context(Group("agent"))
        groups = [stack.enter_context(Group(f"{number}.service")) for number in range(cgroups)]
        # They sleep in proportion to their number, so that the load stays the same.
        for number in range(processes):
            groups[number % cgroups].start_busy(programs[number % len(programs)], "-m", mappings,
                                                *files, "-s", SLEEP_US_PER_PROCESS * processes)
        with Agent("--event", "cpu-clock", "--frequency", 999, prefix=ours.prefix) as agent:
            start_ms = ours.cpu_ms()
            time.sleep(seconds)
            services = agent.scrape().by("service")
            running_ms = ours.cpu_ms() - start_ms + bpf_ms([agent.pid])
            size = memory.measure(agent.pid, ours.pids()).total()
    assert any(services[group.name] for group in groups)
    return [f"{processes}", f"{processes * mappings:,}", f"{cgroups}", f"{start_ms:.0f}",
            f"{running_ms / seconds:.1f}", f"{size / MB:.1f}"]


def measure_edges(directory: Path, edges: int) -> list[str]:
    """Each edge is taken twice, with all the others in between."""
    recording = perfdata.Recording()
    recording.mmap(b"/nowhere/app", 0x400000, 32 * edges)
    stacks = [[b"".join(perfdata.words(0x400010 + 32 * edge, 0x400020 + 32 * edge, 2)
                        for edge in range(first + DEPTH - 1, first - 1, -1)), *[b""] * (DEPTH - 1)]
              for first in range(0, edges, DEPTH)]
    for number, stack in enumerate(stacks * 2):
        recording.sample(0x400000, stack)
        if number % 1000 == 0:
            recording.end_round()
    path = recording.save(directory)
    figures = [usage_of(SKIDLESS, "replay", output, path) for output in ("--metrics", "--edges")]
    return [f"{edges:,}", *(text for ms, size in figures
                            for text in (f"{ms:.0f}", f"{size / MB:.1f}"))]


def main() -> None:
    seconds = 2 if is_trial(__doc__) else 8
    with scratch() as directory, bpf_timed():
        programs = build_busy(directory, 10)
        for number in range(MAX_FILES):
            os.link(programs[0], directory / str(number))
        print_table(f"The daemon for {seconds} s at 999 Hz, on {machine()}:",
                    ["Host", "Processes", "Mappings", "Cgroups", "CPU ms to start",
                     "CPU ms a second", "MB"],
                    ([name, *measure_host(programs, seconds, *size)]
                     for name, size in HOSTS.items()))
    with scratch() as directory:
        print_table("Replay, of which `--metrics` takes the daemon's way and `--edges` keeps all:",
                    ["Distinct edges", "`--metrics`: CPU ms", "Peak MB", "`--edges`: CPU ms",
                     "Peak MB"],
                    (measure_edges(directory, edges) for edges in (16_000, 160_000, 1_600_000)))


if __name__ == "__main__":
    main()
