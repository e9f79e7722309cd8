# SPDX-License-Identifier: GPL-2.0-only
"""A C++ function has its parameters in its name only if that tells it from an overload."""

import pytest
from harness import WORKLOADS, run


def filler(count):
    """Symbols of 100 bytes, ahead of the program's own."""
    return "".join(f"_Z95filler_{number:088}i: ret\n" for number in range(count))


@pytest.mark.parametrize("nr_others", [0, 20000])
def test_overloads_in_the_first_request_and_in_a_later_one(cgroup, watch, tmp_path, nr_others):
    program = tmp_path / "shop"
    (tmp_path / "filler.s").write_text(filler(nr_others))
    run("g++", "-Wa,--noexecstack", "-o", program, tmp_path / "filler.s", WORKLOADS / "shop.cc")

    def names_after(part):
        cgroup.run(program, part)
        counts = agent.settle().by("function", object="shop")
        return {name for name, count in counts.items() if count > 20}

    with watch() as agent:
        first = names_after("1")
        assert first == {"shop::convert(int)", "shop::convert(double)", "shop::alone"}
        # Its overload never runs.
        assert names_after("2") - first == {"shop::Cart::add(long)", "shop::Cart::clear"}
