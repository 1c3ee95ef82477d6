"""What a Job, StatefulSet or Deployment says on itself, and what follows from an edit of its template."""

import json

import pytest

from sandbox.objects import GROUP_NAME, gang, gpu_node, node, pod, pod_group, queue
from support.faults import refuse
from support.program import bound_by, example, plan, run

MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
MIN_RESOURCES = "scheduling.volcano.sh/group-min-resources"
QUEUE = "scheduling.volcano.sh/queue-name"
REQUIRED = "muster.scheduler/required-topology"
MAX_RUNTIME = "muster.scheduler/max-runtime"
RACK = "example.com/rack"
TWO_RACKS_OF_TWO = [gpu_node(name, rack=name[0]) for name in ("a0", "a1", "b0", "b1")]


def workload(kind, name, size, annotations=None, spec=None, **pods):
    member = pod(name, labels={"app": name}, restartPolicy="Never" if kind == "Job" else "Always", **pods)
    metadata = {key: member["metadata"].get(key) for key in ("labels", "annotations")}
    spec = {"template": {"metadata": metadata, "spec": member["spec"]}, **(spec or {})}
    if kind == "Job":
        spec |= {"parallelism": size, "completions": size, "completionMode": "Indexed"}
    else:
        spec |= {"replicas": size, "selector": {"matchLabels": {"app": name}}}
    if kind == "StatefulSet":
        spec["podManagementPolicy"] = "Parallel"
    version = "batch/v1" if kind == "Job" else "apps/v1"
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "annotations": annotations}, "spec": spec}


def owned_pod(name, owner, **options):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": owner["metadata"]["name"]}
    item = pod(name, **options)
    item["metadata"]["ownerReferences"] = [{**reference, "uid": owner["metadata"].get("uid", "u"), "controller": True}]
    return item


def group_of(owner):
    return f"podgroup-{owner['metadata']['uid']}"


def warnings_on(cluster, name):
    return [event for event in cluster.events(name) if event["reason"] == "MissingPodFailurePolicy"]


@pytest.mark.parametrize("kind", ["Job", "StatefulSet", "ReplicaSet"])
def test_a_plan_honours_the_rack_that_an_owner_asks_for(kind):
    owner = workload(kind, "train", 3, {MIN_MEMBER: "3", REQUIRED: RACK}, gpus=8)
    pods = [] if kind == "Job" else [owned_pod(f"train-{index}", owner, gpus=8) for index in range(3)]
    assert bound_by(plan(TWO_RACKS_OF_TWO, owner, pods)) == {}
    assert set(bound_by(plan(TWO_RACKS_OF_TWO, gpu_node("b2", rack="b"), owner, pods)).values()) == {"b0", "b1", "b2"}


def test_a_jobs_options_hold_for_pods_that_name_a_group():
    job = workload("Job", "train", 3, {REQUIRED: RACK}, gpus=8, group="g")
    result = plan(TWO_RACKS_OF_TWO, pod_group("g", 3), job)
    assert [(group["name"], group["reason"]) for group in result["groups"]] == [("g", "NeverFits")]


def test_a_plan_forecasts_by_a_jobs_deadline_and_makes_no_group_for_it():
    def forecast(spec):
        job = workload("Job", "first", 1, spec=spec, cpu=8)
        [group] = plan(node("n"), job, gang("next", 1, cpu=8))["groups"]
        return group["message"]

    assert forecast({}).endswith("(a guess)")
    assert "expected start 2" in forecast({"activeDeadlineSeconds": 600})


def test_an_owners_malformed_option_is_named_and_places_nothing():
    items = [node("n"), workload("Job", "j", 1, {MAX_RUNTIME: "soon"})]
    output, errors = run("plan", "-f", "-", "-o", "json", stdin=json.dumps(items).encode(), status=1)
    assert bound_by(json.loads(output)) == {}
    assert errors.count("its Job j: ") == 1
    assert MAX_RUNTIME in errors


def test_real_owners_stay_in_one_rack(cluster, muster):
    cluster.start_controllers("job", "deployment", "replicaset", "statefulset")
    cluster.create(TWO_RACKS_OF_TWO)
    for kind in ("Job", "StatefulSet", "Deployment"):
        cluster.create(workload(kind, kind.lower(), 3, {MIN_MEMBER: "3", REQUIRED: RACK}, gpus=8))
    groups = cluster.wait_for(lambda: len(found := cluster.api.items("PodGroup")) == 3 and found, "three groups")
    for group in groups:
        assert group["metadata"]["annotations"] == {REQUIRED: RACK}
        cluster.wait_reason(group["metadata"]["name"], "NeverFits", "in one rack")
    assert cluster.bound() == {}
    cluster.create([gpu_node(f"c{index}", rack="c") for index in range(9)])
    assert {name[0] for name in cluster.wait_bound(None, 9).values()} == {"c"}


