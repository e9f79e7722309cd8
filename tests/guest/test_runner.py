# SPDX-License-Identifier: GPL-2.0-only
"""tests/guest/run itself."""

import os
import subprocess
from pathlib import Path

import pytest

RUN = Path(__file__).resolve().parent / "run"
PROVOKE = "/sys/kernel/debug/provoke-crash/DIRECT"


def run(arch: str, *arguments: str, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run([RUN, arch, "--no-agent", *arguments], cwd=cwd, capture_output=True,
                          text=True)


def test_output_and_exit_status() -> None:
    done = run("riscv64", "sleep 1000 & seq 50000; echo complaint >/dev/stderr; exit 7")
    assert done.returncode == 7
    assert done.stdout == "".join(f"{number}\n" for number in range(1, 50001))
    assert done.stderr.endswith("complaint\n")


def test_files_go_in_and_come_back(tmp_path: Path) -> None:
    content = os.urandom(3_000_001)
    (tmp_path / "a directory").mkdir()
    (tmp_path / "a directory/in").write_bytes(content)
    done = run("riscv64", "--copy", "a directory", "--fetch", "/tmp/out put", "--fetch", "absent",
               "cp 'a directory/in' '/tmp/out put'", cwd=tmp_path)
    assert (tmp_path / "out put").read_bytes() == content
    assert done.returncode == 125
    assert "the guest has no file absent" in done.stderr


def test_what_a_guest_provides() -> None:
    done = run("x86_64", "--kernel=5.10", "--cpus=3", "--module=msr", "--append=colour=green", """
        uname -r | cut -d. -f1,2; nproc; echo $colour; ls /dev/cpu/2; perf --version | cut -c-4
        grep -o 'cgroup cgroup2' /proc/mounts; ip link show lo | grep -o LOOPBACK,UP""")
    assert done.stdout.splitlines() == ["5.10", "3", "green", "msr", "perf", "cgroup cgroup2",
                                        "LOOPBACK,UP"], done.stderr


def test_time_limit() -> None:
    done = run("riscv64", "--timeout=3", "sleep 1000")
    assert done.returncode == 124
    assert "time limit of 3 s" in done.stderr


@pytest.mark.parametrize("command, report", [
    pytest.param(f"echo WARNING >{PROVOKE}", "WARNING: ", id="warning"),
    pytest.param(f"sysctl kernel.panic_on_warn=0; echo WARNING >{PROVOKE}", "WARNING: ",
                 id="warning-survived"),
    pytest.param(f"echo EXCEPTION >{PROVOKE}", "Oops", id="oops"),
    pytest.param(f"sysctl kernel.watchdog_thresh=1; echo SOFTLOCKUP >{PROVOKE}", "soft lockup",
                 id="lockup"),
])
def test_kernel_fault_fails_the_run(command: str, report: str) -> None:
    done = run("riscv64", f"({command}); exit 0")
    assert done.returncode == 123
    assert report in done.stderr


def test_early_power_off_is_no_success() -> None:
    done = run("riscv64", "poweroff -f")
    assert done.returncode == 125
    assert "ended before the command did" in done.stderr


@pytest.mark.parametrize("option, message", [
    ("--kernel=5.10", "riscv64 has no kernel 5.10; it has 6.12, 7.3"),
    ("--copy=/nonexistent", "/nonexistent does not exist"),
    ("--cpus=0", "0 is not a positive whole number"),
])
def test_wrong_usage(option: str, message: str) -> None:
    done = run("riscv64", option, "true")
    assert done.returncode == 2
    assert message in done.stderr
