# SPDX-License-Identifier: GPL-2.0-only
"""Runs the commands of docs/optimising.md on an interpreter.

The tracer stands in for the branch recorder. tests/guest/test_riscv_fdo.py runs "Record" too.
"""

import os
import platform
import re

import pytest
from fdo_rig import copy_tiny, how_to, shell, tracer
from harness import SKIDLESS, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the tracer is for x86-64")

ENVIRONMENT = {**os.environ, "PATH": f"{SKIDLESS.parent}:{os.environ['PATH']}"}


def follow(directory, heading):
    return shell(directory, how_to(heading), env=ENVIRONMENT)


def build_and_record(directory, heading):
    follow(copy_tiny(directory), heading)
    run(tracer(), "-g", "500", "-n", "200", "perf.data", "./app", "training.tiny", "1000000000",
        cwd=directory)
    follow(directory, "Or convert a recording")
    return directory


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_and_record(tmp_path_factory.mktemp("howto"), "Build")


def assert_works_alike(directory, program):
    results = {run(f"./{name}", "unseen.tiny", "1", cwd=directory) for name in ("app", program)}
    assert len(results) == 1 and results.pop().startswith("12\n4\n")


def assert_printed(output, heading, count):
    """The page shows the very commands that the export prints, whatever versions PATH has."""
    def plain(commands):
        return [re.sub(r"^(\S+?)(-\d+)? ", r"\1 ", command) for command in commands]

    printed = re.findall(r"^skidless: (?:next|then): (.*)", output, re.M)
    assert plain(printed[:count]) == plain(how_to(heading).splitlines()[1:1 + count])
    assert "skidless: warning" not in output


def hot_functions(directory, heading):
    """Those that the last command under the heading puts in a section of hot code."""
    command = how_to(heading).splitlines()[-1]
    shell(directory, command.replace("-o app.rebuilt *.c", "-c machine.c"))
    table = run("objdump", "-t", "machine.o", cwd=directory)
    return re.findall(r" F \.text\.hot\S*\s+\w+ (\w+)", table)


def test_clang(built):
    assert_printed(follow(built, "Rebuild with clang"), "Rebuild with clang", 1)
    assert_works_alike(built, "app.rebuilt")
    assert "run" in hot_functions(built, "Rebuild with clang")


def test_bolt(built):
    output = follow(built, "Rewrite with BOLT")
    assert_printed(output, "Rewrite with BOLT", 2)
    assert_works_alike(built, "app.bolted")
    assert int(re.search(r"reordering modified layout of (\d+) functions", output)[1]) > 0


def test_gcc(tmp_path):
    build_and_record(tmp_path, "Build for gcc")
    assert "warning" not in follow(tmp_path, "Rebuild with gcc")
    assert_works_alike(tmp_path, "app.rebuilt")
    assert "run" in hot_functions(tmp_path, "Rebuild with gcc")
