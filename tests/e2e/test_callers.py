# SPDX-License-Identifier: GPL-2.0-only
"""Who called: orders, callers, lines and whole stacks in the report, and pprof's view of them."""

import collections
import random
import re

import pytest
from harness import SANITIZED, assert_refused, attempt, run
from profile_files import report
from written import MS, Written, words, written

INCOMPLETE = {"function": "[incomplete]", "object": "", "offset": 0}


@pytest.fixture
def server(tmp_path):
    return written(tmp_path / "p.skid", {
        "main serve parse malloc": 30, "main serve render malloc": 10, "main serve parse": 20,
        "main serve render": 35, "main load parse malloc": 5})


def names(path, *options):
    return [row["function"] for row in report(path, *options)["events"][0]["functions"]]


def calls(path, pattern, *options):
    return report(path, "--callers", pattern, *options)["events"][0]["functions"]


def counts(rows, field="samples"):
    return [(row["function"], row[field]) for row in rows]


def pprof(path, *options):
    exported = path.with_suffix(".pb.gz")
    run(SANITIZED, "export", "--format=pprof", "-o", exported, path)
    return run("go", "tool", "pprof", "-nodefraction=0", "-edgefraction=0", "-nodecount=0",
               *options, exported)


def test_orders_and_search(server):
    assert names(server) == ["malloc", "render", "parse", "load", "main", "serve"]
    assert names(server, "--sort=total") == ["main", "serve", "parse", "malloc", "render", "load"]
    assert names(server, "--search=SE") == names(server)  # they are all in app.service
    [event] = report(server, "--search=PAR")["events"]
    assert counts(event["functions"]) == [("parse", 20)]
    assert (event["matched"], event["events"]) == (55 * MS, 100 * MS)
    assert "; 55.0% match" in run(SANITIZED, "report", "--search=PAR", server)


def test_the_order_is_by_events(tmp_path):
    profile = Written().stack("often", 89, 10).stack("dear", 11, 100)
    assert names(profile.save(tmp_path / "p.skid")) == ["dear", "often"]


def test_callers_callees_and_the_heaviest_path(server):
    assert words(run(SANITIZED, "report", "--callers=parse", server))[1:] == [
        "parse (app): 55.0% of cpu-clock on stack, 20.0% self",
        "Samples Share Object Caller", "50 90.9% app serve", "5 9.1% app load",
        "Samples Share Object Callee", "35 63.6% app malloc",
        "Samples Share Object Heaviest path, outwards", "50 90.9% app serve", "50 90.9% app main"]
    assert counts(calls(server, "malloc")[0]["path"]) == [("parse", 35), ("serve", 30),
                                                          ("main", 30)]


def test_recursion_counts_once(tmp_path):
    path = written(tmp_path / "p.skid", {"main walk walk walk": 3, "main walk visit walk visit": 5})
    [walk] = calls(path, "walk")
    assert (walk["samples"], walk["samples_on_stack"]) == (3, 8)
    assert counts(walk["callers"]) == [("main", 8), ("visit", 5)]
    assert counts(walk["callees"]) == [("visit", 5)]
    assert counts(walk["path"]) == [("main", 8)]


def test_a_name_goes_before_a_pattern(tmp_path):
    functions = ["read", "pread", "read_all", "operator[]", "a" * 60 + "b"]
    path = written(tmp_path / "p.skid", {name: 9 - n for n, name in enumerate(functions)})
    for pattern, found in (("read", ["read"]), ("rea", functions[:3]), ("^p|l$", functions[1:3]),
                           ("operator[]", ["operator[]"])):
        assert [row["function"] for row in calls(path, pattern)] == found
    assert "3 functions match" in run(SANITIZED, "report", "--callers=rea", "--top=1", path)
    for pattern, status, cause in (("raed", 1, "did you mean read"), ("*read", 2, "regular"),
                                   ("^(a|aa)+$", 2, "takes too long")):
        assert_refused(attempt(SANITIZED, "report", "--callers", pattern, path), status, cause)


def test_a_name_takes_in_its_variants_for_cpus(tmp_path):
    path = written(tmp_path / "p.skid", {"__strcmp_evex": 900, "__strcmp_helper": 5, "strcmp": 1})
    assert [row["function"] for row in calls(path, "strcmp")] == ["__strcmp_evex", "strcmp"]


def peek(text):
    """pprof's own and total counts of each function, and its count of each call."""
    totals, edges = {}, {}
    for block in re.split(r"-+\+-+\n", text)[2:-1]:
        rows = [(left.split(), right.split()[0])
                for left, right in (line.split("|") for line in block.splitlines())]
        [middle] = [n for n, (numbers, _) in enumerate(rows) if len(numbers) == 5]
        numbers, name = rows[middle]
        totals[name] = tuple(int(numbers[n].removesuffix("ns")) for n in (0, 3))
        for n, (numbers, other) in enumerate(rows):
            if n != middle:
                edges[name, "callers" if n < middle else "callees", other] = int(
                    numbers[0].removesuffix("ns"))
    return totals, edges


def assert_agrees_with_pprof(path):
    totals, edges = peek(pprof(path, "-peek=.", "-unit=ns"))
    ours = [row for row in calls(path, ".") if row["function"] != "unknown"]
    assert len(ours) >= 4
    homes = collections.Counter(row["function"] for row in ours)
    for row in (row for row in ours if homes[row["function"]] == 1):
        assert totals[row["function"]] == (row["events"], row["events_on_stack"])
        for side in ("callers", "callees"):
            assert {other: events for other, events in counts(row[side], "events")
                    if homes[other] == 1} == {
                other: events for (name, way, other), events in edges.items()
                if (name, way) == (row["function"], side) and homes[other] == 1}
    for row in report(path)["events"][0]["functions"]:
        if homes[row["function"]] == 1:
            assert totals[row["function"]] == (row["events"], row["events_on_stack"])


