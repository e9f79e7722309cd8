# SPDX-License-Identifier: GPL-2.0-only
"""Traces programs, exports their profiles, and runs the commands that exports and docs give."""

import functools
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

from harness import BUILD, ROOT, SANITIZED, SKIDLESS, WORKLOADS, attempt, run

TINY = WORKLOADS / "tiny"
CLANG = ("clang-19", "-O2", "-gdwarf-4", "-fdebug-info-for-profiling", "-Wl,--emit-relocs")


@functools.cache
def tracer() -> Path:
    program = BUILD / "tracer"
    run("gcc", "-O2", "-D_GNU_SOURCE", "-o", program, *(ROOT / "tests" / "tracer").glob("*.c"),
        "-ldw", "-lelf")
    return program


def export(directory: Path, *options: str | Path, **more: object) -> subprocess.CompletedProcess:
    return attempt(SANITIZED, "export", *options, cwd=directory, **more)


def steps(result: subprocess.CompletedProcess) -> list[str]:
    assert result.returncode == 0, result.stderr
    return re.findall(r"^skidless: (?:next|then): (.*)", result.stderr, re.M)


def shell(directory: Path, script: str, **options: object) -> str:
    """Returns all that the script printed. Every command in it must succeed."""
    result = attempt("bash", "-ec", f"exec 2>&1\n{script}", cwd=directory, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def as_text(profile: Path) -> str:
    return run("llvm-profdata-19", "merge", "--sample", "--text", profile)


def heads(text: str) -> dict[str, int]:
    """The entry count of each function in a profile of LLVM's."""
    return {name: int(count) for name, count in re.findall(r"^(\S+):\d+:(\d+)$", text, re.M)}


class Traced:
    """A run of a build of tally.c: its own counts of calls, its perf.data, and app.skid."""

    def __init__(self, binary: Path, *command: str | Path):
        self.binary, self.directory = binary, binary.parent
        output = run(tracer(), *command, cwd=self.directory)
        self.calls = {name: int(count) for name, count in map(str.split, output.splitlines())}
        run(SKIDLESS, "replay", "-o", "app.skid", "perf.data", cwd=self.directory)

    def export(self, form: str, output: str) -> subprocess.CompletedProcess:
        return export(self.directory, f"--format={form}", "--binary", self.binary.name,
                      "-o", output, "app.skid")

    def convert(self, form: str, suffix: str) -> Path:
        """Exports, and runs the next command as it was printed."""
        shell(self.directory, steps(self.export(form, f"{form}.txt"))[0])
        return self.binary.with_name(self.binary.name + suffix)


def trace_tally(directory: Path, *compiler: str, options: tuple[str, ...] = ()) -> Traced:
    binary = directory / "app"
    run(*compiler, "-o", binary, WORKLOADS / "tally.c", cwd=directory)
    return Traced(binary, *options, "perf.data", binary)


def how_to(heading: str) -> str:
    """The commands under a heading of docs/optimising.md."""
    page = (ROOT / "docs" / "optimising.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    commands = re.findall(r"^    \S.*\n", section, re.M)
    assert commands, heading
    return textwrap.dedent("".join(commands))


def copy_tiny(directory: Path) -> Path:
    shutil.copytree(TINY, directory, dirs_exist_ok=True)
    return directory
