# SPDX-License-Identifier: GPL-2.0-only
"""Help, installation, and one clear line for each thing that can be wrong."""

import json
import re
import socket

import pytest
from harness import ROOT, SKIDLESS, assert_refused, attempt, run
from perfdata import Recording

RUN = [SKIDLESS, "run", "--listen", "127.0.0.1:0"]


@pytest.fixture
def commands(tmp_path):
    """Every command that loads BPF."""
    recording = Recording()
    recording.sample(ip=1)
    return [RUN, [SKIDLESS, "probe"], [SKIDLESS, "replay", recording.save(tmp_path)]]


def test_version():
    assert re.fullmatch(r"skidless \d+\.\d+\.\d+\n", run(SKIDLESS, "--version"))


def test_help_has_examples_and_the_manual_has_every_option():
    overview = run(SKIDLESS, "--help")
    manual = (ROOT / "docs" / "commands.md").read_text()
    names = re.findall(r"^  (\w+)  ", overview, re.M)
    assert "Examples:" in overview and {"run", "probe", "replay"} <= set(names)
    for name in names:
        text = run(SKIDLESS, name, "--help")
        assert f"skidless {name}" in text.split("Examples:")[1]
        for option in re.findall(r"^  (--[\w-]+)", text, re.M):
            assert f"`{option}" in manual


@pytest.mark.parametrize("arguments, words", [
    ("frobnicate", "unknown command"),
    ("run --frobnicate", "unknown option --frobnicate"),
    ("run -x", "unknown option -x"),
    ("run extra", "unexpected argument extra"),
    ("run --event", "missing after --event"),
    ("run --event cylces", "unknown event 'cylces'"),
    ("run --frequency 0", "--frequency takes"),
    ("run --frequency 9x", "--frequency takes"),
    ("run --frequency 9 --period 9", "exclude each other"),
    ("run --branches sometimes", "auto, sample, snapshot or off"),
    ("run --pid 1,,2", "--pid takes"),
    ("run --pid " + ",".join(["1"] * 17), "at most 16"),
    ("run --listen 9731", "HOST:PORT"),
    ("run --listen localhost:99999", "HOST:PORT"),
    ("run --table-slots 3", "power of two"),
    ("replay", "missing the perf.data file"),
    ("replay a b", "unexpected argument b"),
    ("replay --edges --metrics a", "only one of"),
])
def test_wrong_usage(arguments, words):
    assert_refused(attempt(SKIDLESS, *arguments.split()), 2, words)


@pytest.mark.parametrize("arguments, words", [
    ("--pid 2147483647", "no process 2147483647"),
    ("--cgroup /no/such.service", "no cgroup '/no/such.service'"),
    ("--cgroup /tmp", "no cgroup '/tmp'"),
    ("--frequency 2000000000", "perf_event_max_sample_rate"),
])
def test_impossible_requests(arguments, words):
    assert_refused(attempt(*RUN, *arguments.split()), 1, words)


@pytest.mark.parametrize("source, arguments", [
    ("cycles", "--event cycles"),
    ("precise", "--precise"),
    ("branch-records", "--branches sample"),
    ("branch-records", "--branches snapshot"),
])
def test_a_source_asked_for_by_name_is_never_downgraded(source, arguments):
    probe = json.loads(run(SKIDLESS, "probe", "--json"))
    sources = {row["source"]: row for row in probe["sources"]}
    if sources[source]["state"] != "unavailable":
        pytest.skip(f"this machine has {source}")
    assert_refused(attempt(*RUN, *arguments.split()), 1, sources[source]["reason"])


def test_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert_refused(attempt(SKIDLESS, "run", "--listen", address), 1, address, "in use",
                       "--listen")


def test_no_privilege(commands):
    for command in commands:
        result = attempt("setpriv", "--bounding-set=-all", "--inh-caps=-all", *command)
        assert_refused(result, 1, "no privilege", "root", "CAP_BPF")


def test_only_sampling_needs_btf(commands):
    *sampling, replay = ([
        "unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /sys/kernel/btf && exec "$@"', "sh",
        *command] for command in commands)
    for command in sampling:
        assert_refused(attempt(*command), 1, "no BTF", "CONFIG_DEBUG_INFO_BTF")
    assert run(*replay) == run(*commands[-1])


def test_a_full_disk_is_an_error(commands):
    result = attempt("sh", "-c", 'exec "$@" >/dev/full', "sh", *commands[-1])
    assert_refused(result, 1, "cannot write", "No space")


def test_install_honours_prefix_and_destdir(tmp_path):
    place = [f"DESTDIR={tmp_path}", "PREFIX=/opt/skidless"]
    installed = tmp_path / "opt/skidless/bin/skidless"
    run("make", "-C", ROOT, "install", *place)
    assert "would sample" in run(installed, "probe", cwd="/")
    run("make", "-C", ROOT, "uninstall", *place)
    assert not installed.exists()
