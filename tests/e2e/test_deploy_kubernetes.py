# SPDX-License-Identifier: GPL-2.0-only
"""The manifests, as far as they can be tested without a cluster.

Their arguments go to the real program, with the capabilities that they ask for, and their
relabelling to a real Prometheus.
"""

import json
import re

import kubelet
import yaml
from deploy_rig import DEPLOY, load, prometheus
from harness import SKIDLESS, Agent, run, wait_for

KUSTOMIZATION = load("kubernetes/kustomization.yaml")
OBJECTS = {item["kind"]: item for name in KUSTOMIZATION["resources"]
           for item in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())}

AGENT_POD = OBJECTS["DaemonSet"]["spec"]["template"]
COLLECT_POD = OBJECTS["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]
[AGENT], [COLLECT] = AGENT_POD["spec"]["containers"], COLLECT_POD["spec"]["containers"]
[ENDPOINT] = OBJECTS["PodMonitor"]["spec"]["podMetricsEndpoints"]


def test_the_objects_refer_to_each_other():
    assert {path.name for path in DEPLOY.glob("kubernetes/*")} == {
        "kustomization.yaml", *KUSTOMIZATION["resources"]}
    assert OBJECTS["Namespace"]["metadata"]["name"] == KUSTOMIZATION["namespace"]
    for kind in ("DaemonSet", "PodMonitor"):
        selector = OBJECTS[kind]["spec"]["selector"]["matchLabels"].items()
        assert selector <= AGENT_POD["metadata"]["labels"].items()
        assert not selector <= COLLECT_POD["metadata"]["labels"].items()

    [image], [port] = KUSTOMIZATION["images"], AGENT["ports"]
    assert run(SKIDLESS, "--version") == f"skidless {image['newTag']}\n"
    assert f"--listen=:{port['containerPort']}" in AGENT["args"]
    assert {ENDPOINT["port"], AGENT["livenessProbe"]["httpGet"]["port"],
            AGENT["readinessProbe"]["httpGet"]["port"]} == {port["name"]}
    for pod, container in ((AGENT_POD, AGENT), (COLLECT_POD, COLLECT)):
        assert container["image"] == image["name"]
        assert ({mount["name"] for mount in container["volumeMounts"]}
                == {volume["name"] for volume in pod["spec"]["volumes"]})
    assert (COLLECT_POD["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"]
            == OBJECTS["PersistentVolumeClaim"]["metadata"]["name"])


def test_the_images_default_command_is_valid():
    text = (DEPLOY / "Containerfile").read_text()
    entry, command = (json.loads(re.search(rf"^{key} (.*)", text, re.M)[1])
                      for key in ("ENTRYPOINT", "CMD"))
    assert entry == ["skidless"]
    run(SKIDLESS, *command, "--check-config")


def command_of(container, volume, replaced):
    """With the container's capabilities, and `volume` in place of its first mount."""
    capabilities = container["securityContext"]["capabilities"]
    assert capabilities["drop"] == ["ALL"]
    kept = "".join(f",+{name.lower()}" for name in capabilities.get("add", []))
    volume.mkdir()
    words = [word.replace(container["volumeMounts"][0]["mountPath"], str(volume))
             for word in container["args"]]
    for flag, value in replaced.items():
        [position] = [i for i, word in enumerate(words) if word.startswith(f"{flag}=")]
        words[position] = f"{flag}={value}"
    return ["setpriv", f"--bounding-set=-all{kept}", "--inh-caps=-all", SKIDLESS, *words]


def scrape_config(address):
    """What the Prometheus Operator makes of the PodMonitor, once it has found the pod."""
    def rules(key):
        return [{re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name): value
                 for name, value in rule.items()} for rule in ENDPOINT[key]]

    labels = {"__meta_kubernetes_pod_node_name": "node-1", "namespace": "skidless",
              "pod": "skidless-x7k2p", "container": AGENT["name"], "endpoint": ENDPOINT["port"]}
    return {"job_name": "podMonitor/skidless/skidless/0",
            "static_configs": [{"targets": [address], "labels": labels}],
            "relabel_configs": rules("relabelings"),
            "metric_relabel_configs": rules("metricRelabelings")}


def test_a_pods_samples_reach_prometheus_and_the_cron_job(build, cgroup, tmp_path):
    program, node = build("spin.c"), kubelet.Node(tmp_path)
    container = kubelet.under_systemd(cgroup)
    node.reveal_container("shop", "web-0", "app")
    command = [*node.prefix, *command_of(AGENT, tmp_path / "spool", {"--listen": "127.0.0.1:0"}),
               "--cgroup", cgroup.path, "--spool-interval=1s"]

    with (Agent(command=command) as agent,
          prometheus(tmp_path, [scrape_config(agent.url.removeprefix("http://"))]) as server):
        assert agent.get(AGENT["livenessProbe"]["httpGet"]["path"]) == "ok\n"

        def labels_of(group, service):
            group.run(program, "100")
            rows = server.query(f'sum without (event) (skidless_function_samples_total{{'
                                f'service="{service}", function="spinner_function"}})')
            return rows and rows[0][0]

        common = {"job": "skidless", "instance": "node-1", "object": "spin",
                  "function": "spinner_function"}
        assert wait_for(lambda: labels_of(container, "shop/web-0/app"), "the pod's series") == {
            **common, "service": "shop/web-0/app", "namespace": "shop", "pod": "web-0",
            "container": "app"}
        unit = cgroup.child("kubelet.service")
        assert wait_for(lambda: labels_of(unit, unit.name), "the unit's series") == {
            **common, "service": unit.name}

        collect = command_of(COLLECT, tmp_path / "profiles", {"--prometheus": server.url})

        def collected():
            run(*collect)
            return "shop/web-0/app" in run(SKIDLESS, "report", collect[-1])
        wait_for(collected, "the pod's samples in the fleet's profile")
