# SPDX-License-Identifier: GPL-2.0-only
"""The page in a real browser, and top in a terminal."""

import contextlib
import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import termios

import pytest
from browser import browser
from harness import ROOT, SANITIZED, TIMEOUT, assert_refused, attempt, run, wait_for
from profile_files import report
from stand_in import StandIn

MARKUP = "<img src=x onerror=document.title='taken'>"


@pytest.fixture
def busy(watch, cgroup, build):
    """An agent, and two services that never rest. One is named in markup."""
    programs = {"first.service": build("ratio.c", "-O0"),
                f"{MARKUP}.service": build("spin.c", name="__proto__", output=MARKUP)}
    with contextlib.ExitStack() as stack:
        for service, program in programs.items():
            process = subprocess.Popen([program, "1000000"], preexec_fn=cgroup.child(service).enter)
            stack.enter_context(process)
            stack.callback(process.kill)
        yield stack.enter_context(watch())


def frame(name):
    return f'.frame[data-path$="{name}"]'


def width(tab, selector):
    return tab.each(selector, "it.offsetWidth / it.parentNode.clientWidth")[0]


def rows(tab, table):
    return tab.each(f"#{table} tr", "[...it.children].map(cell => cell.textContent)")[1:]


def test_the_page(busy, tmp_path):
    with browser(tmp_path, busy.url) as tab:
        for name in ("heavy", "light", "__proto__"):
            tab.wait_for(".frame", name)
        tab.click("#pause")
        assert ["cpu-clock", "active", ""] in rows(tab, "sources")
        assert len(rows(tab, "sources")) == len(busy.scrape().select("source_info"))

        assert ["__proto__", MARKUP, f"{MARKUP}.service"] in [r[3:] for r in rows(tab, "functions")]
        assert f"{MARKUP}.service" in tab.each(".frame")
        assert f"{MARKUP}.service" in tab.each("option")
        assert not tab.each("img") and "taken" not in tab.evaluate("document.title")

        heavy = frame("main;heavy")
        share = width(tab, heavy)
        assert width(tab, frame("main;light")) < share < 0.9
        tab.click(heavy)
        assert width(tab, heavy) == 1 and not tab.each(frame("light"))
        tab.click('.frame[data-path=""]')
        assert width(tab, heavy) == share

        tab.click("#search")
        tab.call("Input.insertText", text="HEAV")
        assert set(tab.each(".frame.found")) == {"heavy"}
        assert [row[3] for row in rows(tab, "functions")] == ["heavy"]
        assert float(tab.each("#matched")[0].split("%")[0]) == pytest.approx(100 * share, abs=2)

        tab.each("#search", "it.value = ''")
        tab.choose("#service", "first.service")
        assert {row[5] for row in rows(tab, "functions")} == {"first.service"}
        assert "__proto__" not in tab.each(".frame") and width(tab, heavy) > share

        tab.resize(400, 800)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 400

        asked = [event["request"]["url"] for event in tab.said("Network.requestWillBeSent")]
        assert asked and all(url.startswith((busy.url, "data:")) for url in asked)
        assert not tab.said("Runtime.exceptionThrown") and not tab.said("Log.entryAdded")


def test_the_page_adds_up_branches_and_loads_and_outlives_its_agent(tmp_path):
    """This machine may have no such samples, so a stand-in serves those of a stored profile."""
    stored = report(ROOT / "tests" / "data" / "profile-v1.skid")
    answers = [json.dumps({**stored, "sources": [],
                           "stacks": {"cycles:pp": {"s;f": 1}}}).encode()] * 2
    page = ROOT / "user" / "page"
    with StandIn() as server:
        server.answers.update({f"/{path.name}": path.read_bytes() for path in page.iterdir()})
        server.answers.update({f"/report?seconds={seconds}&top=2000&stacks=5000":
                               lambda _: answers.pop() if answers else 503 for seconds in (1, 3)})
        with browser(tmp_path, f"{server.url}/page.html") as tab:
            tab.wait_for("#status", "No answer from the agent")
            assert rows(tab, "mispredicted") == [["540", "parse", "server+0x2040",
                                                  "server.service"],
                                                 ["30", "parse", "server+0x2050", "server.service"]]
            assert rows(tab, "loads") == [
                ["48", "300", "dram", "lookup", "server+0x3030", "server.service"]]
            assert rows(tab, "functions")[0][:4] == ["60.0%", "85.0%", "360", "parse"]


def test_top_prints_once_without_a_terminal(busy):
    lines = run(SANITIZED, "top", "--service=first.service", "--top=1",
                busy.url.removeprefix("http://")).splitlines()
    assert lines[2].endswith("samples of cpu-clock") and lines[5] == ""
    assert lines[4].split()[3:] == ["first.service", "ratio", "heavy"]

    [event] = json.loads(run(SANITIZED, "top", "--json", "--interval=1s",
                             f"--service={MARKUP}.service",
                             f"{busy.url}/metrics"))["events"]
    assert event["functions"][0]["function"] == "__proto__"


def test_top_fits_its_terminal_and_puts_it_back(busy):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 10, 80, 0, 0))
    settings, seen = termios.tcgetattr(theirs), bytearray()

    def shown():
        while select.select([ours], [], [], 0)[0]:
            seen.extend(os.read(ours, 65536))
        return seen.decode()

    with subprocess.Popen([SANITIZED, "top", "--interval=1s", busy.url], stdin=theirs,
                          stdout=theirs) as top:
        wait_for(lambda: shown().count("q quits") >= 2, "two pictures")
        os.write(ours, b"q")
        assert top.wait(TIMEOUT) == 0
    for picture in shown().split("\033[H\033[J")[1:]:
        assert picture.count("\n") == 9 and "Left out" in picture and "samples of" in picture
    assert shown().endswith("\033[?1049l") and termios.tcgetattr(theirs) == settings
    os.close(ours)
    os.close(theirs)


def test_top_without_an_agent():
    with StandIn() as server:
        assert_refused(attempt(SANITIZED, "top", server.url), 1, "no report from", "404")
    assert_refused(attempt(SANITIZED, "top", server.url), 1, "is 'skidless run' listening")
