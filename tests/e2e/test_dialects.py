"""Coscheduling's groups on the real server; Kubernetes' own through `muster plan` and through a stand-in."""

import pytest

from sandbox.objects import condition, gang, node, nodes, pod
from support import native
from support.program import bound_by, example, plan

COSCHEDULING = "scheduling.x-k8s.io/v1alpha1/PodGroup"


def workload_pod(name, part, replica=None):
    return pod(name, workloadRef={"name": "sim", "podGroup": part, "podGroupReplicaKey": replica})


def native_gang(version="v1beta1", **spec):
    group, *pods = example("dialects/native")
    return [group | {"apiVersion": f"scheduling.k8s.io/{version}", "spec": group["spec"] | spec}, *pods]


def test_each_replica_of_a_workload_is_a_gang_and_a_basic_policy_is_none():
    workload = example("dialects/workload")[0]
    workload["spec"]["podGroups"].append({"name": "ui", "policy": {"basic": {}}})
    ranks = [workload_pod(name, "ranks", name[0]) for name in ("a0", "b0", "a1")]
    result = plan(node("n"), ranks, workload_pod("ui", "ui"), workload_pod("lost", "absent"), workload)
    assert sorted(bound_by(result)) == ["a0", "a1", "ui"]
    reasons = {waiting["pod"]: waiting["reason"] for waiting in result["waiting"]}
    assert reasons == {"b0": "NotEnoughTasks", "lost": "PodGroupNotFound"}


def test_a_native_topology_constraint_keeps_the_gang_in_one_domain():
    group = native_gang(schedulingConstraints={"topology": [{"key": "rack"}]})
    racks = [node(name, cpu=1, labels={"rack": name[0]}) for name in ("a0", "b0", "b1")]
    assert sorted(bound_by(plan(racks, group)).values()) == ["b0", "b1"]
    assert plan(racks[:2], group)["bindings"] == []


def test_a_succeeded_pod_counts_toward_the_quorum():
    for group, done, waiting in (example("dialects/coscheduling"), native_gang()):
        done["spec"]["nodeName"], done["status"] = "n", {"phase": "Succeeded"}
        assert len(plan(node("n"), group, done, waiting)["bindings"]) == 1


def test_a_native_field_that_muster_lacks_leaves_the_gang_pending():
    [group] = plan(node("n"), native_gang(parentCompositePodGroupName="all"))["groups"]
    assert (group["reason"], group["bound"]) == ("UnsupportedRule", 0)


def test_coscheduling_installed_later_competes_with_a_volcano_group_of_the_same_name(cluster):
    cluster.start_muster("--discovery-interval=1s")
    group, *pods = example("dialects/coscheduling")
    cluster.create(
        nodes(3, cpu=1), gang("pair", 2)[0], [pod(f"volcano-{index}", group="pair") for index in range(2)], pods
    )
    cluster.wait_bound("pair", 2)
    cluster.wait_unscheduled("pair-0", reason="PodGroupNotFound")
    cluster.install_crd("coscheduling")
    cluster.create(group)
    cluster.wait_status("pair", kind=COSCHEDULING, phase="Scheduling")
    assert len(cluster.bound()) == 2
    cluster.set_phase("Succeeded", "volcano-0", "volcano-1")
    cluster.wait_bound(None, 4)
    cluster.set_phase("Running", "pair-0", "pair-1")
    cluster.wait_status("pair", kind=COSCHEDULING, phase="Running", running=2)
    cluster.wait_status("pair", phase="Completed", succeeded=2)
    cluster.set_phase("Succeeded", "pair-0", "pair-1")
    cluster.wait_status("pair", kind=COSCHEDULING, phase="Finished", succeeded=2)


@pytest.mark.parametrize(
    ("version", "condition_type", "disruption_mode"),
    [("v1alpha2", "PodGroupScheduled", "PodGroup"), ("v1beta1", "PodGroupInitiallyScheduled", {"all": {}})],
)
def test_a_native_group_gets_its_condition(cluster, proxy, version, condition_type, disruption_mode):
    native.install(cluster, version, "PodGroup")
    native.start_muster(cluster, proxy)
    group, *pods = native_gang(version, disruptionMode=disruption_mode, priority=0)
    cluster.create(node("a", cpu=1), native.stored_group(group), [native.stored_pod(item) for item in pods])

    def scheduled():
        return condition(cluster.api.get(f"{native.GROUP}/{version}/PodGroup", "ranks"), condition_type) or {}

    cluster.wait_for(lambda: "cpu" in scheduled().get("message", ""))
    assert (scheduled()["status"], scheduled()["reason"], cluster.bound()) == ("False", "Unschedulable", {})
    cluster.create(node("b", cpu=1))
    cluster.wait_for(lambda: scheduled()["status"] == "True")
    assert (scheduled()["reason"], scheduled()["observedGeneration"], len(cluster.bound())) == ("Scheduled", 1, 2)
    cluster.delete_pods("rank-0")
    cluster.settle()
    assert scheduled()["status"] == "True"


def test_pods_wait_for_their_workload(cluster, proxy):
    native.install(cluster, "v1alpha1", "Workload")
    native.start_muster(cluster, proxy)
    workload, *pods = example("dialects/workload")
    cluster.create(node("n"), [native.stored_pod(item) for item in pods])
    cluster.wait_unscheduled("sim-1", reason="PodGroupNotFound")
    cluster.create(native.stored_group(workload))
    cluster.wait_bound(None, 2)
