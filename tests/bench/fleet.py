# SPDX-License-Identifier: GPL-2.0-only
"""What one busy host gives to Prometheus and to collect, and what merging it takes."""

import gzip
import itertools
import urllib.request
from pathlib import Path

from busy import BINARIES, PROCESSES, churn
from rig import (MB, SKIDLESS, Agent, Group, build_busy, is_trial, machine, print_table, run,
                 scratch, usage_of)

from harness import HTTP, Scrape
from profile_files import decode, frame, header, one

COPIES = 200


def copy_window(window: Path, directory: Path) -> None:
    """The same counts under new IDs, as if from so many hosts."""
    message = run("zstd", "-dc", window, encoding=None)
    whole = window.read_bytes()
    counts = whole[whole.index(whole[len(header()):][:4], len(header()) + 4):]
    origin = message[:-len(run("zstd", "-dc", input=counts, encoding=None))]
    old_id = one(decode(window)["windows"][0], "id")
    for number in range(COPIES):
        (directory / f"{number}.skid").write_bytes(
            header() + frame(origin.replace(old_id, number.to_bytes(16, "big"))) + counts)


def main() -> None:
    seconds = 6 if is_trial(__doc__) else 60
    with scratch() as directory, scratch() as copies:
        with Group("load.service") as load:
            for program in itertools.islice(itertools.cycle(build_busy(directory, BINARIES)),
                                            PROCESSES):
                load.start_busy("nice", "-n", 19, program)
            with Agent("--spool", directory / "spool", "--spool-interval", "1h") as agent:
                churn(load, seconds)
                scrape = HTTP.open(urllib.request.Request(
                    f"{agent.url}/metrics", headers={"Accept-Encoding": "gzip"})).read()
        windows = list((directory / "spool").iterdir())
        window = directory / "window.skid"
        run(SKIDLESS, "merge", "-o", window, max(windows, key=lambda path: path.stat().st_size))
        copy_window(window, copies)
        merged = directory / "merged.skid"
        rows = [["Series", len(Scrape(gzip.decompress(scrape).decode()).series)],
                ["A scrape, gzipped", f"{len(scrape) / 1000:.1f} kB"],
                [f"Windows of {seconds} s", len(windows)],
                ["The largest", f"{window.stat().st_size / 1000:.0f} kB"]]
        for name, options in (("whole stacks", []), ("`--depth 1`", ["--depth", "1"])):
            ms, peak = usage_of(SKIDLESS, "merge", *options, "-o", merged, copies)
            rows.append([f"Merging it, with {name}",
                         f"{ms / COPIES:.1f} ms, in {peak / MB:.0f} MB"])
    print_table(f"One host, with {machine()}:", ["What", "Figure"], rows)


if __name__ == "__main__":
    main()
