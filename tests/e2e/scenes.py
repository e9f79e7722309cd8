# SPDX-License-Identifier: GPL-2.0-only
"""What the stacks of tests/workloads/scenes.c must be, on the host and in the guests."""

import collections
import re

FLAGS = ["-O2", "-fomit-frame-pointer", "-fno-builtin", "-pthread"]
INCOMPLETE, LEFT_OUT = "[incomplete]", "[frames left out]"

# For each scene: its own functions in the stack that it spends most of its time in.
PORTABLE = {
    "shares": "main shares heavy leaf",
    "in_kernel": "main in_kernel",
    "in_vdso": "main in_vdso",
    "in_stubs": "main in_stubs",
    "in_prologues": "main in_prologues brief",
    "with_alloca": "main with_alloca aligned leaf",
    "through_libc": "main through_libc by_value leaf",
    "signalled": "main signalled handler leaf",
    "on_other_stack": "main on_other_stack handler leaf",
    "in_thread": "thread_main leaf",
    "in_coroutine": "coroutine_main leaf",
}
X86_64 = {
    "in_assembly": "main in_assembly frame_in_rax",
    "in_generated": "main in_generated",
}
OTHERS = ["main shares light leaf", "main in_prologues brief leaf",
          "main in_assembly bare_with_pointer"]

PATHS = {tuple(path.split()) for path in (*PORTABLE.values(), *X86_64.values(), *OTHERS)}
OWN = {name for path in PATHS for name in path} | {"recurse", "deep", "very_deep", "without_data",
                                                   "bare_caller", "bare", "corrupt", "in_a_circle"}

# Here arm64's kernel rewrites the user's registers one by one: see docs/stacks.md.
SIGNAL_DELIVERY = "do_signal"


def parse_folded(text):
    """From each stack, outermost function first, to its samples."""
    stacks = collections.Counter()
    for line in text.splitlines():
        frames, count = line.rsplit(" ", 1)
        stacks[tuple(re.sub(r"\.(cold|part|isra|constprop).*", "", name)
                     for name in frames.split(";")[1:])] += int(count)
    return stacks


def own_paths(stacks):
    """The whole stacks that hold any of the program's functions, reduced to those."""
    paths = collections.Counter()
    for stack, count in stacks.items():
        path = tuple(name for name in stack if name in OWN)
        if path and stack[0] != INCOMPLETE and SIGNAL_DELIVERY not in stack:
            paths[path] += count
    return paths


def assert_right(stacks, scenes, least=5):
    """Each scene has its stack, nearly all are whole, and no function has a false caller."""
    paths = own_paths(stacks)
    for scene, path in scenes.items():
        assert paths[tuple(path.split())] >= least, (scene, stacks.most_common(40))
    for path in paths:
        assert any(known[:len(path)] == path for known in PATHS), path

    cut = {stack: count for stack, count in stacks.items() if stack[0] == INCOMPLETE}
    assert sum(cut.values()) <= 0.01 * stacks.total(), cut
    for stack in cut:
        path = " ".join(name for name in stack if name in OWN)
        assert any(path in " ".join(known) for known in PATHS), stack


def heavy_share(stacks):
    paths = own_paths(stacks)
    heavy, light = (paths["main", "shares", name, "leaf"] for name in ("heavy", "light"))
    return heavy / (heavy + light)
