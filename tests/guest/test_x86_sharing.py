# SPDX-License-Identifier: GPL-2.0-only
"""The daemon as one of several users of a PMU: the test PMU, with its eight counters."""

import pytest
from harness import Scrape
from x86_pmu_rig import DEBUGFS, Event, Rig, Sample, parse_events

COUNTERS = 8
INSTRUCTIONS = 1


@pytest.fixture(scope="module")
def guest(tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    rig = Rig(tmp_path_factory.mktemp("testpmu"))
    rivals = [Event(config=INSTRUCTIONS, period=0)] * COUNTERS
    cycles = [Sample(event=0x76, ip=rig.at["alpha"], skid_ip=rig.at["landing"])] * 20
    return rig.boot("zen4", [
        f"start --event cpu-clock; stop; section clock; cat {DEBUGFS}/accepted {DEBUGFS}/refusals",
        f"start; section default; cat {DEBUGFS}/accepted {DEBUGFS}/refusals",
        "section alone; scrape",
        f"section rivals; {rig.hold(*rivals)} sleep 10000 &",
        "reach 1 source_info.*own-counters.*unavailable",
        f"reach 100 function_samples.*landing burst {rig.inject(cycles)}",
        "section shared; scrape; stop",
    ])


def test_a_clock_touches_no_hardware_pmu(guest: dict[str, str]) -> None:
    assert guest["clock"] == ""


def test_the_default_opens_nothing_but_its_own_event(guest: dict[str, str]) -> None:
    """Not even for a moment: merely probing an event has crashed the kernels of guests."""
    assert {(event["pmu"], event["config"], event["precise_ip"])
            for event in parse_events(guest["default"])} == {("cpu", 0, 0)}


def test_it_samples_on_and_reports_multiplexing(guest: dict[str, str]) -> None:
    assert not Scrape(guest["alone"]).select("source_info", source="own-counters")
    scrape = Scrape(guest["shared"])
    [(labels, _)] = scrape.select("source_info", source="own-counters")
    assert labels["state"] == "unavailable" and "NMI watchdog" in labels["reason"]
    assert scrape.sum("function_samples_total", event="cycles", function="landing") >= 100
    assert 0 < scrape.sum("sampling_running_seconds_total", event="cycles") \
        < scrape.sum("sampling_enabled_seconds_total", event="cycles")
