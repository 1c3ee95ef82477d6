"""Credit for pods that have succeeded, what an evicted gang says, and a Deployment's rolling update."""

import pytest

from sandbox.kubelet import EXIT_CODE_ON_DELETE
from sandbox.objects import condition, gang, members, node, pod, pod_group, priority_class
from support import native
from support.program import example, plan

CREDIT = "muster.scheduler/credit"
COSCHEDULING = "scheduling.x-k8s.io/v1alpha1/PodGroup"
HOLD = ["example.com/hold"]


class Dialect:
    """A gang of two in one of the dialects, with its API installed."""

    def __init__(self, cluster, proxy, name):
        self.cluster, self.proxy = cluster, proxy
        self.is_native = name in ("native", "workload")
        group, self.template, *_ = gang("g", 2) if name == "volcano" else example(f"dialects/{name}")
        if self.is_native:
            native.install(cluster, group["apiVersion"].split("/")[1], group["kind"])
            group, self.template = native.stored_group(group), native.stored_pod(self.template)
        elif name == "coscheduling":
            cluster.install_crd(name)
        cluster.create(group)
        self.key = f"{group['apiVersion']}/{group['kind']}", group["metadata"]["name"]

    def start_muster(self, *flags):
        if self.is_native:
            return native.start_muster(self.cluster, self.proxy, *flags)
        return self.cluster.start_muster(*flags)

    def add(self, *names, job="job", **metadata):
        owner = {"apiVersion": "example.com/v1", "kind": "Job", "name": job, "uid": job, "controller": True}
        for name in names:
            own = self.template["metadata"] | metadata | {"name": name, "ownerReferences": [owner]}
            self.cluster.create(self.template | {"metadata": own})

    def group(self):
        return self.cluster.api.get(*self.key)

    def credit(self):
        return self.group()["metadata"].get("annotations", {}).get(CREDIT)


def succeed_in_part(cluster, dialect):
    cluster.create(node("n"))
    dialect.add("done", "lost")
    cluster.wait_bound(None, 2)
    cluster.set_phase("Succeeded", "done")
    cluster.set_phase("Failed", "lost")


def urgent(size):
    return [priority_class("high", 9), gang("urgent", size, spec={"priorityClassName": "high"})]


@pytest.mark.parametrize("name", ["volcano", "coscheduling", "workload", "native"])
def test_credit_outlives_its_pods_and_muster_and_not_its_run(cluster, proxy, name):
    dialect = Dialect(cluster, proxy, name)
    muster = dialect.start_muster()
    succeed_in_part(cluster, dialect)
    assert cluster.wait_for(dialect.credit).startswith("v1 ")
    assert muster.stop() == 0
    cluster.delete_pods("done", "lost")
    dialect.start_muster()
    dialect.add("retry")
    cluster.wait_node("retry")

    cluster.set_phase("Failed", "retry")
    dialect.add("again-0", job="rerun")
    cluster.wait_unscheduled("again-0", "1 of 2 exist")
    cluster.wait_for(lambda: not dialect.credit())
    dialect.add("again-1", job="rerun")
    cluster.wait_node("again-0")


def test_credit_is_kept_in_memory_where_the_role_may_not_store_it(cluster, proxy):
    rules = cluster.api.get("ClusterRole", "muster-schedule")["rules"]
    old_rules = [rule for rule in rules if "workloads" not in rule["resources"]]
    cluster.api.patch("ClusterRole", "muster-schedule", {"rules": old_rules})
    dialect = Dialect(cluster, proxy, "workload")
    dialect.start_muster()
    succeed_in_part(cluster, dialect)
    cluster.delete_pods("done", "lost")
    dialect.add("retry")
    cluster.wait_node("retry")
    cluster.wait_written()
    assert {write.code for write in cluster.writes(resource="workloads")} == {403}


