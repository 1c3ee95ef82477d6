"""Gangs on a real API server: whole or not at all, in any order of events, under the basic placement rules."""

import itertools
from collections import Counter

import pytest

from sandbox.objects import GPU, condition, gang, members, namespace, node, nodes, pod, pod_group, priority_class

pytestmark = pytest.mark.usefixtures("muster")


def foreign(name, node_name, **options):
    return pod(name, schedulerName="default-scheduler", nodeName=node_name, **options)


def test_a_gang_is_bound_whole_and_reported(cluster):
    cluster.start_kubelet()
    cluster.create(nodes(2, gpus=8), gang("train", 4, gpus=4))
    assert Counter(cluster.wait_bound("train", 4).values()) == {"node-0": 2, "node-1": 2}
    cluster.wait_status("train", phase="Running", running=4)
    cluster.set_phase("Succeeded", "train-0", "train-1", "train-2")
    cluster.set_phase("Failed", "train-3")
    cluster.wait_status("train", phase="Completed", running=0, succeeded=3, failed=1)


def test_each_pod_is_bound_once_by_its_uid(cluster):
    pods = cluster.create(node("n"), gang("g", 4))[2:]
    cluster.wait_bound("g", 4)
    cluster.settle()
    bindings = [(write.body["metadata"]["uid"], write.code) for write in cluster.writes(resource="pods/binding")]
    assert sorted(bindings) == sorted((item["metadata"]["uid"], 201) for item in pods)
    assert [write for write in cluster.writes() if write.code == 403] == []


@pytest.mark.parametrize("order", itertools.permutations(["nodes", "group", "pods"]), ids="-".join)
def test_the_last_event_starts_the_gang(cluster, order):
    parts = {"nodes": nodes(2, cpu=2), "group": pod_group("g", 4), "pods": members("g", 4)}
    cluster.create([parts[name] for name in order[:-1]])
    cluster.assert_waits()
    cluster.create(parts[order[-1]])
    cluster.wait_bound("g", 4)


def test_too_few_members_wait_for_the_rest(cluster):
    cluster.create(node("n"), pod_group("g", 3), members("g", 2))
    cluster.wait_unscheduled("g-0", reason="NotEnoughTasks")
    cluster.assert_waits()
    cluster.create(members("g", 1, first=2))
    cluster.wait_bound("g", 3)


def test_interleaved_gangs_do_not_split_the_cluster(cluster):
    cluster.api.create_many(nodes(100, pods=1))
    cluster.create(pod_group("a", 100), pod_group("b", 100), zip(members("a", 100), members("b", 100), strict=True))
    cluster.wait_bound(None, 100)
    cluster.settle()
    assert sorted([len(cluster.bound("a")), len(cluster.bound("b"))]) == [0, 100]


@pytest.mark.parametrize("order", itertools.permutations(["nodes", "group", "pods"]), ids="-".join)
def test_a_taken_node_does_not_count_toward_the_quorum(cluster, order):
    parts = {"nodes": nodes(2, pods=1), "group": pod_group("g", 2), "pods": members("g", 2)}
    cluster.create(foreign("other", "node-0"))
    cluster.settle()
    cluster.create([parts[name] for name in order])
    cluster.assert_waits("g")
    cluster.delete_pods("other")
    cluster.wait_bound("g", 2)


def test_a_gang_that_cannot_start_holds_nothing(cluster):
    cluster.create(node("n", cpu=9), gang("big", 10))
    cluster.wait_unscheduled("big-9", "cpu")
    cluster.create(pod("single"))
    assert cluster.wait_bound(None, 1) == {"single": "n"}


def test_extra_and_replacement_members_join_one_by_one(cluster):
    cluster.create(node("n", cpu=3), pod_group("g", 2), members("g", 4))
    cluster.wait_bound("g", 3)
    cluster.settle()
    first = cluster.bound("g")
    assert len(first) == 3
    cluster.delete_pods(*list(first)[:2])
    cluster.create(members("g", 1, first=4))
    assert cluster.wait_bound("g", 3).keys() >= {"g-4"}


def test_counts_follow_the_pods(cluster):
    cluster.start_kubelet()
    cluster.create(node("n", cpu=10), pod_group("g", 8), members("g", 10))
    cluster.wait_status("g", phase="Running", running=10)
    cluster.delete_pods(*(f"g-{index}" for index in range(5)))
    cluster.wait_status("g", phase="Unknown", running=5)
    cluster.create(members("g", 5, first=10))
    cluster.wait_status("g", phase="Running", running=10)


