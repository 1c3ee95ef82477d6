"""Muster and the sandbox's stand-in for Cluster Autoscaler, on a real API server. The tests move its clock."""

import pytest

from sandbox.autoscaler import ATOMIC_CLASS, CONSUMES, REQUEST, Autoscaler, install_provisioning_requests
from sandbox.objects import GPU, condition, gang, gpu_node, members, pod, pod_group, priority_class, queue
from support.program import run

ON = ("--set", "autoscaling=true")
BY_REQUEST = (*ON, "--set", f"provisioningClassName={ATOMIC_CLASS}")
MINUTE = 60


class Cloud(Autoscaler):
    """With the real one's times."""

    def __init__(self, cluster, **options):
        self.now = 0
        times = {"delay_s": 2 * MINUTE, "unneeded_s": 10 * MINUTE, "booking_s": 10 * MINUTE}
        super().__init__(cluster.api, gpu_node, 10, clock=lambda: self.now, **times, **options)

    def wait(self, minutes):
        self.scan()
        self.now += minutes * MINUTE
        self.scan()


def wait_nominated(cluster, *nodes):
    def nominated():
        waiting = cluster.api.items("Pod", "default", fieldSelector="spec.nodeName=")
        return sorted(filter(None, (each["status"].get("nominatedNodeName") for each in waiting))) == sorted(nodes)

    cluster.wait_for(nominated, f"nominations to {nodes}")


def wait_all(cluster, group, count, reason="Unschedulable", message=""):
    for index in range(count):
        cluster.wait_unscheduled(f"{group}-{index}", message, reason=reason)


def wait_request(cluster, other_than=None):
    def made():
        requests = cluster.api.items(REQUEST)
        return next((each for each in requests if not other_than or uid(each) != uid(other_than)), None)

    return cluster.wait_for(made, "a ProvisioningRequest")


def uid(item):
    return item["metadata"]["uid"]


def wait_cleaned_up(cluster):
    cluster.wait_for(lambda: not cluster.api.items(REQUEST) + cluster.api.items("v1/PodTemplate"), "the clean-up")


def test_a_gang_starts_from_zero_nodes_and_only_its_nodes_are_bought(cluster):
    cloud = Cloud(cluster, stock=2)
    muster = cluster.start_muster(*ON)
    cluster.create(queue("q", capability={GPU: "24"}), pod_group("big", 3, queue="q", minResources={GPU: "24"}))
    cluster.wait_status("big", phase="Inqueue")
    cluster.create(members("big", 3, gpus=8))
    wait_all(cluster, "big", 3)
    cluster.create(gang("over-quota", 2, gpus=8, spec={"queue": "q"}))
    wait_all(cluster, "over-quota", 2, "QueueLimit")
    cloud.wait(2)
    wait_nominated(cluster, *cloud.bought)
    asked = cluster.wait_reason("big", "Unschedulable", "nodes were asked for at ").split("asked for at ")[1][:20]

    muster.stop()
    cluster.start_muster(*ON)
    cluster.create(pod("small", gpus=1))
    cluster.wait_unscheduled("small", "held for default/big, which has asked for nodes")
    cluster.delete_pods("small")
    for flags in ON, ():
        output, _ = run("explain", "big", "--kubeconfig", cluster.sandbox.kubeconfig, *flags)
        assert f"Asked for nodes:  {asked}" in output
    cloud.wait(12)
    assert not cloud.removed

    cloud.stock = None
    cloud.wait(2)
    assert sorted(cluster.wait_bound("big", 3).values()) == sorted(cloud.bought)
    cloud.wait(2)
    assert len(cloud.bought) == 3


def test_nodes_are_let_go_when_the_rest_do_not_come(cluster):
    cloud = Cloud(cluster, stock=2)
    muster = cluster.start_muster(*ON)
    cluster.create(gang("big", 3, gpus=8))
    wait_all(cluster, "big", 3)
    cloud.wait(2)
    wait_nominated(cluster, *cloud.bought)
    muster.stop()

    def stops_in_a_back_off():  # Which is short, so it may have asked again by then.
        muster = cluster.start_muster(*ON, "--set", "scaleUpTimeout=2s")
        wait_all(cluster, "big", 3, "BackingOff", "too few came in time")
        muster.stop()
        return {condition(each, "PodScheduled")["reason"] for each in cluster.api.items("Pod")} == {"BackingOff"}

    cluster.wait_for(stops_in_a_back_off, "a back-off")
    wait_nominated(cluster)
    cloud.wait(10)
    assert sorted(cloud.removed) == sorted(cloud.bought)
    assert len(cloud.bought) == 2


