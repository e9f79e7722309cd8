# SPDX-License-Identifier: GPL-2.0-only
"""Whole stacks of a known call tree on each architecture and kernel, live and by replay."""

import os

import pytest
import scenes
from agent_rig import boot, build
from harness import Scrape

# Each is ARCH:KERNEL. Debian's own kernels do, unless "+" asks for the one that we build.
GUESTS = os.environ.get("SKIDLESS_STACK_GUESTS", "x86_64:5.10").split()

SCRIPT = """
record() { skidless record --event cpu-clock --frequency 199 -o p.skid -- "$@"; }
fold() { skidless export --format=folded p.skid; }

record ./scenes 400 $scenes
section scenes; fold
record ./scenes 4000 shares
section shares; fold

start --event cpu-clock --frequency 499
reach 300 'function_samples.*leaf' ./scenes 300 shares
sleep 2
section cold; scrape
reach 1000 'function_samples.*leaf' ./scenes 300 shares
section warm; scrape
stop

perf record -q -e cpu-clock -F 199 --call-graph dwarf,16384 -o perf.data ./scenes 800 $replayed
skidless replay -o p.skid perf.data
section replayed; fold
"""

REPLAYED = {name: scenes.PORTABLE[name] for name in ("with_alloca", "signalled", "in_thread")}


@pytest.fixture(scope="module", params=GUESTS)
def guest(request, tmp_path_factory):
    arch, kernel = request.param.split(":")
    played = {**scenes.PORTABLE, **(scenes.X86_64 if arch == "x86_64" else {})}
    program = build(arch, tmp_path_factory.mktemp(arch) / "scenes", "scenes.c", *scenes.FLAGS)
    options = [f"--kernel={kernel.rstrip('+')}", *([] if "+" in kernel else ["--stock"])]
    script = f"scenes='{' '.join(played)}' replayed='{' '.join(REPLAYED)}'\n{SCRIPT}"
    return {"played": played, **boot(arch, options, [program], script)}


def test_every_scene_has_its_callers_and_no_others(guest):
    scenes.assert_right(scenes.parse_folded(guest["scenes"]), guest["played"])


def test_a_known_tree_gives_its_known_shares(guest):
    assert scenes.heavy_share(scenes.parse_folded(guest["shares"])) == pytest.approx(0.75, abs=0.07)


def test_the_kernel_unwinds_by_itself_once_it_has_the_rows(guest):
    cold, warm = Scrape(guest["cold"]), Scrape(guest["warm"])
    assert warm.sum("source_info", source="unwinding", state="active") == 1
    assert not warm.select("source_info", source="unwinding-in-kernel")
    whole, copied = (warm.sum(family, **labels) - cold.sum(family, **labels) for family, labels in (
        ("stacks_total", {"end": "complete"}), ("stack_copies_total", {})))
    assert whole > 300 and copied < 0.5 * whole


def test_replay_unwinds_what_perf_recorded(guest):
    """In execve() and exit(), a recording has registers whose memory is gone."""
    lines = [line for line in guest["replayed"].splitlines()
             if ";bprm_execve" not in line and ";do_exit" not in line]
    scenes.assert_right(scenes.parse_folded("\n".join(lines)), REPLAYED)
