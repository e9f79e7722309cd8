# SPDX-License-Identifier: GPL-2.0-only
"""CPU time and memory on a busy host, beside perf and bpftrace. All three watch the same minute."""

import collections
import contextlib
import itertools
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import memory
from rig import (MB, SKIDLESS, Agent, Group, bpf_ms, bpf_timed, build_busy, is_trial, machine,
                 print_table, run, scratch)

PROCESSES, BINARIES, SHORT_PER_SECOND, SCRAPES = 50, 10, 10, 4
SHORT = [["ls", "-l", "/usr/sbin"], ["sort", "/etc/passwd"], ["gzip", "-c", "/bin/sh"],
         ["grep", "-c", "x", "/proc/meminfo"], ["sha256sum", "/bin/sh"]]

BPFTRACE = """profile:hz:{} {{ @[kstack, ustack, comm] = count(); }}
              interval:ms:{} {{ print(@); clear(@); }}"""


@dataclass
class Result:
    samples: float
    start_ms: float
    running_ms: float  # the daemon and its helpers, after their start
    bpf_ms: float
    total_ms: float
    steady_ms: float  # of a whole run at the pace after the first scrape
    perf_ms: float
    bpftrace_ms: float
    memory: collections.Counter[str]
    peak_memory: int
    bpftrace_memory: int


def churn(load: Group, seconds: float) -> None:
    start = time.monotonic()
    for number, command in zip(range(round(seconds * SHORT_PER_SECOND)), itertools.cycle(SHORT)):
        time.sleep(max(0, start + number / SHORT_PER_SECOND - time.monotonic()))
        load.spawn(*command)
    time.sleep(max(0, start + seconds - time.monotonic()))


def start_tool(group: Group, log: Path, ready: str, *command: object) -> "subprocess.Popen[bytes]":
    with log.open("w") as output:
        process = group.spawn(*command, stdout=output, stderr=output)
    while ready not in log.read_text(errors="replace"):
        assert process.poll() is None, log.read_text()
        time.sleep(0.05)
    return process


def stop_tool(process: "subprocess.Popen[bytes]") -> None:
    process.send_signal(signal.SIGINT)
    process.wait()


def measure(programs: list[Path], frequency: int, seconds: float) -> Result:
    directory = programs[0].parent
    with contextlib.ExitStack() as stack:
        ours, perf, bpftrace, load = (stack.enter_context(Group(name))
                                      for name in ("agent", "perf", "bpftrace", "load.service"))
        stack.enter_context(bpf_timed())

        # They wait until the tools are up, and give way to the short processes and the scrapes.
        for program in itertools.islice(itertools.cycle(programs), PROCESSES):
            load.start_busy("nice", "-n", 19, program)
            load.started[-1].send_signal(signal.SIGSTOP)
        tracer = start_tool(bpftrace, directory / "bpftrace.log", "Attaching", "env",
                            "BPFTRACE_CACHE_USER_SYMBOLS=1", "stdbuf", "-oL", "bpftrace", "-e",
                            BPFTRACE.format(frequency, round(1000 * seconds / SCRAPES)))
        recorder = start_tool(perf, directory / "perf.log", "Events enabled", "perf", "record",
                              "-a", "-g", "-e", "cpu-clock", "-F", frequency, "-D", "1",
                              "--no-buildid-cache", "-o", directory / "perf.data")
        spool = directory / f"spool-{frequency}"
        with Agent("--event", "cpu-clock", "--frequency", frequency, "--spool", spool,
                   prefix=ours.prefix) as agent:
            start_ms = ours.cpu_ms()
            memory.forget_peak(agent.pid)
            for process in load.started:
                process.send_signal(signal.SIGCONT)
            spent = []
            for _ in range(SCRAPES):
                churn(load, seconds / SCRAPES)
                scrape = agent.scrape()
                spent.append((ours.cpu_ms(), bpf_ms([agent.pid])))
            running_ms, in_bpf = spent[-1][0] - start_ms, spent[-1][1]
            steady_ms = (sum(spent[-1]) - sum(spent[0])) * SCRAPES / (SCRAPES - 1)
            tracer_in_bpf = bpf_ms([tracer.pid])
            for process in load.started:
                process.kill()
            stop_tool(recorder)
            parts = memory.measure(agent.pid, ours.pids())
            peak = parts.total() + memory.peak_above_now(agent.pid)
            tracer_memory = memory.measure(tracer.pid, bpftrace.pids()).total()
        stop_tool(tracer)
        report = run(*perf.prefix, "perf", "report", "--stdio", "-i", directory / "perf.data")

        # Each has done the whole job.
        assert "step_0" in report and "step_0" in scrape.text
        assert ";step_0" in run(SKIDLESS, "export", "--format", "folded", min(spool.glob("*.skid")))
        assert "step_0" in (directory / "bpftrace.log").read_text(errors="replace")
        return Result(scrape.sum("samples_total"), start_ms, running_ms, in_bpf,
                      ours.cpu_ms() + in_bpf, steady_ms, perf.cpu_ms(),
                      bpftrace.cpu_ms() + tracer_in_bpf, parts, peak, tracer_memory)


def main() -> None:
    seconds = 6 if is_trial(__doc__) else 60
    with scratch() as directory:
        programs = build_busy(directory, BINARIES)
        results = {f"{hz} Hz": measure(programs, hz, seconds) for hz in (99, 999)}

    host_ms = 1000 * seconds * (os.cpu_count() or 1)
    print_table(f"CPU time in {seconds} s, on {machine()}:", ["ms", *results], zip(
        ["Samples", "skidless: start", "skidless: daemon and parser, running", "skidless: BPF",
         "**skidless, in all**", "`perf record -g` and `perf report`", "bpftrace",
         "perf / skidless", "bpftrace / skidless", "skidless once ready, of the host",
         "The same, after the first scrape"],
        *([*(f"{figure:,.0f}" for figure in (it.samples, it.start_ms, it.running_ms, it.bpf_ms,
                                             it.total_ms, it.perf_ms, it.bpftrace_ms)),
           f"{it.perf_ms / it.total_ms:.1f}", f"{it.bpftrace_ms / it.total_ms:.1f}",
           f"{(it.running_ms + it.bpf_ms) / host_ms:.3%}", f"{it.steady_ms / host_ms:.3%}"]
          for it in results.values())))
    print_table("Memory at the end of those runs:", ["MB", *results], zip(
        [*memory.PARTS, "**skidless, in all**", "The same at its peak", "bpftrace"],
        *([f"{size / MB:.1f}" for size in (*(it.memory[part] for part in memory.PARTS),
                                           it.memory.total(), it.peak_memory, it.bpftrace_memory)]
          for it in results.values())))


if __name__ == "__main__":
    main()
