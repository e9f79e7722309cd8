# SPDX-License-Identifier: GPL-2.0-only
"""The cache of downloads and builds, which several runners may use at once."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .host import say

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "skidless"


def keyed(name: str, *inputs: str | Path) -> Path:
    """Returns the place of the entry made from these strings and from these files' contents."""
    digest = hashlib.sha256()
    for item in inputs:
        data = item.read_bytes() if isinstance(item, Path) else item.encode()
        digest.update(hashlib.sha256(data).digest())
    return ROOT / f"{name}-{digest.hexdigest()[:12]}"


@contextlib.contextmanager
def locked(path: Path) -> Iterator[int]:
    """Keeps other runners away from a path, which need not exist.

    Yields a descriptor. A child that inherits it holds the lock even if this runner is killed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another runner to finish with {path.name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def ensure(entry: Path, fill: Callable[[Path], None]) -> Path:
    """Makes a missing entry by letting `fill` write to an empty directory.

    The entry appears by a rename, so one that exists is whole.
    """
    if entry.exists():
        return entry
    with locked(entry):
        if not entry.exists():
            say(f"making {entry.name}")
            start = time.monotonic()
            partial = Path(f"{entry}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(entry)
            say(f"made {entry.name} in {time.monotonic() - start:.0f} s")
    return entry