@pytest.mark.parametrize(("name", "count"), [("retry", 1), ("done", 0)])
def test_credit_that_was_stored_as_v1_is_read(name, count):
    """The pod "done", of the task "worker" and the controller "job", has succeeded and is gone."""
    stored = "v1 u4f4552b76189add6 g474292953285562e ca8cb4167536acdd9 t680c586102b7e5ee s9cfccf97762a1fae"
    group, waiting = pod_group("g", 2, annotations={CREDIT: stored}, minTaskMember={"worker": 1}), pod(name, group="g")
    group["metadata"]["uid"] = "group-uid"
    waiting["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "job", "uid": "job", "controller": True}]
    assert len(plan(node("n"), group, waiting)["bindings"]) == count


@pytest.mark.parametrize(("finished", "count"), [("09:59:59", 1), ("10:00:05", 0)])
def test_a_terminating_pod_has_credit_if_it_ended_before_it_was_deleted(finished, count):
    group, done, retry = gang("g", 2)
    done["metadata"] |= {"deletionTimestamp": "2026-01-01T10:00:30Z", "deletionGracePeriodSeconds": 30}
    done["spec"]["nodeName"] = "n"
    state = {"terminated": {"exitCode": 0, "finishedAt": f"2026-01-01T{finished}Z"}}
    done["status"] = {"phase": "Succeeded", "containerStatuses": [{"name": "main", "state": state}]}
    assert len(plan(node("n"), group, done, retry)["bindings"]) == count


def test_victims_that_exit_zero_earn_nothing_and_their_group_says_it_was_evicted(cluster):
    cluster.start_kubelet()
    muster = cluster.start_muster("--preemption=true")
    victims = members("g", 4, annotations={EXIT_CODE_ON_DELETE: "0"})
    for victim in victims:
        victim["metadata"]["finalizers"] = HOLD
    cluster.create(node("n", cpu=4), pod_group("g", 4), victims)
    cluster.wait_status("g", running=4)
    cluster.create(urgent(1))
    cluster.wait_bound("urgent", 1)
    cluster.wait_for(lambda: all(cluster.pod(f"g-{index}")["status"]["phase"] == "Succeeded" for index in range(4)))
    cluster.wait_reason("g", "Evicted", "it was evicted to make room")
    cluster.create(members("g", 4, first=4))
    cluster.wait_reason("g", "NotEnoughResources", "it was evicted")
    cluster.assert_waits("g")
    cluster.wait_status("g", phase="Inqueue", succeeded=0, failed=0)

    assert muster.stop() == 0
    for index in range(4):
        cluster.api.patch("Pod", f"g-{index}", {"metadata": {"finalizers": None}})
        cluster.delete_pods(f"g-{index + 4}")
    cluster.start_muster()
    cluster.wait_reason("g", "Evicted", "it was evicted to make room")
    cluster.create(node("more"), members("g", 4, first=8))
    assert condition(cluster.wait_status("g", phase="Running"), "Scheduled")["message"] == "pod group is ready"


def test_a_native_group_is_a_disruption_target_until_it_starts_again(cluster, proxy):
    dialect = Dialect(cluster, proxy, "native")
    cluster.start_kubelet()
    dialect.start_muster("--preemption=true")

    def says(condition_type, status):
        found = condition(dialect.group(), condition_type) or {}
        return found.get("status") == status and found["reason"]

    cluster.create(node("n", cpu=2))
    dialect.add("a", "b")
    cluster.wait_for(lambda: says("PodGroupInitiallyScheduled", "True"))
    cluster.create(urgent(2))
    assert cluster.wait_for(lambda: says("DisruptionTarget", "True")) == "PreemptionByScheduler"
    cluster.create(node("more"))
    dialect.add("c", "d")
    cluster.wait_for(lambda: says("DisruptionTarget", "False"))
    assert says("PodGroupInitiallyScheduled", "True")


def test_what_coschedulings_controller_says_of_a_terminating_member_stands(cluster, proxy):
    """That controller counts the pods in each phase, whether they are being deleted or not."""
    dialect = Dialect(cluster, proxy, "coscheduling")
    dialect.start_muster()
    cluster.create(node("n"))
    dialect.add("stays", "goes", finalizers=HOLD)
    cluster.wait_bound(None, 2)
    cluster.set_phase("Running", "stays", "goes")
    cluster.wait_status("pair", kind=COSCHEDULING, phase="Running", running=2)

    def assert_left_alone_after(change):
        mark = cluster.mark()
        change()
        cluster.wait_written()
        assert cluster.writes(mark, "podgroups/status") == []

    assert_left_alone_after(lambda: cluster.delete_pods("goes"))
    cluster.set_phase("Succeeded", "goes")
    cluster.wait_status("pair", kind=COSCHEDULING, running=1, succeeded=0)
    path = cluster.api.resource(COSCHEDULING).path("default", "pair/status")
    theirs = {"status": {"phase": "Running", "running": 1, "succeeded": 1}}
    assert_left_alone_after(lambda: cluster.api.request("PATCH", path, theirs, "application/merge-patch+json"))


def test_a_deployment_rolls_with_a_surge_below_its_quorum(cluster, muster):
    cluster.start_controllers("deployment", "replicaset")
    cluster.start_kubelet()
    asks = {"scheduling.volcano.sh/group-min-member": "3", "scheduling.volcano.sh/group-min-resources": '{"cpu":"3"}'}
    template = {
        "metadata": {"labels": {"app": "web"}, "annotations": {"muster.scheduler/release-survivors": "true"}},
        "spec": pod("")["spec"] | {"restartPolicy": "Always"},
    }
    spec = {"replicas": 3, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    metadata = {"name": "web", "annotations": asks}
    cluster.create(
        node("n", cpu=3), {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
    )

    def has_rolled():
        found = cluster.api.get("apps/v1/Deployment", "web")
        counts = [found["status"].get(key) for key in ("replicas", "updatedReplicas", "availableReplicas")]
        return found["status"].get("observedGeneration") == found["metadata"]["generation"] and counts == [3, 3, 3]

    cluster.wait_for(has_rolled)
    for surge in (0, 1):  # First on a full cluster, and then with room for one more.
        cluster.create([node("spare", cpu=1)] * surge)
        strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": 1 - surge}}
        revision = {"metadata": {"labels": {"revision": str(surge)}}}
        cluster.api.patch("apps/v1/Deployment", "web", {"spec": {"strategy": strategy, "template": revision}})
        cluster.wait_for(has_rolled)
    ours = [write for write in cluster.writes(resource="pods") if write.user.endswith(":muster")]
    assert [write for write in ours if write.verb == "delete"] == []
