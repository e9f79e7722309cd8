# SPDX-License-Identifier: GPL-2.0-only
"""What the benchmarks share: workloads, the counting of CPU time, and tables."""

import argparse
import contextlib
import ctypes
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import ROOT, SKIDLESS, WORKLOADS, Agent, Cgroup, run  # noqa: E402

__all__ = ["ROOT", "SKIDLESS", "WORKLOADS", "Agent", "run"]

MB = 1e6
RUN = uuid.uuid4().hex[:8]
BUSY_FLAGS = ["-O1", "-fno-omit-frame-pointer", str(WORKLOADS / "busy.c")]


def is_trial(description: str | None) -> bool:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--trial", action="store_true", help="a short run, whose figures are rough")
    return bool(parser.parse_args().trial)


def print_table(caption: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{caption}\n\n| {' | '.join(head)} |\n|---|{'---:|' * (len(head) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return (f"{os.cpu_count()} CPUs ({model[1] if model else platform.machine()}), "
            f"Linux {platform.release().split('-')[0]}")


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="skidless-bench-") as directory:
        yield Path(directory)


def build_busy(directory: Path, count: int, compiler: Sequence[object] = ("gcc",)) -> list[Path]:
    """So many binaries, each with a build ID of its own."""
    run(*compiler, *BUSY_FLAGS, "-c", "-o", directory / "busy.o")
    programs = [directory / f"busy{number}" for number in range(count)]
    for program in programs:
        run(*compiler, directory / "busy.o", "-Wl,--build-id=uuid", "-o", program)
    return programs


class Group(Cgroup):  # type: ignore[misc]
    """A cgroup that counts the CPU time of a tool and its helpers, and in the end kills them."""

    def __init__(self, name: str, parent: Path | None = None) -> None:
        mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
        roots = [mount[1] for mount in mounts if mount[2] == "cgroup2"]
        if not roots:
            sys.exit("the benchmarks need cgroup v2: mount it")
        super().__init__(parent / name if parent else f"{roots[0]}/skidless-{RUN}-{name}")
        self.started: list[subprocess.Popen[bytes]] = []
        self.prefix = ["sh", "-c", f'echo 0 >{self.path}/cgroup.procs && exec "$@"', "sh"]

    def __enter__(self) -> "Group":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.started:
            process.kill()
        for process in self.started:
            process.communicate()
        while self.pids():
            time.sleep(0.01)
        self.remove()

    def spawn(self, *command: object, **options: Any) -> "subprocess.Popen[bytes]":
        self.started = [process for process in self.started if process.poll() is None]
        self.started.append(subprocess.Popen([str(word) for word in command], preexec_fn=self.enter,
                                             **{"stdout": subprocess.DEVNULL, **options}))
        return self.started[-1]

    def start_busy(self, *command: object) -> None:
        with self.spawn(*command, stdout=subprocess.PIPE).stdout as output:  # type: ignore
            assert output.readline() == b"ready\n"
        self.started[-1].stdout = None

    def pids(self) -> list[int]:
        return [int(pid) for pid in (self.path / "cgroup.procs").read_text().split()]

    def cpu_ms(self) -> float:
        return int((self.path / "cpu.stat").read_text().split()[1]) / 1000


def descriptors(pid: int) -> list[dict[str, str]]:
    """The fields of each file in /proc/PID/fdinfo."""
    found = []
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(dict(re.findall(r"^(\w+):\s+(\S+)$", info.read_text(), re.M)))
    return found


def bpf_ms(pids: Iterable[int]) -> float:
    """The time that the processes' BPF programs have run for, within bpf_timed()."""
    return sum({fields["prog_id"]: int(fields["run_time_ns"]) for pid in pids
                for fields in descriptors(pid) if "run_time_ns" in fields}.values()) / 1e6


@contextlib.contextmanager
def bpf_timed() -> Iterator[None]:
    """Unlike the sysctl, this ends with the process that asked for it."""
    fd = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0)
    if fd < 0:
        sys.exit(f"cannot time BPF programs ({os.strerror(-fd)}): run as root")
    try:
        yield
    finally:
        os.close(fd)


def usage_of(*command: object) -> tuple[float, float]:
    """Runs a command with its output discarded. Returns its CPU time in ms, and its peak bytes."""
    with tempfile.NamedTemporaryFile("r") as report:
        # From a small parent, since a child's peak starts at the size of what forked it.
        process = subprocess.Popen(["time", "-f%M", "-o", report.name, *map(str, command)],
                                   stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        log = process.stderr.read()  # type: ignore[union-attr]
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(log.decode())
        return 1000 * (usage.ru_utime + usage.ru_stime), 1024 * int(report.read())
