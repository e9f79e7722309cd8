# SPDX-License-Identifier: GPL-2.0-only
"""The memory of a group of processes, in which each physical page counts once."""

import collections
import mmap
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

from rig import descriptors

PRESENT, IS_FILE, FRAME = 1 << 63, 1 << 61, (1 << 55) - 1
RING_BUFFER = "27"

HEAP = "Heap, stacks and relocated data"
CODE = "Resident pages of the binary and its libraries"
HELPERS = "Helper processes, beyond those pages"
KERNEL = "BPF maps and programs, and perf rings"
PAGE_TABLES = "Page tables"
PARTS = [HEAP, CODE, HELPERS, KERNEL, PAGE_TABLES]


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


def forget_peak(pid: int) -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def peak_above_now(pid: int) -> int:
    """By how many bytes the process has been larger than it is, since forget_peak()."""
    peak, now = re.findall(r"Vm(?:HWM|RSS):\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * (int(peak) - int(now))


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
            for entry in resident_pages(pid, start, end):
                if entry & FRAME not in seen:
                    seen.add(entry & FRAME)
                    parts[CODE if entry & IS_FILE else HEAP if pid == main else HELPERS] += (
                        mmap.PAGESIZE)
    return parts
