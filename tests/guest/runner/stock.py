# SPDX-License-Identifier: GPL-2.0-only
"""Debian's own kernels and their modules."""

import lzma
import re
from collections.abc import Sequence
from pathlib import Path

from . import cache
from .arch import KERNEL_SUITES, Arch
from .debian import Suite
from .host import Failure, call


def unpack(arch: Arch, version: str) -> Path:
    """Returns a directory with `image` and lib/modules/."""
    suite = Suite(KERNEL_SUITES[version], arch.debian)
    release = _newest_release(suite, version, arch.stock_flavour)

    def fill(root: Path) -> None:
        # Later kernels keep the image and the modules in packages that this one depends on.
        package = f"linux-image-{release}"
        parts = re.findall(rf"linux-[a-z]+-{re.escape(release)}", suite.field(package, "Depends"))
        suite.unpack([package, *parts], root)
        images = [*root.glob("boot/vmlinu*"), *root.glob(f"lib/modules/{release}/vmlinu*")]
        (root / "image").symlink_to(next(filter(Path.exists, images)).relative_to(root))
        call("/sbin/depmod", "--basedir", root, release)

    return cache.ensure(cache.keyed(f"debian-{release}"), fill)


def modules(root: Path, names: Sequence[str]) -> dict[str, bytes]:
    """Returns the named modules and those they need, by file name, in the order of loading.

    One that is built into the kernel is left out.
    """
    release = next((root / "lib/modules").iterdir()).name
    found = {}
    for name in names:
        plan = call("/sbin/modprobe", "--config", "/dev/null", "--dirname", root,
                    "--set-version", release, "--show-depends", name)
        for path in re.findall(r"^insmod (.*\.ko(?:\.xz)?) *$", plan, re.MULTILINE):
            with (lzma.open if path.endswith(".xz") else open)(path, "rb") as module:
                found[Path(path).name.removesuffix(".xz")] = module.read()
    return found


def _newest_release(suite: Suite, version: str, flavour: str) -> str:
    pattern = rf"linux-image-({re.escape(version)}\.[\d.-]+(?:\+deb[\d.]+)?-{flavour})"
    matches = (re.fullmatch(pattern, name) for name in suite.names(f"linux-image-{version}."))
    releases = [match[1] for match in matches if match]
    if not releases:
        raise Failure(f"Debian's {suite.name} has no {version} kernel of flavour {flavour}")
    return max(releases, key=lambda release: [int(n) for n in re.findall(r"\d+", release)])
