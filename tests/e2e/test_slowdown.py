# SPDX-License-Identifier: GPL-2.0-only
"""What got slower: diff's times and noise, and check --max-slowdown."""

import collections
import itertools
import json
import random
from pathlib import Path

import pytest
from harness import SANITIZED, SKIDLESS, assert_refused, attempt, run
from written import JOB, MS, SPAN, Written, words, written


def diff(*arguments):
    return json.loads(run(SANITIZED, "diff", "--json", *arguments))


def real_changes(*arguments):
    """In milliseconds, in their order."""
    return [(row["function"], round(row["value_change"] / MS))
            for row in diff(*arguments)["events"][0]["functions"] if not row["within_noise"]]


def gate(before, after, limit, *options):
    result = attempt(SANITIZED, "check", "--json", "--baseline", before, "--max-slowdown", limit,
                     *options, after)
    [row] = [row for row in json.loads(result.stdout)["checks"] if row["check"] == "slowdown"]
    assert result.returncode == (row["result"] == "failed"), result.stderr
    return row["result"], result.stderr


@pytest.fixture
def profile(tmp_path):
    numbers = itertools.count(1)

    def write(stacks, extent=JOB, **more):
        number = next(numbers)
        return written(tmp_path / f"{number}.skid", stacks, number, extent=extent, **more)
    return write


def test_twice_the_time_in_the_same_shares_fails(profile):
    before, after = profile({"f": 600, "g": 400}), profile({"f": 1200, "g": 800})
    assert real_changes(before, after) == [("f", 600), ("g", 400)]
    result, message = gate(before, after, "10%")
    assert result == "failed" and "slowdown of 100.0% in cpu-clock per run" in message
    assert gate(before, after, "101") == gate(after, before, "20") == ("ok", "")


def test_a_function_can_lose_share_and_be_slower(profile):
    before = profile({"guilty": 5000, "b": 2000, "c": 2000, "same": 1000})
    after = profile({"guilty": 9000, "b": 5000, "c": 4900, "same": 1010, "late": 90})
    assert words(run(SANITIZED, "diff", before, after))[2:] == [
        "cpu-clock per run: from 10.0 s to 20.0 s, +100.0% (noise 5.2%); 90.0% overlap",
        "Before After Change By Share Points Object Function",
        "5.00 s 9.00 s +4.00 s +80.0% 45.0% -5.0 app guilty",
        "2.00 s 5.00 s +3.00 s +150.0% 25.0% +5.0 app b",
        "2.00 s 4.90 s +2.90 s +145.0% 24.5% +4.5 app c",
        "0 ms 90.0 ms +90.0 ms new 0.5% +0.5 app late",
        "1.00 s 1.01 s +10.0 ms +1.0% noise 5.0% -5.0 app same"]


def test_a_real_change_goes_before_larger_noise(profile):
    before, after = profile({"big": 100000}), profile({"big": 100500, "new": 100})
    assert [row["function"] for row in diff(before, after)["events"][0]["functions"]] == [
        "new", "big"]


def test_the_total_order_finds_the_caller(profile):
    before = profile({"main a copy": 1000, "main b b copy": 1000})
    after = profile({"main a copy": 1000, "main b b copy": 2000})
    assert real_changes(before, after) == [("copy", 1000)]
    assert dict(real_changes("--sort=total", before, after)) == {"copy": 1000, "b": 1000,
                                                                 "main": 1000}


def test_spans_are_compared_by_the_second_and_jobs_by_the_run(profile, tmp_path):
    short, long = ({"f": 100 * seconds} for seconds in (10, 60))
    spans = profile(short, SPAN, seconds=10), profile(long, SPAN, seconds=60)
    jobs = profile(short, seconds=10), profile(long, seconds=60)
    assert (diff(*spans)["per"], real_changes(*spans)) == ("second", [])
    assert (diff(*jobs)["per"], real_changes(*jobs)) == ("run", [("f", 5000)])
    assert real_changes("--per=run", *spans) == [("f", 5000)]
    assert real_changes("--per=second", *jobs) == []
    assert gate(*spans, "20")[0] == "ok" and gate(*spans, "20", "--per=run")[0] == "failed"

    run(SANITIZED, "merge", "-o", tmp_path / "runs.skid", *(profile(short) for _ in range(3)))
    assert diff(jobs[0], tmp_path / "runs.skid")["events"][0]["slowdown"] == 0
    assert_refused(attempt(SANITIZED, "diff", "--per=second", profile(short, seconds=0), jobs[0]),
                   1, "does not say how long")


def test_neither_a_rate_nor_a_weight_is_a_change_or_evidence(profile, tmp_path):
    assert real_changes(profile({"f": 100}, period=10 * MS), profile({"f": 1000})) == []
    heavy = [tmp_path / "a.skid", tmp_path / "b.skid"]
    for path, count in zip(heavy, (100, 120)):
        run(SANITIZED, "merge", "-o", path, f"--weighted=1000,{profile({'f': count})}")
    assert real_changes(*heavy) == []