def test_a_preemptor_is_nominated_and_a_restart_clears_what_is_stale(cluster):
    cluster.create(gpu_node("only"), priority_class("high", 10), pod("low", gpus=8))
    muster = cluster.start_muster("--preemption")
    cluster.wait_node("low")
    cluster.create(pod("high", gpus=8, priorityClassName="high"))
    wait_nominated(cluster, "only")
    assert condition(cluster.pod("high"), "PodScheduled")["reason"] == "Preempting"
    muster.stop()
    cluster.start_muster()
    wait_nominated(cluster)


def test_a_request_is_made_renewed_and_removed(cluster):
    install_provisioning_requests(cluster.sandbox)
    cloud = Cloud(cluster, stock=1, serves_requests=True)
    cluster.create(gang("big", 4, gpus=8))
    muster = cluster.start_muster(*BY_REQUEST)
    outdated = wait_request(cluster)
    cluster.create(gpu_node("own"))
    first = wait_request(cluster, outdated)
    assert [pod_set["count"] for pod_set in first["spec"]["podSets"]] == [3]
    assert cluster.pod("big-3")["metadata"]["annotations"][CONSUMES] == first["metadata"]["name"]
    cloud.wait(2)
    wait_nominated(cluster, "own", *cloud.bought)

    muster.stop()
    cluster.start_muster(*BY_REQUEST)
    cluster.wait_written()
    assert uid(wait_request(cluster)) == uid(first)
    cloud.wait(8)
    assert [pod_set["count"] for pod_set in wait_request(cluster, first)["spec"]["podSets"]] == [2]
    cloud.scan()
    cloud.stock = None
    cloud.wait(2)
    cluster.wait_bound("big", 4)
    wait_cleaned_up(cluster)
    assert (len(cloud.bought), cloud.removed) == (3, [])


def test_a_failed_request_means_a_back_off_and_an_orphan_is_removed(cluster):
    install_provisioning_requests(cluster.sandbox)
    cluster.create(gang("fails", 2, gpus=8))
    muster = cluster.start_muster(*BY_REQUEST)
    Cloud(cluster).report(wait_request(cluster), "Failed", True, "QuotaExceeded", "no quota in the region")
    wait_all(cluster, "fails", 2, "BackingOff", "its ProvisioningRequest failed (no quota in the region)")
    assert CONSUMES not in cluster.pod("fails-0")["metadata"]["annotations"]
    wait_cleaned_up(cluster)

    cluster.create(gang("goes", 2, gpus=8))
    wait_request(cluster)
    muster.stop()
    cluster.delete_pods("goes-0", "goes-1")
    cluster.start_muster(*BY_REQUEST)
    wait_cleaned_up(cluster)


@pytest.mark.parametrize("is_served", [False, True], ids=["no API", "old role"])
def test_without_requests_pods_ask_by_themselves(cluster, is_served):
    if is_served:
        install_provisioning_requests(cluster.sandbox)
        role = cluster.api.get("ClusterRole", "muster-schedule")
        role["rules"] = [rule for rule in role["rules"] if "provisioningrequests" not in rule["resources"]]
        cluster.api.replace(role)
        cluster.wait_for(
            lambda: not cluster.is_allowed("muster", "list", "autoscaling.x-k8s.io", "provisioningrequests")
        )
    cluster.create(gang("big", 2, gpus=8))
    cluster.start_muster(*BY_REQUEST)
    wait_all(cluster, "big", 2, message="nodes were asked for")
    assert CONSUMES not in cluster.pod("big-0")["metadata"]["annotations"]


def test_check_warns_of_an_autoscaler_while_autoscaling_is_off(cluster):
    def check(*flags):
        return " ".join(run("check", "--kubeconfig", cluster.sandbox.kubeconfig, *flags)[0].split())

    assert "autoscal" not in check()
    status = {"name": "cluster-autoscaler-status", "namespace": "kube-system"}
    cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": status})
    assert "`autoscaling` is off" in check()
    assert "`autoscaling` is off" not in check(*ON)
