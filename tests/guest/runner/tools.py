# SPDX-License-Identifier: GPL-2.0-only
"""Host programs that Debian 12 has only in too old a version: QEMU and pahole.

Each is unpacked from a later suite with all its libraries, and runs under that suite's loader.
"""

import platform
from pathlib import Path

from . import cache
from .arch import USERLAND_SUITE
from .debian import Suite, host_architecture


def unpack(package: str) -> Path:
    """Returns a root that holds a package and everything it depends on."""
    suite = Suite(USERLAND_SUITE, host_architecture())
    return cache.ensure(cache.keyed(package, suite.name, suite.architecture),
                        lambda root: suite.unpack([package], root, dependencies=True))


def libraries(root: Path) -> Path:
    return root / f"usr/lib/{platform.machine()}-linux-gnu"


def command(root: Path, program: str) -> list[str]:
    """Returns the words that start one of a root's programs."""
    loader = next(libraries(root).glob("ld-linux*.so.*"))
    return [str(loader), "--library-path", str(libraries(root)), str(root / "usr/bin" / program)]
