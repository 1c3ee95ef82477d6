"""The place in line and the expected start, where a job's owner reads them."""

from datetime import datetime, timedelta

from sandbox.objects import condition, gang, node, pod


def declaring(hours):
    return {"annotations": {"muster.scheduler/max-runtime": f"{hours}h"}, "gpus": 8}


def test_each_owner_is_told_and_told_again(cluster):
    def start_of(message, place):
        def told():
            _, found, start = message().partition(f"; place {place} in line, expected start 2")
            return found and datetime.fromisoformat(f"2{start}")

        return cluster.wait_for(told, f"place {place}")

    def of_group():
        return (condition(cluster.group("b-group"), "Unschedulable") or {}).get("message", "")

    def of_pod():
        return (condition(cluster.pod("c-pod"), "PodScheduled") or {}).get("message", "")

    cluster.start_kubelet()
    cluster.start_muster("--group-controller=false")
    cluster.create(node("n", gpus=8), gang("a-runs", 1, **declaring(1)))
    cluster.wait_status("a-runs", running=1)
    cluster.create(gang("b-group", 1, **declaring(2)))
    first = start_of(of_group, 1)
    cluster.create(pod("c-pod", **declaring(3)))
    assert abs(start_of(of_pod, 2) - first - timedelta(hours=2)) <= timedelta(seconds=2)
    cluster.delete_pods("b-group-0")
    assert abs(start_of(of_pod, 1) - first) <= timedelta(seconds=2)
