"""People know a gang by what they submitted, and not by the group that was made for it."""

import json

import pytest

from sandbox.objects import members, pod, pod_group, priority_class
from support.asking import aged, ask, gpu_nodes, run, running, snapshot

UID = "0b1e6c3a-5d0f-4a77-9d53-3f2f1c6e8a10"


def owned(items, api_version, kind, name, uid=UID):
    reference = {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": True}
    for item in items:
        item["metadata"]["ownerReferences"] = [reference]
    return items


def submitted(api_version, kind, name, group=f"podgroup-{UID}", size=2, **options):
    """A group and its pods, as a controller leaves them."""
    items = [pod_group(group, size, namespace="ml"), *members(group, size, namespace="ml", gpus=8, **options)]
    for index, member in enumerate(items[1:]):
        member["metadata"]["name"] = f"{name}-{index}"
    return owned(items, api_version, kind, name)


def text(scene, *arguments, **options):
    done = run(*arguments, "-f", "-", stdin=snapshot(scene), **options)
    return done.stdout + done.stderr


OWNERS = {
    "job/asr": (submitted("batch/v1", "Job", "asr"), "job.batch/asr"),
    "deployment/serve": (
        submitted("apps/v1", "ReplicaSet", "serve-6d4cf", labels={"pod-template-hash": "6d4cf"}),
        "deploy/serve",
    ),
    "vcjob/train": (
        submitted("batch.volcano.sh/v1alpha1", "Job", "train", f"train-{UID}"),
        "job.batch.volcano.sh/train",
    ),
    "pytorchjob/bert": (submitted("kubeflow.org/v1", "PyTorchJob", "bert", "bert"), "PyTorchJobs/bert"),
    "forecast/rain": (submitted("example.com/v1", "Forecast", "rain"), "forecasts.example.com/rain"),
}


@pytest.mark.parametrize("name", OWNERS)
def test_a_gang_is_found_and_shown_by_its_owner(name):
    items, spelling = OWNERS[name]
    scene = [gpu_nodes(1), items]
    for argument in name, f"ml/{name}", name.split("/")[1], "ml/" + name.split("/")[1], spelling:
        [answer] = ask(scene, "explain", argument)["gangs"]
        assert (answer["name"], answer["displayName"]) == (items[0]["metadata"]["name"], name)
        assert answer["owner"]["name"] == name.split("/")[1]
    assert text(scene, "explain", name, "-n", "ml").startswith(f"ml/{name} is waiting")
    for command in ["explain", name], ["status"], ["plan"]:
        assert f"ml/{name}" in text(scene, *command)
        assert UID not in text(scene, *command)
    assert UID not in text([gpu_nodes(2), items], "plan")


def test_a_kind_tells_owners_of_one_name_apart_and_a_namespace_may_be_spelled_like_one():
    scene = [gpu_nodes(1), OWNERS["vcjob/train"][0], pod("lone", namespace="job")]
    assert "job/train has no PodGroup" in text(scene, "explain", "job/train", status=1)
    assert "try -n ml" in text(scene, "explain", "vcjob/train", "-n", "other", status=1)
    assert text(scene, "explain", "job/lone").startswith("job/lone fits now")


def test_an_owner_of_owners_is_found_by_its_label():
    items = submitted("batch/v1", "Job", "sweep-workers-0", labels={"jobset.sigs.k8s.io/jobset-name": "sweep"})
    assert text([gpu_nodes(1), items], "explain", "jobset/sweep").startswith("ml/job/sweep-workers-0 is waiting")


def test_a_group_that_somebody_named_keeps_its_name():
    items = [pod_group("train", 2), owned(members("train", 2, gpus=8), "batch/v1", "Job", "workers")]
    assert text([gpu_nodes(1), items], "explain", "job/workers").startswith("default/train is waiting")


def test_one_waiting_pod_stands_for_an_owners_pods_that_have_no_group():
    pods = owned([pod(f"web-{index}", gpus=8) for index in range(3)], "apps/v1", "StatefulSet", "web")
    answer = ask([gpu_nodes(1), pods], "explain", "sts/web")
    assert (answer["morePods"], [gang["state"] for gang in answer["gangs"]]) == (2, ["Waiting"])


def test_a_group_that_is_yet_to_be_made_is_not_named_by_its_uid():
    told = text([gpu_nodes(1), OWNERS["job/asr"][0][1:]], "status")
    assert "ml/job/asr" in told
    assert UID not in told


def test_reasons_and_evictions_name_the_other_gangs_owner():
    holder = aged(50, submitted("batch/v1", "Job", "asr"))
    scene = [gpu_nodes(2), running("short", ["gpu-0"], runtime="90m", gpus=8), holder, pod("late", gpus=8)]
    [answer] = ask(scene, "explain", "late")["gangs"]
    assert "held for ml/job/asr" in answer["message"]
    assert (answer["inTheWay"][0]["name"], answer["inTheWay"][0]["displayName"]) == (f"ml/podgroup-{UID}", "ml/job/asr")
    assert UID not in text(scene, "explain", "late") + text(scene, "status")

    urgent = [priority_class("urgent", 9), submitted("batch/v1", "Job", "asr", priorityClassName="urgent")]
    plan = ask([gpu_nodes(2), running("short", ["gpu-0"], gpus=8), urgent], "plan", "--preemption")
    assert "preempted for ml/job/asr" in json.dumps(plan["evictions"])
