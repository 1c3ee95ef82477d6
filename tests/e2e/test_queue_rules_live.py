"""Pools and the rules on a queue, on a real API server."""

import json

import pytest

from sandbox.objects import GPU, members, pod_group, queue
from support.program import run
from support.queues import affinity, annotated, gang_in, gpu_limits, pool, pools_of, ruled


def annotate(cluster, name, annotations):
    cluster.api.patch("Queue", name, {"metadata": {"annotations": annotations}})


def create_queues(cluster, *queues):
    """Until Muster has seen them, since a pod could overtake a parent's rule."""
    cluster.create(*queues)
    for made in queues:
        cluster.wait_status(made["metadata"]["name"], kind="Queue", state="Open")


@pytest.mark.usefixtures("muster")
def test_a_gang_follows_its_queues_pools_as_they_change(cluster):
    cluster.create(pool("east", 2), pool("west", 1))
    create_queues(cluster, queue("lab", affinity=affinity(required=["west"])), queue("q", parent="lab"))
    cluster.create(gang_in("q", "first", 1, gpus=8))
    assert pools_of(cluster.wait_bound("first", 1).values()) == ["west"]
    cluster.create(gang_in("q", "second", 2, gpus=8))
    cluster.wait_reason("second", "NeverFits", "the affinity of queue lab")
    cluster.api.patch("Queue", "lab", {"spec": {"affinity": affinity(required=["east"])}})
    assert pools_of(cluster.wait_bound("second", 2).values()) == ["east", "east"]

    cluster.delete_pods("first-0")
    cluster.create(gang_in("q", "third", 1, gpus=8))
    cluster.wait_reason("third", "NotEnoughResources", "1 node with room is ruled out")
    cluster.api.patch("Queue", "q", {"spec": {"parent": "root"}})
    assert pools_of(cluster.wait_bound("third", 1).values()) == ["west"]


@pytest.mark.usefixtures("muster")
def test_a_gang_starts_once_its_queue_is_for_it(cluster):
    create_queues(cluster, ruled("q", {"namespaces": "ml", "max-runtime": "1h"}))
    cluster.create(pool("a", 1), gang_in("q", "g", 2, {"muster.scheduler/max-runtime": "2h"}))
    cluster.wait_unscheduled("g-0", "not for namespace default", reason="QueueRule")
    annotate(cluster, "q", {"muster.scheduler/namespaces": "ml,default"})
    cluster.wait_reason("g", "QueueRule", "max-runtime of 1h")
    annotate(cluster, "q", {"muster.scheduler/max-runtime": None})
    cluster.wait_bound("g", 2)


def test_survivors_are_released_by_their_queues_default_unless_the_gang_says_otherwise(cluster):
    cluster.start_muster("--broken-gang-grace=200ms", "--set=undoBarePods=true")
    create_queues(cluster, ruled("q", {"release-survivors": "true"}))
    kept = gang_in("q", "kept", 2, {"muster.scheduler/release-survivors": "false"})
    cluster.create(pool("a", 1), kept, gang_in("q", "released", 2))
    cluster.wait_bound(None, 4)
    cluster.set_phase("Running", "kept-0", "kept-1", "released-0", "released-1")
    cluster.settle()
    cluster.delete_pods("kept-0", "released-0")
    cluster.wait_for(lambda: "deletionTimestamp" in cluster.pod("released-1")["metadata"], "the survivor's release")
    cluster.settle()
    assert "deletionTimestamp" not in cluster.pod("kept-1")["metadata"]


def test_warnings_reach_the_log_the_queue_and_check(cluster, muster):
    cluster.create(pool("a", 1))
    cluster.settle()
    cluster.create(queue("typo", capability={"mem": "1Gi"}), ruled("bad", {"max-running": "many"}))
    assert "did you mean memory?" in cluster.wait_event("typo", "DoubtfulSetting")["note"]
    assert "muster.scheduler/max-running" in cluster.wait_event("bad", "InvalidObject")["note"]
    cluster.create(gang_in("typo", "g", 1))
    cluster.wait_status("typo", kind="Queue", running=1)
    cluster.settle()
    assert muster.log().count("Queue typo: spec.capability names the resource mem") == 1
    output, _ = run("check", "--kubeconfig", cluster.sandbox.kubeconfig, "-o", "json", status=1)
    [found] = [found for found in json.loads(output)["findings"] if found["check"] == "queues"]
    assert found["result"] == "warning"
    assert found["message"].startswith("Queue typo: spec.capability")


def test_a_snapshot_keeps_every_rule_and_check_ignores_none(cluster):
    made = ruled("q", {"namespaces": "ml", "max-running": "2", "default-runtime": "1h", "max-runtime": "2h"})
    annotations = made["metadata"]["annotations"] | gpu_limits(a=8) | {"volcano.sh/hierarchy": "root/q"}
    made["spec"]["affinity"] = affinity(["a"], ["b"], ["c"], ["d"])
    cluster.create(annotated(made, annotations))
    items = json.loads(run("snapshot", "--kubeconfig", cluster.sandbox.kubeconfig)[0])["items"]
    [kept] = [item for item in items if item["kind"] == "Queue"]
    assert (kept["metadata"]["annotations"], kept["spec"]["affinity"]) == (annotations, made["spec"]["affinity"])
    assert (
        "no field or annotation in use would be ignored" in run("check", "--kubeconfig", cluster.sandbox.kubeconfig)[0]
    )


def test_metrics_count_extra_members_and_pools(cluster, muster):
    create_queues(cluster, annotated(queue("q"), gpu_limits(a=64)))
    cluster.create(pool("a", 2), pod_group("g", 1, queue="q"), members("g", 5, gpus=6))
    cluster.wait_bound("g", 2)
    wanted = {
        'muster_queue_extra_members_waiting{queue="q"}': 3,
        'muster_queue_gangs_waiting{queue="q"}': 0,
        f'muster_pool_allocatable{{pool="a",resource="{GPU}"}}': 16,
        f'muster_pool_free{{pool="a",resource="{GPU}"}}': 4,
        f'muster_queue_pool_limit{{queue="q",pool="a",resource="{GPU}"}}': 64,
        f'muster_queue_pool_used{{queue="q",pool="a",resource="{GPU}"}}': 12,
    }
    cluster.wait_for(lambda: wanted.items() <= muster.metrics().items(), "the metrics")
    assert sum(value for name, value in muster.metrics().items() if name.startswith("muster_extra_members")) == 3
