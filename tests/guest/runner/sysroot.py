# SPDX-License-Identifier: GPL-2.0-only
"""The libraries, headers and programs of a guest, and the compiler that goes with them."""

import os
from pathlib import Path

from . import cache
from .arch import USERLAND_SUITE, Arch
from .debian import Suite
from .host import package_group

BASE_PACKAGES = ["busybox", "libc6-dev", "libgcc-14-dev", "linux-perf"]


def ensure(arch: Arch) -> Path:
    """A guest of the host's own architecture takes the host's files, as `make` does."""
    if arch.native:
        return Path("/")
    packages = BASE_PACKAGES + package_group("lib")

    def fill(root: Path) -> None:
        for directory in ("bin", "lib"):
            (root / "usr" / directory).mkdir(parents=True)
        Suite(USERLAND_SUITE, arch.debian).unpack(packages, root, dependencies=True)
        for directory in ("bin", "lib"):
            if not (root / directory).exists():
                (root / directory).symlink_to(f"usr/{directory}")
        _confine_links(root)

    return cache.ensure(cache.keyed(f"sysroot-{arch.name}", USERLAND_SUITE, *packages), fill)


def compiler(arch: Arch) -> list[str]:
    return ["clang-19", f"--target={arch.triple}", f"--sysroot={ensure(arch)}"]


def compile_command(arch: Arch) -> list[str]:
    """Returns the start of a command that compiles, links, or does both."""
    return [*compiler(arch), "--start-no-unused-arguments", "-fuse-ld=lld",
            "--end-no-unused-arguments"]


def _confine_links(root: Path) -> None:
    """Makes absolute links relative, since they would lead to the host's files."""
    for path in root.rglob("*"):
        if path.is_symlink() and path.readlink().is_absolute():
            target = root / path.readlink().relative_to("/")
            path.unlink()
            path.symlink_to(os.path.relpath(target, path.parent))
