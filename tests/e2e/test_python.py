# SPDX-License-Identifier: GPL-2.0-only
"""Python's frames among the native ones."""

import collections
import re
import shutil
import struct
import subprocess
from pathlib import Path

import conda
import pytest
from harness import ROOT, SANITIZED, SKIDLESS, TIMEOUT, WORKLOADS, attempt, finish, run, wait_for
from profile_files import decode, one

SYSTEM = Path("/usr/bin/python3")
VERSIONS = ["system", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"]
SCRIPTS = WORKLOADS / "python"
SPLIT, SHAPES = SCRIPTS / "split.py", SCRIPTS / "shapes.py"
LOOP = "_PyEval_EvalFrameDefault"

Frame = collections.namedtuple("Frame", "function object file line")


def python(version):
    if version == "system":
        return SYSTEM
    return conda.installed(f"python={version.rstrip('t')}",
                           *["python-freethreading"] * version.endswith("t")) / "bin/python3"


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def stacks_of(path):
    """Counts each stack, outermost frame first. Only Python's frames have a file."""
    profile = decode(path)
    strings = [text.decode() for text in profile["strings"]]
    objects = [""] + [strings[one(row, "name")] for row in profile["binaries"]]
    frames = [Frame(strings[one(row, "function")], objects[one(row, "binary")],
                    strings[one(row, "file")] if one(row, "kind") == "INTERPRETED" else "",
                    one(row, "line")) for row in profile["places"]]
    stacks = collections.Counter()
    for row in profile["samples"]:
        indexes = row["frames"] + row["outer_frames"]
        stacks[tuple(frames[index] for index in reversed(indexes))] += one(row, "count")
    return stacks


@pytest.fixture
def record(tmp_path):
    def record_command(*command, options=()):
        path = tmp_path / "python.skid"
        result = attempt(SANITIZED, "record", "--event", "cpu-clock", "--frequency", "999", "-o",
                         path, *options, "--", *command)
        assert result.returncode == 0, result.stderr
        record_command.log = result.stderr
        return stacks_of(path)
    return record_command


def interpreted(stack):
    return [frame for frame in stack if frame.file]


def names(stack):
    return [frame.function for frame in interpreted(stack)]


def under(stacks, function):
    return collections.Counter({stack: count for stack, count in stacks.items()
                                if any(frame.function == function for frame in stack)})


def share(stacks, condition):
    assert stacks.total() >= 50
    return sum(count for stack, count in stacks.items() if condition(stack)) / stacks.total()


def line_of(comment):
    return 1 + [line.endswith(f"# in {comment}")
                for line in SPLIT.read_text().splitlines()].index(True)


def is_at(stack, function):
    return Frame(function, "split.py", str(SPLIT), line_of(function)) in stack


def between(stack, outer, inner):
    functions = [frame.function for frame in stack]
    return functions[functions.index(outer) + 1:functions.index(inner)]


def assert_split(stacks, ms):
    heavy, light, squeeze = (under(stacks, name) for name in ("heavy", "light", "squeeze"))
    assert heavy.total() / (heavy.total() + light.total()) == pytest.approx(0.75, abs=0.06)
    assert (heavy + light).total() == pytest.approx(ms, rel=0.2)
    assert squeeze.total() == pytest.approx(ms / 2, rel=0.25)

    assert share(heavy, lambda stack: names(stack) == ["<module>", "work", "heavy", "burn"] and
                 is_at(stack, "heavy")) > 0.97
    assert share(light, lambda stack: is_at(stack, "work") and is_at(stack, "light") and
                 LOOP in between(stack, "work", "light")) > 0.9
    assert share(squeeze, lambda stack: is_at(stack, "squeeze") and "work" not in names(stack) and
                 any(frame.function == "deflate" for frame in stack[stack.index(
                     interpreted(stack)[-1]):])) > 0.85


@pytest.mark.parametrize("version", VERSIONS)
def test_a_known_split_two_threads_and_calls_through_c(record, version):
    stacks = record(python(version), SPLIT, "800")
    assert_split(stacks, 800)
    # The outermost call of the loop runs the script, and that is called from the program's start.
    assert share(under(stacks, "work"), lambda stack: stack[0].function == "_start" and
                 between(stack, "_start", "<module>").count(LOOP) == 1) > 0.95
    if version in ("3.11", "3.12", "3.13", "3.14"):  # their files name the function in C
        assert share(under(stacks, "light"), lambda stack: any(
            "reduce" in name for name in between(stack, "work", "light"))) > 0.9


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.13", "3.14"])
def test_it_agrees_with_py_spy_on_the_same_run(record, version, tmp_path):
    spied = tmp_path / "spied"
    spy = conda.installed("py-spy") / "bin/py-spy"
    stacks = record("sh", "-c", '"$@"; true', "sh", spy, "record",
                    "--format", "raw", "--gil", "--nonblocking", "--rate", "500", "--output", spied,
                    "--", python(version), SPLIT, "1600")
    ours, theirs = collections.Counter(), collections.Counter()
    for stack, count in under(stacks, "burn").items():
        ours[tuple(f"{frame.function} ({frame.object}:{frame.line})"
                   for frame in interpreted(stack)[:-1])] += count
    for frames, count in re.findall(r"^(.*);burn .* (\d+)$", spied.read_text(), re.M):
        theirs[tuple(frames.split(";"))] += int(count)

    assert [stack for stack, _ in ours.most_common(2)] == [
        stack for stack, _ in theirs.most_common(2)]
    # py-spy samples by the clock on the wall, so a busy machine moves its shares.
    for stack, count in ours.most_common(2):
        assert count / ours.total() == pytest.approx(theirs[stack] / theirs.total(), abs=0.12)


def build_inside(version, directory):
    headers = run(python(version), "-c", "import sysconfig; print(sysconfig.get_path('include'))")
    run("gcc", "-O1", "-shared", "-fPIC", "-D_GNU_SOURCE=1", f"-I{headers.strip()}",
        f"-I{headers.strip()}/internal/mimalloc", f"-I{ROOT}/include", f"-I{ROOT}/user", "-o",
        directory / "inside.so", SCRIPTS / "inside.c", ROOT / "user/runtime/python.c",
        ROOT / "user/symbols/python_layouts.c",
        *run("pkg-config", "--cflags", "--libs", "glib-2.0").split())
    return [python(version), SCRIPTS / "inside.py", directory / "inside.so"]


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_offsets_and_lines_are_the_interpreters_own(version, tmp_path):
    assert int(run(*build_inside(version, tmp_path), "check")) > 10000


@pytest.mark.parametrize("version", ["3.9", "system", "3.14"])
def test_stacks_of_unusual_shapes(record, version):
    stacks = record(python(version), SHAPES, "names", "coroutines", "deep", "crowd", "forks",
                    "generated")
    burning = under(stacks, "burn")

    def ends_with(*functions):
        return lambda stack: [name.split(".")[-1] for name in names(stack)][
            -len(functions):] == list(functions)

    assert share(under(burning, "names"), ends_with("names", "__init__", "測る", "burn")) > 0.97
    assert version == "3.9" or under(burning, "Wärme.測る")
    assert share(under(burning, "coroutines"),
                 ends_with("outer", "inner", "producer", "burn")) > 0.97
    assert "asyncio/base_events.py" in {frame.object for stack in burning for frame in stack}
    assert share(under(burning, "deep"), lambda stack: 200 < names(stack).count("deep") < 256 and
                 "[frames left out]" in (frame.function for frame in stack)) > 0.97
    assert under(burning, "crowd").total() > 100
    assert under(burning, "forks").total() > 140

    made = {frame for stack in burning for frame in stack if frame.function.startswith("made_")}
    assert len(made) > 100
    assert all(frame[:2] == (f"made_{frame.file[:-3]}", frame.file) and frame.line == 2
               for frame in made)


@pytest.mark.parametrize("version", ["3.9", "system", "3.14", "3.14t"])
def test_each_call_of_a_recursive_function_has_its_own_line(record, version):
    start = 1 + SHAPES.read_text().splitlines().index("    def even(depth):")
    turn = [("even", start + 4), ("odd", start + 7), ("even", start + 2), ("odd", start + 7)]
    burning = under(record(python(version), SHAPES, "turns"), "burn")
    assert share(burning, lambda stack: 2 * turn == [
        (frame.function.split(".")[-1], frame.line) for frame in stack
        if frame.file == str(SHAPES)]) > 0.97


def test_libpython_in_a_container(watch, cgroup, build, tmp_path):
    prefix = python("3.13").parents[1]
    embedder = build("python/embedder.c", f"-L{prefix}/lib", "-lpython3.13")
    (tmp_path / "lib").mkdir()
    # Its library exists only in its own mount namespace, and under a name that gives nothing away.
    script = f"""mount -t tmpfs none {tmp_path}/lib && cd {tmp_path}/lib &&
                 cp {prefix}/lib/libpython3.13.so.1.0 libsnake.so &&
                 export LD_PRELOAD=$PWD/libsnake.so PYTHONHOME={prefix} &&
                 {embedder} -c 'sum(range(10**7)); print("ready", flush=True); input()' &&
                 {embedder} {SPLIT} 800"""
    with watch("--spool", tmp_path / "spool", "--cpu-budget", "off") as agent:
        container = cgroup.start("unshare", "--pid", "--mount", "--fork", "sh", "-c", script)
        wait_for(lambda: agent.scrape().sum("function_samples_total", object="libsnake.so"),
                 "the library's samples")
        finish(container)
    assert_split(sum(map(stacks_of, (tmp_path / "spool").glob("*.skid")), collections.Counter()),
                 800)


def test_short_scripts_have_their_frames_from_the_first_sample(watch, cgroup):
    script = "def brief():\n for _ in range(500000): pass\nbrief()"
    with watch("--frequency", "99") as agent:
        cgroup.run(SYSTEM, "-c", "sum(range(10**7))")
        agent.settle()
        cgroup.run("sh", "-c", 'for _ in $(seq 100); do "$@"; done', "sh", SYSTEM, "-SIc", script)
        leaves = agent.settle().by("function")
    # The loop itself is the leaf only where it had no frame to give that place to.
    assert leaves["brief"] >= 5 and leaves[LOOP] <= 1 + leaves["brief"] / 10, leaves


def test_frames_show_where_the_native_stack_is_broken(record):
    stacks = record(SYSTEM, SPLIT, "2000", options=["--stacks", "frame-pointers"])
    assert share(under(stacks, "burn"),
                 lambda stack: names(stack)[:2] == ["<module>", "work"]) > 0.97
    assert under(stacks, "burn").total() > 500


def test_an_unknown_version_has_native_frames_and_says_why(record, tmp_path):
    future = Path(shutil.copy(python("3.14"), tmp_path / "python-next"))
    # In the first segments of this program, an address is also an offset in the file.
    address = int(re.search(r"(\w+) R Py_Version", run("nm", "-D", future))[1], 16)
    with future.open("r+b") as file:
        file.seek(address)
        assert file.read(4)[2:] == bytes([14, 3])
        file.seek(address)
        file.write(struct.pack("<I", 0x031400f0))
    prefix = python("3.14").parents[1]
    stacks = record("env", f"PYTHONHOME={prefix}", future, SPLIT, "200")
    assert under(stacks, LOOP).total() > 200 and not any(map(interpreted, stacks))
    why = "Python functions are not shown, since it is Python 3.20, and only 3.9 to 3.14 are known"
    assert len(re.findall(f"python-next: {why}", record.log)) == 1
    assert why.encode() in decode(tmp_path / "python.skid")["strings"]


def test_a_process_that_lies_spoils_only_its_own_frames(record, tmp_path):
    liar = " ".join(map(str, build_inside("3.13", tmp_path)))
    stacks = record("sh", "-c", f"{liar} lie & {python('3.13')} {SPLIT} 800; wait $!")
    assert_split(stacks, 800)
    lying = under(stacks, "lying")
    assert lying.total() > 400
    assert 256 < max(map(len, lying)) < 300
    assert {name for stack in lying for name in names(stack)} <= {"<module>", "lie"}


def test_a_flood_of_functions_takes_bounded_memory_and_spares_the_samples(watch, cgroup):
    def peak_kb():
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{agent.pid}/status").read_text())[1])

    with watch("--cpu-budget", "off", binary=SKIDLESS) as agent:
        agent.settle()
        Path(f"/proc/{agent.pid}/clear_refs").write_text("5")
        before = peak_kb()
        with subprocess.Popen([SYSTEM, SHAPES, "flood"], preexec_fn=cgroup.enter) as flood:
            assert flood.wait(TIMEOUT) == 0
        agent.settle()
        cgroup.run(SYSTEM, SPLIT, "400")
        scrape = agent.settle()
        assert peak_kb() - before < 40000
    assert scrape.sum("dropped_total", reason="name_code_lost") > 0
    assert scrape.sum("dropped_total", reason="sample_ring_full") < scrape.sum("samples_total") / 20
    assert scrape.sum("function_samples_total", object="split.py", function="burn") > 100
