"""Headless Chromium, driven over the DevTools protocol on a pipe."""

import base64
import itertools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from sandbox.waiting import wait_for

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]
# Chromium reads commands from descriptor 3 and answers on 4.
WITH_PIPES = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'


class Browser:
    """One tab. `requests` and `errors` tell what the page has fetched, and complained of, since it was opened."""

    def __init__(self):
        program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        assert program, "chromium is not on PATH; install it, or name another build in $CHROMIUM"
        self._profile = tempfile.TemporaryDirectory(prefix="muster-browser-", ignore_cleanup_errors=True)
        flags = [*FLAGS, f"--user-data-dir={self._profile.name}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        command = ["sh", "-c", WITH_PIPES, "sh", program, *flags, "about:blank"]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ids = itertools.count(1)
        self._unread = b""
        self._session = {}
        self.requests, self.errors = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.communicate()  # It exits when its input ends.
        self._profile.cleanup()

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._child.stdout.read1(1 << 20)
            assert chunk, "Chromium has exited"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def _note(self, method, event):
        if method == "Network.requestWillBeSent":
            self.requests.append(event["request"]["url"])
        elif method == "Runtime.exceptionThrown":
            self.errors.append(event["exceptionDetails"])
        elif method == "Log.entryAdded" and event["entry"]["level"] == "error":
            self.errors.append(event["entry"])

    def call(self, method, **params):
        command = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._child.stdin.write(json.dumps(command).encode() + b"\0")
        self._child.stdin.flush()
        while (message := self._receive()).get("id") != command["id"]:
            self._note(message.get("method"), message.get("params"))
        assert "error" not in message, message
        return message["result"]

    def open(self, url, width=1440, height=900, scale=1, scheme="light"):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Page.navigate", url="about:blank")
        self.wait("location.href == 'about:blank'")
        self.requests, self.errors = [], []
        self.call("Page.navigate", url=url)
        self.wait("location.href != 'about:blank' && document.readyState == 'complete'")

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer["exceptionDetails"]
        return answer["result"].get("value")

    def wait(self, script):
        """Until the script gives something true, which is returned."""
        return wait_for(lambda: self.evaluate(script), script)

    def text(self, selector="body"):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.innerText ?? ''")

    def wait_text(self, part, selector="body"):
        wait_for(lambda: part in self.text(selector), f"{part!r} in {selector}")

    def mouse(self, x, y, click=False):
        for kind in ["mouseMoved", *(["mousePressed", "mouseReleased"] if click else [])]:
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left" if click else "none", clickCount=1)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
