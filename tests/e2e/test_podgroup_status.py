"""What each field of a PodGroup does and what its status says, on Muster's CRD and on Volcano's."""

import pytest

from sandbox.client import ignoring
from sandbox.objects import condition, gang, members, node, nodes, pod, pod_group, priority_class, queue

TASK = "volcano.sh/task-spec"


@pytest.mark.parametrize("crd", ["ours", "volcano", "volcano with a subresource"])
def test_the_status_follows_the_pods_through_every_phase(cluster, crd):
    if crd != "ours":
        cluster.install_crd("volcano", status_subresource=crd != "volcano")
    cluster.start_muster()
    group = pod_group("g", 2, minResources={"cpu": 2, "requests.cpu": 99, "count/pods": 99, "limits.memory": "9Ti"})
    owner = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": "job", "uid": "1"}
    group["metadata"]["ownerReferences"] = [owner]
    cluster.create(node("a", cpu=1), group)
    waiting = cluster.wait_status("g", phase="Pending")
    assert waiting["status"].get("occupiedBy") == ("job" if crd == "ours" else None)
    refusal = condition(waiting, "Unschedulable")
    assert "cpu" in refusal["message"]

    cluster.create(node("b", cpu=1))
    cluster.wait_status("g", phase="Inqueue")
    cluster.create(members("g", 2))
    [scheduled] = cluster.wait_status("g", phase="Running", running=0)["status"]["conditions"]
    assert len(cluster.bound("g")) == 2
    assert (scheduled["type"], scheduled["status"]) == ("Scheduled", "True")
    assert scheduled["transitionID"] not in ("", refusal["transitionID"])

    cluster.set_phase("Running", "g-0", "g-1")
    assert cluster.wait_status("g", running=2)["status"]["conditions"] == [scheduled]
    cluster.set_phase("Succeeded", "g-0")
    cluster.wait_status("g", phase="Completing" if crd == "ours" else "Running", running=1, succeeded=1)
    cluster.set_phase("Failed", "g-1")
    cluster.wait_status("g", phase="Completed", running=0, succeeded=1, failed=1)
    assert cluster.wait_event("g", "Scheduled")["note"] == "pod group is ready"

    cluster.wait_written()
    mark = cluster.mark()
    cluster.api.patch("PodGroup", "g", {"metadata": {"labels": {"touched": "yes"}}})
    cluster.wait_written()
    assert [write for write in cluster.writes(mark) if write.name == "g"] == []


@pytest.mark.parametrize("status_subresource", [False, True])
def test_an_operator_keeps_rewriting_the_group(cluster, status_subresource):
    cluster.install_crd("volcano", status_subresource)
    cluster.start_muster()
    cluster.create(node("n"), gang("g", 3))
    for turn in range(20):
        group = cluster.group("g")
        group["metadata"]["labels"] = {"turn": str(turn)}
        group["status"] = {"phase": "Pending"}
        with ignoring(409):
            cluster.api.replace(group)
    assert cluster.wait_status("g", phase="Running")["spec"]["minMember"] == 3
    assert len(cluster.bound("g")) == 3


def test_the_counts_go_down_and_up_again_and_the_phase_shows_the_gap(cluster, muster):
    cluster.start_kubelet()
    cluster.create(node("n", cpu=10), pod_group("g", 8), members("g", 10))
    cluster.wait_status("g", phase="Running", running=10)
    cluster.delete_pods(*(f"g-{index}" for index in range(5)))
    cluster.wait_status("g", phase="Unknown", running=5)
    cluster.create(members("g", 5))
    cluster.wait_status("g", phase="Running", running=10)


