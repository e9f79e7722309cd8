# SPDX-License-Identifier: GPL-2.0-only
"""From the precise fields of a recording to the metrics. test_facts.c covers the decoding."""

import re
import struct

import perfdata
import pytest
from harness import ROOT, SANITIZED, SKIDLESS, Scrape, attempt, run
from perfdata import Recording, words

CPUID, PMU_MAPPINGS = 9, 16
ZEN3, ZEN4 = ("AuthenticAMD,25,1,1", 0x3ff), ("AuthenticAMD,25,17,1", 0xbff)


def replay(recording, tmp_path):
    text = run(SANITIZED, "replay", "--metrics", recording.save(tmp_path, pipe=True))
    result = attempt("promtool", "check", "metrics", input=text)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    return Scrape(text)


def replay_ibs(tmp_path, pmu, cpu, *samples):
    cpuid, caps = cpu
    recording = Recording(extra_fields=perfdata.RAW, pmu_type=11)
    recording.feature(CPUID, perfdata.text(cpuid))
    recording.feature(PMU_MAPPINGS, struct.pack("<II", 1, 11) + perfdata.text(pmu))
    for registers in samples:
        recording.sample(raw=struct.pack("<I", caps) + words(*registers))
    return replay(recording, tmp_path)


def test_ibs_ops(tmp_path):
    load = (0, 0, 0x710002, 2, 0x000000681d1700a1)
    store = (0, 0, 0xb0002, 2, 0xc60002 | 1 << 2)
    mispredicted, not_taken, invalid = ((0, 0, bits << 35, 0, 0) for bits in (7, 4, 8))
    scrape = replay_ibs(tmp_path, "ibs_op", ZEN4, load, load, store, mispredicted, not_taken,
                        invalid)

    assert scrape.sum("samples_total") == scrape.sum("retired_ops_total") == 5
    assert scrape.sum("dropped_total", reason="sample_invalid_ip") == 1
    assert scrape.sum("retire_cycles_total") == 2 * 0x71 + 11
    assert scrape.by("level", "memory_samples_total", op="load") == {"peer": 2}
    assert scrape.by("level", "memory_samples_total", op="store") == {"l1": 1}
    assert scrape.by("op", "memory_latency_cycles_sum") == {"load": 208}
    assert [scrape.sum("memory_latency_cycles_bucket", le=end) for end in ("64", "128")] == [0, 2]
    assert scrape.by("level", "tlb_misses_total", tlb="data") == {"l1": 1}
    assert [scrape.sum(f"retired_{name}_total") for name in
            ("branches", "branches_taken", "branch_mispredicts")] == [2, 1, 1]


@pytest.mark.parametrize("cpu, caches", [(ZEN4, {"op", "l1", "l2", "l3"}), (ZEN3, {"l2"})])
def test_ibs_fetches_follow_the_recorded_cpu(tmp_path, cpu, caches):
    scrape = replay_ibs(tmp_path, "ibs_fetch", cpu, (0x3c1f00c700080008 | 1 << 55, 0, 0))
    assert scrape.sum("fetch_samples_total") == 1
    assert scrape.sum("fetch_latency_cycles_total") == 199
    assert scrape.by("cache", "fetch_misses_total") == dict.fromkeys(caches, 1)
    assert scrape.by("tlb", "tlb_misses_total") == {"instruction": 1}


def test_the_raw_data_of_another_pmu_is_not_taken_for_ibs(tmp_path):
    scrape = replay_ibs(tmp_path, "tracepoint", ZEN4, (0, 0, 1 << 38, 0, 1))
    assert scrape.sum("samples_total") == 1 and not scrape.select("memory_samples_total")


def test_data_source_and_weight(tmp_path):
    recording = Recording(extra_fields=perfdata.WEIGHT_STRUCT | perfdata.DATA_SRC)
    recording.sample(tail=words(7 << 32 | 70000, 0x10668100842))
    recording.sample(tail=words(0, 0x184))
    scrape = replay(recording, tmp_path)
    assert scrape.sum("memory_cycles_total", op="load", level="l3") == 70000
    assert [scrape.sum("memory_latency_cycles_bucket", le=end) for end in ("4096", "+Inf")] == [
        0, 1]
    assert scrape.sum("memory_samples_total", op="store", level="l1_miss") == 1
    assert not scrape.select("memory_cycles_total", op="store")
    assert re.search("70000 +load +l3", run(SANITIZED, "replay", tmp_path / "perf.data"))


def test_several_live_events_are_kept_apart(build, watch, cgroup):
    program = build("system.c")
    with watch("--event", "page-faults/period=1,name=user-faults/u",
               "--event", "task-clock:k") as agent:
        cgroup.run(program, "faults", "20000")
        cgroup.run(program, "vdso", "200")
        scrape = agent.settle()
    assert scrape.by("function", event="user-faults")["touch_pages"] == 20000
    assert "[kernel]" not in scrape.by("object", event="user-faults")
    assert set(scrape.by("object", event="task-clock:k")) == {"[kernel]"}
    assert scrape.by("object", event="cpu-clock")["[vdso]"] > 50


def test_the_self_check_compares_what_this_machine_has():
    text = run(ROOT / "scripts" / "self-check", SKIDLESS)
    assert "Samples on cpu-clock (cpu-clock):" in text and text.endswith("agree.\n")
