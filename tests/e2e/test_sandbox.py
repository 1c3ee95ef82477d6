"""The sandbox and the test harness, without Muster."""

import functools
import hashlib
import http.server
import io
import itertools
import json
import os
import signal
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import pytest

from sandbox import programs
from sandbox.client import ApiError
from sandbox.cluster import CRD, REPOSITORY
from sandbox.kubelet import EXIT_CODE_ON_DELETE, FAIL, HANG, RUN_SECONDS
from sandbox.objects import gang, namespace, node, pod, pod_group, priority_class, queue
from sandbox.waiting import wait_for

HOLD_A_CHILD = """
import json, signal
from sandbox.processes import Supervisor
signal.signal(signal.SIGINT, signal.default_int_handler)
supervisor = Supervisor()
print(json.dumps([supervisor.start(["sleep", "600"]).pid, str(supervisor.folder)]), flush=True)
signal.pause()
"""


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("death", [signal.SIGINT, signal.SIGKILL], ids=lambda death: death.name)
def test_nothing_outlives_the_parent(death):
    environment = {**os.environ, "PYTHONPATH": str(REPOSITORY / "tools")}
    command = [sys.executable, "-c", HOLD_A_CHILD]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, process_group=0) as parent:
        pid, folder = json.loads(parent.stdout.readline())
        assert is_alive(pid)
        os.killpg(parent.pid, death)
    wait_for(lambda: not is_alive(pid) and not Path(folder).exists(), "the child and its folder to go")


