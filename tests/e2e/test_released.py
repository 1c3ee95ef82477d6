"""What a release stored still opens whole, and today's program runs under that release's roles and CRDs.

The files in released/ are never edited. Each snapshot was written by that release's own `muster snapshot`.
"""

import ctypes
import json
from datetime import datetime
from pathlib import Path

import pytest
import yaml

from sandbox.cluster import CRDS, Sandbox
from sandbox.objects import gang, members, node, nodes, pod, priority_class
from support.cluster import Cluster
from support.program import bound_by, example, plan, run

RELEASE = Path(__file__).parent / "released" / "0.1.0"
START = "muster.scheduler/start"
STORED = list(yaml.safe_load_all((RELEASE / "objects.yaml").read_text()))


def around_the_stored_objects():
    """Nodes and pods for them. Only the rack `large` has room for all of `train`."""
    worker = {"annotations": {"volcano.sh/task-spec": "worker"}, "priorityClassName": "high"}
    return [
        priority_class("high", 1000),
        nodes(2, "large", cpu=2, labels={"example.com/rack": "large"}),
        nodes(2, "small", cpu=3, labels={"example.com/rack": "small"}, pods=1),
        node("spare", cpu=3, labels={"example.com/rack": "spare"}),
        members("train", 4, **worker),
        members("over-the-limit", 3),
        members("serve", 2, labels={"app": "serve", "replica": "0"}),
    ]


def assert_the_stored_objects_count(bound):
    assert sorted(bound) == ["serve-0", "serve-1", "train-0", "train-1", "train-2", "train-3"]
    assert {place for name, place in bound.items() if name.startswith("train")} == {"large-0", "large-1"}


def test_a_config_file():
    names = [pod("mine", schedulerName="batch"), pod("theirs", schedulerName="volcano")]
    scene = [node("web", cpu=99, labels={"pool": "web"}), nodes(2), names, pod("other")]
    bound = bound_by(plan(scene, flags=["--config", RELEASE / "config.yaml"]))
    assert bound.keys() == {"mine", "other"}
    assert set(bound.values()) == {"node-0", "node-1"}


def test_podgroups_and_queues(cluster):
    for sample, stored in zip(STORED, cluster.create(STORED), strict=True):
        assert sample["spec"].items() <= stored["spec"].items()
    cluster.create(around_the_stored_objects())
    cluster.start_muster()
    cluster.wait_reason("over-the-limit", "QueueLimit")
    assert_the_stored_objects_count(cluster.wait_bound(None, 6))


def test_a_snapshot():
    output, problems = run("plan", "-f", RELEASE / "snapshot.json", "-o", "json")
    assert problems == ""
    result = json.loads(output)
    bound = bound_by(result)
    assert bound.pop("reader") == "storage"
    assert_the_stored_objects_count(bound)
    assert {(entry["group"], entry["reason"]) for entry in result["waiting"]} == {("over-the-limit", "QueueLimit")}


def start_annotation(pods):
    """What that release writes when it starts a gang that needs all these pods."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    uids = [item["metadata"]["uid"].encode() for item in pods]
    newest = max(datetime.fromisoformat(item["metadata"]["creationTimestamp"]) for item in pods)
    return f"{len(pods)}/{newest.timestamp():.0f}/{sum(xxh3(uid, len(uid)) for uid in uids) % 2**64:016x}"


def test_the_start_annotation(cluster):
    """It sums up UIDs, which the server chooses. So the sample proves the formula, and that marks new pods."""
    sample = [
        item for item in json.loads((RELEASE / "half-started.json").read_text())["items"] if item["kind"] == "Pod"
    ]
    assert start_annotation(sample) == sample[0]["metadata"]["annotations"][START]

    cluster.create(node("n", cpu=2))
    for name in ("adopted", "started"):
        group, *pods = gang(name, 2)
        for item in pods:
            item["metadata"]["ownerReferences"] = sample[0]["metadata"]["ownerReferences"]
        _, *stored = cluster.create(group, pods)
        cluster.api.bind(f"{name}-0", "n")
    cluster.api.patch("Pod", "started-0", {"metadata": {"annotations": {START: start_annotation(stored)}}})
    cluster.start_muster("--broken-gang-grace=0s")
    cluster.wait_for(lambda: "deletionTimestamp" in cluster.pod("started-0")["metadata"], "the start to be undone")
    cluster.settle()
    assert "deletionTimestamp" not in cluster.pod("adopted-0")["metadata"]


@pytest.fixture
def old_cluster():
    with Sandbox(audit=True, install=False) as sandbox:
        sandbox.install_crds(RELEASE / "crds")
        sandbox.kubectl("create", "-f", RELEASE / "roles.yaml")
        cluster = Cluster(sandbox)
        cluster.wait_allowed("muster", "delete", "", "pods")
        yield cluster
        cluster.close()


def test_under_the_old_roles_and_crds(old_cluster):
    cluster = old_cluster
    findings, _ = run("check", "--kubeconfig", cluster.sandbox.account_kubeconfig(), "--preemption=true")
    assert "to store past use" in findings
    cluster.sandbox.install_crds(CRDS / "reservations.yaml")  # A CRD that is ahead of the role stops nothing.
    cluster.create(STORED, around_the_stored_objects())
    cluster.start_kubelet()
    cluster.start_controllers("job")
    cluster.start_muster("--leader-elect=true", "--preemption=true").wait_for_log("past use is counted but not stored")
    cluster.wait_status("train", phase="Running", running=4)
    cluster.wait_event("train", "Scheduled")
    cluster.wait_reason("over-the-limit", "QueueLimit")
    cluster.wait_status("research", kind="Queue", running=1)
    assert_the_stored_objects_count(cluster.wait_bound(None, 6))

    *_, job = cluster.create(node("more"), example("loose-pods"), example("clients/indexed-job"))
    cluster.wait_status("busybox-pg", phase="Running", running=3)
    cluster.wait_status(f"podgroup-{job['metadata']['uid']}", phase="Running", running=3)

    cluster.create(node("gpu", gpus=2), gang("low", 2, gpus=1))
    cluster.wait_status("low", phase="Running", running=2)
    cluster.create(gang("urgent", 2, gpus=1, spec={"priorityClassName": "high"}, priorityClassName="high"))
    cluster.wait_status("urgent", phase="Running", running=2)
    assert cluster.bound("low") == {}
