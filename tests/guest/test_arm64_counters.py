# SPDX-License-Identifier: GPL-2.0-only
"""The agent and the unmodified arm_cspmu driver, on PMUs whose registers are plain RAM.

One boot runs cspmu/steps.sh, and the tests judge what it printed.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))

from harness import Scrape  # noqa: E402

BASE, PAGE = 0x70000000, 0x1000
PMCFGR, PMIIDR = 0xe00, 0xe08
CYCLES = 999  # what steps.sh takes as the cycle counter's event


def configuration(counters: int, bits: int = 64, cycle_counter: bool = True) -> int:
    return counters + cycle_counter - 1 | bits - 1 << 8 | cycle_counter << 14


# The name in steps.sh, the driver's name, PMIIDR and PMCFGR.
DEVICES = [
    ("GENERIC", "arm_cspmu_0", 0, configuration(6)),
    ("NARROW", "arm_cspmu_1", 0, configuration(2, bits=32, cycle_counter=False)),
    ("LONELY", "arm_cspmu_2", 0, configuration(6)),  # belongs to CPU 1 alone
    ("SCF", "nvidia_scf_pmu_0", 0x2cf0036b, configuration(6)),
    ("PCIE", "nvidia_pcie_pmu_0", 0x1030036b, configuration(6)),
    ("AMPERE", "ampere_mcu_pmu_0", 0xa16, configuration(6)),
    ("CROWDED", "nvidia_cnvlink_pmu_0", 0x1060036b, configuration(1)),
]
OFFSETS = {device[1]: position * PAGE for position, device in enumerate(DEVICES)}

# The default sets, with the event numbers in the driver's source.
EVENTS = {
    "arm_cspmu_0": {"cycles": CYCLES},
    "nvidia_scf_pmu_0": {
        "cmem_rd_data": 0x1a5, "cmem_wr_total_bytes": 0x1db, "cmem_rd_outstanding": 0x1a7,
        "cmem_rd_access": 0x1a6, "remote_socket_rd_data": 0x1a2,
        "remote_socket_wr_total_bytes": 0x1a1, "cycles": CYCLES},
    "nvidia_pcie_pmu_0": {
        "rd_bytes_loc": 0, "rd_bytes_rem": 1, "wr_bytes_loc": 2, "wr_bytes_rem": 3,
        "rd_req_loc": 6, "rd_cum_outs_loc": 0xc, "cycles": CYCLES},
    "ampere_mcu_pmu_0": {"cycle_count": 0, "act_sent": 1, "rd_rda_sent": 0xf, "wr_wra_sent": 0x10},
}
BYTES = {"cmem_rd_data": 32, "cmem_wr_total_bytes": 1, "remote_socket_wr_total_bytes": 1,
         "rd_bytes_loc": 1, "rd_bytes_rem": 1, "wr_bytes_loc": 1, "wr_bytes_rem": 1}


def added(pmu: str, event: int, rounds: list[int]) -> int:
    return sum(number * 10**10 + OFFSETS[pmu] * 1000 + event for number in rounds)


def devicetree() -> str:
    nodes = "".join(f"""
        pmu@{BASE + OFFSETS[pmu]:x} {{
            compatible = "arm,coresight-pmu";
            reg = <0 {BASE + OFFSETS[pmu]} 0 {PAGE}>;
            {"cpus = <&{/cpus/cpu@1}>;" if name == "LONELY" else ""}
        }};""" for name, pmu, _, _ in DEVICES)
    # The kernel maps RAM as registers only if it has no other mapping of it.
    return f"""/ {{
        reserved-memory {{
            #address-cells = <2>;
            #size-cells = <2>;
            ranges;
            registers@{BASE:x} {{ reg = <0 {BASE} 0 0x10000>; no-map; }};
        }};{nodes}
    }};"""


@pytest.fixture(scope="module")
def out(tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    tree = tmp_path_factory.mktemp("cspmu") / "pmus.dtsi"
    tree.write_text(devicetree())
    presets = [f"--qemu=-device loader,addr={BASE + OFFSETS[pmu] + at},data={value},data-len=4"
               for _, pmu, identifier, config in DEVICES
               for at, value in ((PMIIDR, identifier), (PMCFGR, config))]
    addresses = " ".join(f"{name}={BASE + OFFSETS[pmu]}" for name, pmu, _, _ in DEVICES)
    done = subprocess.run([HERE / "run", "arm64", "--devicetree", tree, *presets, "--copy",
                           HERE / "cspmu/steps.sh", f"{addresses} ./steps.sh"],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    parts = re.split(r"^== (.*)\n", done.stdout, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2]))


def numbers(text: str) -> list[int]:
    return [int(word, 0) for word in text.split()]


def state(text: str, pmu: str) -> str:
    (labels, _), = Scrape(text).select("source_info", source=f"pmu:{pmu}")
    return labels["state"]


def test_probe_describes_the_pmus(out: dict[str, str]) -> None:
    pmus = {pmu["name"]: pmu for pmu in json.loads(out["probe"])["pmus"]}
    for _, name, identifier, _ in DEVICES:
        assert int(pmus[name]["identifier"], 16) == identifier
    assert (pmus["arm_cspmu_0"]["cpumask"], pmus["arm_cspmu_0"]["associated_cpus"]) == ("0", "0-1")
    assert pmus["arm_cspmu_2"]["associated_cpus"] == "1"
    assert pmus["ampere_mcu_pmu_0"]["formats"]["bank"] == "config1:24-55"


@pytest.mark.parametrize("scrape, rounds", [
    ("before", [1]), ("after", [1, 2, 3]), ("restored", [1, 2, 3, 4])])
def test_metrics_show_exactly_what_was_added(out: dict[str, str], scrape: str,
                                             rounds: list[int]) -> None:
    metrics = Scrape(out[scrape])
    for pmu, events in (EVENTS | {"arm_cspmu_2": {"cycles": CYCLES}}).items():
        expected = {name: added(pmu, event, rounds) for name, event in events.items()}
        assert dict(metrics.by("event", "pmu_events_total", pmu=pmu)) == expected
        assert dict(metrics.by("event", "pmu_bytes_total", pmu=pmu)) == {
            name: count * BYTES[name] for name, count in expected.items() if name in BYTES}
        assert state(out[scrape], pmu) == "active"


def test_the_owner_did_change(out: dict[str, str]) -> None:
    assert numbers(out["owner-before"] + out["owner-after"]) == [0, 1]


def test_default_events_and_filters_are_in_the_registers(out: dict[str, str]) -> None:
    for kind, pmu in (("scf", "nvidia_scf_pmu_0"), ("pcie", "nvidia_pcie_pmu_0"),
                      ("ampere", "ampere_mcu_pmu_0")):
        assert sorted(numbers(out[f"{kind}-events"])) == sorted({*EVENTS[pmu].values()} - {CYCLES})
    assert numbers(out["pcie-filters"]) == [0x3ff] * 6


def test_named_events_and_filters_are_in_the_registers(out: dict[str, str]) -> None:
    assert numbers(out["named-ampere-event"] + out["named-ampere-filters"]) == [1, 2, 3, 5]
    assert numbers(out["named-pcie-event"] + out["named-pcie-filter"]) == [3, 5]
    assert numbers(out["named-generic-event"] + out["named-generic-filter"]) == [0x42, 0x1234]


def test_sampling_goes_on_when_a_pmu_fails(out: dict[str, str]) -> None:
    assert state(out["orphaned"], "arm_cspmu_2") == "unavailable"
    assert out["log"].count("without pmu:arm_cspmu_2: arm_cspmu_2 has no online CPU") >= 1
    samples = [Scrape(out[name]).sum("samples_total") for name in ("before", "after", "restored")]
    assert 0 < samples[0] < samples[1] < samples[2]


def test_pmu_without_default_events_says_so(out: dict[str, str]) -> None:
    assert state(out["before"], "arm_cspmu_1") == "off"


def test_six_events_share_one_counter(out: dict[str, str]) -> None:
    metrics = Scrape(out["restored"])
    enabled, running = (metrics.by("event", f"pmu_{kind}_seconds_total", pmu="nvidia_cnvlink_pmu_0")
                        for kind in ("enabled", "running"))
    shares = [running[event] / enabled[event] for event in enabled if event != "cycles"]
    assert len(shares) == 6 and min(shares) > 0.05
    assert sum(shares) == pytest.approx(1, abs=0.15)


def test_counters_never_fall(out: dict[str, str]) -> None:
    scrapes = [Scrape(out[name]).series for name in ("before", "after", "orphaned", "restored")]
    for earlier, later in zip(scrapes, scrapes[1:]):
        for key, value in earlier.items():
            assert not key[0].startswith("pmu_") or later[key] >= value, key


def test_narrow_counter_is_read_before_it_wraps(out: dict[str, str]) -> None:
    assert Scrape(out["wrapped"]).sum("pmu_events_total", pmu="arm_cspmu_1") == 9 * 10**9


def test_cpu_counts_again_after_a_short_absence(out: dict[str, str]) -> None:
    def seconds(**labels: str) -> float:
        return (Scrape(out["returned-later"]).sum("pmu_enabled_seconds_total", **labels)
                - Scrape(out["returned"]).sum("pmu_enabled_seconds_total", **labels))

    # The shared PMU is read at other moments, so this tells two CPUs from one, and no more.
    for event in ("cpu-clock", "task-clock", "cycles"):
        assert 1.4 < seconds(event=event) / seconds(pmu="arm_cspmu_0") < 2.9
    assert Scrape(out["returned"]).sum("pmu_events_total", event="cycles") > 0


def test_group_that_cannot_fit_is_refused(out: dict[str, str]) -> None:
    assert out["too-large"].endswith("make its group smaller\nstatus 1\n")
