"""`muster plan` on what people submit. It needs no cluster."""

import json

import pytest

from sandbox.objects import nodes, priority_class
from support.program import bound_by, run

MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
QUEUE = "scheduling.volcano.sh/queue-name"


def template(**spec):
    return {"spec": {"containers": [{"name": "main", "resources": {"limits": {"cpu": 1}}}], **spec}}


ANY, OURS = template(), template(schedulerName="muster")
VERSIONS = {
    "Job": "batch/v1",
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "vcjob": "batch.volcano.sh/v1alpha1",
    "PyTorchJob": "kubeflow.org/v1",
    "MPIJob": "kubeflow.org/v2beta1",
    "RayCluster": "ray.io/v1",
    "RayJob": "ray.io/v1",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
}


def workload(kind, metadata=None, **spec):
    metadata = {"name": "w", **(metadata or {})}
    return {"apiVersion": VERSIONS[kind], "kind": kind.replace("vcjob", "Job"), "metadata": metadata, "spec": spec}


def plan(*objects, room=8, status=0):
    scene = json.dumps([*nodes(room, cpu=1), *objects]).encode()
    output, errors = run("plan", "-f", "-", "-ojson", stdin=scene, status=status)
    return json.loads(output or "null"), errors


def replicas(count, pods=ANY, **rest):
    return {"replicas": count, "template": pods, **rest}


GANG = {"annotations": {MIN_MEMBER: "2"}}
MPI = {"Launcher": {"template": ANY}, "Worker": replicas(2)}
RAY = {"headGroupSpec": {"template": ANY}, "workerGroupSpecs": [replicas(2, groupName="g", minReplicas=1)]}
# Each with its pods, and the minMember of each of its groups.
KINDS = [
    (workload("StatefulSet", GANG, **replicas(2, OURS), podManagementPolicy="Parallel"), "w-0 w-1", [2]),
    (workload("StatefulSet", **replicas(2, OURS), ordinals={"start": 5}), "w-5 w-6", []),
    (workload("vcjob", tasks=[replicas(1, name="ps"), replicas(2)]), "w-default1-0 w-default1-1 w-ps-0", [3]),
    (workload("vcjob", tasks=[replicas(2, name="a", minAvailable=1)]), "w-a-0 w-a-1", [1]),
    (
        workload("PyTorchJob", pytorchReplicaSpecs={"Master": {"template": ANY}, "Worker": replicas(2)}),
        "w-master-0 w-worker-0 w-worker-1",
        [3],
    ),
    (workload("MPIJob", mpiReplicaSpecs=MPI), "w-launcher w-worker-0 w-worker-1", [3]),
    (
        workload(
            "MPIJob",
            mpiReplicaSpecs=MPI,
            launcherCreationPolicy="WaitForWorkersReady",
            runPolicy={"schedulingPolicy": {"minAvailable": 2}},
        ),
        "w-worker-0 w-worker-1",
        [2],
    ),
    (workload("RayCluster", **RAY), "w-g-worker-0 w-g-worker-1 w-head", [3]),
    (
        workload("RayJob", rayClusterSpec={**RAY, "enableInTreeAutoscaling": True}),
        "w-g-worker-0 w-g-worker-1 w-head",
        [2],
    ),
    (
        workload("LeaderWorkerSet", replicas=2, leaderWorkerTemplate={"size": 2, "workerTemplate": OURS}),
        "w-0 w-0-1 w-1 w-1-1",
        [2, 2],
    ),
    (
        workload(
            "JobSet",
            replicatedJobs=[replicas(2, {"metadata": GANG, "spec": {"parallelism": 2, "template": OURS}}, name="j")],
        ),
        "w-j-0-0 w-j-0-1 w-j-1-0 w-j-1-1",
        [2, 2],
    ),
]


