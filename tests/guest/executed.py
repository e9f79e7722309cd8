# SPDX-License-Identifier: GPL-2.0-only
"""Counts exactly what a RISC-V program executes, libraries included, from qemu-user's log."""

import collections
import subprocess
from pathlib import Path
from typing import NamedTuple

from runner import sysroot
from runner.arch import ARCHES


class Executed(NamedTuple):
    instructions: int
    taken_branches: int
    output: str


def count(directory: Path, *command: str) -> Executed:
    """The log lists each block's instructions when it is translated, then names it at each run."""
    blocks: dict[int, tuple[int, int]] = {}  # by address: instructions, and the address after them
    pairs: collections.Counter[tuple[bytes, bytes]] = collections.Counter()
    output = directory / "output"
    emulator = ["env", "-i", "qemu-riscv64", "-L", sysroot.ensure(ARCHES["riscv64"]),
                "-d", "in_asm,exec,nochain"]

    with output.open("w") as out, subprocess.Popen([*emulator, *command], cwd=directory, stdout=out,
                                                   stderr=subprocess.PIPE) as process:
        previous, start = b"0", None
        for line in process.stderr:
            if line.startswith(b"Trace"):
                current = line.split(b"/", 2)[1]
                pairs[previous, current] += 1
                previous = current
            elif line.startswith(b"IN:"):
                start, size = None, 0
            elif line.startswith(b"0x"):
                where, encoding = line.split()[:2]
                address = int(where.rstrip(b":"), 16)
                start, size = start or address, size + 1
                blocks[start] = (size, address + len(encoding) // 2)
    assert process.returncode == 0

    runs = [(int(before, 16), int(block, 16), times) for (before, block), times in pairs.items()]
    return Executed(sum(blocks[block][0] * times for _, block, times in runs),
                    sum(times for before, block, times in runs
                        if before and blocks[before][1] != block),
                    output.read_text())
