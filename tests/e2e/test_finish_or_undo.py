"""A gang that begins to start is finished, or undone, within the grace."""

from collections import Counter

from sandbox.client import MERGE_PATCH
from sandbox.objects import condition, gang, members, node, nodes, pod, pod_group
from support.faults import BINDING, refuse, swallow

GRACE = "--broken-gang-grace=1s"
OWNER = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "job-uid", "controller": True}


def with_controller(objects):
    for item in objects:
        if item["kind"] == "Pod":
            item["metadata"]["ownerReferences"] = [OWNER]
    return objects


def deletions(cluster):
    return [write for write in cluster.writes(resource="pods") if write.verb == "delete"]


def test_a_large_gang_is_finished_first_after_a_kill(cluster, proxy):
    cluster.api.create_many([*nodes(5, cpu=100), *gang("large", 500)])
    unsent = proxy.inject(BINDING, swallow, after=150)
    first = cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.wait_bound("large", 150)
    first.kill()
    unsent.end()

    cluster.create(gang("urgent", 8, spec={"priorityClassName": "system-cluster-critical"}))
    cluster.start_muster()
    cluster.wait_status("large", phase="Running")
    cluster.wait_unscheduled("urgent-0")
    assert Counter(cluster.bound().values()) == {f"node-{index}": 100 for index in range(5)}
    assert not cluster.bound("urgent")


def test_a_refused_member_is_placed_anew(cluster, proxy):
    proxy.inject(BINDING, refuse(403), after=2, times=1)
    cluster.create(nodes(4, cpu=1), with_controller(gang("g", 4)), gang("next", 1))
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.wait_status("g", phase="Running")
    assert len(cluster.bound("g")) == 4
    assert not deletions(cluster)


def test_a_start_that_cannot_finish_is_undone(cluster, proxy):
    proxy.inject("POST .*/pods/g-2/binding", refuse(403))
    *_, first, second, _ = cluster.create(nodes(3, cpu=1), with_controller(gang("g", 3)))
    cluster.start_muster(GRACE, kubeconfig=proxy.kubeconfig)
    cluster.wait_for(lambda: len(deletions(cluster)) == 2, "both bound members to be deleted")

    for member in (first, second):
        name, uid = member["metadata"]["name"], member["metadata"]["uid"]
        *_, marking, deletion = [write for write in cluster.writes() if write.name == name]
        assert (marking.resource, deletion.verb) == ("pods/status", "delete")
        assert deletion.body["preconditions"] == {"uid": uid}
        assert condition(cluster.pod(name), "DisruptionTarget")["status"] == "True"


def test_pods_without_a_controller_are_left_and_the_group_says_why(cluster, proxy):
    proxy.inject("POST .*/pods/g-1/binding", refuse(403))
    cluster.create(nodes(2, cpu=1), gang("g", 2))
    cluster.start_muster(GRACE, kubeconfig=proxy.kubeconfig)
    cluster.wait_for(lambda: "controller" in str(cluster.group("g").get("status")), "the group to say why")
    assert cluster.group("g")["status"]["phase"] == "Unknown"
    assert not deletions(cluster)


def test_a_successor_undoes_our_start_but_never_an_adopted_gang(cluster, proxy):
    adopted = [pod_group("adopted", 2), *members("adopted", 1, nodeName="m"), *members("adopted", 1, first=1, cpu=99)]
    cluster.create(node("m", cpu=1), nodes(2, cpu=1), with_controller(adopted + gang("ours", 2)))
    unsent = proxy.inject("POST .*/pods/ours-1/binding", swallow)
    first = cluster.start_muster(kubeconfig=proxy.kubeconfig)
    used = cluster.wait_node("ours-0")
    first.kill()
    unsent.end()
    cluster.api.delete("Node", "node-1" if used == "node-0" else "node-0")

    cluster.start_muster(GRACE)
    cluster.wait_for(lambda: deletions(cluster), "the undo")
    cluster.settle()
    assert [write.name for write in deletions(cluster)] == ["ours-0"]


def test_a_member_whose_node_vanishes_is_placed_anew(cluster, proxy):
    throttled = proxy.inject("POST .*/pods/g-1/binding", refuse(429))
    cluster.create(nodes(2, cpu=1), with_controller(gang("g", 2)))
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    used = cluster.wait_node("g-0")
    cluster.api.delete("Node", "node-1" if used == "node-0" else "node-0")
    cluster.wait_unscheduled("g-1")
    cluster.create(pod("rival"), node("fresh", cpu=1))
    throttled.end()
    assert cluster.wait_node("g-1") == "fresh"
    assert not deletions(cluster)


def test_a_running_gang_keeps_the_room_of_a_lost_member(cluster, muster):
    cluster.create(nodes(2, cpu=1), with_controller(gang("g", 2)))
    before = cluster.wait_bound("g", 2)
    cluster.set_phase("Running", "g-0", "g-1")
    cluster.create(pod("rival"))
    cluster.wait_unscheduled("rival")
    cluster.delete_pods("g-1")
    cluster.settle()
    cluster.create(with_controller(members("g", 1, first=2)))
    assert cluster.wait_node("g-2") == before["g-1"]


def test_a_gang_that_was_once_whole_is_not_undone_by_a_successor(cluster, muster):
    cluster.create(nodes(2, cpu=1), with_controller(gang("g", 2)))
    before = cluster.wait_bound("g", 2)
    cluster.set_phase("Running", "g-0", "g-1")
    cluster.wait_status("g", running=2)
    muster.kill()
    cluster.delete_pods("g-1")
    cluster.api.delete("Node", before["g-1"])
    cluster.create(with_controller(members("g", 1, first=2)))

    cluster.start_muster("--broken-gang-grace=0s")
    cluster.wait_status("g", phase="Unknown")
    cluster.settle()
    assert not deletions(cluster)


def test_the_replacement_of_a_member_that_a_kubelet_rejects_comes_first(cluster, muster):
    cluster.create(nodes(2, cpu=1), with_controller(gang("g", 2)))
    cluster.wait_bound("g", 2)
    cluster.create(pod("rival"))
    cluster.wait_unscheduled("rival")
    rejection = {"status": {"phase": "Failed", "reason": "OutOfcpu"}}
    cluster.api.request("PATCH", "/api/v1/namespaces/default/pods/g-1/status", rejection, MERGE_PATCH)
    cluster.settle()
    cluster.create(with_controller(members("g", 1, first=2)))
    cluster.wait_node("g-2")
    assert "rival" not in cluster.bound()