@pytest.mark.parametrize(("submitted", "pods", "quorums"), KINDS, ids=[row[0]["kind"] for row in KINDS])
def test_each_kind_brings_its_pods_and_groups(submitted, pods, quorums):
    result, errors = plan(submitted)
    assert sorted(bound_by(result)) == pods.split()
    assert [group["minMember"] for group in result["groups"]] == quorums
    has_setting = submitted["kind"] not in ("Job", "StatefulSet", "JobSet")
    assert ("assuming that its operator has gang scheduling on" in errors) == has_setting
    if quorums:
        assert plan(submitted, room=quorums[0] - 1)[0]["bindings"] == []


def test_a_deployments_annotations_reach_its_pods():
    deployment = workload("Deployment", GANG, **replicas(2, OURS))
    assert len(plan(deployment, room=2)[0]["bindings"]) == 2
    assert plan(deployment, room=1)[0]["bindings"] == []


@pytest.mark.parametrize(
    "submitted",
    [
        workload("vcjob", queue="absent", tasks=[replicas(1)]),
        workload("MPIJob", mpiReplicaSpecs=MPI, runPolicy={"schedulingPolicy": {"queue": "absent"}}),
        workload("RayCluster", {"labels": {"volcano.sh/queue-name": "absent"}}, **RAY),
        workload("LeaderWorkerSet", {"annotations": {QUEUE: "absent"}}, leaderWorkerTemplate={"workerTemplate": OURS}),
    ],
)
def test_the_queue_is_taken_from_where_the_operator_looks(submitted):
    [group] = plan(submitted)[0]["groups"]
    assert (group["bound"], "absent" in group["message"]) == (0, True)


def test_a_volcano_job_has_its_priority_and_whole_partitions():
    task = replicas(4, name="t", partitionPolicy={"totalPartitions": 2, "partitionSize": 2, "minPartitions": 1})
    first = workload("vcjob", {"name": "first"}, tasks=[replicas(3)])
    result, _ = plan(
        priority_class("high", 9), first, workload("vcjob", priorityClassName="high", tasks=[task]), room=3
    )
    assert sorted(bound_by(result)) == ["w-t-0", "w-t-1"]


NOTES = {
    "Deployment w: passed over, since the schedulerName of its pods is default-scheduler": [
        workload("Deployment", template=ANY)
    ],
    "Deployment w: passed over, since it makes no pods": [workload("Deployment", **replicas(0, OURS))],
    "Job w: no pods are made for it, since it has a uid": [workload("Job", {"uid": "1"}, template=OURS)],
    "Service a and 1 more: passed over, since Muster does not read": [
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}} for name in "ab"
    ],
    "a gang needs podManagementPolicy: Parallel": [workload("StatefulSet", GANG, **replicas(2, OURS))],
    "planned without the tasks with dependsOn": [
        workload("vcjob", tasks=[replicas(1, name="a"), replicas(1, dependsOn={"name": ["a"]})])
    ],
}


@pytest.mark.parametrize("note", NOTES)
def test_what_is_passed_over_is_said(note):
    result, errors = plan(*NOTES[note])
    assert note in errors
    assert result["bindings"] == []


BAD = {
    'Job default/w: spec.parallelism: "3" is not a whole number': workload("Job", parallelism="3", template=OURS),
    "spec.tasks[0]: template is missing": workload("vcjob", tasks=[{"replicas": 1}]),
    "more pods than the limit of 100000": workload("Deployment", **replicas(100001, OURS)),
    "LeaderWorkerSet default/w: it has more pods": workload(
        "LeaderWorkerSet", replicas=2**31 - 1, leaderWorkerTemplate={"size": 999, "workerTemplate": OURS}
    ),
    "larger than the limit of 1 GiB": workload("Deployment", **replicas(99999, template(note="x" * 20000))),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_workload_is_named_and_the_rest_is_planned(message):
    result, errors = plan(BAD[message], workload("Job", {"name": "good"}, template=OURS), status=1)
    assert message in errors
    assert list(bound_by(result)) == ["good-0"]


def test_too_many_pods_in_all_are_refused_unplanned():
    jobs = [workload("Job", {"name": f"j{i}"}, parallelism=100000 if i else 1, template=OURS) for i in range(10)]
    result, errors = plan(*jobs, status=1)
    assert result is None
    assert "Job j1: with it the workloads have more than the limit of 100000 pods" in errors
