# SPDX-License-Identifier: GPL-2.0-only
"""The whole path on an emulated CPU: overflow interrupt, CTR registers, BPF, /metrics."""

import collections
import json
import re
import subprocess

import pytest
from agent_rig import HERE, KERNEL, boot, build
from harness import ROOT, Scrape

SAMPLES = 5000
MODES = {
    "sample": "--branches=sample",
    "snapshot": "--branches=snapshot",
    "cpu-clock": "--event cpu-clock --branches=snapshot",
}

SCRIPT = """
section probe; skidless probe --json
taskset 2 ./calls 100000000 & workload=$!
in_workload='function_samples.*object="calls"'
""" + "".join(f"""
start {options} --frequency 999 --pid $workload
reach {SAMPLES} $in_workload
section {mode}; scrape
stop
""" for mode, options in MODES.items()) + """
section edges; ./live_edges $workload 2000
perf record -q -j any,u -e cycles -F 999 -p $workload -o perf.data sleep 8
section perf; perf script -i perf.data -F brstack

start --frequency 999 --pid $workload
echo 0 >/sys/devices/system/cpu/cpu1/online; echo 1 >/sys/devices/system/cpu/cpu1/online
taskset -p 2 $workload >/dev/null
sleep 3
section before; scrape
perf record -q -e instructions -F 499 -a -o other.data sleep 4
section other; perf script -i other.data -F tid
reach $(($(total branches_total.*often) + 1000)) branches_total.*often
section after; scrape
stop

echo 0 >/proc/sys/net/core/bpf_jit_enable
section interpreted; ! skidless run 2>&1
"""


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return build("riscv64", tmp_path_factory.mktemp("riscv") / "calls", "calls.c", "-no-pie")


@pytest.fixture(scope="module")
def guest(workload):
    modules = subprocess.check_output([HERE / "cross", "riscv64"], text=True).strip()
    tool = workload.with_name("live_edges")
    subprocess.run([HERE / "cc", "riscv64", "-O1", "-D_GNU_SOURCE", f"-I{ROOT}/user",
                    f"-I{ROOT}/include", "-I=/usr/include/glib-2.0",
                    "-I=/usr/lib/riscv64-linux-gnu/glib-2.0/include", "-o", tool,
                    HERE / "live_edges.c", modules.removesuffix("skidless") + "modules.a",
                    "-lbpf", "-lglib-2.0", "-lm"], check=True)
    # Reading all 256 records would take the emulator most of its time.
    return boot("riscv64", ["--kernel", KERNEL, "--append=riscv_ctr.max_depth=32"],
                [workload, tool], SCRIPT)


@pytest.fixture(scope="module")
def instructions(workload):
    """The workload's instructions by address, each as its mnemonic and operands."""
    listing = subprocess.check_output(["riscv64-linux-gnu-objdump", "-d", "--no-show-raw-insn",
                                       workload], text=True)
    return {int(address, 16): (mnemonic, operands) for address, mnemonic, operands
            in re.findall(r"^ +([0-9a-f]+):\t(\S+)\t?(.*)", listing, re.M)}


@pytest.fixture(scope="module")
def edges(guest, instructions):
    """Those that start and end in the workload."""
    counts = collections.Counter()
    for source, target, count, _ in map(str.split, guest["edges"].splitlines()):
        counts[int(source, 16), int(target, 16)] = int(count)
    return own(counts, instructions)


def own(edges, instructions):
    code = range(min(instructions), max(instructions) + 1)
    return collections.Counter({edge: count for edge, count in edges.items()
                                if edge[0] in code and edge[1] in code})


def test_branch_records_are_the_default(guest):
    [event] = json.loads(guest["probe"])["events"]
    assert event["event"] == "cycles" and event["branch_depth"] == 32


@pytest.mark.parametrize("mode", MODES)
def test_calls_made_three_to_one_show_as_75_percent(guest, mode):
    scrape = Scrape(guest[mode])
    event = "cpu-clock" if mode == "cpu-clock" else "cycles"
    assert scrape.sum("function_samples_total", event=event, object="calls") >= SAMPLES

    sources = scrape.by("function", "branches_total", object="calls")
    assert sources["often"] > SAMPLES
    share = sources["often"] / (sources["often"] + sources["seldom"])
    print(f"share {share:.4f}")
    assert share == pytest.approx(0.75, abs=0.03)
    types = scrape.by("type", "branch_types_total")
    assert types["ret"] >= sources["often"] + sources["seldom"] and types["cond"] > SAMPLES


def test_every_edge_is_in_the_disassembly(edges, instructions):
    assert len(edges) >= 6
    for source, target in edges:
        mnemonic, operands = instructions[source]
        assert re.fullmatch(r"b(eq|ne|lt|ge|gt|le)[uz]?|j|jal|jr|jalr|ret", mnemonic)
        assert target in instructions
        if direct := re.search(r"([0-9a-f]+) <", operands):
            assert target == int(direct[1], 16)


def test_the_edges_overlap_those_of_perf(guest, edges, instructions):
    perf = own(collections.Counter((int(source, 16), int(target, 16)) for source, target
                                   in re.findall(r"(0x\w+)/(0x\w+)/", guest["perf"])), instructions)
    assert perf.total() > 10000
    overlap = sum(min(count / edges.total(), perf[edge] / perf.total())
                  for edge, count in edges.items())
    print(f"overlap {overlap:.4f}")
    assert overlap >= 0.95


def test_it_goes_on_after_hotplug_and_beside_another_event(guest):
    before, after = (Scrape(guest[when]).sum("branches_total", function="often")
                     for when in ("before", "after"))
    assert after - before > 1000
    assert len(guest["other"].splitlines()) > 100


def test_it_refuses_to_be_interpreted(guest):
    assert "bpf_jit_enable=1" in guest["interpreted"]


@pytest.mark.parametrize("options, missing", [
    (["--stock"], "kernel-patches"),
    (["--kernel", KERNEL, "--cpu", "rv64,sscofpmf=on"], "the CPU has no"),
], ids=["stock-kernel", "cpu-without-ctr"])
def test_without_ctr_it_runs_and_names_what_is_missing(workload, options, missing):
    guest = boot("riscv64", options, [workload], """
        section probe; skidless probe
        section refusal; ! skidless run --branches=sample 2>&1
        ./calls 100000000 &
        start --frequency 499
        reach 100 function_samples.*dispatch
        section scrape; scrape
    """)
    assert re.search(f"branch-records +unavailable .*{missing}", guest["probe"])
    assert missing in guest["refusal"]
    scrape = Scrape(guest["scrape"])
    assert scrape.sum("samples_total", event="cycles") >= 100
    assert not scrape.select("branches_total")
