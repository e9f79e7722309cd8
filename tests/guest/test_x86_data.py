# SPDX-License-Identifier: GPL-2.0-only
"""Live precise samples on the test PMU: their data, their cache lines and their stacks."""

import json
from dataclasses import replace

import pytest
from agent_rig import WORKLOADS
from perf_abi import Type
from x86_faults import Faults
from x86_pmu_rig import Branch, Outputs, Region, Rig, boot_once

KERNEL_DATA = 0xffff888001234540
UNMAPPED = 0x7000_0000

pytestmark = pytest.mark.parametrize("model", ["skylake", "sapphire", "zen3", "zen4"])


@pytest.fixture(scope="module")
def rig(tmp_path_factory: pytest.TempPathFactory) -> Rig:
    return Rig(tmp_path_factory.mktemp("testpmu"), WORKLOADS / "variables.c")


def data(rig: Rig) -> dict[str, int]:
    """By its variable or its region. Each gets one load more than the one before."""
    return {"constants": rig.at["constants"], "settings": rig.at["settings"] + 511,
            "zeroed": rig.at["zeroed"] + 32767, "_IO_2_1_stdout_": Region.LIBRARY + 8,
            "stack": Region.STACK + 64, "heap": Region.HEAP, "anonymous": Region.ANONYMOUS,
            "file": Region.FILE, "kernel": KERNEL_DATA, "unknown": UNMAPPED}


def script(rig: Rig, model: str) -> list[str]:
    faults, at = Faults(model), rig.at
    [(hit, _), *_], [(miss, _), *_] = map(rig.instructions, ("hits++", "misses++"))
    loads = [sample for count, address in enumerate(data(rig).values(), start=1)
             for sample in faults.load(at["alpha"], count, address, "l2", 14)]
    loads += faults.load(at["beta"], 20, Region.STACK + 64, "dram", 300, thread=1)
    loads += faults.load(at["beta"], 30, Region.HEAP + 64, "remote", 600)
    sharing = faults.false_sharing([(hit, at["counters"]), (miss, at["counters"] + 8)], 25)
    cycles = faults.cycles(at["gamma"], 40, [Branch(at["delta"] + 4, at["gamma"], Type.CALL)])
    samples = [replace(sample, skid_ip=at["landing"]) for sample in loads + cycles]
    # Two more processes, each with the same file mapped somewhere.
    others = [faults.false_sharing([(hit, Region.SHARED + offset)], 7) for offset in (64, 96)]
    commands = "; ".join(map(rig.inject, [samples + sharing, *others]))
    # They come in one burst. The rate sizes the ring of copies, which then holds them all.
    return [f"skidless record --frequency 1999 --precise --memory -o p -- sh -c '{commands}'",
            "section report; skidless report --json --top 100 p",
            "section stacks; skidless export --format folded --no-inline p --event "
            + ("ibs_op" if model.startswith("zen") else "mem-loads")]


@pytest.fixture(scope="module")
def outputs(rig: Rig) -> Outputs:
    return boot_once(rig, script)


def test_regions_variables_and_nodes(outputs: Outputs, rig: Rig, model: str) -> None:
    rows = {row.get("variable", row["region"]): row
            for row in json.loads(outputs(model)["report"])["data"]}
    more = {"stack": 20, "heap": 30, "file": 28}
    assert {name: row["samples"] for name, row in rows.items()} == {"counters": 100} | {
        name: count + more.get(name, 0) for count, name in enumerate(data(rig), start=1)}
    assert rows["_IO_2_1_stdout_"]["object"] == "libc.so.6"
    assert [(rows[name]["local"], rows[name]["remote"]) for name in ("stack", "heap")] \
        == [(20, 0), (0, 30)]


def test_false_sharing_of_threads_and_of_processes(outputs: Outputs, rig: Rig, model: str) -> None:
    threads, processes = json.loads(outputs(model)["report"])["cache_lines"]
    assert [(line.get("variable"), line["sharing"], line["threads"], line["contended"])
            for line in (threads, processes)] == [("counters", "false", 2, 50),
                                                  (None, "false", 2, 14)]
    assert [(access["offset"], access["loads"], access["stores"], access["code"]["line"])
            for access in threads["accesses"]] == [(0, 25, 25, rig.line_of("hits++")),
                                                   (8, 25, 25, rig.line_of("misses++"))]
    assert [access["offset"] for access in processes["accesses"]] == [0, 32]


def test_a_precise_sample_keeps_its_leaf_on_a_whole_stack(outputs: Outputs, model: str) -> None:
    """The program has no frame pointers, and its interrupts come in another function."""
    stacks = dict(line.rsplit(" ", 1) for line in outputs(model)["stacks"].splitlines())
    [stack] = [stack for stack in stacks if stack.endswith(";alpha")]
    assert ";_start;" in stack and stack.endswith(";main;take_samples;take_sample;alpha")
    assert stacks[stack] == "55"


def test_branch_records_come_with_whole_stacks(outputs: Outputs, model: str) -> None:
    report = json.loads(outputs(model)["report"])
    assert {row["function"]: row["records"] for row in report["branches"]["functions"]} \
        == {"delta": 40}
    ends, samples = report["stacks_ended"], sum(event["samples"] for event in report["events"])
    assert ends["complete"] == samples, ends["incomplete"]
