"""Room to which another scheduler has nominated a pod, on a real API server."""

from sandbox.client import MERGE_PATCH
from sandbox.objects import node, pod, priority_class


def test_nominated_room_is_left_to_all_but_a_higher_priority(cluster):
    cluster.create(node("only", cpu=4), priority_class("high", 10))
    cluster.create(pod("theirs", cpu=4, schedulerName="default-scheduler"))
    path = "/api/v1/namespaces/default/pods/theirs/status"
    cluster.api.request("PATCH", path, {"status": {"nominatedNodeName": "only"}}, MERGE_PATCH)
    cluster.start_muster()
    cluster.create(pod("equal", cpu=2))
    cluster.wait_unscheduled("equal", "default/theirs")
    cluster.create(pod("higher", cpu=2, priorityClassName="high"))
    assert cluster.wait_node("higher") == "only"
    assert cluster.bound().keys() == {"higher"}
    cluster.delete_pods("theirs")
    assert cluster.wait_node("equal") == "only"
