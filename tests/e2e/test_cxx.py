# SPDX-License-Identifier: GPL-2.0-only
"""A C++ function has its parameters in its name only if that tells it from an overload."""

import pytest
from harness import run

SOURCE = """
#include <stdlib.h>
#include <time.h>

#define SPIN { for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) \\
		for (volatile int i = 0; i < 100000; i = i + 1); }

namespace shop {
void convert(int) SPIN
void convert(double) SPIN
void alone(int) SPIN
struct Cart {
	void add(long);
	void add(const char *);
	void clear(long);
};
void Cart::add(long) SPIN
void Cart::add(const char *) SPIN
void Cart::clear(long) SPIN
}

int main(int, char **argv)
{
	if (atoi(argv[1]) == 1)
		shop::convert(1), shop::convert(1.0), shop::alone(1);
	else
		shop::Cart().add(1L), shop::Cart().clear(1);
}
"""


def filler(count):
    """Symbols of 100 bytes, ahead of the program's own."""
    return "".join(f"_Z95filler_{number:088}i: ret\n" for number in range(count))


@pytest.mark.parametrize("nr_others", [0, 20000])
def test_overloads_in_the_first_request_and_in_a_later_one(cgroup, watch, tmp_path, nr_others):
    program = tmp_path / "shop"
    (tmp_path / "shop.cc").write_text(SOURCE)
    (tmp_path / "filler.s").write_text(filler(nr_others))
    run("g++", "-Wa,--noexecstack", "-o", program, tmp_path / "filler.s", tmp_path / "shop.cc")

    def names_after(part):
        cgroup.run(program, part)
        counts = agent.settle().by("function", object="shop")
        return {name for name, count in counts.items() if count > 20}

    with watch() as agent:
        first = names_after("1")
        assert first == {"shop::convert(int)", "shop::convert(double)", "shop::alone"}
        # Its overload never runs.
        assert names_after("2") - first == {"shop::Cart::add(long)", "shop::Cart::clear"}
