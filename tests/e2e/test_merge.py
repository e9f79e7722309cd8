# SPDX-License-Identifier: GPL-2.0-only
"""merge: true sums, in any order, with each window once."""

import collections
import random

import pytest
from harness import SANITIZED, assert_refused, attempt, run
from profile_files import LOAD, Profile, decode, one, samples_by_function, simple, sums


@pytest.fixture
def merge(tmp_path):
    def merged(*inputs):
        output = tmp_path / f"merged-{len(list(tmp_path.iterdir()))}"
        run(SANITIZED, "merge", "-o", output, *inputs)
        return output
    return merged


def random_profile(chance, number):
    """Hosts differ in what they call a binary, and in whether they have its symbols."""
    profile = Profile(number, host=f"host{chance.randrange(3)}")
    binaries = [0, profile.binary("no-id", b""),
                profile.binary(chance.choice(["app", "app-link"]), path=chance.choice(["/a",
                                                                                       "/b"])),
                profile.binary("app", b"\2" * 20)]
    has_symbols = chance.random() < 0.5

    def place():
        binary = chance.choice(binaries)
        offset = chance.randrange(6) if binary else 0
        return binary, offset, f"f{offset // 2}" if binary and has_symbols else ""

    for _ in range(30):
        common = {"count": chance.randint(1, 99), "service": chance.choice("xy")}
        profile.sample(*(place() for _ in range(chance.randint(1, 3))), **common,
                       event=chance.choice(["cycles", "faults"]), exact=chance.random() < 0.5)
        profile.branch(place(), place(), **common, mispredicts=1, run=chance.randrange(2))
        profile.instruction(place(), LOAD | chance.randrange(3), **common, latency=5)
    profile.drop(chance.choice(["sample_lost", "a_later_reason"]), 3)
    return profile


@pytest.mark.parametrize("seed", range(4))
def test_any_grouping_gives_the_same_file_and_the_true_sums(tmp_path, merge, seed):
    chance = random.Random(seed)
    paths = [random_profile(chance, n).save(tmp_path / f"{n}.skid") for n in range(6)]
    weights = [chance.randint(1, 3) for _ in paths]
    inputs = [f"--weighted={weight},{path}" for weight, path in zip(weights, paths)]
    flat = merge(*inputs)

    expected = collections.Counter()
    for weight, path in zip(weights, paths):
        expected.update({key: weight * value for key, value in sums(path).items()})
    assert sums(flat) == expected

    while len(inputs) > 1:
        chance.shuffle(inputs)
        group = chance.randint(2, 3)
        inputs = inputs[group:] + [merge(*inputs[:group])]
    assert inputs[0].read_bytes() == flat.read_bytes()


def test_a_window_counts_once_however_it_is_given(tmp_path, merge):
    a, b, c = (simple(tmp_path / f"{n}.skid", n, f=10**n) for n in range(3))
    ab, bc = merge(a, b), merge(b, c)
    whole = merge(a, b, c).read_bytes()
    assert samples_by_function(merge(a, a)) == {"f": 1}
    for inputs in ([a, b, c, b, a], [a, ab, c], [c, ab, b], [ab, bc, c], [tmp_path, a]):
        assert merge(*inputs).read_bytes() == whole

    assert run(SANITIZED, "merge", "-", b, c, input=ab.read_bytes(), encoding=None) == whole
    for _ in range(2):
        run(SANITIZED, "merge", "-o", ab, ab, c)
        assert ab.read_bytes() == whole


def test_what_cannot_be_counted_once_is_refused(tmp_path, merge):
    a, b, c = (simple(tmp_path / f"{n}.skid", n, f=1) for n in range(3))
    ab, bc = merge(a, b), merge(b, c)
    assert_refused(attempt(SANITIZED, "merge", ab, bc), 1, "1 of the 2 windows", str(ab), str(bc))
    assert_refused(attempt(SANITIZED, "merge", ab, f"--weighted=2,{a}"), 1, "weight 1", "and 2")


def test_weights_multiply_and_stay_on_record(tmp_path, merge):
    doubled = merge("--weighted", f"2,{simple(tmp_path / 'a,b.skid', 1, f=5)}")
    both = merge("--weighted", f"3,{doubled}", simple(tmp_path / "c.skid", 2, f=1))
    assert samples_by_function(both) == {"f": 31}
    assert [one(window, "weight") for window in decode(both)["windows"]] == [6, 1]

    huge = simple(tmp_path / "huge.skid", 3, f=2**50)
    assert_refused(attempt(SANITIZED, "merge", f"--weighted=1000,{huge}"), 1, "more than 2^63")


def test_depth_cuts_stacks_and_loses_no_sample(tmp_path, merge):
    whole = random_profile(random.Random(0), 1).save(tmp_path / "whole.skid")
    cut = merge("--depth=2", whole)
    assert max(len(row["frames"]) for row in decode(cut)["samples"]) == 2
    assert samples_by_function(cut) == samples_by_function(whole)


def test_a_name_from_one_host_serves_only_the_same_build(tmp_path, merge):
    def host(number, function, build_id):
        profile = Profile(number)
        profile.sample((profile.binary(build_id=build_id), 16, function))
        return profile.save(tmp_path / f"{number}.skid")

    assert samples_by_function(merge(host(1, "", b"a"), host(2, "f", b"a"))) == {"f": 2}
    for build_ids in ((b"a", b"b"), (b"", b"")):
        assert samples_by_function(merge(host(1, "", build_ids[0]), host(2, "f",
                                                                         build_ids[1]))) == {
            "f": 1, "unknown": 1}


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "missing the profiles"),
    (["--weighted", "a.skid"], 2, "WEIGHT,PROFILE"),
    (["--weighted", "0.5,a.skid"], 2, "whole number"),
    (["."], 1, "holds no *.skid"),
    (["gone.skid"], 1, "cannot open gone.skid"),
])
def test_wrong_inputs(tmp_path, arguments, status, words):
    assert_refused(attempt(SANITIZED, "merge", *arguments, cwd=tmp_path), status, words)