@pytest.fixture
def release(tmp_path):
    """A release of the program `tool`, served on loopback."""
    with tarfile.open(tmp_path / "tool.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("tool-1.0/tool")
        member.size = len(b"program")
        archive.addfile(member, io.BytesIO(b"program"))
    checksum = hashlib.sha256((tmp_path / "tool.tar.gz").read_bytes()).hexdigest()
    (tmp_path / "sums").write_text(f"{'0' * 64}  other.tar.gz\n{checksum}  tool.tar.gz\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield programs.Source("tool", url + "/{name}.tar.gz", url + "/sums")
        server.shutdown()


def test_without_conda_a_release_is_downloaded_once(release, tmp_path, monkeypatch):
    monkeypatch.setitem(programs.SOURCES, "tool", release)
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    monkeypatch.setenv("MUSTER_CACHE", str(tmp_path / "cache"))
    assert programs.require("tool").read_bytes() == b"program"
    (tmp_path / "tool.tar.gz").unlink()
    assert programs.require("tool") == tmp_path / "cache/bin/tool"


def test_a_download_with_the_wrong_checksum_is_not_kept(release, tmp_path):
    (tmp_path / "tool.tar.gz").write_bytes(b"damaged")
    with pytest.raises(programs.InstallError, match="checksum"):
        programs.install_release(release, tmp_path / "tool")
    assert not (tmp_path / "tool").exists()


def test_kubebuilder_assets_are_used(tmp_path, monkeypatch):
    (tmp_path / "etcd").touch(0o755)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    assert programs.require("etcd") == tmp_path / "etcd"


def test_kubelet_runs_ends_and_removes_pods(cluster):
    def phases():
        return {item["metadata"]["name"]: item["status"]["phase"] for item in cluster.api.items("Pod")}

    cluster.start_kubelet()
    cluster.create(
        node("n"),
        pod("unbound"),
        pod("hangs", nodeName="n", annotations={HANG: ""}),
        pod("leaves", nodeName="n", annotations={RUN_SECONDS: "soon"}),
        pod("succeeds", nodeName="n", annotations={RUN_SECONDS: "0"}),
        pod("fails", nodeName="n", annotations={RUN_SECONDS: "0.01", FAIL: ""}),
    )
    staying = {"unbound": "Pending", "hangs": "Running", "succeeds": "Succeeded", "fails": "Failed"}
    wait_for(lambda: phases() == {**staying, "leaves": "Running"})
    for name in ("hangs", "leaves"):
        cluster.api.delete("Pod", name, grace_s=None)
    wait_for(lambda: phases() == staying)


@pytest.mark.parametrize(
    ("annotations", "phase", "exit_code"),
    [({}, "Failed", 143), ({EXIT_CODE_ON_DELETE: "0"}, "Succeeded", 0), ({EXIT_CODE_ON_DELETE: "3"}, "Failed", 3)],
)
def test_a_deleted_pod_ends_before_it_goes(cluster, annotations, phase, exit_code):
    cluster.start_kubelet()
    cluster.create(node("n"), pod("p", nodeName="n", annotations=annotations))
    wait_for(lambda: cluster.pod("p")["status"]["phase"] == "Running")
    watch = cluster.api.watch("Pod", resourceVersion=cluster.pod("p")["metadata"]["resourceVersion"])
    cluster.api.delete("Pod", "p", grace_s=None)
    wait_for(lambda: not cluster.api.find("Pod", "p"))
    changes = itertools.takewhile(lambda event: event["type"] != "DELETED", watch)
    terminating, ended, *_ = (event["object"]["status"] for event in changes)
    assert (terminating["phase"], ended["phase"]) == ("Running", phase)
    assert ended["containerStatuses"][0]["state"]["terminated"]["exitCode"] == exit_code


def outcome(cluster, item):
    """The status that the kubelet gives a new pod."""
    cluster.create(item)
    name = item["metadata"]["name"]
    wait_for(lambda: cluster.pod(name)["status"]["phase"] != "Pending")
    return cluster.pod(name)["status"]


SETUP = {"name": "setup", "image": "busybox", "resources": {"requests": {"cpu": "1500m"}}}


@pytest.mark.parametrize(
    ("room", "asked", "resource", "figures"),
    [
        ({"cpu": 2}, {"cpu": "1001m"}, "cpu", "1001, used: 1000, capacity: 2000"),
        ({"cpu": 2}, {"initContainers": [SETUP]}, "cpu", "1500, used: 1000, capacity: 2000"),
        (
            {"cpu": 3},
            {"initContainers": [SETUP | {"restartPolicy": "Always"}]},
            "cpu",
            "2500, used: 1000, capacity: 3000",
        ),
        ({"memory": "2Ki"}, {"memory": "2k"}, "memory", "2000, used: 1024, capacity: 2048"),
        ({}, {"gpus": 2}, "nvidia.com/gpu", "2, used: 1, capacity: 2"),
        ({"pods": 1}, {}, "pods", "1, used: 1, capacity: 1"),
    ],
)
def test_a_pod_that_overfills_its_node_is_rejected(cluster, room, asked, resource, figures):
    cluster.create(node("n", gpus=2, **room))
    cluster.start_kubelet()
    first = pod("first", nodeName="n", memory="1Ki", gpus=1, annotations={HANG: ""})
    assert outcome(cluster, first)["phase"] == "Running"
    cluster.api.delete("Pod", "first", grace_s=None)  # It keeps its room while it terminates.
    status = outcome(cluster, pod("second", nodeName="n", **asked))
    assert (status["phase"], status["reason"]) == ("Failed", f"OutOf{resource}")
    assert status["message"] == f"Pod was rejected: Node didn't have enough resource: {resource}, requested: {figures}"
    cluster.set_phase("Succeeded", "first")
    assert outcome(cluster, pod("third", nodeName="n", **asked))["phase"] == "Running"


def test_every_test_gets_a_clean_cluster(cluster, baseline):
    held = pod("held", namespace="team", nodeName="n")
    held["metadata"]["finalizers"] = ["example.com/hold"]
    cluster.install_crd("volcano", status_subresource=True)
    cluster.install_crd("coscheduling")
    cluster.install_crd("hypernode")
    cluster.create(namespace("team"), node("n"), held, gang("g", 2), queue("q"), priority_class("high", 9))
    cluster.create(pod_group("accepted-by-volcano", 0))
    cluster.api.patch("Namespace", "default", {"metadata": {"labels": {"changed": "yes"}}})
    cluster.api.delete("ClusterRoleBinding", "muster-evict")

    baseline.restore()

    assert not [item for kind in ("Pod", "Node", "PodGroup", "Queue") for item in cluster.api.items(kind)]
    assert not cluster.api.find("Namespace", "team")
    assert not cluster.api.find("PriorityClass", "high")
    assert "changed" not in cluster.api.get("Namespace", "default")["metadata"]["labels"]
    assert cluster.api.find("ClusterRoleBinding", "muster-evict")
    assert {crd["spec"]["group"] for crd in cluster.api.items(CRD)} == {"scheduling.volcano.sh", "muster.scheduler"}
    with pytest.raises(ApiError, match="minMember"):
        cluster.create(pod_group("refused-by-ours", 0))
    cluster.create(namespace("team"), pod("again", namespace="team"))
