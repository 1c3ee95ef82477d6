"""Headless Chromium, driven over the DevTools protocol on a pipe, and Firefox, over WebDriver BiDi."""

import base64
import itertools
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import websocket

from sandbox.processes import Supervisor
from sandbox.programs import require_npm_package
from sandbox.waiting import wait_for

AXE = "axe-core@4.14.1"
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
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,  # It has no business with any other host.
    "network.proxy.type": 0,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "ui.systemUsesDarkTheme": 1,
}
# As Chromium and as WebDriver number them.
KEYS = {"Tab": (9, "\ue004"), "Enter": (13, "\ue006"), "ArrowRight": (39, "\ue014"), "ArrowDown": (40, "\ue015")}
PHONE = {"width": 375, "height": 700}


class Browser:
    """One tab. `requests` and `errors` tell what the page has fetched, and complained of, since it was opened.

    Chromium shows the light theme and Firefox the dark one, so that a test in both covers both.
    """

    def __enter__(self):
        return self

    def open(self, url, width=1440, height=900):
        self._navigate("about:blank")
        self.wait("location.href == 'about:blank'")
        self.resize(width, height)
        self.requests, self.errors = [], []
        self._navigate(url)
        self.wait("location.href != 'about:blank' && document.readyState == 'complete'")

    def wait(self, script):
        """Until the script gives something true, which is returned."""
        return wait_for(lambda: self.evaluate(script), script)

    def text(self, selector="body"):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.innerText ?? ''")

    def wait_text(self, part, selector="body"):
        try:
            wait_for(lambda: part in self.text(selector), f"{part!r} in {selector}")
        except TimeoutError as error:
            error.add_note(f"It says {self.text(selector)!r}, and the errors are {self.errors}")
            raise

    def box(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def spills(self):
        return self.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")

    def violations(self):
        """Of all the rules that axe-core applies by default."""
        if not self.evaluate("'axe' in window"):
            self.evaluate((require_npm_package(AXE) / "axe.min.js").read_text() + ";0")
        return self.evaluate("""axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) =>
            violations.flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)))""")


class Chromium(Browser):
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
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "light"}])
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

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

    def _navigate(self, url):
        self.call("Page.navigate", url=url)

    def resize(self, width, height, scale=1):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale, mobile=False
        )

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer["exceptionDetails"]
        return answer["result"].get("value")

    def press(self, key):
        event = {"key": key, "windowsVirtualKeyCode": KEYS[key][0], "text": "\r" if key == "Enter" else ""}
        for kind in "keyDown", "keyUp":
            self.call("Input.dispatchKeyEvent", type=kind, **event)

    def mouse(self, x, y, click=False):
        for kind in ["mouseMoved", *(["mousePressed", "mouseReleased"] if click else [])]:
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left" if click else "none", clickCount=1)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


class Firefox(Browser):
    def __init__(self):
        program = shutil.which(os.environ.get("FIREFOX", "firefox-esr")) or shutil.which("firefox")
        assert program, "firefox-esr is not on PATH; install it, or name another build in $FIREFOX"
        self._supervisor = Supervisor()
        profile = self._supervisor.folder
        lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in FIREFOX_PREFERENCES.items()]
        (profile / "user.js").write_text("\n".join(lines))
        command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
        child = self._supervisor.start(command, {"HOME": str(profile)})
        address = child.wait_until(lambda: re.search(r"(ws://\S+)\n", child.log()), "Firefox's address")[1]
        self._socket = websocket.create_connection(
            f"{address}/session", suppress_origin=True, http_no_proxy=["127.0.0.1"]
        )
        self._ids = itertools.count(1)
        self.requests, self.errors = [], []
        self.call("session.new", capabilities={})
        tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"], contexts=[tab])
        self._tab = {"context": tab}

    def __exit__(self, *_):
        self._socket.shutdown()
        self._supervisor.close()

    def call(self, method, **params):
        command = {"id": next(self._ids), "method": method, "params": params}
        self._socket.send(json.dumps(command))
        while (message := json.loads(self._socket.recv())).get("id") != command["id"]:
            if message["method"] == "network.beforeRequestSent":
                self.requests.append(message["params"]["request"]["url"])
            elif message["params"]["level"] == "error":
                self.errors.append(message["params"])
        assert "error" not in message, message
        return message["result"]

    def _navigate(self, url):
        self.call("browsingContext.navigate", url=url, wait="complete", **self._tab)

    def resize(self, width, height):
        self.call("browsingContext.setViewport", viewport={"width": width, "height": height}, **self._tab)

    def evaluate(self, script):
        answer = self.call("script.evaluate", expression=script, target=self._tab, awaitPromise=True)
        assert answer["type"] == "success", answer
        return _plain(answer["result"])

    def _act(self, kind, *actions):
        self.call("input.performActions", actions=[{"type": kind, "id": kind, "actions": actions}], **self._tab)

    def press(self, key):
        self._act("key", *({"type": kind, "value": KEYS[key][1]} for kind in ("keyDown", "keyUp")))

    def mouse(self, x, y, click=False):
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp") if click]
        self._act("pointer", {"type": "pointerMove", "x": round(x), "y": round(y)}, *presses)


def _plain(remote):
    if remote["type"] == "array":
        return [_plain(item) for item in remote["value"]]
    if remote["type"] == "object":
        return {key: _plain(value) for key, value in remote["value"]}
    return remote.get("value")
