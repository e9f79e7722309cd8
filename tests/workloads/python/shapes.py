# SPDX-License-Identifier: GPL-2.0-only
"""shapes.py SHAPE...: burns CPU time under stacks of some unusual kinds."""

import asyncio
import os
import sys
import threading
import time

from split import burn


class Wärme:
    def __init__(self):
        self.測る()

    def 測る(self):
        burn(0.001)


def names():
    for _ in range(150):
        Wärme()


def coroutines():
    def producer():
        yield burn(0.15)

    async def inner():
        await asyncio.sleep(0)
        list(producer())

    async def outer():
        await inner()

    asyncio.run(outer())


def deep(depth=600):
    deep(depth - 1) if depth else burn(0.15)


def turns():
    """Two functions call each other, one from two lines. In 3.14t this thread has own bytecode."""
    def even(depth):
        if depth % 4:
            odd(depth - 1)
        else:
            odd(depth - 1)

    def odd(depth):
        even(depth - 1) if depth > 1 else burn(0.15)

    thread = threading.Thread(target=even, args=(8,))
    thread.start()
    thread.join()


def crowd():
    """The oldest thread is the last in the interpreter's list."""
    done = threading.Event()
    for _ in range(300):
        threading.Thread(target=done.wait).start()
    burn(0.15)
    done.set()


def forks():
    """Each child ends before the agent could hear of it."""
    def in_child():
        burn(0.002)
        os._exit(0)

    for _ in range(100):
        os.waitpid(os.fork() or in_child(), 0)


def generated(count=150, lines=0):
    """Each function is freed, and the next takes its memory. It is in the file of its number."""
    for number in range(count):
        scope = {"burn": burn}
        source = f"def made_{number}():\n burn(0.001)\n" + " a = 1\n" * lines
        exec(compile(source, f"{number}.py", "exec"), scope)
        scope.pop(f"made_{number}")()


def flood():
    """Ever new functions with long tables of lines, a few hundred to a stack."""
    source = "def f(rest):\n rest[0](rest[1:])\n return\n"
    template = compile(source, "flood.py", "exec").co_consts[0]
    table = template.co_linetable + b"\xe8\x02" * 8000  # each instruction a line further on
    end = time.thread_time() + 1.5
    while time.thread_time() < end:
        chain = [type(flood)(template.replace(co_name=os.urandom(8).hex(), co_linetable=table), {})
                 for _ in range(200)]
        chain[0](chain[1:] + [lambda _: burn(0.005)])


for shape in sys.argv[1:]:
    globals()[shape]()
