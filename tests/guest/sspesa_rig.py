# SPDX-License-Identifier: GPL-2.0-only
"""Runs the programs of sspesa/ in a RISC-V guest, and reads back their samples."""

import bisect
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ctr_rig import HERE, KERNEL

# The kernel function in which `workload irqs-off` spins.
SPINNER = "__dequeue_signal"

# QEMU's raw events, and the bit that calls one exact.
CYCLES = 0x1
INSTRUCTIONS = 0x2
LOAD_TLB_MISSES = 0x10019
PESA = 1 << 56

PERF_TYPE_RAW = 4
MISC_CPUMODE_MASK = 7
MISC_USER = 2
MISC_EXACT_IP = 1 << 14


class Event(NamedTuple):
    config: int
    type: int = PERF_TYPE_RAW
    period: int = 100_003
    precise: int = 0
    flags: str = ""  # see sspesa/sampler.c

    def __str__(self) -> str:
        return f"{self.type},{self.config},{self.period},{self.precise},{self.flags}"


GENERIC_CYCLES = Event(0, type=0)


class Sample(NamedTuple):
    misc: int
    ip: int
    branches: int
    pc_register: int
    chain: list[int]

    @property
    def exact(self) -> bool:
        return bool(self.misc & MISC_EXACT_IP)

    @property
    def user(self) -> bool:
        return self.misc & MISC_CPUMODE_MASK == MISC_USER


class Programs:
    """The guest's programs, built in a directory."""

    sources = HERE / "sspesa"

    def __init__(self, directory: Path) -> None:
        self.files = [directory / name for name in ("sampler", "workload")]
        for output in self.files:
            subprocess.run([HERE / "cc", "riscv64", "-O2", "-static", "-fno-omit-frame-pointer",
                            "-Wall", "-Wextra", "-Werror", "-o", output,
                            self.sources / f"{output.name}.c"], check=True)

        self.symbols: dict[str, range] = {}
        table = subprocess.check_output(["nm", "-P", "--defined-only", directory / "workload"],
                                        text=True)
        for name, _, address, *size in map(str.split, table.splitlines()):
            start = int(address, 16)
            self.symbols[name] = range(start, start + int(size[0] if size else "0", 16))


class Guest:
    """One boot. Each experiment is a shell command and the events that watch it on CPU 1."""

    def __init__(self, programs: Programs, directory: Path, options: Sequence[str],
                 experiments: dict[str, tuple[str, *tuple[Event, ...]]]) -> None:
        self._results = directory / "results"
        script = ["set -e", "mkdir results"]
        for name, (command, *events) in experiments.items():
            command = f"({command}) >results/{name}.output"
            argv = ["./sampler", command, *map(str, events)] if events else ["sh", "-ec", command]
            script.append(f"taskset 2 {shlex.join(argv)} >results/{name}.records")
        script += ["dmesg >results/dmesg", "cat /proc/kallsyms >results/kallsyms",
                   "tar -cf results.tar results"]

        subprocess.run([HERE / "run", "riscv64", "--no-agent", "--kernel", KERNEL, *options,
                        *(f"--copy={file}" for file in programs.files),
                        "--fetch=results.tar", "--timeout=900", "\n".join(script)],
                       cwd=directory, check=True)
        subprocess.run(["tar", "-xf", "results.tar"], cwd=directory, check=True)
        self.dmesg = (self._results / "dmesg").read_text()
        rows = map(str.split, (self._results / "kallsyms").read_text().splitlines())
        self._functions = sorted((int(row[0], 16), row[2]) for row in rows)

    def function(self, address: int) -> str | None:
        """Returns the kernel function that holds an address."""
        after = bisect.bisect(self._functions, address, key=lambda function: function[0])
        return self._functions[after - 1][1] if after else None

    def output(self, name: str) -> str:
        return (self._results / f"{name}.output").read_text()

    def refusal(self, name: str, position: int = 0) -> int:
        """Returns the errno with which opening an event failed, or 0."""
        return sum(number for number, in self._records(name, position, "refused"))

    def lost(self, name: str, position: int = 0) -> int:
        return sum(count for count, in self._records(name, position, "lost"))

    def samples(self, name: str, position: int = 0) -> list[Sample]:
        assert self.refusal(name, position) == 0
        return [Sample(*row[:4], row[4:]) for row in self._records(name, position, "sample")]

    def _records(self, name: str, position: int, kind: str) -> list[list[int]]:
        rows = map(str.split, (self._results / f"{name}.records").read_text().splitlines())
        return [list(map(int, row[2:])) for row in rows if row[:2] == [str(position), kind]]
