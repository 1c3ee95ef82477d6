"""Queues on a real API server: their limits, shares and status."""

import pytest

from sandbox.objects import GPU, gang, members, node, nodes, pod, pod_group, queue

pytestmark = pytest.mark.usefixtures("muster")


def gang_in(queue_name, name, size, **pods):
    return gang(name, size, spec={"queue": queue_name}, **pods)


def wait_queue(cluster, name, **fields):
    return cluster.wait_status(name, kind="Queue", **fields)


def test_status_follows_the_pods_and_sums_into_the_parent(cluster):
    cluster.create(node("n", gpus=8), queue("lab"), queue("vision", parent="lab"), queue("speech", parent="lab"))
    cluster.create(gang_in("vision", "a", 2, gpus=1), gang_in("speech", "b", 1, gpus=4))

    def gpus(name):
        return cluster.api.get("Queue", name).get("status", {}).get("allocated", {}).get(GPU, "0")

    cluster.wait_for(lambda: [gpus("vision"), gpus("speech"), gpus("lab")] == ["2", "4", "6"])
    wait_queue(cluster, "vision", state="Open", running=1)
    cluster.set_phase("Succeeded", "a-0", "a-1")
    cluster.wait_for(lambda: [gpus("vision"), gpus("lab")] == ["0", "4"])
    wait_queue(cluster, "vision", running=0, completed=1)


def test_pods_over_the_capability_ask_no_autoscaler_for_nodes(cluster):
    cluster.create(nodes(6, cpu=4), queue("q", capability={"cpu": "8"}))
    cluster.create(pod_group("spark", 1, queue="q"), members("spark", 6, cpu=4))
    bound = cluster.wait_bound("spark", 2)
    for name in {f"spark-{index}" for index in range(6)} - bound.keys():
        cluster.wait_unscheduled(name, "cpu", reason="QueueLimit")
    assert cluster.bound() == bound
    cluster.api.patch("Queue", "q", {"spec": {"capability": {"cpu": "24"}}})
    cluster.wait_bound("spark", 6)


def test_a_parents_capability_binds_its_children(cluster):
    cluster.create(node("n"), queue("lab", capability={"cpu": "3"}), queue("x", parent="lab"), queue("y", parent="lab"))
    cluster.create(gang_in("x", "a", 2))
    cluster.wait_bound("a", 2)
    cluster.create(gang_in("y", "b", 2))
    cluster.wait_reason("b", "QueueLimit", "lab")
    cluster.assert_waits("b")


def test_a_group_that_lost_its_pods_costs_no_quota(cluster):
    cluster.create(nodes(2, gpus=8), queue("q", capability={GPU: "8"}), gang_in("q", "a", 2, gpus=4))
    cluster.wait_bound("a", 2)
    cluster.create(gang_in("q", "b", 2, gpus=4))
    cluster.assert_waits("b")
    cluster.delete_pods("a-0", "a-1")
    cluster.wait_bound("b", 2)


def test_every_rollout_of_a_deployment_finishes_within_a_tight_capability(cluster):
    annotations = {"scheduling.volcano.sh/group-min-member": "1", "scheduling.volcano.sh/queue-name": "q"}
    labels = {"app": "web"}
    template = {
        "metadata": {"labels": labels, "annotations": annotations},
        "spec": {**pod("web")["spec"], "restartPolicy": "Always"},
    }
    spec = {"selector": {"matchLabels": labels}, "template": template}
    cluster.start_kubelet()
    cluster.start_controllers("deployment", "replicaset")
    cluster.create(node("n"), queue("q", capability={"cpu": "2"}))
    cluster.create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})

    def running():
        return [(item["metadata"]["labels"].get("v"), item["status"]["phase"]) for item in cluster.api.items("Pod")]

    for version in "12345":
        cluster.api.patch("Deployment", "web", {"spec": {"template": {"metadata": {"labels": {"v": version}}}}})
        cluster.wait_for(lambda version=version: running() == [(version, "Running")], f"version {version} alone")


def test_weights_divide_a_contended_cluster(cluster):
    cluster.create(queue("heavy", weight=3), queue("light", weight=1))
    wait_queue(cluster, "light", state="Open")
    for name in ("light", "heavy"):
        cluster.create(pod_group(name, 1, queue=name), members(name, 8))
    cluster.settle()
    cluster.create(node("n", cpu=8))
    cluster.wait_bound(None, 8)
    assert [len(cluster.bound("heavy")), len(cluster.bound("light"))] == [6, 2]


def test_idle_share_is_lent_to_a_gang_larger_than_its_own(cluster):
    cluster.create(queue("x"), queue("y"), gang_in("x", "a", 6), gang_in("y", "b", 6))
    cluster.settle()
    cluster.create(node("n", cpu=10))
    cluster.wait_bound(None, 6)
    cluster.settle()
    assert sorted([len(cluster.bound("a")), len(cluster.bound("b"))]) == [0, 6]


def test_a_guarantee_is_kept_from_others_while_idle(cluster):
    cluster.create(node("n", cpu=8), queue("prod", guarantee={"resource": {"cpu": "4"}}), queue("dev"))
    wait_queue(cluster, "prod", state="Open")
    cluster.create(gang_in("dev", "greedy", 5))
    cluster.assert_waits("greedy")
    cluster.create(gang_in("prod", "owner", 4))
    cluster.wait_bound("owner", 4)


def test_a_gang_waits_for_its_queue_to_exist(cluster):
    cluster.create(node("n"), gang_in("later", "g", 2))
    cluster.wait_reason("g", "QueueUnavailable", "later")
    cluster.create(queue("later"))
    cluster.wait_bound("g", 2)


def test_a_closed_queue_keeps_its_running_pods_and_starts_none(cluster):
    cluster.create(node("n"), queue("q"), gang_in("q", "before", 1))
    wait_queue(cluster, "q", state="Open", running=1)
    cluster.api.patch("Queue", "q/status", {"status": {"state": "Closed"}})
    cluster.create(pod_group("after", queue="q", minResources={"cpu": 1000}))
    cluster.wait_reason("after", "QueueUnavailable", "closed")
    cluster.api.patch("PodGroup", "after", {"spec": {"minResources": None}})
    cluster.create(members("after", 1))
    cluster.settle()
    wait_queue(cluster, "q", state="Closed", pending=1)
    assert cluster.bound().keys() == {"before-0"}
    cluster.api.patch("Queue", "q/status", {"status": {"state": "Open"}})
    cluster.wait_bound("after", 1)


def test_a_cycle_of_parents_stops_only_its_own_queues(cluster):
    cluster.create(node("n"), queue("x", parent="y"), queue("y", parent="x"), queue("leaf", parent="x"))
    cluster.settle()
    cluster.create(gang_in("leaf", "lost", 1), gang("fine", 1))
    cluster.wait_reason("lost", "QueueUnavailable", "cycle")
    cluster.wait_bound("fine", 1)
    cluster.api.patch("Queue", "y", {"spec": {"parent": "root"}})
    cluster.wait_bound("lost", 1)
