# SPDX-License-Identifier: GPL-2.0-only
"""make install, and what it puts beside the program. tests/package has the Debian package."""

import os
import shutil
import subprocess

import installed
import pytest
from harness import BUILD, ROOT, SKIDLESS, run


def make(directory, *arguments):
    """Without the variables of the make that runs the tests, and with time for a whole build."""
    subprocess.run(["env", "-u", "MAKEFLAGS", "make", "-C", directory, f"-j{os.cpu_count()}",
                    *arguments], check=True, timeout=1200)


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


def complete(*words):
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
              '_skidless "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"')
    return run("bash", "-c", script, ROOT / "deploy/manual/completion.bash", SKIDLESS,
               *words).split()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_an_install_from_a_clone_works_once_the_clone_is_gone(build, cgroup, tmp_path):
    clone, root = tmp_path / "clone", tmp_path / "root"
    run("git", "-c", "safe.directory=*", "clone", "--depth=1", f"file://{ROOT}", clone)
    make(clone, "CFLAGS=-O0", f"DESTDIR={root}", "install")  # -O0 only saves time
    shutil.rmtree(clone)
    installed.assert_unit_command_profiles(
        root, root / "usr/local/lib/systemd/system/skidless.service", build("spin.c"), cgroup,
        tmp_path)


def test_the_man_pages_follow_the_help(tmp_path):
    run(ROOT / "deploy/manual/install-pages", SKIDLESS, "/etc/skidless.conf", tmp_path)
    installed.assert_pages_hold_all_help(SKIDLESS, tmp_path)


def test_completion_follows_the_help():
    commands = installed.commands(SKIDLESS)
    assert set(complete("")) == {"--help", "--version", *commands}
    assert complete("pro") == ["probe"]
    assert complete("run", "--precise", "--freq") == ["--frequency"]
    assert str(os.getpid()) in complete("run", "--pid", "")
    assert complete("replay", "") == []  # which leaves it to bash to offer files
    for command in commands:
        assert set(complete(command, "--")) == {"--help", *installed.options(SKIDLESS, command)}


def test_only_an_edited_file_outlasts_installing_and_uninstalling(tmp_path):
    place = [f"BUILD={os.path.relpath(BUILD, ROOT)}", f"DESTDIR={tmp_path}", "PREFIX=/usr"]
    config = "etc/skidless/skidless.conf"
    make(ROOT, *place, "install")
    assert {config, "usr/share/man/man1/skidless-run.1"} < files(tmp_path)
    make(ROOT, *place, "uninstall")
    assert files(tmp_path) == set()

    (tmp_path / config).write_text("frequency = 49\n")
    make(ROOT, *place, "install")
    make(ROOT, *place, "uninstall")
    assert files(tmp_path) == {config}
    assert (tmp_path / config).read_text() == "frequency = 49\n"


def test_a_cross_build_installs_its_extras_without_a_program_to_run(tmp_path):
    make(ROOT, "ARCH=other", f"BUILD={tmp_path}/none", f"DESTDIR={tmp_path}", "install-extras")
    assert "usr/local/lib/systemd/system/skidless.service" in files(tmp_path)
    assert not (tmp_path / "none").exists()
