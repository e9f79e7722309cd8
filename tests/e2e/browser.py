# SPDX-License-Identifier: GPL-2.0-only
"""Headless Chromium, driven through the DevTools protocol on a pair of pipes."""

import base64
import contextlib
import itertools
import json
import os
import select
import signal
import subprocess

from harness import TIMEOUT, wait_for

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe"]


class Browser:
    """One tab. "events" collects what it says unasked."""

    def __init__(self, process):
        self.process, self.unread, self.events = process, b"", []
        self.numbers, self.session = itertools.count(1), {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1280, 860)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "Chromium is silent"
            piece = self.process.stdout.read(1 << 20)
            assert piece, "Chromium has ended"
            self.unread += piece
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **parameters):
        request = {"id": next(self.numbers), "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != request["id"]:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def said(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def each(self, selector, expression="it.textContent"):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(it => {expression})")

    def wait_for(self, selector, text):
        wait_for(lambda: any(text in found for found in self.each(selector)), f"{text} on the page")

    def click(self, selector):
        """With the mouse, so it fails if something else lies on top."""
        [box] = self.each(selector, "(it.scrollIntoView(), it.getBoundingClientRect().toJSON())")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)

    def choose(self, selector, value):
        self.each(selector,
                  f"(it.value = {json.dumps(value)}, it.dispatchEvent(new Event('change')))")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextlib.contextmanager
def browser(directory, url):
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    with subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-",
                           "chromium", *FLAGS, *sandbox, f"--user-data-dir={directory}/chromium"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          start_new_session=True) as process:
        try:
            tab = Browser(process)
            tab.call("Page.navigate", url=url)
            yield tab
        finally:
            os.killpg(process.pid, signal.SIGKILL)
