# SPDX-License-Identifier: GPL-2.0-only
"""What a process puts where the agent looks for its debug file, or for its JIT map."""

import os
import stat
import subprocess

import pytest
from harness import TIMEOUT, assert_mostly, finish, run

USER = 4242


def sparse(size):
    def make(path):
        path.touch()
        os.truncate(path, size)
    return make


def zero_device(path):
    os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(1, 5))


OBSTACLES = {
    "fifo": os.mkfifo,
    "device": zero_device,
    "directory": os.mkdir,
    "loop": lambda path: path.symlink_to(path.name),
    "terabyte": sparse(2**40),
    "just-under-the-limit": sparse(255 * 2**20),
}


def split_debug(build, tmp_path, name, *flags):
    """A stripped program, and the debug file that it names."""
    program, debug = build("spin.c", *flags, output=name), tmp_path / f"{name}.debug"
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    return program, debug


def spin_all(agent, cgroup, programs):
    for program in programs:
        cgroup.run(program, "200")
    return agent.settle()


def test_obstacles_as_debug_files(build, watch, cgroup, tmp_path):
    programs = []
    for name, make in OBSTACLES.items():
        program, debug = split_debug(build, tmp_path, name, "-rdynamic")
        debug.unlink()
        make(debug)
        programs.append(program)
    with watch() as agent:
        scrape = spin_all(agent, cgroup, programs)
    for name in OBSTACLES:
        assert_mostly(scrape.by("function", object=name), "spinner_function")
    assert "parser" not in agent.log


def test_a_link_does_not_disclose_a_private_debug_file(build, watch, cgroup, tmp_path):
    programs = []
    for name, mode in ("private", 0o600), ("public", 0o644):
        program, debug = split_debug(build, tmp_path, name)
        debug.chmod(mode)
        debug.symlink_to(debug.rename(tmp_path / f"{name}.of-root"))
        os.chown(program, USER, USER)
        programs.append(program)
    with watch() as agent:
        scrape = spin_all(agent, cgroup, programs)
    assert_mostly(scrape.by("function", object="public"), "spinner_function")
    assert_mostly(scrape.by("function", object="private"), "unknown", share=1)


@pytest.fixture
def jit(build, cgroup, tmp_path):
    """Starts a user's process that runs generated code, with a /tmp of its own.

    Returns it, still waiting for finish(), and the path of its map file, which names "secret".
    """
    program, started = build("jit.c"), []

    def start(name):
        private = tmp_path / name
        private.mkdir()
        private.chmod(0o777)
        process = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c",
             f"exec 3<{program} && mount --bind {private} /tmp && exec setpriv --reuid={USER} "
             f"--regid={USER} --clear-groups /dev/fd/3 wait secret"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            preexec_fn=cgroup.child(f"{name}.service").enter)
        started.append(process)
        assert process.stdout.readline() == "ready\n"
        return process, private / f"perf-{process.pid}.map"

    yield start
    for process in started:
        process.kill()
        process.wait(TIMEOUT)


def jit_functions(scrape, name):
    return scrape.by("function", service=f"{name}.service", object="[jit]")


def test_obstacles_as_jit_maps(build, watch, cgroup, jit):
    with watch() as agent:
        for name, make in OBSTACLES.items():
            process, path = jit(name)
            path.unlink()
            make(path)
            finish(process, 200)
        scrape = spin_all(agent, cgroup, [build("spin.c")] * 2)
    for name in OBSTACLES:
        assert_mostly(jit_functions(scrape, name), "unknown", share=1)
    assert_mostly(scrape.by("function", object="spin"), "spinner_function")
    assert "parser" not in agent.log


def test_a_jit_map_does_not_disclose_another_file(watch, jit):
    def give(path, owner, mode):
        os.chown(path, owner, owner)
        path.chmod(mode)

    def link(path):
        give(path, 0, 0o644)
        path.symlink_to(path.rename(path.with_name("other")).name)

    cases = {
        "own": (lambda path: give(path, USER, 0o600), "secret"),
        "public-of-root": (lambda path: give(path, 0, 0o644), "secret"),
        "private-of-root": (lambda path: give(path, 0, 0o600), "unknown"),
        "of-another-user": (lambda path: give(path, USER + 1, 0o644), "unknown"),
        "link": (link, "unknown"),
    }
    with watch() as agent:
        for name, (change, _) in cases.items():
            process, path = jit(name)
            change(path)
            finish(process, 200)
        scrape = agent.settle()
    for name, (_, function) in cases.items():
        assert_mostly(jit_functions(scrape, name), function, share=1)
