# SPDX-License-Identifier: GPL-2.0-only
"""The daemon: what it counts, what it serves, and how it stops."""

import json
import platform
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from harness import (HTTP, ROOT, SANITIZED, SKIDLESS, Agent, assert_mostly, attempt, finish, run,
                     wait_for)


def test_time_spent_three_to_one_shows_as_75_percent(build, profile):
    functions = profile(build("ratio.c"), "2000").by("function", object="ratio")
    assert functions.total() > 1500
    assert functions["heavy"] / functions.total() == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize("slots", ["8192", "2"])
def test_no_sample_is_lost_or_counted_twice(build, watch, cgroup, slots):
    program = build("ratio.c")
    with watch("--table-slots", slots) as agent:
        cgroup.run(program, "1000")
        scrape = agent.settle()
    samples = scrape.sum("samples_total")
    assert samples == pytest.approx(999, rel=0.15)
    assert scrape.sum("function_samples_total") == samples
    assert scrape.sum("function_events_total") == samples * (10**9 // 999)
    # What the kernel skips or throttles is the whole machine's doing, whatever the filter.
    reasons = set(+scrape.by("reason", "dropped_total"))
    assert reasons - {"sample_skipped", "sample_throttled"} == {"sample_filtered"}


def test_every_event_is_counted_exactly_at_period_1(build, cgroup):
    program = build("system.c")
    with Agent("--event", "page-faults", "--period", "1", "--cgroup", cgroup.path) as agent:
        cgroup.run(program, "faults", "100000")

        def faults():
            run("true")
            return agent.scrape().sum("function_samples_total", event="page-faults",
                                      function="touch_pages")
        wait_for(lambda: faults() >= 100000, "all the faults")
        assert faults() == 100000


def test_pid_filter_takes_one_process_of_two(build, cgroup):
    wanted = cgroup.start(build("spin.c", name="wanted", output="wanted"), "wait")
    other = cgroup.start(build("spin.c", name="unwanted", output="unwanted"), "wait")
    with Agent("--frequency", "999", "--pid", wanted.pid) as agent:
        finish(other)
        finish(wanted)
        scrape = agent.settle()
    assert_mostly(scrape.by("function"), "wanted")
    assert "unwanted" not in scrape.text
    assert scrape.sum("dropped_total", reason="sample_filtered") > 200


def test_cgroup_filter_follows_a_restart_and_takes_descendants(build, cgroup):
    program = build("spin.c")
    service, sibling = cgroup.child("web.service"), cgroup.child("db.service")
    with Agent("--frequency", "999", "--cgroup", f"/{cgroup.name}/web.service") as agent:
        service.remove()
        service = cgroup.child("web.service")
        agent.settle()
        service.child("worker").run(program, "300")
        sibling.run(program, "300")
        services = agent.settle().by("service")
    assert_mostly(services, "web.service", share=1)


def test_exclusion_beats_inclusion_and_waits_for_its_cgroup(build, watch, cgroup):
    program = build("spin.c")
    wanted, early = cgroup.child("web.service"), cgroup.child("early.service")
    named = early.start(program, "wait")
    with watch("--exclude-cgroup", early.path, "--exclude-cgroup", f"{cgroup.name}/late.service",
               "--pid", named.pid) as agent:
        assert "late.service' yet" in agent.log
        late = cgroup.child("late.service")
        wait_for(lambda: agent.scrape().sum("source_info", source="cgroup-exclusion",
                                            state="active"), "the new cgroup to be found")
        finish(named, 200)
        for group in (late.child("worker"), wanted):
            group.run(program, "200")
        services = agent.settle().by("service")
    assert_mostly(services, "web.service", share=1)


def test_exclusion_alone_leaves_the_rest(build, cgroup):
    program = build("spin.c")
    secret, other = cgroup.child("secret.service"), cgroup.child("other.service")
    with Agent("--frequency", "999", "--max-series", "5000", "--exclude-cgroup",
               secret.path) as agent:
        secret.run(program, "200")
        other.run(program, "200")
        services = agent.settle().by("service")
    assert services["other.service"] > 100 and "secret.service" not in services


def test_kernel_and_vdso_functions_are_named(build, profile):
    program = build("system.c")
    kernel = profile(program, "kernel", "400").by("function", object="[kernel]")
    assert "chacha" in kernel.most_common(1)[0][0]
    assert kernel["unknown"] < 0.02 * kernel.total()

    vdso = profile(program, "vdso", "400").by("function", object="[vdso]")
    assert vdso.total() > 100
    # Some kernels do the work in a function that the vDSO does not export.
    assert vdso["clock_gettime"] and set(vdso) <= {"clock_gettime", "unknown"}


def test_missing_sources_are_reported_alike_everywhere():
    probe = json.loads(run(SKIDLESS, "probe", "--json"))
    table = run(SKIDLESS, "probe")
    with Agent() as agent:
        scrape = agent.settle()
    assert set(scrape.by("event", "samples_total")) == {event["event"] for event in probe["events"]}
    assert {"branch-records", "cycles"} <= {source["source"] for source in probe["sources"]}
    for source in probe["sources"]:
        assert scrape.sum("source_info", **source) == 1
        if source["state"] == "unavailable":
            assert source["reason"] in table
            assert agent.log.count(f"{source['source']}: {source['reason']}") == 1


def test_scrape_passes_promtool_and_has_process_metrics():
    with Agent(binary=SANITIZED) as agent:
        scrape = agent.settle()
    result = attempt("promtool", "check", "metrics", input=scrape.text)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    assert time.time() - 600 < scrape.sum("process_start_time_seconds") <= time.time() + 2
    assert 0 < scrape.sum("process_open_fds") < scrape.sum("process_max_fds")
    assert 1e6 < scrape.sum("process_resident_memory_bytes") < scrape.sum(
        "process_virtual_memory_bytes")
    assert scrape.sum("process_cpu_seconds_total") > 0


def test_routes():
    with Agent(binary=SANITIZED) as agent:
        assert agent.get("/healthz") == "ok\n"
        with HTTP.open(agent.url + "/metrics?unused=1") as response:
            assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        with pytest.raises(urllib.error.HTTPError, match="404"):
            agent.get("/nothing")
        with pytest.raises(urllib.error.HTTPError, match="405"):
            HTTP.open(agent.url + "/metrics", data=b"x")


def test_a_stalled_client_holds_up_nobody():
    with Agent() as agent:
        address = urllib.parse.urlsplit(agent.url)
        with socket.create_connection((address.hostname, address.port)) as stalled:
            stalled.sendall(b"GET /metrics HTTP/1.1\r\nHo")
            assert agent.settle().sum("samples_total") > 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly(number):
    agent = Agent(binary=SANITIZED)
    agent.process.send_signal(number)
    assert agent.process.communicate(timeout=60)[1] == b""
    assert agent.process.returncode == 0


def test_it_raises_a_low_descriptor_limit():
    with Agent(prefix=["prlimit", "--nofile=16:4096"]) as agent:
        assert agent.settle().sum("process_max_fds") == 4096


def test_prometheus_scrapes_make_run(build, cgroup, tmp_path):
    program = build("ratio.c")
    with socket.create_server(("127.0.0.1", 0)) as free:
        web = f"127.0.0.1:{free.getsockname()[1]}"

    def query(expression):
        url = f"http://{web}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
        try:
            rows = json.load(HTTP.open(url))["data"]["result"]
        except OSError:
            return 0
        return float(rows[0]["value"][1]) if rows else 0

    with Agent(command=["make", "-s", "-C", ROOT, "run",
                        "ARGS=--listen 127.0.0.1:0 --frequency 999 --max-series 5000"]) as agent:
        agent.pid = int(run("pgrep", "-x", "-P", str(agent.pid), "skidless"))
        (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
            "job_name": "skidless", "scrape_interval": "1s",
            "static_configs": [{"targets": [agent.url.removeprefix("http://")]}]}]}))
        with subprocess.Popen(["prometheus", "--config.file=prometheus.yml",
                               "--storage.tsdb.path=data", f"--web.listen-address={web}"],
                              cwd=tmp_path, stderr=subprocess.DEVNULL) as prometheus:
            try:
                cgroup.run(program, "1500")
                served = agent.settle().sum("function_samples_total", service=cgroup.name)
                ours = f'skidless_function_samples_total{{service="{cgroup.name}"'
                wait_for(lambda: query(f"sum({ours}}})") == served, "Prometheus to catch up")
                assert query("up") == 1
                assert query(f'sum({ours},function="heavy"}})') / served == pytest.approx(
                    0.75, abs=0.05)
            finally:
                prometheus.terminate()


def test_it_is_healthy_through_a_batch_that_nobody_waits_for(watch):
    with watch() as agent:
        for _ in range(17):
            time.sleep(1)
            assert agent.get("/healthz") == "ok\n"


@pytest.mark.skipif(platform.machine() != "x86_64" or
                    b"\0bpf_rdonly_cast\0" not in Path("/sys/kernel/btf/vmlinux").read_bytes(),
                    reason="direct loads are for x86-64, from Linux 6.2 on")
def test_the_programs_with_direct_loads_are_not_refused():
    """The agent would go on with the slower ones, and only libbpf's log would tell."""
    with Agent(prefix=["env", "SKIDLESS_DEBUG=1"]) as agent:
        assert agent.get("/healthz") == "ok\n"
    assert "failed to load" not in agent.log
