"""explain and status on files. Each change that explain offers is made here, and put to `muster plan`."""

import os
import pty
import subprocess

import pytest

from sandbox.cluster import REPOSITORY
from sandbox.muster import PROGRAM
from sandbox.objects import GPU, gang, gpu_node, members, node, pod, pod_group, queue
from support.asking import IN_ONE_RACK, RACK, aged, ask, gpu_nodes, instant, run, running, snapshot

TAINT = {"key": "team", "value": "vision", "effect": "NoSchedule"}


def explain(scene, name="train", *flags):
    [answer] = ask(scene, "explain", name, *flags)["gangs"]
    return answer


def changes(scene):
    return {change["kind"]: change["message"] for change in explain(scene)["changes"]}


def starts(scene):
    return any(binding["pod"].startswith("train") for binding in ask(scene, "plan")["bindings"])


def train(size, quorum=None, spec=None, **pods):
    return [pod_group("train", quorum or size, **(spec or {})), members("train", size, **{"gpus": 8, **pods})]


def special(name, **spec):
    made = gpu_node(name)
    made["spec"] = spec
    return made


def busy():
    """Four nodes, of which two come free in 30 minutes and two in three hours."""
    return [
        gpu_nodes(4),
        running("short", ["gpu-0", "gpu-1"], runtime="90m", gpus=8),
        running("long", ["gpu-2", "gpu-3"], runtime="4h", gpus=8),
    ]


def held():
    """`big` has waited long, and holds the idle gpu-4 until `short` ends."""
    return [busy(), gpu_node("gpu-4"), aged(50, gang("big", 3, gpus=8))]


SCENES = {
    "NotEnoughTasks": [gpu_nodes(4), train(2, quorum=3)],
    "QueueLimit": [gpu_nodes(4), queue("ml", capability={GPU: "8"}), train(2, spec={"queue": "ml"})],
    "QueueUnavailable": [gpu_nodes(4), train(2, spec={"queue": "absent"})],
    "BehindHold": [held(), train(1)],
    "NotEnoughResources": [busy(), train(2)],
    "NeverFits": [gpu_nodes(4), train(5)],
    "Fragmented": [gpu_nodes(2), running("small", ["gpu-0", "gpu-1"], gpus=4), train(1)],
    "NoDomainLargeEnough": [gpu_nodes(8), running("wide", ["gpu-0", "gpu-4"], gpus=8), train(4, spec=IN_ONE_RACK)],
    "VolumeNotReady": [gpu_nodes(1), train(1, volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])],
    "UnsupportedRule": [gpu_nodes(1), train(1, annotations={"gpu-fraction": "0.5"})],
    "ResourceClaimNotReady": [gpu_nodes(1), train(1, resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])],
}


@pytest.mark.parametrize("reason", SCENES)
def test_explain_status_and_plan_give_one_reason(reason):
    scene = SCENES[reason]
    answer = explain(scene)
    assert answer["reason"] == reason
    for others in ask(scene, "plan")["groups"], ask(scene, "status")["waiting"]:
        [other] = [entry for entry in others if entry["name"] == "train"]
        assert (other["reason"], other["message"]) == (reason, answer["message"])
    text = run("explain", "train", "-f", "-", stdin=snapshot(scene)).stdout
    assert text.startswith(f"default/train is waiting: {answer['message']}\n")


def test_the_funnel_accounts_for_every_node_of_every_role():
    nodes = [gpu_nodes(3), special("tainted", taints=[TAINT]), special("off", unschedulable=True), node("cpu")]
    launcher = pod("launcher", group="train", annotations={"volcano.sh/task-spec": "launcher"})
    workers = train(4, quorum=5, annotations={"volcano.sh/task-spec": "worker"})
    roles = {
        role["name"]: role for role in explain([nodes, running("r", ["gpu-0"], gpus=8), workers, launcher])["roles"]
    }
    assert {name: role["nodesLeft"] for name, role in roles.items()} == {"worker": 2, "launcher": 4}
    for role in roles.values():
        assert role["nodesLeft"] + sum(step["nodes"] for step in role["lost"]) == 6
        assert "has the taint team=vision:NoSchedule" in [step["message"] for step in role["lost"]]


