# SPDX-License-Identifier: GPL-2.0-only
"""Runs the programs of ctr/ in a RISC-V guest, and reads back what the kernel gave them."""

import enum
import os
import shlex
import struct
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
KERNEL = os.environ.get("SKIDLESS_GUEST_KERNEL", "6.12")

MAX_RECORDS = 256
ENTRY = struct.Struct("<QQQ")
PERF_RECORD_SAMPLE = 9

# enum perf_branch_sample_type, the PERF_BR_* types and the PERF_BR_PRIV_* levels
Want = enum.IntFlag("Want", "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX "
                    "COND CALL_STACK IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX "
                    "PRIV_SAVE COUNTERS")
Type = enum.IntEnum("Type", "UNKNOWN COND UNCOND IND CALL IND_CALL RET SYSCALL SYSRET COND_CALL "
                    "COND_RET ERET IRQ", start=0)
Priv = enum.IntEnum("Priv", "UNKNOWN USER KERNEL", start=0)

# perf_event_attr's type and config
CYCLES = (0, 0)
INSTRUCTIONS = (0, 1)
CPU_CLOCK = (1, 0)
FIRMWARE_MISALIGNED_LOADS = (4, 1 << 63)


@dataclass(frozen=True)
class Event:
    counter: tuple[int, int]
    branches: Want = Want(0)
    flags: str = ""  # see ctr/sampler.c
    period: int = 200_003

    def __str__(self) -> str:
        return f"{self.counter[0]},{self.counter[1]},{self.period},{self.branches:d},{self.flags}"


class Branch(NamedTuple):
    source: int
    target: int
    flags: int

    @property
    def type(self) -> int:
        return self.flags >> 20 & 15

    @property
    def priv(self) -> int:
        return self.flags >> 30 & 7


class Sample(NamedTuple):
    ip: int
    branches: list[Branch]
    pid: int = 0
    hw_index: int | None = None
    errno: int = 0  # of a BPF helper


class Programs:
    """The guest's programs, built in a directory."""

    def __init__(self, directory: Path) -> None:
        self.files = [directory / name for name in ("sampler", "workload", "helpers.bpf.o")]
        for output, arguments in zip(self.files, (
            ["-O2", "sampler.c", "-lbpf"],
            # Unoptimised, so that every call in the source is made.
            ["-O0", "-static", "workload.c", "transfers.S"],
            ["-O2", "-g", "--target=bpf", "-I=/usr/include/riscv64-linux-gnu", "-D__riscv",
             "-D__riscv_xlen=64", "-c", "helpers.bpf.c"],
        )):
            subprocess.run([HERE / "cc", "riscv64", "-Wall", "-Wextra", "-Werror", "-o", output,
                            *arguments], cwd=HERE / "ctr", check=True)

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
        self._experiments = experiments
        self._results = directory / "results"
        script = ["set -e"]
        for name, (command, *events) in experiments.items():
            where = f"results/{name}"
            argv = ["./sampler", where, command, *map(str, events)] if events else [
                "sh", "-ec", command]
            script += [f"mkdir -p {where}", f"taskset 2 {shlex.join(argv)} >{where}/output"]
        script += ["dmesg >results/dmesg", "tar -cf results.tar results"]

        # With --icount a period is a number of instructions, however busy the host is.
        subprocess.run([HERE / "run", "riscv64", "--no-agent", "--kernel", KERNEL, "--icount",
                        *options, *(f"--copy={file}" for file in programs.files),
                        "--fetch=results.tar", "--timeout=900", "\n".join(script)],
                       cwd=directory, check=True)
        subprocess.run(["tar", "-xf", "results.tar"], cwd=directory, check=True)
        self.dmesg = (self._results / "dmesg").read_text()

    def output(self, name: str) -> str:
        return (self._results / name / "output").read_text()

    def refusal(self, name: str, index: int = 0) -> int:
        """Returns the errno with which opening an event failed, or 0."""
        path = self._results / name / f"{index}.errno"
        return int(path.read_text()) if path.exists() else 0

    def samples(self, name: str, index: int = 0) -> list[Sample]:
        assert self.refusal(name, index) == 0
        ring = (self._results / name / f"{index}.ring").read_bytes()
        return list(_parse_ring(ring, self._experiments[name][1 + index].branches))

    def helper_results(self, name: str, index: int = 0) -> tuple[list[Sample], list[Sample]]:
        """Returns what bpf_get_branch_snapshot gave, and what bpf_read_branch_records did."""
        assert self.refusal(name, index) == 0
        data = (self._results / name / f"{index}.helpers").read_bytes()
        array = f"{MAX_RECORDS * ENTRY.size}s"
        rows = list(struct.iter_unpack(f"<Qqq{array}{array}", data))
        return ([_helper_sample(ip, size, entries) for ip, size, _, entries, _ in rows],
                [_helper_sample(ip, size, entries) for ip, _, size, _, entries in rows])


def _branches(data: bytes) -> list[Branch]:
    return list(map(Branch._make, ENTRY.iter_unpack(data)))


def _helper_sample(ip: int, size: int, entries: bytes) -> Sample:
    return Sample(ip, _branches(entries[:max(size, 0)]), errno=max(-size, 0))


def _parse_ring(ring: bytes, want: Want) -> Iterator[Sample]:
    offset = 0
    while offset < len(ring):
        kind, _, size = struct.unpack_from("<IHH", ring, offset)
        record = ring[offset + 8:offset + size]
        offset += size
        if kind != PERF_RECORD_SAMPLE:
            continue
        ip, pid = struct.unpack_from("<QI", record)
        if Want.HW_INDEX in want:
            yield Sample(ip, _branches(record[32:]), pid, struct.unpack_from("<q", record, 24)[0])
        else:
            yield Sample(ip, _branches(record[24:]), pid)
