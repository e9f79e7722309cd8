# SPDX-License-Identifier: GPL-2.0-only
"""A real Prometheus on loopback, for the files in deploy/."""

import contextlib
import json
import re
import subprocess
import urllib.error
import urllib.parse

import yaml
from harness import HTTP, ROOT, TIMEOUT, wait_for

DEPLOY = ROOT / "deploy"


def load(name):
    return yaml.safe_load((DEPLOY / name).read_text())


class Prometheus:
    def __init__(self, url):
        self.url = url

    def get(self, path, **parameters):
        url = f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with HTTP.open(url, timeout=TIMEOUT) as response:
                return json.load(response)["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read()}") from None

    def query(self, expression):
        """The labels and value of each series."""
        return [(row["metric"], float(row["value"][1]))
                for row in self.get("query", query=expression)["result"]]


@contextlib.contextmanager
def prometheus(directory, scrape_configs, rule_files=()):
    config, log = directory / "prometheus.yml", directory / "prometheus.log"
    config.write_text(yaml.safe_dump({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(file) for file in rule_files], "scrape_configs": scrape_configs}))
    with log.open("w") as output, subprocess.Popen(
            ["prometheus", f"--config.file={config}", f"--storage.tsdb.path={directory}/data",
             "--web.listen-address=127.0.0.1:0"], stderr=output) as process:
        def address():
            assert process.poll() is None, log.read_text()
            text = log.read_text()
            return "ready to receive" in text and re.search(r'"Listening on".* address=(\S+)', text)
        try:
            yield Prometheus(f"http://{wait_for(address, 'Prometheus')[1]}")
        finally:
            process.kill()
