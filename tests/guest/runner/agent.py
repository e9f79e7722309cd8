# SPDX-License-Identifier: GPL-2.0-only
"""Builds skidless for a guest."""

import os
import shlex
from pathlib import Path

from . import cache, job, stock, sysroot
from .arch import Arch
from .host import CHECKOUT, call, install_packages, say


def build(arch: Arch) -> Path:
    install_packages("build", "lib")
    directory = "build"
    variables = []
    if not arch.native:
        directory = f"build/{arch.name}"
        variables = [f"ARCH={arch.machine}", f"SYSROOT={sysroot.ensure(arch)}",
                     f"CC={shlex.join(sysroot.compiler(arch))}", "LDFLAGS=-fuse-ld=lld",
                     f"VMLINUX_BTF={_btf(arch)}", f"BUILD={directory}"]
    # A calling make's job server and variables are not meant for this one.
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    with cache.locked(cache.keyed("make", str(CHECKOUT / directory))):
        say(f"making {directory}/skidless")
        call("make", "-C", CHECKOUT, f"-j{len(os.sched_getaffinity(0))}", *variables,
             env=environment)
    return CHECKOUT / directory / "skidless"


def _btf(arch: Arch) -> Path:
    """Asks Debian's kernel for its types, which is far quicker than building a kernel."""
    version = arch.kernels[0]

    def fill(out: Path) -> None:
        job.run(job.Job(arch, version, "true", stock=True, fetches=["/sys/kernel/btf/vmlinux"],
                        fetch_to=out))

    kernel = stock.unpack(arch, version)
    return cache.ensure(cache.keyed(f"btf-{arch.name}", kernel.name), fill) / "vmlinux"
