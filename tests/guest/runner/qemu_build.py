# SPDX-License-Identifier: GPL-2.0-only
"""Builds a QEMU whose RISC-V CPU has Sspesa, from Debian's source and sspesa/qemu.patch."""

import os
import shutil
import sys
from pathlib import Path

from . import cache
from .arch import QEMU_SUITE
from .debian import Suite, host_architecture
from .host import GUEST_DIR, call, install_packages, say

PROGRAM = "qemu-system-riscv64"
PATCH = GUEST_DIR / "sspesa/qemu.patch"

# The virt machine and the runner's serial ports, and nothing else.
DEVICES = "CONFIG_RISCV_VIRT=y\nCONFIG_VIRTIO_SERIAL=y\n"
OPTIONS = [
    "--target-list=riscv64-softmmu", "--without-default-features", "--without-default-devices",
    "--with-devices-riscv64=guest", "--enable-fdt=system", "--disable-download",
    "--disable-debug-info", "--disable-werror", "--disable-install-blobs", "--disable-docs",
    "-Doptimization=1",
]


def build() -> Path:
    """Returns the emulator, which runs on the host's libraries and brings no firmware."""
    install_packages("guest-sspesa")
    suite = Suite(QEMU_SUITE, host_architecture(), sources=True)

    def fill(out: Path) -> None:
        source, helpers = out / "source", out / "helpers"
        suite.unpack_upstream("qemu", source)
        call("patch", "--strip=1", "--force", "--fuzz=0", "--input", PATCH, cwd=source)
        (source / "configs/devices/riscv64-softmmu/guest.mak").write_text(DEVICES)
        # Debian strips the firmware images and Python wheels that the build expects.
        (source / "pc-bios/meson.build").write_text("roms = []\n")
        suite.unpack(["meson", "python3-pycotap"], helpers)

        environment = {"PATH": os.environ["PATH"],
                       "PYTHONPATH": str(helpers / "usr/lib/python3/dist-packages")}
        say("compiling QEMU; this takes a few minutes")
        call("./configure", f"--python={sys.executable}", *OPTIONS, cwd=source, env=environment)
        call("ninja", "-C", source / "build", f"-j{len(os.sched_getaffinity(0))}", PROGRAM,
             env=environment)
        shutil.copy(source / "build" / PROGRAM, out)
        shutil.rmtree(source)
        shutil.rmtree(helpers)

    version = suite.field("qemu-system-riscv", "Version")
    entry = cache.keyed("qemu-sspesa", version, PATCH, DEVICES, *OPTIONS)
    return cache.ensure(entry, fill) / PROGRAM
