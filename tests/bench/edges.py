# SPDX-License-Identifier: GPL-2.0-only
"""From a recording to counted edges, beside what perf needs merely to print the branches."""

import os
import statistics
import struct
from pathlib import Path

from rig import ROOT, SKIDLESS, is_trial, machine, print_table, run, scratch, usage_of

RECORD_SAMPLE, END_OF_ROUND = 9, struct.pack("<IHH", 68, 0, 8)
BEFORE_TIME = 1 << 16 | 1 << 0 | 1 << 1  # the sample's identifier, address and thread


def enlarge(original: Path, enlarged: Path, wanted: int) -> tuple[int, int]:
    """Repeats the samples, later each time. Returns the number of copies, and of samples."""
    whole = original.read_bytes()
    attrs, _, start, size = struct.unpack_from("<4Q", whole, 24)
    time_at = 8 + 8 * (struct.unpack_from("<Q", whole, attrs + 24)[0] & BEFORE_TIME).bit_count()
    samples, at, end = [], start, start + size
    while at < end:
        kind, _, length = struct.unpack_from("<IHH", whole, at)
        if kind == RECORD_SAMPLE:
            samples.append((struct.unpack_from("<Q", whole, at + time_at)[0],
                            whole[at:at + time_at], whole[at + time_at + 8:at + length]))
        at += length

    samples.sort()
    span, copies = samples[-1][0] - samples[0][0] + 1, -(-wanted // len(samples))
    more = b"".join(b"".join(head + struct.pack("<Q", time + copy * span) + tail
                             for time, head, tail in samples) + END_OF_ROUND
                    for copy in range(1, copies))
    front, back = bytearray(whole[:end]), bytearray(whole[end:])
    struct.pack_into("<Q", front, 48, size + len(more))
    for at in range(0, 16 * int.from_bytes(whole[72:104], "little").bit_count(), 16):
        struct.pack_into("<Q", back, at, struct.unpack_from("<Q", back, at)[0] + len(more))
    enlarged.write_bytes(front + more + back)
    return copies, copies * len(samples)


def edges_of(recording: Path) -> dict[tuple[str, str], int]:
    rows = map(str.split, run(SKIDLESS, "replay", "--edges", recording).splitlines())
    return {(source, target): int(count) for source, target, count, _ in rows}


def measure(original: Path, wanted: int, runs: int) -> list[str]:
    with scratch() as directory:
        recording = directory / "perf.data"
        copies, samples = enlarge(original, recording, wanted)
        edges = edges_of(recording)
        assert edges == {edge: copies * count for edge, count in edges_of(original).items()}

        commands = ([SKIDLESS, "replay", "--edges", recording],
                    ["perf", "script", "-F", "brstack", "-i", recording])
        times = [[usage_of(*command)[0] for command in commands] for _ in range(runs)]
        ours, perf = map(statistics.median, zip(*times))
    return [original.stem, f"{samples:,}", f"{sum(edges.values()):,}", f"{len(edges):,}",
            f"{ours:,.0f}", f"{perf:,.0f}", f"{perf / ours:.1f}"]


def main() -> None:
    runs = 1 if is_trial(__doc__) else 5
    public = [Path(os.environ.get("RECORDINGS", ""), f"{name}.data")
              for name in ("skylake-lbr-loop", "sandybridge-lbr-system")]
    recordings = [path for path in public if path.exists()] or [ROOT / "tests/data/riscv-ctr.data"]
    print_table(f"CPU time in ms, on {machine()}:",
                ["Recording", "Samples", "Branches", "Edges", "`skidless replay --edges`",
                 "`perf script -F brstack`", "perf / skidless"],
                (measure(recording, 100_000, runs) for recording in recordings))


if __name__ == "__main__":
    main()