def test_a_waiting_gang_says_what_is_short(cluster):
    cluster.create(node("n", gpus=3), gang("g", 5, gpus=1))
    for index in range(5):
        cluster.wait_unscheduled(f"g-{index}", GPU, reason="Unschedulable")
    cluster.wait_for(lambda: GPU in (condition(cluster.group("g"), "Unschedulable") or {}).get("message", ""))


def test_groups_of_one_name_in_two_namespaces_are_two_gangs(cluster):
    cluster.create(node("n"), namespace("other"), pod_group("g", 2), members("g", 1))
    cluster.create(gang("g", 2, namespace="other"))
    cluster.wait_bound("g", 2, "other")
    cluster.assert_waits()


def test_pods_of_other_schedulers_are_left_alone(cluster):
    cluster.create(node("n"), pod("theirs", schedulerName="default-scheduler"), pod("ours", schedulerName="volcano"))
    cluster.wait_node("ours")
    cluster.settle()
    assert [write for write in cluster.writes() if write.name.startswith("theirs")] == []


def set_node(cluster, patch, subresource=""):
    cluster.api.patch("Node", f"n/{subresource}".rstrip("/"), patch)


def set_pods(cluster, **spec):
    for name in ("g-0", "g-1"):
        cluster.api.patch("Pod", name, {"spec": spec})


TAINT = {"key": "dedicated", "value": "other", "effect": "NoSchedule"}
IN_ZONE_B = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["b"]}]}]}
ZONE_B = {"metadata": {"labels": {"zone": "b"}}}

# What is in the way (of the node, and of the gang's pods), and the change that removes it.
OBSTACLES = {
    "cordon": ({"unschedulable": True}, {}, lambda cluster: set_node(cluster, {"spec": {"unschedulable": None}})),
    "taint": ({"taints": [TAINT]}, {}, lambda cluster: set_node(cluster, {"spec": {"taints": None}})),
    "selector": ({}, {"nodeSelector": {"zone": "b"}}, lambda cluster: set_node(cluster, ZONE_B)),
    "affinity": (
        {},
        {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": IN_ZONE_B}}},
        lambda cluster: set_node(cluster, ZONE_B),
    ),
    "extended resource": (
        {},
        {"resources": {"example.com/fpga": 1}},
        lambda cluster: set_node(cluster, {"status": {"allocatable": {"example.com/fpga": "2"}}}, "status"),
    ),
    "pod count": ({"pods": 1}, {}, lambda cluster: cluster.create(node("second", pods=1))),
    "quorum": ({"cpu": 1}, {}, lambda cluster: cluster.api.patch("PodGroup", "g", {"spec": {"minMember": 1}})),
    "toleration": (
        {"taints": [TAINT]},
        {},
        lambda cluster: set_pods(cluster, tolerations=[*cluster.pod("g-0")["spec"]["tolerations"], TAINT]),
    ),
    "gate": (
        {},
        {"schedulingGates": [{"name": "example.com/hold"}]},
        lambda cluster: set_pods(cluster, schedulingGates=[]),
    ),
}


@pytest.mark.parametrize(("node_options", "pod_options", "remove"), OBSTACLES.values(), ids=OBSTACLES)
def test_a_parked_gang_is_woken_by_what_helps_it(cluster, node_options, pod_options, remove):
    cluster.create(node("n", **node_options), gang("g", 2, **pod_options))
    cluster.assert_waits()
    remove(cluster)
    cluster.wait_bound("g", 1)


@pytest.mark.parametrize("ending", ["Succeeded", "Failed", "deleted"])
def test_room_is_free_once_a_pod_has_ended(cluster, ending):
    cluster.create(node("n", cpu=2), foreign("other", "n"), gang("g", 2))
    cluster.assert_waits("g")
    if ending == "deleted":
        cluster.api.delete("Pod", "other", grace_s=None)
        cluster.assert_waits("g")  # A terminating pod still has its devices.
        cluster.delete_pods("other")
    else:
        cluster.set_phase(ending, "other")
    cluster.wait_bound("g", 2)


def init(name, cpu, **fields):
    return {"name": name, "image": "busybox", "resources": {"requests": {"cpu": cpu}}, **fields}


SIDECAR = init("sidecar", "250m", restartPolicy="Always")
RUNTIME = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "vm"},
    "handler": "vm",
    "overhead": {"podFixed": {"cpu": "1"}},
}
# A pod, and its true request in millicores.
REQUESTS = {
    "sidecar": ({"cpu": 4, "initContainers": [SIDECAR]}, 4250),
    "init after a sidecar": ({"cpu": 1, "initContainers": [SIDECAR, init("fetch", "4")]}, 4250),
    "init before a sidecar": ({"cpu": 1, "initContainers": [init("fetch", "4"), SIDECAR]}, 4000),
    "overhead": ({"cpu": 1, "initContainers": [SIDECAR], "runtimeClassName": "vm"}, 2250),
}


