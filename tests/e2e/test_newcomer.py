"""The commands that a newcomer runs first. Each starts a sandbox of its own."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox import programs
from sandbox.cluster import REPOSITORY
from sandbox.waiting import wait_for


@pytest.fixture(autouse=True)
def as_under_make(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY / "tools"))


def test_the_demo_tells_its_story_and_ends():
    story = subprocess.check_output([sys.executable, "tools/demo.py"], text=True)
    scenes = [
        r"muster plan",
        r"train-a-2 +Running +gpu-\d",
        r"train-b-0 +Pending +<none>",
        r"Why train-b waits: [^\n]*nvidia.com/gpu",
        r"train-b-2 +Running +gpu-\d",
        r"busybox-pg +Running +default +200m +256Mi +busybox1,busybox2,busybox3",
        r"tune-\d-\w+ +dra-\d +gpu-\d,gpu-\d,nic-\d",
        r"gone again",
    ]
    assert re.search(".*".join(scenes), story, re.DOTALL), story


def test_the_sandbox_serves_kubectl_until_it_is_stopped():
    command = [sys.executable, "-m", "sandbox", "--nodes=3", "--no-controllers"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            greeting = ""
            while "Ctrl-C" not in greeting:
                line = sandbox.stdout.readline()
                assert line, greeting
                greeting += line
            kubeconfig = Path(re.search(r"KUBECONFIG=(\S+)", greeting)[1])

            def kubectl(*arguments):
                environment = {**os.environ, "KUBECONFIG": str(kubeconfig), "HOME": str(kubeconfig.parent)}
                return subprocess.check_output([programs.require("kubectl"), *arguments], env=environment, text=True)

            kubectl("apply", "-f", "examples/demo/gangs.yaml")
            wait_for(lambda: kubectl("get", "pods").count("Running") == 3, "one gang to run")
        finally:
            sandbox.send_signal(signal.SIGTERM)
    assert not kubeconfig.parent.exists()
