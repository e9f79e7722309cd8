# SPDX-License-Identifier: GPL-2.0-only
"""The package that "make deb" built, unpacked. tests/guest/test_systemd.py installs it."""

import subprocess

import installed
import pytest
from conftest import build, cgroup  # noqa: F401 (the fixtures of tests/e2e)
from harness import BUILD, run


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    [package] = BUILD.glob("deb/skidless_*.deb")
    directory = tmp_path_factory.mktemp("package")
    run("dpkg-deb", "--raw-extract", package, directory / "root")
    return directory / "root"


def test_lintian_has_nothing_to_say():
    # The one remark left out asks for a SysV script, which could not confine the agent.
    result = subprocess.run(
        ["lintian", "--allow-root", "--display-info", "--pedantic", "--suppress-tags",
         "package-supports-alternative-init-but-no-init.d-script", *BUILD.glob("deb/*.changes")],
        stdout=subprocess.PIPE, text=True)
    assert (result.returncode, result.stdout) == (0, "")


def test_it_profiles_outside_the_checkout(root, build, cgroup, tmp_path):  # noqa: F811
    [unit] = root.glob("**/systemd/system/skidless.service")
    installed.assert_unit_command_profiles(root, unit, build("spin.c"), cgroup, tmp_path)


def test_it_has_its_manual_completion_and_conffile(root):
    installed.assert_pages_hold_all_help(root / "usr/bin/skidless", root / "usr/share/man/man1")
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/skidless/skidless.conf\n"
    assert (root / "usr/share/bash-completion/completions/skidless").exists()
    assert (root / "usr/share/zsh/vendor-completions/_skidless").exists()