def test_a_short_span_shows_no_change_by_what_it_happens_to_hit(profile):
    hour = profile({"f": 360000, "missed": 3600, "rare": 2}, SPAN, seconds=3600)
    assert real_changes(hour, profile({"f": 100, "rare": 1}, SPAN, seconds=1)) == []


def test_chance_alone_raises_no_alarm_among_many_functions(profile):
    chance, names = random.Random(1), [f"f{n}" for n in range(200)]

    def draw(factor=1):
        weights = [(factor if n == 2 else 1) / (n + 1) for n in range(len(names))]
        count = round(5000 * sum(weights))
        return profile(collections.Counter(
            chance.choices(names, weights, k=round(chance.gauss(count, count ** 0.5)))))

    for before, after in itertools.pairwise([draw() for _ in range(21)]):
        assert real_changes(before, after) == []
        assert gate(before, after, "0")[0] != "failed"
    assert [name for name, _ in real_changes(draw(), draw(1.2))] == ["f2"]


def test_the_gate_says_when_it_cannot_tell(profile):
    result, message = gate(profile({"f": 100}), profile({"f": 120}), "5")
    assert result == "unsure" and "up to 44% may be noise" in message

    # These were on a CPU at every tick, and so were not hit by chance.
    def busy(count):
        return profile({"f": count}, seconds=count / 100,
                       events={"name": "cpu-clock", "frequency": 100})
    assert gate(busy(100), busy(120), "5")[0] == "failed"


def test_the_gate_refuses_what_it_cannot_judge(profile, tmp_path):
    ours = profile({"f": 1000})
    other = Written(9).stack("f", 1000, event="cycles").save(tmp_path / "cycles.skid")
    result, message = gate(other, ours, "5")
    assert result == "failed" and "to compare with" in message
    assert_refused(attempt(SANITIZED, "check", "--max-slowdown=5", ours), 2, "--baseline")
    for limit in ("0.05", "-1", "nan", "5 s"):
        assert_refused(attempt(SANITIZED, "check", "--baseline", ours, f"--max-slowdown={limit}",
                               ours), 2, "percentage")


def test_code_without_names_is_one_row_across_builds(tmp_path):
    def stripped(number, build_id, offset):
        return Written(number, build_id=build_id).stack([{"offset": offset}], 1000).save(
            tmp_path / f"{number}.skid")

    before = stripped(1, b"one", 0x1000)
    assert real_changes(before, stripped(2, b"two", 0x9000)) == []
    assert sorted(change for _, change in real_changes(before, stripped(3, b"one", 0x9000))) == [
        -1000, 1000]


def test_functions_without_names_are_matched_within_one_build(tmp_path):
    def stripped(number, build_id, count, bounded=True):
        profile = Written(number, build_id=build_id)
        for start, samples in ((0x1000, 1000), (0x2000, count)):
            profile.stack([{"offset": start + 8, "function_start": bounded * (start + 1)}], samples)
        return profile.save(tmp_path / f"{number}.skid")

    after = stripped(1, b"one", 2000)
    assert real_changes(stripped(2, b"one", 1000), after) == [("app+0x2000", 1000)]
    assert real_changes(stripped(3, b"two", 1000), after) == [("unknown", 1000)]
    as_released = stripped(4, b"one", 2000, bounded=False)
    assert diff(as_released, after)["events"][0]["overlap"] == 100
    assert real_changes(as_released, after) == []


def stolen_ticks():
    return int(Path("/proc/stat").read_text().split()[8])


@pytest.fixture
def record(build, tmp_path):
    program, numbers = build("job.c"), itertools.count()

    def record_job(*milliseconds):
        path = tmp_path / f"job{next(numbers)}.skid"
        run(SKIDLESS, "record", "--event=cpu-clock", "--frequency=3999", "-o", path, "--", program,
            *map(str, milliseconds))
        return path
    return record_job


def undisturbed(record, count):
    """cpu-clock runs on while a hypervisor has the CPU, so such a run really is slower."""
    runs = []
    for _ in range(10 * count):
        stolen = stolen_ticks()
        path = record(40, 80, 40)
        if stolen_ticks() == stolen:
            runs.append(path)
        if len(runs) == count:
            return runs
    pytest.skip("the hypervisor took CPU time from more than nine runs in ten")


def test_twenty_pairs_of_one_job_raise_no_alarm(record):
    for before, after in itertools.pairwise(undisturbed(record, 21)):
        # The kernel's share really changes, whenever another program preempts the job.
        assert real_changes("--object=job", before, after) == []
        assert gate(before, after, "5%")[0] != "failed"


def test_a_fifth_more_in_one_function_is_the_first_row(record):
    before, after = record(700, 800, 100), record(840, 800, 100)
    function, change = real_changes(before, after)[0]
    assert function == "parse" and 90 < change < 190
    result, message = gate(before, after, "3%")
    assert result == "failed" and "mostly in parse" in message
