# SPDX-License-Identifier: GPL-2.0-only
"""split.py MS: one thread spends so much CPU time 3:1 on two functions. C calls the second.

Another spends half as much in zlib, which lets go of the GIL.
"""

import functools
import random
import sys
import threading
import time
import zlib


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum_of_squares = 0
        for number in range(2000):
            sum_of_squares += number * number


def heavy():
    burn(0.03)  # in heavy


def light(*_):
    burn(0.01)  # in light


def work(ms):
    for _ in range(ms // 40):
        heavy()
        functools.reduce(light, [1, 2])  # in work


def squeeze(ms):
    data = random.Random(0).randbytes(200000)  # os.urandom() spins in a guest without entropy
    while time.thread_time() < ms / 2000:
        zlib.compress(data)  # in squeeze


if __name__ == "__main__":
    threading.Thread(target=squeeze, args=[int(sys.argv[1])]).start()
    work(int(sys.argv[1]))
