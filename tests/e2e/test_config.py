# SPDX-License-Identifier: GPL-2.0-only
"""The configuration file: how it may be written, and what is said when it is wrong."""

import re
import socket

import pytest
from harness import ROOT, SANITIZED, SKIDLESS, Agent, assert_refused, attempt, run

CLEAN = """\
event = cpu-clock
event = page-faults/period=100,name=a#b/
branches = off
max-series = 70
exclude-cgroup = system.slice/a\\x2db ; c.service
"""


@pytest.fixture
def check(tmp_path):
    def check_file(text, *flags):
        file = tmp_path / "skidless.conf"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return attempt(SANITIZED, "run", "--config", file, "--check-config", *flags)
    return check_file


def settings(result):
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


QUOTED = CLEAN.replace("= system", '= "system').replace(".service", '.service"')
HABITS = {
    "clean": QUOTED,
    "windows": "\ufeff" + QUOTED.replace("\n", "\r\n"),
    "old mac, no last newline": QUOTED.replace("\n", "\r").rstrip(),
    "capitals and underscores": re.sub(r"(?m)^\S+", lambda m: m[0].upper().replace("-", "_"),
                                       QUOTED),
    "indented": re.sub(r"(?m)^(\S+) = (.*)", r"  \t\1\t=\2  ", QUOTED),
    "pasted": QUOTED.replace(" = ", "\u00a0=\u00a0"),
    "comments": "# it's a = b\n; c\n[Run] # d\n\n" + QUOTED.replace("\n", " # it's ; \"so\"\n"),
    "quotes": re.sub(r"= (.*)", r"= '\1' ; why", CLEAN),
    "flags and colons": re.sub(r"(?m)^(\S+) =", r"--\1:", QUOTED),
    "long lines": f"# {'x = 1 ' * 9000}\n" + QUOTED.replace(" = ", " " * 5000 + "= "),
    "reset": "event = cs\nevent =\nfrequency = 5\nfrequency = ''\nmax-series = 9\n" + QUOTED,
}


@pytest.mark.parametrize("habit", HABITS)
def test_files_as_people_save_them(check, habit):
    assert settings(check(HABITS[habit])) == QUOTED.splitlines()


@pytest.mark.parametrize("line, words", [
    ("frequncy = 9", "unknown key 'frequncy': did you mean frequency?"),
    ("Max_Serie = 9", "did you mean max-series?"),
    ("config = other.conf", "unknown key 'config'"),
    ("frequency 9", "write frequency = VALUE"),
    ("frequency", "needs a value"),
    ("frequency = 9 Hz", ": frequency takes a whole number"),
    ("period = 9", "frequency and period exclude each other"),
    ("branches = some", "auto, sample, snapshot or off"),
    ("precise = maybe", "yes or no"),
    ("event = cylces", "did you mean cycles?"),
    ("count = cylces", "did you mean cycles?"),
    ("cgroup = no--such.service", "no cgroup 'no--such.service'"),
    ("pid = 2147483647", "no process 2147483647"),
    ("listen = 9731", "HOST:PORT"),
    ("token-file = /absent", "cannot read /absent"),
    ("spool = /dev/null", "Not a directory"),
    ("cpu-budget = 0,5%", "such as 0.5%"),
    ("cpu-budget = 0", "or off"),
    ("cpu-budget = nan", "such as 0.5%"),
    ("duty-cycle = 10%", "such as 10s/1m"),
    ("duty-cycle = 1m/10s", "shorter"),
    ('listen = ":9731', "quote"),
    ("[run", "must end with ]"),
])
def test_a_mistake_names_its_line_and_the_fix(check, line, words):
    assert_refused(check(f"# one\r\n\r\nfrequency = 7\n{line}\nmax-series = 5\n"), 2,
                   "skidless.conf:4: ", words)


def test_files_that_are_no_configuration(check, tmp_path):
    assert_refused(check(CLEAN.encode("utf-16")), 2, "save it as UTF-8")
    for path, status, words in [("/dev/zero", 2, "larger than"), (tmp_path, 1, "directory"),
                                (tmp_path / "absent", 1, "No such file")]:
        assert_refused(attempt(SKIDLESS, "run", "--config", path), status, str(path), words)


def test_flags_override_the_file(check):
    result = check("event = cs\nevent = faults\nperiod = 5\nmemory\nmax-series = 3\n",
                   "--event", "cpu-clock", "--frequency", "9", "--memory=no")
    assert sorted(settings(result)) == ["event = cpu-clock", "frequency = 9", "max-series = 3",
                                        "memory = no"]


def test_a_check_needs_neither_privilege_nor_the_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert run("setpriv", "--bounding-set=-all", "--inh-caps=-all", SKIDLESS, "run",
                   "--check-config", "--listen", address) == f"listen = {address}\n"


def test_a_check_plans_the_events(check):
    assert_refused(check("event = cs\nevent = cs\n"), 2, "cs is given twice")


def test_the_shipped_file_sets_nothing_and_shows_every_key(check):
    text = (ROOT / "deploy" / "skidless.conf").read_text()
    assert settings(check(text)) == []
    keys = check("?").stderr.split("hoose one of ")[1].strip().split(", ")
    assert sorted(re.findall(r"^#([\w-]+) =", text, re.M)) == sorted(keys)
    assert settings(check(re.sub(r"(?m)^#(?=\w)", "", text)))


def test_the_daemon_runs_from_a_file(tmp_path, cgroup, build):
    file = tmp_path / "skidless.conf"
    file.write_text(f"listen = 127.0.0.1:0\nevent = cpu-clock\nfrequency = 500\n"
                    f"branches = OFF\ncgroup = {cgroup.path}\n")
    with Agent(command=[SANITIZED, "run", "--config", file]) as agent:
        cgroup.run(build("spin.c"), "200")
        scrape = agent.settle()
    assert set(scrape.by("service")) == {cgroup.name}
    assert scrape.sum("function_events_total") == scrape.sum("samples_total") * 2e6