def test_an_owners_options_hold_in_a_group_that_another_made(cluster, muster):
    *_, job = cluster.create(TWO_RACKS_OF_TWO, pod_group("g", 3), workload("Job", "j", 3, {REQUIRED: RACK}))
    cluster.create([owned_pod(f"j-{index}", job, group="g", gpus=8) for index in range(3)])
    cluster.wait_reason("g", "NeverFits", "in one rack")
    assert [group["metadata"]["name"] for group in cluster.api.items("PodGroup")] == ["g"]


def test_a_running_jobs_deadline_is_known_after_a_restart(cluster):
    _, job = cluster.create(node("n"), workload("Job", "j", 1, spec={"activeDeadlineSeconds": 3600}))
    cluster.create(owned_pod("j-0", job, cpu=8, nodeName="n"), gang("next", 1, cpu=8))
    cluster.start_muster()
    cluster.wait_reason("next", "NotEnoughResources", "expected start 2")
    assert GROUP_NAME not in cluster.pod("j-0")["metadata"].get("annotations", {})


def test_a_deadline_is_read_again_before_it_passes(cluster, muster):
    _, job = cluster.create(node("n"), workload("Job", "j", 1, {MIN_MEMBER: "1"}, {"activeDeadlineSeconds": 12}))
    cluster.create(owned_pod("j-0", job))
    assert cluster.wait_status(group_of(job), phase="Running")["metadata"]["annotations"] == {MAX_RUNTIME: "12s"}
    cluster.api.patch("batch/v1/Job", "j", {"spec": {"activeDeadlineSeconds": 3600}})
    cluster.wait_for(lambda: cluster.group(group_of(job))["metadata"]["annotations"] == {MAX_RUNTIME: "1h"})


def test_an_owners_group_follows_its_template(cluster, proxy):
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    *_, owner = cluster.create(
        node("n", gpus=8), queue("old"), queue("new", capability={"cpu": "1"}), workload("StatefulSet", "s", 3)
    )
    name = group_of(owner)
    before = {MIN_RESOURCES: '{"cpu": "6", "nvidia.com/gpu": "8"}', QUEUE: "old"}
    cluster.create(owned_pod("s-0", owner, annotations=before))
    cluster.wait_status(name, phase="Running")

    update = proxy.inject(r"PATCH .*/podgroups/[^/]*\?fieldManager", refuse(503))
    cluster.create(owned_pod("s-1", owner, annotations={MIN_RESOURCES: '{"cpu": "2"}', QUEUE: "new"}))
    cluster.wait_unscheduled("s-1", "new", reason="QueueLimit")
    update.end()
    after = {"minMember": 1, "minResources": {"cpu": "2"}, "queue": "new"}
    cluster.wait_for(lambda: cluster.group(name)["spec"] == after)

    cluster.create(owned_pod("s-2", owner, annotations={MIN_MEMBER: "1"}))
    cluster.wait_for(lambda: cluster.group(name)["spec"] == {"minMember": 1, "queue": "default"})
    cluster.wait_bound(None, 3)


def test_a_job_that_evictions_could_fail_is_warned_once(cluster, muster):
    def policy(action):
        return {"podFailurePolicy": {"rules": [{"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}]}}

    asks = {MIN_MEMBER: "2"}
    _, *jobs = cluster.create(
        node("n"),
        example("clients/indexed-job"),
        workload("Job", "lone", 2),
        workload("Job", "strict", 2, asks, policy("FailJob")),
        workload("Job", "bare", 2, asks),
    )
    for job in jobs:
        cluster.create([owned_pod(f"{job['metadata']['name']}-{index}", job) for index in range(2)])
    event = cluster.wait_event("bare", "MissingPodFailurePolicy")
    about = {"apiVersion": "batch/v1", "kind": "Job", "namespace": "default", "name": "bare"}
    assert event["regarding"] == {**about, "uid": jobs[-1]["metadata"]["uid"]}
    assert (event["type"], "podFailurePolicy" in event["note"]) == ("Warning", True)
    cluster.wait_written()
    assert [len(warnings_on(cluster, job["metadata"]["name"])) for job in jobs] == [0, 0, 1, 1]

    output, _ = run("check", "--kubeconfig", cluster.sandbox.account_kubeconfig(), "-o", "json")
    found = [finding for finding in json.loads(output)["findings"] if finding["check"] == "jobs"]
    assert sorted((finding["result"], finding["message"].split(":")[0]) for finding in found) == [
        ("warning", "Job default/bare"),
        ("warning", "Job default/strict"),
    ]