@pytest.mark.parametrize(("options", "millicores"), REQUESTS.values(), ids=REQUESTS)
def test_the_true_request_counts_and_not_the_declared_one(cluster, options, millicores):
    cluster.create(RUNTIME, node("short", cpu=f"{millicores - 1}m"))
    cluster.create(gang("g", 1, spec={"minResources": {"cpu": "1"}}, **options))
    cluster.assert_waits()
    cluster.create(node("exact", cpu=f"{millicores}m"))
    assert cluster.wait_node("g-0") == "exact"


def test_a_pod_level_request_counts(cluster):
    shared = pod("p", cpu=None)
    shared["spec"]["resources"] = {"requests": {"cpu": "4"}}
    cluster.create(node("short", cpu=3), shared)
    cluster.assert_waits()
    cluster.create(node("exact", cpu=4))
    assert cluster.wait_node("p") == "exact"


def test_a_shrinking_pod_frees_room_only_when_the_kubelet_has_shrunk_it(cluster):
    def report(cpu):
        held = {"allocatedResources": {"cpu": cpu}, "resources": {"requests": {"cpu": cpu}}}
        cluster.api.patch("Pod", "other/status", {"status": {"containerStatuses": [{"name": "main", **held}]}})

    cluster.create(node("n", cpu=4), foreign("other", "n", cpu=4), gang("g", 2))
    report("4")
    resized = cluster.pod("other")
    resized["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "2"
    cluster.api.request("PUT", "/api/v1/namespaces/default/pods/other/resize", resized)
    cluster.assert_waits("g")
    report("2")
    cluster.wait_bound("g", 2)


def test_priority_goes_before_age(cluster):
    cluster.create(
        priority_class("high", 1000), gang("early", 2), gang("urgent", 2, spec={"priorityClassName": "high"})
    )
    cluster.settle()
    cluster.create(node("n", cpu=2))
    assert cluster.wait_bound(None, 2).keys() == {"urgent-0", "urgent-1"}


def test_small_pods_leave_whole_nodes_free(cluster):
    cluster.create(nodes(4, gpus=8))
    cluster.settle()
    for index in range(8):
        cluster.create(pod(f"small-{index}", gpus=1))
        cluster.wait_node(f"small-{index}")
    cluster.create(gang("large", 3, gpus=8))
    cluster.wait_bound("large", 3)


def test_nothing_is_written_while_nothing_changes(cluster):
    cluster.create(node("n", cpu=2), gang("runs", 2), gang("waits", 2))
    cluster.wait_status("runs", phase="Running")
    cluster.wait_unscheduled("waits-0", "cpu")
    cluster.wait_unscheduled("waits-1", "cpu")
    cluster.wait_for(lambda: "(a guess)" in str(cluster.api.get("PodGroup", "waits")), "its expected start")
    cluster.wait_written()
    mark = cluster.mark()
    cluster.api.patch("Node", "n", {"metadata": {"annotations": {"touched": "yes"}}})
    cluster.api.patch("Pod", "waits-0", {"metadata": {"annotations": {"touched": "yes"}}})
    cluster.wait_written()
    assert [write for write in cluster.writes(mark) if write.resource != "events"] == []


def test_a_node_that_helps_nobody_causes_no_write(cluster):
    cluster.create(nodes(2, gpus=2), gang("runs", 4, gpus=1))
    cluster.wait_status("runs", phase="Running")
    cluster.create(gang("waits", 4, gpus=1))
    for index in range(4):
        cluster.wait_unscheduled(f"waits-{index}", GPU)
    cluster.wait_written()
    mark = cluster.mark()
    cluster.create(node("added", gpus=1))
    cluster.wait_written()
    assert [write.name for write in cluster.writes(mark, "pods/status") if write.name.startswith("waits")] == []
