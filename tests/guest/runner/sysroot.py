# SPDX-License-Identifier: GPL-2.0-only
"""The libraries, headers and programs of a guest, and the compiler that goes with them."""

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
    return cache.ensure(cache.keyed(f"sysroot-{arch.name}", USERLAND_SUITE, *packages),
                        lambda root: Suite(USERLAND_SUITE, arch.debian).bootstrap(packages, root))


def compiler(arch: Arch) -> list[str]:
    return ["clang-19", f"--target={arch.triple}", f"--sysroot={ensure(arch)}"]


def compile_command(arch: Arch) -> list[str]:
    """Returns the start of a command that compiles, links, or does both."""
    return [*compiler(arch), "--start-no-unused-arguments", "-fuse-ld=lld",
            "--end-no-unused-arguments"]
