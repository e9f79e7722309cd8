# SPDX-License-Identifier: GPL-2.0-only
"""Host programs whose version matters: QEMU and pahole.

Each is unpacked from a chosen suite with all its libraries, and runs under that suite's loader.
"""

import platform
from pathlib import Path

from . import cache
from .debian import Suite, host_architecture


def unpack(package: str, suite_name: str) -> Path:
    """Returns a root that holds a package and everything it depends on."""
    suite = Suite(suite_name, host_architecture())
    return cache.ensure(cache.keyed(package, suite.name, suite.architecture),
                        lambda root: suite.bootstrap([package], root))


def libraries(root: Path) -> Path:
    return root / f"usr/lib/{platform.machine()}-linux-gnu"


def command(root: Path, program: str) -> list[str]:
    """Returns the words that start one of a root's programs."""
    loader = next(libraries(root).glob("ld-linux*.so.*"))
    return [str(loader), "--library-path", str(libraries(root)), str(root / "usr/bin" / program)]
