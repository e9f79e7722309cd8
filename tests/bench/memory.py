# SPDX-License-Identifier: GPL-2.0-only
"""The memory of a group of processes, in which each physical page counts once."""

import collections
import functools
import mmap
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

from rig import SKIDLESS, descriptors, run

PRESENT, IS_FILE, FRAME = 1 << 63, 1 << 61, (1 << 55) - 1
RING_BUFFER = "27"

HEAP = "Heap, stacks and relocated data"
CODE = "Resident pages of the binary and its libraries"
OTHERS_CODE = "The same, of libraries that only libcurl and libdw need"
HELPERS = "Helper processes, beyond those pages"
KERNEL = "BPF maps and programs, and perf rings"
PAGE_TABLES = "Page tables"
PARTS = [HEAP, CODE, OTHERS_CODE, HELPERS, KERNEL, PAGE_TABLES]


@functools.cache
def others_libraries() -> set[Path]:
    """What the binary loads for the sake of libcurl and libdw, which the daemon never calls."""
    def loads(path: Path) -> dict[str, Path]:
        return {name: Path(found).resolve()
                for name, found in re.findall(r"(\S+) => (/\S+)", run("ldd", path))}

    loaded = loads(SKIDLESS)
    others = set(loaded.values())
    for name in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", SKIDLESS)):
        if name in loaded and not name.startswith(("libcurl", "libdw")):
            others -= {loaded[name], *loads(loaded[name]).values()}
    return others


def mappings(pid: int) -> Iterator[tuple[int, int, str]]:
    maps = Path(f"/proc/{pid}/maps").read_text()
    for start, end, name in re.findall(r"^(\w+)-(\w+)(?: \S+){4} *(.*)$", maps, re.M):
        yield int(start, 16), int(end, 16), name


def resident_pages(pid: int, start: int, end: int) -> list[int]:
    with open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pagemap:
        pagemap.seek(start // mmap.PAGESIZE * 8)
        entries = pagemap.read((end - start) // mmap.PAGESIZE * 8)
    return [entry for (entry,) in struct.iter_unpack("Q", entries) if entry & PRESENT]


def bpf_bytes(pid: int) -> int:
    sizes = {}
    for fields in descriptors(pid):
        # Before Linux 6.4, a ring's own figure leaves out its data.
        ring = int(fields["max_entries"]) if fields.get("map_type") == RING_BUFFER else 0
        which = fields.get("map_id"), fields.get("prog_id")
        sizes[which] = max(int(fields.get("memlock", 0)), ring)
    return sum(sizes.values())


def measure(main: int, pids: Iterable[int]) -> collections.Counter[str]:
    """Bytes by part. Libraries count in full, although other programs share them."""
    parts: collections.Counter[str] = collections.Counter()
    seen: set[int] = set()
    for pid in sorted(pids, key=lambda pid: pid != main):
        status = Path(f"/proc/{pid}/status").read_text()
        parts[PAGE_TABLES] += 1024 * int(re.findall(r"VmPTE:\s+(\d+)", status)[0])
        parts[KERNEL] += bpf_bytes(pid)
        for start, end, name in mappings(pid):
            if name.endswith("[perf_event]"):
                parts[KERNEL] += end - start
            if name.endswith(("[perf_event]", "bpf-map", "[vsyscall]")):
                continue
            code = OTHERS_CODE if Path(name) in others_libraries() else CODE
            for entry in resident_pages(pid, start, end):
                if entry & FRAME not in seen:
                    seen.add(entry & FRAME)
                    parts[code if entry & IS_FILE else HEAP if pid == main else HELPERS] += (
                        mmap.PAGESIZE)
    return parts