def test_only_those_whose_end_would_make_room_are_in_the_way():
    answer = explain([busy(), aged(50, train(2))])
    assert [(entry["how"], entry["name"], entry["until"]) for entry in answer["inTheWay"]] == [
        ("running", "default/short", instant(-30))
    ]
    assert answer["expectedStart"] == instant(-30)


def test_the_place_in_line_and_the_hold_ahead():
    answer = explain([held(), train(1), queue("ml"), gang("other", 3, gpus=8, spec={"queue": "ml"})])
    assert answer["place"] == {"inQueue": 2, "queueLength": 2, "inCluster": 3, "clusterLength": 3}
    assert (answer["inTheWay"][0]["how"], answer["inTheWay"][0]["name"]) == ("hold", "default/big")


def test_a_hold_is_in_force_before_a_queue_with_a_smaller_share_is_tried():
    """As in the scheduler that is running, where the hold came first."""
    in_ml = {"queue": "ml"}
    others = [queue("ml"), running("most", ["gpu-0", "gpu-1"], gpus=8), running("some", ["gpu-2"], gpus=8, spec=in_ml)]
    assert (
        explain([gpu_nodes(6), others, aged(50, gang("big", 4, gpus=8)), train(1, spec=in_ml)])["reason"]
        == "BehindHold"
    )


def test_who_uses_the_quota_is_in_the_way():
    in_ml = {"queue": "ml"}
    scene = [gpu_nodes(4), queue("ml", capability={GPU: "16"}), running("other", ["gpu-3"], gpus=8)]
    answer = explain([scene, running("ours", ["gpu-0"], gpus=8, spec=in_ml), train(2, spec=in_ml)])
    assert [(entry["how"], entry["name"]) for entry in answer["inTheWay"]] == [("quota", "default/ours")]


# The scene as a function of one setting; the value that explain should advise, and the nearest that falls short.
SIZED_CHANGES = {
    "nodes": (lambda count: [gpu_nodes(count), train(7)], 4, 6, 7, "add 3 nodes like gpu-0"),
    "minMember": (lambda quorum: [gpu_nodes(4), train(7, quorum)], 7, 5, 4, "lower minMember from 7 to 4"),
    "quota": (
        lambda limit: [gpu_nodes(4), queue("ml", capability={GPU: str(limit)}), train(3, spec={"queue": "ml"})],
        *(8, 23, 24, f"raise the {GPU} capability of queue ml from 8 to 24"),
    ),
    "uncordon": (
        lambda count: [[special(f"n{index}", unschedulable=index >= count) for index in range(4)], train(3)],
        *(1, 2, 3, "uncordon n1, n2"),
    ),
}


@pytest.mark.parametrize("kind", SIZED_CHANGES)
def test_a_change_is_enough_and_no_smaller_one_is(kind):
    scene, present, too_little, enough, advice = SIZED_CHANGES[kind]
    assert changes(scene(present))[kind].startswith(advice)
    assert starts(scene(enough))
    assert not starts(scene(too_little))


OTHER_CHANGES = {
    "toleration": (
        lambda made: [special("n", taints=[TAINT]), train(1, tolerations=[TAINT] if made else [])],
        "tolerate team=vision:NoSchedule, if those nodes are meant for you",
    ),
    "nodeSelector": (
        lambda made: [gpu_nodes(8), train(5, nodeSelector={} if made else {RACK: "r0"})],
        f"drop {RACK} from the nodeSelector",
    ),
    "topology": (
        lambda made: [gpu_nodes(8), train(5, spec=None if made else IN_ONE_RACK)],
        f"make {RACK} the preferred-topology instead of the required one",
    ),
    "queue": (
        lambda made: [gpu_nodes(1), [queue("ml")] * made, train(1, spec={"queue": "ml"})],
        "create the queue ml",
    ),
    "maxRuntime": (
        lambda made: [held(), train(1, annotations={"muster.scheduler/max-runtime": "29m"} if made else None)],
        "declare a muster.scheduler/max-runtime of 29m or less",
    ),
}


