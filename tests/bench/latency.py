# SPDX-License-Identifier: GPL-2.0-only
"""How long the daemon takes to get ready, and to answer a large scrape."""

import time

from rig import Agent, Group, build_busy, is_trial, machine, print_table, scratch

SERIES = 5000


def time_start() -> float:
    start = time.monotonic()
    with Agent() as agent:
        agent.get("/healthz")
        return time.monotonic() - start


def time_scrape(agent: Agent) -> float:
    time.sleep(0.1)  # or it would get the text that was made for the scrape before
    start = time.monotonic()
    agent.get("/metrics")
    return time.monotonic() - start


def row(label: str, seconds: list[float]) -> list[object]:
    ms = sorted(1000 * each for each in seconds)
    return [label, len(ms), f"{ms[len(ms) // 2]:.1f}", f"{ms[-1]:.1f}"]


def main() -> None:
    starts, scrapes = (3, 11) if is_trial(__doc__) else (21, 101)
    rows = [row("From `skidless run` to an answer on /healthz",
                [time_start() for _ in range(starts)])]

    # A function has a series in each of two families.
    with scratch() as directory, Agent("--event", "cpu-clock", "--frequency", 4999,
                                       "--max-series", SERIES // 2) as agent:
        with Group("load.service") as load:
            for program in build_busy(directory, 8):
                load.start_busy(program)
            while len(agent.scrape().series) < SERIES:
                time.sleep(0.25)
        times = [time_scrape(agent) for _ in range(scrapes)]
        scrape = agent.scrape()
    rows.append(row(f"A scrape of {len(scrape.series):,} series ({len(scrape.text) // 1000} kB)",
                    times))
    print_table(f"Elapsed time, on {machine()}:", ["ms", "Runs", "Median", "Slowest"], rows)


if __name__ == "__main__":
    main()
