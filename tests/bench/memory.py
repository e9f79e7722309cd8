# SPDX-License-Identifier: GPL-2.0-only
"""Prints the memory of a daemon that has sampled a busy machine at 999 Hz, and been scraped."""

import os
import re
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

SECONDS = 10
MB = 1e6

# Short-lived processes from several programs, which spend much of their time in the kernel.
LOAD = "while :; do ls -lR /usr/include | sort | gzip | sha256sum; done"


def status_bytes(pid: int, field: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"^{field}:\s+(\d+) kB", status, re.M)[0]) * 1024


def kernel_bytes(pid: int) -> int:
    """BPF maps and programs, and perf rings. Pages that are also mapped count twice."""
    total = 0
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            fields = dict(re.findall(r"^(\w+):\s+(\S+)$", info.read_text(), re.M))
        except FileNotFoundError:
            continue  # a mapped file that the daemon has just let go of
        # Before Linux 6.4, a ring's own figure leaves out its data.
        ring = int(fields["max_entries"]) if fields.get("map_type") == "27" else 0
        total += max(int(fields.get("memlock", 0)), ring)
    maps = Path(f"/proc/{pid}/maps").read_text()
    for start, end in re.findall(r"^(\w+)-(\w+) .*\[perf_event\]$", maps, re.M):
        total += int(end, 16) - int(start, 16)
    return total


def measure(daemon: "subprocess.Popen[str]") -> None:
    assert daemon.stderr
    log = ""
    while not (served := re.search(r"http://\S+", log)):
        log = daemon.stderr.readline() or sys.exit(log)

    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(["timeout", str(SECONDS), "sh", "-c", LOAD],
                          stdout=subprocess.DEVNULL) as load:
        while load.poll() is None:
            time.sleep(1)
            client.open(served[0]).read()

    resident, peak = status_bytes(daemon.pid, "VmRSS"), status_bytes(daemon.pid, "VmHWM")
    kernel = kernel_bytes(daemon.pid)
    print(f"\nDaemon on {os.cpu_count()} CPUs after {SECONDS} s of load at 999 Hz: "
          f"{(resident + kernel) / MB:.1f} MB ({resident / MB:.1f} resident, {kernel / MB:.1f} in "
          f"BPF maps and perf rings); {(peak + kernel) / MB:.1f} MB at its peak")


def main() -> None:
    command = [sys.argv[1], "run", "--listen", "127.0.0.1:0", "--frequency", "999"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            measure(daemon)
        finally:
            daemon.terminate()


if __name__ == "__main__":
    main()