def test_edits_take_effect_while_the_group_waits(cluster, muster):
    tasks = [pod(f"g-{task}", group="g", annotations={TASK: task}) for task in ("ps", "worker")]
    cluster.create(node("n"), pod_group("g", 3, queue="absent", minTaskMember={"worker": 2}), tasks)
    cluster.api.patch("PodGroup", "g", {"spec": {"minMember": 1, "queue": "default"}})
    cluster.wait_reason("g", "NotEnoughTasks", "worker")
    cluster.api.patch("PodGroup", "g", {"spec": {"minTaskMember": None, "queue": "absent"}})
    cluster.wait_reason("g", "QueueUnavailable", "absent")
    assert cluster.bound() == {}
    cluster.api.patch("PodGroup", "g", {"spec": {"queue": "default"}})
    cluster.wait_bound("g", 2)


def test_an_edited_priority_class_changes_who_goes_first(cluster, muster):
    cluster.create(priority_class("high", 9), gang("first", 1), gang("second", 1))
    cluster.api.patch("PodGroup", "second", {"spec": {"priorityClassName": "high"}})
    cluster.settle()
    cluster.create(node("n", cpu=1))
    assert cluster.wait_bound(None, 1) == {"second-0": "n"}


def test_edits_take_effect_while_the_group_runs(cluster, muster):
    cluster.create(node("n", cpu=3), queue("other"), gang("g", 2))
    cluster.wait_status("g", phase="Running")
    cluster.api.patch("PodGroup", "g", {"spec": {"minMember": 4, "queue": "other"}})
    cluster.create(members("g", 2, first=2))
    cluster.wait_unscheduled("g-3")
    cluster.wait_for(lambda: cluster.api.get("Queue", "other").get("status", {}).get("allocated", {}).get("cpu") == "2")
    assert len(cluster.bound("g")) == 2
    cluster.create(node("more"))
    cluster.wait_bound("g", 4)


def test_deleting_a_group_keeps_its_bound_pods_and_frees_the_rest(cluster, muster):
    cluster.create(node("n", cpu=3), pod_group("g", minResources={"cpu": 3}), members("g", 1))
    cluster.wait_bound("g", 1)
    cluster.create(pod_group("next", minResources={"cpu": 2}))
    cluster.wait_status("next", phase="Pending")
    cluster.api.delete("PodGroup", "g")
    cluster.wait_status("next", phase="Inqueue")
    cluster.create(members("g", 1, first=1))
    cluster.wait_unscheduled("g-1", reason="PodGroupNotFound")
    assert list(cluster.bound()) == ["g-0"]


def test_an_admitted_group_whose_pods_never_come_gives_way(cluster):
    cluster.start_muster("--set=admissionTimeout=1s")
    cluster.create(node("n", cpu=2), pod_group("idle", minResources={"cpu": 2}))
    cluster.wait_status("idle", phase="Inqueue")
    cluster.create(gang("next", 2, spec={"minResources": {"cpu": 2}}))
    cluster.wait_bound("next", 2)


def test_an_admitted_group_whose_pods_fit_no_node_gives_way(cluster, muster):
    cluster.create(nodes(2, cpu=2), pod_group("wide", minResources={"cpu": 3}))
    cluster.wait_status("wide", phase="Inqueue")
    cluster.create(members("wide", 1, cpu=3), gang("next", 2, cpu=2, spec={"minResources": {"cpu": 4}}))
    cluster.wait_bound("next", 2)
    cluster.wait_reason("wide", "NeverFits")


def test_only_a_lack_of_nodes_is_told_to_autoscalers(cluster, muster):
    cluster.create(nodes(2, cpu=2), queue("capped", capability={"cpu": 1}))
    cluster.create(
        gang("large", 3, cpu=2), gang("over", 2, spec={"queue": "capped"}), pod_group("short", 2), members("short", 1)
    )
    wanted = {f"large-{index}": "Unschedulable" for index in range(3)}
    wanted |= {"over-0": "QueueLimit", "over-1": "QueueLimit", "short-0": "NotEnoughTasks"}
    for name, reason in wanted.items():
        cluster.wait_unscheduled(name, reason=reason)
