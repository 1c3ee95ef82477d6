"""Answers that once misled the person whose job waits, and what status says of gangs that have room."""

import re

import pytest

from sandbox.objects import GPU, gang, gpu_node, members, namespace, node, pod_group, priority_class, queue
from support.asking import aged, ask, gpu_nodes, instant, run, running, snapshot

POOL = "volcano.sh/nodegroup-name"
ML, VISION = {"queue": "ml"}, {"queue": "vision"}


def explain(scene, *flags, name="train"):
    [answer] = ask(scene, "explain", name, *flags)["gangs"]
    return answer


def text(scene, *arguments):
    return run(*arguments, "-f", "-", stdin=snapshot(scene)).stdout


def changes(scene, *flags):
    return {change["kind"]: change["message"] for change in explain(scene, *flags)["changes"]}


def behind_a_hold_on_quota(nodes):
    """`big` waits for the half of the queue's limit that `first` uses, and `train` may not take the other half."""
    return [
        gpu_nodes(nodes),
        queue("ml", capability={GPU: "16"}),
        running("first", ["gpu-0"], runtime="3h", gpus=8, spec=ML),
        aged(50, gang("big", 2, gpus=8, spec=ML)),
        gang("train", 1, gpus=8, spec=ML),
    ]


def test_a_hold_on_quota_is_not_called_room():
    message = explain(behind_a_hold_on_quota(4), name="big")["message"]
    assert "quota is kept for it" in message
    assert "room is held" not in message


@pytest.mark.parametrize("nodes", [2, 4])
def test_a_wait_on_quota_names_the_holder_and_asks_for_no_node(nodes):
    answer = explain(behind_a_hold_on_quota(nodes))
    assert answer["reason"] == "QueueLimit"
    assert [(entry["how"], entry["name"]) for entry in answer["inTheWay"]] == [
        ("hold", "default/big"),
        ("quota", "default/first"),
    ]
    assert [change["kind"] for change in answer["changes"]] == ["quota"]


def test_a_group_whose_minimum_is_set_aside_is_listed_and_is_in_the_way():
    spark = aged(1, pod_group("spark", minResources={GPU: "16"}, **ML))
    spark["status"] = {"phase": "Inqueue"}
    scene = [gpu_nodes(4), queue("ml", capability={GPU: "16"}), spark, gang("train", 1, gpus=8, spec=ML)]
    assert [(entry["how"], entry["name"]) for entry in explain(scene)["inTheWay"]] == [("setAside", "default/spark")]
    assert [(entry["name"], entry["resources"]) for entry in ask(scene, "status")["setAside"]] == [("spark", {GPU: 16})]
    assert re.search(r"default/spark +ml +0/1 +16 nvidia.com/gpu", text(scene, "status"))


def test_no_sentence_stutters_or_counts_one_in_the_plural():
    scene = [gpu_nodes(1), pod_group("train", 3), members("train", 2)]
    assert text(scene, "explain", "train").startswith("default/train is waiting: too few pods: 2 of 3 exist\n")
    scene = [gpu_nodes(1), queue("ml", capability={"pods": "1"}), running("first", ["gpu-0"], spec=ML)]
    assert explain([scene, gang("train", 1, spec=ML)])["message"].startswith("needs 1 pod; ")
    full = [node("full", pods=1), running("first", ["full"]), gang("train", 1)]
    assert not re.search(r"\b1 pods|\b1 pod slots", text(full, "explain", "train"))


def in_pool(name, pool, **spec):
    made = gpu_node(name)
    made["metadata"]["labels"][POOL] = pool
    made["spec"] = spec
    return made