@pytest.mark.parametrize("kind", OTHER_CHANGES)
def test_a_change_starts_the_gang(kind):
    scene, advice = OTHER_CHANGES[kind]
    assert changes(scene(False))[kind] == advice
    assert starts(scene(True))


def test_a_topology_is_widened_by_one_level():
    nodes = gpu_nodes(8)
    for made in nodes:
        made["metadata"]["labels"]["row"] = "a"
    answer = explain([nodes, train(5, spec=IN_ONE_RACK)], "train", f"--set=topologyLevels={RACK},row")
    assert {"kind": "topology", "message": f"widen required-topology from {RACK} to row"} in answer["changes"]


def test_a_tier_is_raised():
    def hypernode(name, tier, kind, names):
        selected = [{"type": kind, "selector": {"exactMatch": {"name": member}}} for member in names]
        header = {"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": {"name": name}}
        return {**header, "spec": {"tier": tier, "members": selected}}

    tree = [hypernode(f"leaf-{index}", 1, "Node", [f"gpu-{index}"]) for index in range(2)]
    tree.append(hypernode("spine", 2, "HyperNode", ["leaf-0", "leaf-1"]))
    scene = [gpu_nodes(2), tree, train(2, spec={"networkTopology": {"mode": "hard", "highestTierAllowed": 1}})]
    assert changes(scene)["topology"] == "raise networkTopology.highestTierAllowed from 1 to 2"


def test_min_resources_shrink_with_the_quorum():
    scene = [gpu_nodes(2), train(4, spec={"minResources": {GPU: "32"}})]
    assert changes(scene)["minMember"] == "lower minMember from 4 to 2, and minResources in proportion"


def test_a_closed_queue_is_to_be_opened():
    closed = {**queue("ml"), "status": {"state": "Closed"}}
    assert changes([gpu_nodes(1), closed, train(1, spec={"queue": "ml"})]) == {"queue": "open the queue ml"}


def test_new_nodes_go_first_to_the_gangs_ahead():
    def scene(count):
        return [busy(), gpu_nodes(4 + count)[4:], aged(2, gang("first", 2, gpus=8)), aged(1, train(3))]

    assert changes(scene(0))["nodes"].startswith("add 5 nodes")
    assert starts(scene(5))
    assert not starts(scene(4))


def test_new_nodes_go_to_the_rack_with_most_room():
    scene = [gpu_nodes(8), running("wide", ["gpu-0", "gpu-1", "gpu-4"], gpus=8), train(4, spec=IN_ONE_RACK)]
    advice = changes(scene)["nodes"]
    assert advice.startswith("add 1 node like")
    assert advice.endswith(f"with {RACK}=r1")


def test_a_change_that_would_not_be_enough_is_not_offered():
    assert changes([special("n", taints=[TAINT]), train(2, gpus=16)]) == {}
    failing = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
    assert changes([special("n", taints=[failing]), train(1)]) == {}


@pytest.mark.parametrize(
    "name", ["train", "train-1", "pod/train-1", "default/train", "podgroup.scheduling.volcano.sh/train"]
)
def test_a_gang_is_found_by_any_of_its_names(name):
    assert explain([gpu_nodes(1), train(2)], name)["name"] == "train"


def test_a_group_without_pods_is_told_what_would_admit_it():
    assert changes([gpu_nodes(1), pod_group("train", 2, minResources={GPU: "16"})])["nodes"].startswith("add 1 node")
    assert (
        "change" not in run("explain", "train", "-f", "-", stdin=snapshot(gpu_nodes(1), pod_group("train", 2))).stdout
    )


def test_a_half_gang_is_told_that_its_own_members_fill_the_nodes():
    scene = [gpu_nodes(1), running("train", ["gpu-0"], gpus=8), pod_group("train", 2), members("train", 1, 1, gpus=8)]
    assert explain(scene)["message"].endswith("beside the gang's own members")
    assert list(changes(scene)) == ["nodes"]


