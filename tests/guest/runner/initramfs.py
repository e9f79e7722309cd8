# SPDX-License-Identifier: GPL-2.0-only
"""The guest's only file system: a few programs, the libraries they need, and the job."""

import re
import stat
from pathlib import Path, PurePosixPath

from .arch import Arch
from .host import call, say


class Initramfs:
    def __init__(self, arch: Arch, sysroot: Path) -> None:
        self._sysroot = sysroot
        self._libraries = f"usr/lib/{arch.triple}"
        self._entries: dict[str, tuple[int, bytes]] = {}

    def add_directory(self, name: str) -> None:
        self._add(name, stat.S_IFDIR | 0o755, b"")

    def add_link(self, name: str, target: str) -> None:
        self._add(name, stat.S_IFLNK | 0o777, target.encode())

    def add_file(self, name: str, content: bytes, permissions: int = 0o644) -> None:
        self._add(name, stat.S_IFREG | permissions, content)

    def copy(self, name: str, source: Path) -> None:
        """Adds a host file or directory, and the shared libraries of every program in it."""
        if source.is_dir():
            self.add_directory(name)
            for child in sorted(source.iterdir()):
                self.copy(f"{name}/{child.name}", child)
            return
        content = source.read_bytes()
        self.add_file(name, content, stat.S_IMODE(source.stat().st_mode))
        if content.startswith(b"\x7fELF"):
            self._copy_libraries(source)

    def write(self, path: Path) -> None:
        """Writes the archive in cpio's "newc" format."""
        entries = [*self._entries.items(), ("TRAILER!!!", (0, b""))]
        with open(path, "wb") as archive:
            for inode, (name, (mode, content)) in enumerate(entries, start=1):
                label = name.encode() + b"\0"
                fields = (inode, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(label), 0)
                header = b"070701" + b"".join(b"%08x" % field for field in fields)
                for part in (header + label, content):
                    archive.write(part)
                    archive.write(b"\0" * (-len(part) % 4))

    def _add(self, name: str, mode: int, content: bytes) -> None:
        for parent in reversed(PurePosixPath(name).parents[:-1]):
            self._entries.setdefault(str(parent), (stat.S_IFDIR | 0o755, b""))
        self._entries[name] = (mode, content)

    def _copy_libraries(self, program: Path) -> None:
        headers = call("env", "LC_ALL=C", "readelf", "--wide", "--segments", "--dynamic", program)
        loaders = re.findall(r"program interpreter: /(.*)\]", headers)
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", headers)
        for name in loaders + [f"{self._libraries}/{library}" for library in needed]:
            if name in self._entries:
                continue
            if (self._sysroot / name).exists():
                self.copy(name, self._sysroot / name)
            else:
                say(f"{program.name} needs /{name}, which the guest does not have")