def test_tangled_stacks_agree_with_pprof(tmp_path):
    chance, profile = random.Random(1), Written()
    for _ in range(300):
        profile.stack([{"function": f"f{chance.randrange(15)}", "line": chance.randrange(1, 4)}
                       for _ in range(chance.randint(1, 12))],
                      chance.randint(1, 50), chance.randint(1, 9999))
    assert_agrees_with_pprof(profile.save(tmp_path / "p.skid"))


def test_a_real_job_has_its_known_callers_and_agrees_with_pprof(build, tmp_path):
    path = tmp_path / "p.skid"
    run(SANITIZED, "record", "--event=cpu-clock", "--frequency=1999", "-o", path, "--",
        build("job.c", "-O2", "-fomit-frame-pointer"), "50", "50", "600")
    [store] = calls(path, "store")
    assert {name: 100 * events / store["events_on_stack"]
            for name, events in counts(store["callers"], "events")} == pytest.approx(
                {"render": 75, "parse": 25}, abs=6)
    assert [row["function"] for row in store["path"][:2]] == ["render", "main"]
    assert_agrees_with_pprof(path)


@pytest.fixture
def inlined(tmp_path):
    """hash() of a header is inlined into lookup(), whose line 31 is the hottest but has no
    hottest instruction."""
    def at(function, file, line, offset, **more):
        return {"function": function, "file": file, "line": line, "offset": offset,
                "function_line": line // 10 * 10, **more}

    profile = Written()
    for call, count in ((12, 7), (15, 2)):
        profile.stack([at("main", "main.c", call, call), at("lookup", "table.c", 33, 0x50),
                       at("hash", "hash.h", 21, 0x50, inlined=1)], count)
    for line, offset, count in ((31, 0x40, 2), (31, 0x44, 2), (35, 0x60, 3)):
        profile.stack([at("main", "main.c", 12, 12), at("lookup", "table.c", line, offset)], count)
    return profile.save(tmp_path / "p.skid")


def test_the_hottest_line_and_what_it_was_inlined_in(inlined):
    assert words(run(SANITIZED, "report", inlined))[2:5] == [
        "Samples Self On stack Service Object Hottest line Function",
        "9 56.2% 56.2% app.service app hash.h:21 hash (inlined in lookup)",
        "7 43.8% 100.0% app.service app table.c:31 lookup"]
    assert "16 100.0% app main.c:12 main" in words(
        run(SANITIZED, "report", "--callers=lookup", inlined))


def test_pprof_has_lines_and_inlined_frames(inlined):
    assert re.search(r"M=1 hash hash.h:21\S* s=20\S*\n +lookup table.c:33\S* s=30",
                     pprof(inlined, "-raw"))
    assert re.search(r"9ms .* hash hash.h:21 \(inline\)", pprof(inlined, "-top", "-lines"))


def test_pprof_selects_by_our_labels(tmp_path):
    profile = Written()
    profile.stack("f", 1, labels={"process": "web", "pid": "41", "thread": "io", "zone": "a"})
    profile.stack("f", 2, labels={"process": "web", "pid": "42", "thread": "gc", "zone": "b"})
    profile.stack("f", 4, labels={"process": "db", "pid": "other"}, service="db.service")
    path = profile.save(tmp_path / "p.skid")
    for focus, count in (("process=web", 3), ("pid=42", 2), ("pid=other", 4), ("thread=io", 1),
                         ("zone=b", 2), ("host=alpha", 7), ("service=db.service", 4)):
        assert f"accounting for {count}ms" in pprof(path, "-top", f"-tagfocus={focus}"), focus


def test_the_process_shows_where_rows_differ_in_it(tmp_path):
    profile = Written()
    for function, count, process in (("f", 5, "web"), ("g", 2, "db"), ("g", 1, "web")):
        profile.stack(function, count, labels={"process": process})
    path = profile.save(tmp_path / "p.skid")
    assert words(run(SANITIZED, "report", path))[3:5] == ["5 62.5% 62.5% app.service web app f",
                                                          "3 37.5% 37.5% app.service app g"]
    assert "Process" not in run(SANITIZED, "report", "--top=1", path)


def test_how_stacks_ended(tmp_path, server):
    jit, blob = ({"function": "f", "object": name} for name in ("libjit.so", "libblob.so"))
    profile = Written().stack("main f", 9988, end="complete").stack("main g", 2, end="too_deep")
    profile.stack("kthread", 500)
    profile.stack([INCOMPLETE, blob, "g"], 4, end="no_unwind_data")
    profile.stack([INCOMPLETE, blob], 3, end="no_unwind_data")
    profile.stack([INCOMPLETE, jit, blob], 2, end="unknown_code")
    profile.stack([INCOMPLETE, "f"], 1, end="of_a_later_version", service="other.service")
    path = profile.save(tmp_path / "ends.skid")

    assert report(path)["stacks_ended"] == {"complete": 9990, "judged": 10000, "incomplete": [
        {"end": "no_unwind_data", "object": "libblob.so", "samples": 7},
        {"end": "unknown_code", "object": "libjit.so", "samples": 2},
        {"end": "of_a_later_version", "object": "app", "samples": 1}]}
    assert words(run(SANITIZED, "report", "--service=app.service", path))[-4:-1] == [
        "Whole stacks: 9990 of 9999 (99.9%)",
        "7 stopped in libblob.so: no unwind data for the code",
        "2 stopped in libjit.so: called from code in no known binary"]
    assert "Whole stacks" not in run(SANITIZED, "report", server)
