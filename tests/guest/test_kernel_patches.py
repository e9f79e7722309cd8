# SPDX-License-Identifier: GPL-2.0-only
"""The form of kernel-patches/. SKIDLESS_GUEST_KERNEL picks the kernel version."""

import shutil
import subprocess
from pathlib import Path

import pytest

from agent_rig import KERNEL
from runner import cache, kbuild
from runner.arch import ARCHES
from runner.host import call, install_packages

SERIES = kbuild.series(KERNEL)


@pytest.fixture(scope="module")
def tree() -> Path:
    install_packages("guest")
    return kbuild.source_tree(ARCHES["riscv64"], KERNEL)


def test_git_am_takes_the_series(tree: Path, tmp_path: Path) -> None:
    with cache.locked(tree):
        shutil.copytree(kbuild.originals(tree, SERIES), tmp_path, dirs_exist_ok=True)
    call("find", tmp_path, "-type", "f", "-empty", "-delete")

    git = ["git", "-C", str(tmp_path), "-c", "user.name=test", "-c", "user.email=test@localhost"]
    call(*git, "init")
    call(*git, "add", ".")
    call(*git, "commit", "-m", "base")
    call(*git, "am", "--whitespace=error", *SERIES)
    assert int(call(*git, "rev-list", "--count", "HEAD")) == len(SERIES) + 1 > 1


@pytest.mark.parametrize("patch", SERIES, ids=lambda patch: patch.name[:4])
def test_checkpatch(tree: Path, patch: Path) -> None:
    # Only a person can sign off. Patterns in MAINTAINERS cover the new files. On RISC-V,
    # linux/cpufeature.h is empty and cannot replace asm/cpufeature.h.
    done = subprocess.run([tree / "scripts/checkpatch.pl", f"--root={tree}", "--strict",
                           "--no-signoff", "--ignore=FILE_PATH_CHANGES,INCLUDE_LINUX", patch],
                          cwd=tree, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
