# SPDX-License-Identifier: GPL-2.0-only
"""Checks of an installed tree, whether make or the package put it there."""

import re
import shlex

from harness import Agent, assert_mostly, attempt, run


def commands(program):
    listed = re.search(r"^Commands:\n(.*?)\n\n", run(program, "--help"), re.M | re.S)[1]
    return re.findall(r"^  ([a-z]+)", listed, re.M)


def options(program, command):
    return set(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", run(program, command, "--help"), re.M))


def assert_unit_command_profiles(root, unit, workload, cgroup, state):
    """Runs the unit's own command line, with its paths under `root`, far from the checkout."""
    [line] = re.findall(r"^ExecStart=(.*)", unit.read_text(), re.M)
    words = [f"{root}{word}" if word.startswith("/") else word.replace("%S", str(state))
             for word in shlex.split(line)]
    with Agent(command=["env", "--chdir=/", *words, "--listen", "127.0.0.1:0", "--cgroup",
                        cgroup.path, "--event", "cpu-clock", "--frequency", "999"]) as agent:
        cgroup.run(workload, "300")
        assert_mostly(agent.settle().by("function"), "spinner_function", least=20)


def assert_pages_hold_all_help(program, directory):
    """Every word of each --help is in its page, in order, and each option heads an entry."""
    for command in ["", *commands(program)]:
        [page] = directory.glob(f"skidless{command and '-'}{command}.1*")
        result = attempt("env", "MANWIDTH=500", "LC_ALL=C.UTF-8", "man", "--warnings", "-l", page)
        assert (result.returncode, result.stderr) == (0, "")
        shown = iter(re.findall(r"[\w'\\-]+", result.stdout.lower().replace("skidless-", "")))
        help_text = run(program, *command.split(), "--help").replace("Usage:", "")
        for word in re.findall(r"[\w'\\-]+", help_text.lower().replace("skidless-", "")):
            assert word in shown, f"{page.name} lacks {word}"
        for option in options(program, command) if command else ():
            assert re.search(rf"^ {{5,7}}(-\w, )?{option}\b", result.stdout, re.M), option
