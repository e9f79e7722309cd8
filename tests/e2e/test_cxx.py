# SPDX-License-Identifier: GPL-2.0-only
"""A C++ function has its parameters in its name only if that tells it from an overload."""

import pytest
from harness import WORKLOADS, run


def filler(path, numbers):
    """Symbols of 100 bytes. They are global, so the linker mixes the program's own in."""
    path.write_text("".join(f".globl _Z95filler_{number:088}i\n_Z95filler_{number:088}i: ret\n"
                            for number in numbers))
    return path


@pytest.mark.parametrize("nr_others", [0, 20000])
def test_overloads_in_the_first_request_and_in_a_later_one(cgroup, watch, tmp_path, nr_others):
    program = tmp_path / "shop"
    run("g++", "-Wa,--noexecstack", "-o", program, WORKLOADS / "shop.cc",
        filler(tmp_path / "filler.s", range(nr_others)))

    def names_after(part):
        cgroup.run(program, part)
        counts = agent.settle().by("function", object="shop")
        return {name for name, count in counts.items() if count > 20}

    with watch() as agent:
        first = names_after("1")
        assert first == {"shop::convert(int)", "shop::convert(double)", "shop::alone"}
        # Its overload never runs.
        assert names_after("2") - first == {"shop::Cart::add(long)", "shop::Cart::clear"}