def bound_to(name, pool):
    return queue(name, affinity={"nodeGroupAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [pool]}})


def test_no_advice_leads_into_another_teams_pool():
    busy = [in_pool("a", "a100"), running("first", ["a"], gpus=8)]
    picky = [busy, in_pool("h", "h100"), gang("train", 1, gpus=8, nodeSelector={POOL: "a100"})]
    assert "nodeSelector" in changes(picky)
    assert "nodeSelector" not in changes([picky, bound_to("vision", "h100")])

    confined = [busy, in_pool("h", "h100"), bound_to("ml", "a100"), gang("train", 1, gpus=8, spec=ML)]
    assert "queue" in changes(confined)
    assert "queue" not in changes([confined, bound_to("vision", "h100")])

    taint = {"key": "team", "value": "vision", "effect": "NoSchedule"}
    tainted = [busy, in_pool("h", "h100", taints=[taint]), gang("train", 1, gpus=8)]
    assert "toleration" in changes(tainted)
    for owner in queue("vision"), namespace("vision"), bound_to("speech", "h100"):
        assert "toleration" not in changes([tainted, owner])


def test_advice_that_needs_an_eviction_says_so():
    urgent = [priority_class("urgent", 9), gang("train", 3, gpus=8, priorityClassName="urgent")]
    scene = [gpu_nodes(2), running("sweep", ["gpu-0"], gpus=8), urgent]
    assert changes(scene)["minMember"] == "lower minMember from 3 to 1"
    assert changes(scene, "--preemption")["minMember"] == (
        "lower minMember from 3 to 2; it would then evict pods of default/sweep"
    )


def borrowed(wanted=1, minutes=60, annotations=None, pods=None, **vision):
    """Queue vision has all four nodes, and deserves two."""
    others = [
        running(f"v{index}", [f"gpu-{index}"], minutes, gpus=8, spec={**VISION, "annotations": annotations})
        for index in range(4)
    ]
    queues = [queue("ml"), queue("vision", **vision)]
    return [gpu_nodes(4), queues, others, gang("train", wanted, gpus=8, spec=ML, **(pods or {}))]


@pytest.mark.parametrize(
    ("scene", "flags", "why"),
    [
        (borrowed(), [], "it is off"),
        (borrowed(wanted=3), ["--preemption"], "queue ml would be above its own share"),
        (borrowed(reclaimable=False), ["--preemption"], "queue vision is above its share, but has reclaimable: false"),
        (borrowed(minutes=5), ["--preemption", "--set=minRuntime=10m"], f"to be evicted before {instant(-5)}"),
        (borrowed(annotations={"volcano.sh/preemptable": "false"}), ["--preemption"], "not preemptable"),
        (borrowed(pods={"preemptionPolicy": "Never"}), ["--preemption"], "may not evict others"),
    ],
)
def test_explain_says_why_nothing_is_reclaimed(scene, flags, why):
    assert why in explain(scene, *flags)["noReclaimBecause"]
    assert why in text(scene, "explain", "train", *flags)


def test_nothing_is_said_of_reclaim_when_it_happens_or_there_is_no_other_queue():
    assert "noReclaimBecause" not in explain(borrowed(), "--preemption")
    assert "noReclaimBecause" not in explain(
        [gpu_nodes(1), running("first", ["gpu-0"], gpus=8), gang("train", 1, gpus=8)]
    )


def test_a_gang_whose_node_has_failed_is_not_said_to_have_started():
    nodes = gpu_nodes(2)
    nodes[1]["spec"] = {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]}
    scene = [nodes, running("train", ["gpu-0", "gpu-1"], gpus=8)]
    failure = "node gpu-1 has failed under 1 of its pods"
    assert text(scene, "explain", "train").startswith(f"default/train is in trouble: {failure}\n")
    assert explain(scene)["nodeFailure"] == failure
    assert failure in text(scene, "status", "--running")


def test_a_group_with_no_pods_hints_at_the_scheduler_name():
    assert "schedulerName" in explain([gpu_nodes(1), pod_group("train", 2)])["hint"]
    scene = [gpu_nodes(1), gang("train", 2, schedulerName="mustre")]
    for command in ["explain", "train"], ["status"]:
        assert 'pod train-0 is in this group, but does not count: its schedulerName is "mustre"' in text(
            scene, *command
        )
    assert "hint" not in explain([gpu_nodes(1), gang("train", 2)])


def test_status_lists_running_gangs_and_counts_only_them_as_used():
    nodes = [in_pool(f"gpu-{index}", "a100") for index in range(3)]
    scene = [nodes, running("first", ["gpu-1", "gpu-0"], runtime="3h", gpus=8), gang("train", 1, gpus=8)]
    status = ask(scene, "status", "--running")
    [first] = status["running"]
    assert (first["name"], first["resources"][GPU], first["nodes"]) == ("first", 16, ["gpu-0", "gpu-1"])
    assert (first["start"], first["end"]) == (instant(60), instant(-120))
    assert [entry["state"] for entry in status["waiting"]] == ["FitsNow"]
    assert (status["queues"][0]["used"][GPU], status["queues"][0]["waiting"][GPU]) == (16, 8)
    assert status["pools"][0]["free"][GPU] == 8
    row = r"default/first +default +2 +16 nvidia.com/gpu +1h +in 2h +gpu-0,gpu-1\n"
    assert re.search(row, text(scene, "status", "--running"))
    assert "running" not in ask(scene, "status")
