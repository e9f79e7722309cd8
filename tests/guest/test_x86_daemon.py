# SPDX-License-Identifier: GPL-2.0-only
"""The daemon under what takes a sysctl or CPU hotplug, on Debian's stock kernels."""

import os
import re
import shutil

import pytest
from agent_rig import boot, build
from harness import Scrape

KERNELS = os.environ.get("SKIDLESS_STOCK_KERNELS", "5.10 6.12").split()
FREQUENCY = 1000
SYS_ADMIN = 1 << 21

SCRIPT = f"""
echo 2 >/proc/sys/kernel/perf_event_paranoid
start
section 'paranoid 2'; cat /proc/$agent/status
stop

echo 3 >/proc/sys/kernel/perf_event_paranoid
echo 1 >/proc/sys/kernel/unprivileged_bpf_disabled || true
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 'frequency = 200' >conf
start --config conf
echo 1 >/sys/devices/system/cpu/cpu1/online
while [ $(total function_samples.*spinner) -lt 50 ]; do taskset 2 ./spin 500; done
echo 'frequency = {FREQUENCY}' >conf
kill -HUP $agent
until grep -q reloaded log; do kill -0 $agent; sleep 0.2; done
section 'paranoid 3'; cat /proc/$agent/status

# These scrapes do not wait for their batch, and only frequent ones keep batches short.
reach 1 sampling_enabled
for second in 1 2 3 4; do scrape >/dev/null; sleep 1; done
section before; scrape

# The limit can be written only while the kernel may also lower it by itself.
echo 99 >/proc/sys/kernel/perf_cpu_time_max_percent
echo 1 >/proc/sys/kernel/perf_event_max_sample_rate
reach {25 * FREQUENCY} sample_throttled
section after; scrape
section health; wget -qO- http://127.0.0.1:9731/healthz
section log; cat log
stop
echo 100000 >/proc/sys/kernel/perf_event_max_sample_rate

echo 0 >/proc/sys/kernel/perf_event_mlock_kb
section 'locked memory'
! (ulimit -l 0; ./setpriv --bounding-set=-ipc_lock,-sys_resource skidless run 2>&1)

mount -t securityfs none /sys/kernel/security
echo confidentiality >/sys/kernel/security/lockdown
section lockdown; ! skidless run 2>&1
"""


@pytest.fixture(scope="module", params=KERNELS)
def guest(request, tmp_path_factory):
    spin = build("x86_64", tmp_path_factory.mktemp("x86") / "spin", "spin.c", "-DNAME=spinner")
    return {"kernel": request.param,
            **boot("x86_64", ["--kernel", request.param], [spin, shutil.which("setpriv")], SCRIPT)}


def holds_sys_admin(status, kind):
    return bool(int(re.search(rf"^Cap{kind}:\t(.*)", status, re.M)[1], 16) & SYS_ADMIN)


def test_sys_admin_is_kept_only_where_the_sysctl_demands_it(guest):
    assert not holds_sys_admin(guest["paranoid 2"], "Prm")
    assert holds_sys_admin(guest["paranoid 3"], "Prm")
    assert not holds_sys_admin(guest["paranoid 3"], "Eff")


def test_hotplug_and_reload_work_after_the_drop(guest):
    scrape = Scrape(guest["before"])
    assert scrape.sum("function_samples_total", function="spinner") >= 50
    assert scrape.sum("online_cpus") == 2
    assert scrape.sum("config_last_reload_successful") == 1


def test_throttling_is_reported_and_the_books_balance(guest):
    before, after = Scrape(guest["before"]), Scrape(guest["after"])

    def increase(family):
        return after.sum(family) - before.sum(family)

    assert increase("throttles_total") > 100
    assert after.sum("source_info", source="full-rate", state="unavailable") == 1
    assert guest["log"].count("perf_event_max_sample_rate") == 1
    assert guest["health"] == "ok\n"

    # The time is read every third window, and so may lag by 5 s over the two CPUs.
    seconds = increase("sampling_enabled_seconds_total")
    assert increase("samples_total") < seconds * FREQUENCY / 2
    assert (increase("samples_total") + increase("dropped_total")) / FREQUENCY == \
        pytest.approx(seconds, abs=6, rel=0.2)


def test_rings_that_cannot_be_locked_are_named_as_the_cause(guest):
    if guest["kernel"] == "5.10":
        pytest.skip("there the BPF maps count as locked memory too, and fail first")
    assert "add CAP_IPC_LOCK" in guest["locked memory"]


def test_lockdown_is_named_as_the_cause(guest):
    assert "the kernel is in lockdown" in guest["lockdown"]
