# SPDX-License-Identifier: GPL-2.0-only
"""Runs a script that drives the daemon in a guest, with the functions of agent.sh."""

import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE.parent / "workloads"

# The version of the patched RISC-V kernel
KERNEL = os.environ.get("SKIDLESS_GUEST_KERNEL", "6.12")


def build(arch: str, program: Path, source: str, *flags: str) -> Path:
    subprocess.run([HERE / "cc", arch, "-O1", "-fno-omit-frame-pointer", "-o", program,
                    WORKLOADS / source, *flags], check=True)
    return program


def symbols(program: Path) -> dict[str, range]:
    table = subprocess.check_output(["nm", "-P", "--defined-only", program], text=True)
    return {name: range(int(address, 16), int(address, 16) + int(size[0] if size else "0", 16))
            for name, _, address, *size in map(str.split, table.splitlines())}


def boot(arch: str, options: list[str], files: list[Path], script: str) -> dict[str, str]:
    """Any command that fails ends the script. Returns its output, by section."""
    copies = [f"--copy={file}" for file in (HERE / "agent.sh", *files)]
    result = subprocess.run([HERE / "run", arch, "--timeout=600", *options, *copies,
                             f"set -e; . ./agent.sh\n{script}"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    parts = re.split(r"^=== (.*)\n", result.stdout, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2]))
