"""Preemption and reclaim on a real API server: whole, useful, small and polite."""

import pytest

from sandbox.kubelet import HANG
from sandbox.objects import condition, gang, members, node, nodes, pod, pod_group, priority_class, queue


@pytest.fixture(autouse=True)
def priorities(cluster):
    cluster.create(priority_class("high", 1000), priority_class("patient", 1000, preemptionPolicy="Never"))


@pytest.fixture
def preempting(cluster):
    cluster.start_kubelet()
    return cluster.start_muster("--preemption=true")


def urgent(size, priority="high", **pods):
    return gang("urgent", size, spec={"priorityClassName": priority}, priorityClassName=priority, **pods)


def run(cluster, *objects):
    """Creates the objects, and waits until every pod runs."""
    cluster.create(*objects)
    cluster.wait_for(lambda: all(item["status"]["phase"] == "Running" for item in cluster.api.items("Pod")))


def evicted(cluster):
    return sorted(write.name for write in cluster.writes(resource="pods") if write.verb == "delete")


def assert_nothing_is_evicted(cluster):
    cluster.assert_waits("urgent")
    assert evicted(cluster) == []


def test_preemption_is_off_unless_asked_for(cluster, muster):
    cluster.start_kubelet()
    run(cluster, node("n", cpu=2), gang("low", 2))
    cluster.create(urgent(2))
    assert_nothing_is_evicted(cluster)


def test_a_victim_gang_goes_entirely_and_is_told_for_whom(cluster, preempting):
    victims = ["low-0", "low-1", "low-2"]
    run(cluster, node("n", cpu=5), gang("low", 3, annotations={HANG: ""}, terminationGracePeriodSeconds=45))
    cluster.create(urgent(3))
    for name in victims:
        cluster.wait_for(lambda name=name: cluster.pod(name)["metadata"].get("deletionGracePeriodSeconds") == 45)
        mark = condition(cluster.pod(name), "DisruptionTarget")
        assert (mark["status"], mark["reason"]) == ("True", "PreemptionByScheduler")
        assert "default/urgent" in cluster.wait_event(name, "Preempted")["note"]
    cluster.wait_reason("urgent", "Preempting")

    cluster.create(gang("bystander", 1, cpu=3))
    cluster.assert_waits("urgent")
    cluster.delete_pods(*victims)
    cluster.wait_bound("urgent", 3)
    cluster.assert_waits("bystander")
    assert evicted(cluster) == victims


def test_surplus_members_go_before_whole_gangs(cluster, preempting):
    run(cluster, node("n", cpu=6), gang("rigid", 2), pod_group("elastic", 2), members("elastic", 4))
    cluster.create(urgent(2))
    cluster.wait_bound("urgent", 2)
    assert [len(cluster.bound("rigid")), len(cluster.bound("elastic"))] == [2, 2]


PROTECTIONS = {
    "annotation": {"annotations": {"volcano.sh/preemptable": "false"}},
    "system namespace": {"namespace": "kube-system"},
    "equal priority": {"priorityClassName": "high"},
}


@pytest.mark.parametrize("protection", PROTECTIONS.values(), ids=PROTECTIONS)
def test_nothing_is_evicted_unless_the_whole_gang_then_fits(cluster, preempting, protection):
    run(cluster, nodes(2, cpu=1), pod("evictable"), pod("protected", **protection))
    cluster.create(urgent(2))
    assert_nothing_is_evicted(cluster)


def test_nothing_is_evicted_where_the_gang_may_not_go(cluster, preempting):
    run(cluster, node("a", cpu=1, labels={"zone": "a"}), node("b", cpu=1), gang("low", 2))
    cluster.create(urgent(2, nodeSelector={"zone": "a"}))
    assert_nothing_is_evicted(cluster)


def test_a_class_that_never_preempts_waits(cluster, preempting):
    run(cluster, node("n", cpu=2), gang("low", 2))
    cluster.create(urgent(2, "patient"))
    assert_nothing_is_evicted(cluster)


def test_a_disruption_budget_must_allow_for_the_whole_victim(cluster, preempting):
    labels = {"app": "low"}
    spec = {"minAvailable": 1, "selector": {"matchLabels": labels}}
    cluster.start_controllers("disruption")
    run(cluster, node("n", cpu=2), gang("low", 2, labels=labels))
    cluster.create(
        {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "low"}, "spec": spec}
    )
    cluster.wait_status("low", kind="PodDisruptionBudget", disruptionsAllowed=1)
    cluster.settle()
    cluster.create(urgent(1))
    assert_nothing_is_evicted(cluster)

    cluster.api.patch("PodDisruptionBudget", "low", {"spec": {"minAvailable": 0}})
    cluster.wait_bound("urgent", 1)
    cluster.wait_for(lambda: evicted(cluster) == ["low-0", "low-1"])


def test_a_victim_that_hangs_causes_no_second_eviction_in_its_grace_period(cluster, preempting):
    run(cluster, nodes(2, cpu=1), pod("a", annotations={HANG: ""}), pod("b", annotations={HANG: ""}))
    cluster.create(urgent(1))
    [victim] = cluster.wait_for(lambda: evicted(cluster))
    preempting.kill()
    cluster.start_muster("--preemption=true")
    cluster.assert_waits("urgent")
    assert evicted(cluster) == [victim]
    cluster.delete_pods(victim)
    cluster.wait_bound("urgent", 1)


def test_an_urgent_group_with_no_pods_yet_is_admitted(cluster, preempting):
    run(cluster, node("n", cpu=8), gang("a", 1, cpu=4), gang("b", 1, cpu=4))
    cluster.create(pod_group("urgent", 2, priorityClassName="high", minResources={"cpu": "4"}))
    cluster.wait_status("urgent", phase="Inqueue")
    cluster.create(members("urgent", 2, cpu=2, priorityClassName="high"))
    cluster.wait_bound("urgent", 2)
    assert len(evicted(cluster)) == 1


@pytest.mark.parametrize("reclaimable", [True, False])
def test_a_queue_wins_back_what_it_lent(cluster, preempting, reclaimable):
    cluster.create(queue("borrower", reclaimable=reclaimable), queue("owner"))
    run(cluster, node("n", cpu=4), pod_group("low", 1, queue="borrower"), members("low", 4))
    cluster.create(gang("urgent", 2, spec={"queue": "owner"}))
    if not reclaimable:
        assert_nothing_is_evicted(cluster)
        return
    cluster.wait_bound("urgent", 2)
    cluster.create(members("low", 2, first=4))
    cluster.settle()
    assert len(evicted(cluster)) == 2
