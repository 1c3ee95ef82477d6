"""The groups and pods of Volcano Jobs, made as Volcano's Job controller makes them and under Volcano's CRD."""

import pytest

from sandbox.objects import node, pod, pod_group
from support.program import bound_by, plan

UID = "6f1c2a9e-job"
GROUP = f"j-{UID}"
OWNER = {
    "apiVersion": "batch.volcano.sh/v1alpha1",
    "kind": "Job",
    "name": "j",
    "uid": UID,
    "controller": True,
    "blockOwnerDeletion": True,
}


def owned(item):
    item["metadata"]["ownerReferences"] = [OWNER]
    return item


def job_group(min_available, **tasks):
    """Each task has its minAvailable, which is its replicas unless the user has set it."""
    amount = str(min_available)
    resources = dict.fromkeys(("cpu", "requests.cpu", "pods", "count/pods"), amount)
    return owned(pod_group(GROUP, min_available, queue="default", minTaskMember=tasks, minResources=resources))


def task_pods(task, count, **spec):
    def one(index):
        keys = {"job-name": "j", "task-spec": task, "task-index": str(index), "queue-name": "default"}
        labels = keys | {"job-namespace": "default"}
        annotations = keys | {"job-version": "0", "job-retry-count": "0", "template-uid": f"j-{task}"}
        prefixed = [{f"volcano.sh/{key}": value for key, value in each.items()} for each in (labels, annotations)]
        options = {"labels": prefixed[0], "annotations": prefixed[1], "schedulerName": "volcano"}
        return owned(pod(f"j-{task}-{index}", group=GROUP, **options, **spec))

    return [one(index) for index in range(count)]


def start_muster(cluster):
    return cluster.start_muster("--scheduler-name=muster", "--scheduler-name=volcano")


def phases_written(cluster):
    bodies = [write.body for write in cluster.writes(resource="podgroups") if write.name == GROUP]
    return {body["status"]["phase"] for body in bodies if "status" in body}


@pytest.fixture
def volcano(cluster):
    cluster.install_crd("volcano")


def test_an_elastic_job_starts_with_what_fits_and_one_that_depends_on_a_task_with_that_task(cluster, volcano):
    start_muster(cluster)
    cluster.create(node("n", cpu=4), job_group(1, first=1, second=5))
    cluster.wait_status(GROUP, phase="Inqueue")
    cluster.create(task_pods("first", 1))
    cluster.wait_status(GROUP, phase="Running")
    cluster.create(task_pods("second", 5))
    cluster.wait_bound(GROUP, 4)
    cluster.wait_written()
    assert "Unknown" not in phases_written(cluster)
    told_of_owner = [write for write in cluster.writes(resource="podgroups") if "occupiedBy" in str(write.body)]
    assert len(told_of_owner) == 1


@pytest.mark.parametrize(("min_available", "tasks"), [(2, {"w": 5}), (3, {"w": 2, "ps": 1})])
def test_a_job_with_min_available_pods_bound_stays_running_at_cutover(cluster, volcano, min_available, tasks):
    group = job_group(min_available, **tasks) | {"status": {"phase": "Running"}}
    pods = task_pods("w", 3, nodeName="n") + task_pods("w", 5)[3:] + task_pods("ps", len(tasks) - 1)
    cluster.create(node("n", cpu=3), group, pods)
    start_muster(cluster)
    cluster.wait_written()
    assert phases_written(cluster) == {"Running"}


def test_the_tasks_minimums_hold_if_min_available_covers_them_or_no_job_owns_the_group():
    def bound(group, *pods):
        pods = [item | {"spec": item["spec"] | {"schedulerName": "muster"}} for task in pods for item in task]
        return sorted(bound_by(plan(node("n", cpu=3), group, pods)))

    assert bound(job_group(3, ps=1, w=2), task_pods("w", 4)) == []
    assert "j-ps-0" in bound(job_group(3, ps=1, w=2), task_pods("w", 4), task_pods("ps", 1))
    assert len(bound(job_group(2, w=4), task_pods("w", 4))) == 3
    assert bound(pod_group(GROUP, 2, minTaskMember={"w": 4}), task_pods("w", 4)) == []


@pytest.mark.parametrize("mode", ["Soft", "SOFT"])
def test_the_case_of_a_topology_mode_does_not_matter(mode):
    annotated = pod("p", annotations={"volcano.sh/network-topology-mode": mode})
    grouped = [pod_group("g", networkTopology={"mode": mode}), pod("q", group="g")]
    assert sorted(bound_by(plan(node("n"), annotated, grouped))) == ["p", "q"]
