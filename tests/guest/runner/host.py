# SPDX-License-Identifier: GPL-2.0-only
"""What every step needs of the host: the checkout, messages, and running programs."""

import functools
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

GUEST_DIR = Path(__file__).resolve().parents[1]
CHECKOUT = GUEST_DIR.parents[1]


class Failure(Exception):
    """The runner cannot go on; the message says why."""

    exit_status = 125


def say(message: str) -> None:
    print(f"guest: {message}", file=sys.stderr, flush=True)


def call(*argv: str | Path, **options: Any) -> str:
    """Returns a program's output. Its messages are shown only if it fails."""
    words = [str(word) for word in argv]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace", **options)
    except FileNotFoundError as error:
        raise Failure(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode != 0:
        tail = done.stdout.splitlines()[-10:] + done.stderr.splitlines()[-40:]
        raise Failure("\n".join([f"{shlex.join(words)} failed:", *tail]))
    return done.stdout


def package_group(group: str) -> list[str]:
    """Returns the packages of one group in packages.txt."""
    lines = (CHECKOUT / "packages.txt").read_text().splitlines()
    rows = (line.partition("#")[0].split() for line in lines)
    return [row[1] for row in rows if row and row[0] == group]


@functools.cache
def install_packages(*groups: str) -> None:
    call(CHECKOUT / "scripts/install-packages", *groups)
