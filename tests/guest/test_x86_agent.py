# SPDX-License-Identifier: GPL-2.0-only
"""The agent on Debian's stock kernels, and under changes to the whole machine."""

import os
import re

import pytest
from agent_rig import boot, build
from harness import Scrape, assert_mostly
from perfdata import Recording, branch

KERNELS = os.environ.get("SKIDLESS_STOCK_KERNELS", "5.10 6.12").split()

SCRIPT = """
# within CGROUP COMMAND...
within() { mkdir -p $1; sh -c 'echo 0 >$0/cgroup.procs && exec "$@"' "$@"; }
spun='function_samples.*spinner'

section release; uname -r
section replay; skidless replay --edges --table-slots 2 perf.data

skidless record --frequency 499 -o stacks.skid -- ./busy -n 3000 >/dev/null
section stacks; skidless export --format folded stacks.skid

echo 0 >/sys/devices/system/cpu/cpu1/online
start --frequency 499
reach 100 $spun within /sys/fs/cgroup/system.slice/web.service ./spin 500
section v2; scrape

echo 1 >/sys/devices/system/cpu/cpu1/online
reach 100 $spun.*cold taskset 2 ./cold 500
echo 0 >/sys/devices/system/cpu/cpu1/online; echo 1 >/sys/devices/system/cpu/cpu1/online
reach 100 $spun.*back taskset 2 ./back 500
section hotplug; scrape

reach 1500 'function_samples.*object="ratio"' ./ratio 1500
section ratio; scrape

# From Linux 7.3 on, user space gets only a few of the kernel's algorithms by default.
[ ! -e /proc/sys/crypto/af_alg_restrict ] || echo 0 >/proc/sys/crypto/af_alg_restrict
reach 100 'function_samples.*object="\\\\[wp512' ./hash wp512
section module; scrape

section before-jumps; scrape
for jump in ahead:$(($(date +%s) + 86400 * 365)) behind:1000000000; do
    date -s @${jump#*:} >/dev/null
    reach 100 $spun.*${jump%:*} ./${jump%:*} 500
    section ${jump%:*}; scrape
done
stop

echo 2 >/proc/sys/kernel/kptr_restrict
start --frequency 499
reach 100 $spun ./spin 500
section restricted; scrape
section restricted-log; cat log
stop
echo 0 >/proc/sys/kernel/kptr_restrict

umount /sys/fs/cgroup; mount -t tmpfs tmpfs /sys/fs/cgroup
cd /sys/fs/cgroup; mkdir systemd pids unified; cd
mount -t cgroup -o pids cgroup /sys/fs/cgroup/pids
mkdir -p /sys/fs/cgroup/pids/docker
start --frequency 499 --cgroup /sys/fs/cgroup/pids/docker
./cold 500
reach 100 $spun within /sys/fs/cgroup/pids/docker/$(seq 8 | sha256sum | cut -c-64) ./spin 500
section v1; scrape
stop

mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd
mount -t cgroup2 cgroup2 /sys/fs/cgroup/unified
start --frequency 499
reach 100 $spun.*cold within /sys/fs/cgroup/systemd/system.slice/old.service ./cold 500
reach 100 $spun.*back within /sys/fs/cgroup/unified/system.slice/new.service ./back 500
section hybrid; scrape
stop
"""


@pytest.fixture(scope="module", params=KERNELS)
def kernel(request):
    return request.param


@pytest.fixture(scope="module")
def guest(kernel, tmp_path_factory):
    directory = tmp_path_factory.mktemp("x86")
    recording = Recording()
    recording.sample(branches=[branch(source, 1, True) for source in range(1, 257)])
    files = [recording.save(directory), build("x86_64", directory / "hash", "hash.c"),
             build("x86_64", directory / "ratio", "ratio.c"),
             build("x86_64", directory / "busy", "busy.c")]
    for name in ("spin", "cold", "back", "ahead", "behind"):
        files.append(build("x86_64", directory / name, "spin.c", f"-DNAME=spinner_{name}"))
    return boot("x86_64", ["--kernel", kernel, "--module=algif_hash", "--module=wp512"],
                files, SCRIPT)


def services(text, function):
    return set(Scrape(text).by("service", function=function))


def test_replay_counts_a_deep_stack_whole(guest):
    assert guest["replay"].splitlines() == [f"{source:x} 1 1 1" for source in range(1, 257)]


def test_stacks_are_whole_in_user_code_and_in_the_kernel(guest):
    stacks = [line.rsplit(" ", 1)[0] for line in guest["stacks"].splitlines()]
    in_steps = [stack for stack in stacks if re.search(r";step_\d+$", stack)]
    whole = [stack for stack in in_steps if re.search(r";main(;step_\d+){1,8}$", stack)]
    assert len(whole) > max(20, 0.9 * len(in_steps))
    assert any(re.search(r";do_syscall_64;.*;path_openat", stack) for stack in stacks)


def test_time_spent_three_to_one_shows_as_75_percent(guest, kernel):
    assert guest["release"].startswith(f"{kernel}.")
    functions = Scrape(guest["ratio"]).by("function", object="ratio")
    print(f"{guest['release'].strip()}: {functions}")
    assert functions["heavy"] / functions.total() == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize("earlier, later", [("before-jumps", "ahead"), ("ahead", "behind")])
def test_a_clock_jump_loses_no_series_and_no_name(guest, earlier, later):
    before, after = Scrape(guest[earlier]), Scrape(guest[later])
    fallen = {key for key, count in before.series.items()
              if key[0].endswith("_total") and after.series.get(key, -1) < count
              and not key[0].startswith("function_")}
    assert not fallen
    assert after.sum("function_samples_total", function="heavy") >= 1000
    assert_mostly(after.by("function", object=later), f"spinner_{later}", share=0.5)


def test_a_virtual_machine_is_named_as_the_reason_for_no_branches(guest):
    [(labels, _)] = Scrape(guest["v2"]).select("source_info", source="branch-records")
    assert labels["state"] == "unavailable" and "virtual machine" in labels["reason"]


def test_kernel_functions_are_named(guest):
    kernel = Scrape(guest["v2"]).by("function", object="[kernel]")
    assert kernel.total() > 20 and kernel["unknown"] <= 0.05 * kernel.total()


def test_module_functions_are_named(guest):
    functions = Scrape(guest["module"]).by("function", object="[wp512]")
    assert "wp512_process_buffer" in functions.most_common(1)[0][0], functions


def test_a_cpu_is_sampled_whenever_it_is_online(guest):
    functions = Scrape(guest["hotplug"]).by("function")
    assert functions["spinner_cold"] >= 100 and functions["spinner_back"] >= 100


def test_hidden_kernel_addresses_leave_samples_unnamed_and_it_says_why(guest):
    scrape = Scrape(guest["restricted"])
    assert set(scrape.by("function", object="[kernel]")) == {"unknown"}
    assert scrape.sum("source_info", source="kernel-symbols", state="unavailable") == 1
    assert "kptr_restrict" in guest["restricted-log"]


def test_cgroup_v2(guest):
    assert services(guest["v2"], "spinner_spin") == {"web.service"}


def test_cgroup_v1_names_and_filters(guest):
    [service] = services(guest["v1"], "spinner_spin")
    assert service.startswith("container-")
    assert services(guest["v1"], "spinner_cold") == set()


def test_hybrid_cgroups(guest):
    assert services(guest["hybrid"], "spinner_cold") == {"old.service"}
    assert services(guest["hybrid"], "spinner_back") == {"new.service"}