@pytest.mark.parametrize(("dialect", "name"), [("coscheduling", "pair"), ("native", "ranks"), ("workload", "sim")])
def test_every_dialect_is_explained(dialect, name):
    example = REPOSITORY / "examples" / "dialects" / f"{dialect}.yaml"
    assert (
        "add 1 node like small"
        in run("explain", name, "-f", example, "-f", "-", stdin=snapshot(node("small", cpu=1))).stdout
    )


def test_gangs_that_do_not_wait():
    scene = [gpu_nodes(2), running("old", ["gpu-0"], gpus=8), train(1), pod("alone")]
    states = {name: explain(scene, name)["state"] for name in ("old", "train", "alone")}
    assert states == {"old": "Running", "train": "FitsNow", "alone": "FitsNow"}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent"], 1, 'no job, PodGroup or pod named "absent"'),
        ([""], 1, 'no job, PodGroup or pod named ""'),
        (["train", "-n", "other"], 1, "try -n default"),
        (["foreign"], 1, "belongs to another scheduler"),
        ([], 2, "name one job, PodGroup or pod"),
        (["train", "-o", "xml"], 2, "xml"),
    ],
)
def test_a_bad_question_is_answered_with_its_fault(arguments, status, message):
    scene = snapshot(train(1), pod("foreign", schedulerName="default-scheduler"))
    assert message in run("explain", *arguments, "-f", "-", stdin=scene, status=status).stderr


def test_a_bad_object_does_not_hide_the_answer():
    done = run("explain", "train", "-f", "-", stdin=snapshot(gpu_nodes(1), train(2), pod("bad", cpu="4x")), status=1)
    assert "4x" in done.stderr
    assert "default/train is waiting" in done.stdout


def test_a_snapshot_of_a_later_version_is_refused():
    later = snapshot(gpu_nodes(1)).replace("muster.scheduler/v1", "muster.scheduler/v2")
    assert "muster.scheduler/v2" in run("status", "-f", "-", stdin=later, status=1).stderr


def test_status_shows_queues_waiting_gangs_and_holds():
    scene = [held(), gang("elsewhere", 9, gpus=8, namespace="ml")]
    status = ask(scene, "status")
    [default] = status["queues"]
    assert [default[key][GPU] for key in ("used", "held", "waiting")] == [32, 24, 24]  # Not what can never fit.
    assert [entry["name"] for entry in status["waiting"]] == ["big", "elsewhere"]
    assert [(hold["name"], sorted(hold["nodes"])) for hold in status["holds"]] == [("big", ["gpu-0", "gpu-1", "gpu-4"])]

    in_ml = ask(scene, "status", "-n", "ml")
    assert ([entry["name"] for entry in in_ml["waiting"]], in_ml["holds"]) == (["elsewhere"], [])
    assert ask(scene, "status", "-n", "ml", "-A") == status

    rows = [line.split() for line in run("status", "-f", "-", stdin=snapshot(scene)).stdout.splitlines()]
    assert ["default/big", "default", "0/3", "0", "50m", "in", "30m", "NotEnoughResources"] in [row[:8] for row in rows]


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_terminals(environment, coloured):
    scene = snapshot(gpu_nodes(1), train(2))
    ours, theirs = pty.openpty()
    command = [PROGRAM, "status", "-f", "-"]
    subprocess.run(command, input=scene.encode(), stdout=theirs, env={"TERM": "xterm", **environment}, check=True)
    assert (b"\033[" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(theirs)
    assert "\033" not in run("status", "-f", "-", stdin=scene).stdout


def test_names_cannot_steer_the_terminal():
    scene = snapshot(
        special("n", taints=[{**TAINT, "value": "\033[2J"}]), train(1, spec={"queue": "\033[2J"}), pod("p")
    )
    for question in ["status"], ["explain", "train"], ["explain", "p"]:
        text = run(*question, "-f", "-", stdin=scene).stdout
        assert "[2J" in text
        assert "\033" not in text
