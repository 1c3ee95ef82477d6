"""Queues bound to pools, the rules on a queue, and how reports show them, on files."""

import json

import pytest

from sandbox.objects import GPU, gang, members, node, pod, pod_group, queue
from support.asking import aged, ask, instant, run, running, snapshot
from support.queues import affinity, annotated, gang_in, gpu_limits, pool, pools_of, ruled

POOLS = [pool("east", 2), pool("west", 2), pool("h100", 1, "nvidia.com/gpu.product"), node("plain-0", gpus=8)]


def placed_in(*scene, flags=()):
    return pools_of(binding["node"] for binding in ask(list(scene), "plan", *flags)["bindings"])


def explain(*scene, name="g"):
    [answer] = ask(list(scene), "explain", name)["gangs"]
    return answer


def changes(answer):
    return [change["message"] for change in answer["changes"]]


def sweep(size, queue_name="q"):
    return [pod_group("g", 1, queue=queue_name), members("g", size, gpus=8)]


@pytest.mark.parametrize(
    ("lists", "used"),
    [
        ({}, "east east h100 plain west west"),
        ({"required": ["west", "h100"]}, "h100 west west"),
        ({"forbidden": ["west"]}, "east east h100 plain"),
        ({"required": ["east", "west"], "forbidden": ["west"]}, "east east"),
        ({"required": ["east"], "preferred": ["west"]}, "east east"),
        ({"preferred": ["west"], "avoided": ["east"]}, "east east h100 plain west west"),
    ],
)
def test_only_required_lists_restrict(lists, used):
    assert placed_in(POOLS, queue("q", affinity=affinity(**lists)), sweep(6)) == used.split()


@pytest.mark.parametrize("name", ["east", "west", "h100"])
def test_preferred_lists_rank(name):
    assert placed_in(POOLS, queue("q", affinity=affinity(preferred=[name])), sweep(1)) == [name]
    assert name not in placed_in(POOLS, queue("q", affinity=affinity(avoided=[name])), sweep(4))


def test_node_groups_restrict_whatever_the_pool_labels():
    scene = POOLS, queue("q", affinity=affinity(required=["west"])), sweep(6)
    assert placed_in(*scene, flags=["--set", "poolLabels=example.com/pool"]) == ["west", "west"]


@pytest.mark.parametrize("step", [1, -1], ids=["parents-first", "pods-first"])
@pytest.mark.parametrize(("own", "used"), [({}, "west"), ({"affinity": affinity(required=["east"])}, "east")])
def test_the_nearest_affinity_counts(own, used, step):
    tree = [queue("top", affinity=affinity(required=["west"])), queue("mid", parent="top", **own)]
    assert placed_in(POOLS, *[*tree, queue("q", parent="mid"), *sweep(6)][::step]) == [used, used]


def test_an_empty_affinity_inherits_none():
    tree = queue("top", affinity=affinity(required=["west"])), queue("q", parent="top", affinity={})
    assert len(placed_in(POOLS, tree, sweep(6))) == 6


def test_a_pod_without_a_group_keeps_to_the_pools_of_the_default_queue():
    assert placed_in(POOLS, queue("default", affinity=affinity(required=["west"])), pod("p")) == ["west"]


def test_the_reason_names_the_queue_whose_affinity_is_in_the_way():
    tree = queue("lab", affinity=affinity(required=["west"])), queue("q", parent="lab")
    answer = explain(POOLS, tree, running("old", ["west-0"], gpus=8), gang_in("q", "g", 2, gpus=8))
    assert "4 nodes with room are ruled out by the affinity of queue lab" in answer["message"]
    assert ("queue-affinity", 4) in [(lost["rule"], lost["nodes"]) for lost in answer["roles"][0]["lost"]]
    assert [other["name"] for other in answer["inTheWay"]] == ["default/old"]
    assert changes(answer)[1:] == [
        "let queue lab use the pools that its affinity rules out",
        "add 1 node like west-0 (96 cpu, 8 nvidia.com/gpu)",
    ]


def test_holds_and_victims_are_in_the_queues_pools():
    spec = {"queue": "q"}
    busy = [running(name, [f"{name}-0", f"{name}-1"], gpus=8, spec=spec) for name in ("east", "west")]
    for name in "east", "west":
        bound = queue("q", affinity=affinity(required=[name]))
        scene = [POOLS, bound, busy, aged(60, gang_in("q", "g", 2, gpus=8, priority=5))]
        assert pools_of(ask(scene, "status")["holds"][0]["nodes"]) == [name, name]
        assert pools_of(victim["node"] for victim in ask(scene, "plan", "--preemption")["evictions"]) == [name, name]


def test_every_ancestor_must_be_for_the_namespace():
    tree = ruled("lab", {"namespaces": "ml, web"}), ruled("q", {"namespaces": "default,ml"}, parent="lab")
    answer = explain(POOLS, tree, gang_in("q", "g", 1))
    assert (answer["reason"], changes(answer)) == ("QueueRule", ["add default to the namespaces of queue lab"])
    assert "queue lab is not for namespace default" in answer["message"]
    assert len(placed_in(POOLS, tree, gang_in("q", "g", 1, namespace="ml"))) == 1
    assert placed_in(POOLS, tree, gang_in("q", "g", 1, namespace="web")) == []


@pytest.mark.parametrize(
    "overlong",
    [
        gang_in("q", "g", 1, {"muster.scheduler/max-runtime": "3h"}),
        gang_in("q", "g", 1, activeDeadlineSeconds=3 * 3600),
        pod_group("g", queue="q", minResources={"cpu": 1}, annotations={"muster.scheduler/max-runtime": "3h"}),
    ],
)
def test_a_gang_that_declares_more_than_the_max_runtime_waits(overlong):
    answer = explain(
        POOLS, ruled("lab", {"max-runtime": "2h"}), ruled("q", {"max-runtime": "4h"}, parent="lab"), overlong
    )
    assert answer["reason"] == "QueueRule"
    assert answer["message"] == "it declares a run time of 3h, and queue lab has a max-runtime of 2h"


@pytest.mark.parametrize(
    ("rules", "declared", "minutes"),
    [
        ({"default-runtime": "90m", "max-runtime": "5h"}, None, 30),
        ({"default-runtime": "90m"}, "3h", 120),
        ({"max-runtime": "2h"}, None, 60),
        ({"max-runtime": "2h"}, "9h", 60),
    ],
)
def test_a_queue_supplies_and_caps_run_times(rules, declared, minutes):
    old = running("old", ["a-0"], minutes=60, runtime=declared, gpus=8, spec={"queue": "q"})
    answer = explain(pool("a", 1), old, queue("q", parent="lab"), ruled("lab", rules), gang("g", 1, gpus=8))
    assert answer["expectedStart"] == instant(-minutes)


@pytest.mark.parametrize("rule", ["default-runtime", "max-runtime"])
def test_a_queues_run_time_evicts_only_with_evict_overruns(rule):
    scene = [pool("a", 1), ruled("q", {rule: "30m"}), running("old", ["a-0"], minutes=60, spec={"queue": "q"})]
    assert ask(scene, "plan")["evictions"] == []
    [victim] = ask(scene, "plan", "--set", "evictOverruns=true")["evictions"]
    assert f"its queue's {rule}" in victim["message"]


def test_a_queue_that_cannot_be_read_evicts_nothing():
    bad = ruled("q", {"max-runtime": "30m", "default-runtime": "30h"})
    scene = snapshot(pool("a", 1), bad, running("old", ["a-0"], minutes=60, spec={"queue": "q"}))
    done = run("plan", "-f", "-", "-o", "json", "--set", "evictOverruns=true", stdin=scene, status=1)
    assert json.loads(done.stdout)["evictions"] == []


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("muster.scheduler/namespaces", ""),
        ("muster.scheduler/namespaces", "ml web"),
        ("muster.scheduler/max-running", "0"),
        ("muster.scheduler/max-running", "many"),
        ("muster.scheduler/default-runtime", "5"),
        ("muster.scheduler/default-runtime", "2d"),
        ("muster.scheduler/max-runtime", "-1h"),
        ("muster.scheduler/release-survivors", "maybe"),
        ("volcano.sh/nodegroup-resource-limits", "east=8"),
        ("volcano.sh/nodegroup-resource-limits", '{"east": 8}'),
        ("volcano.sh/nodegroup-resource-limits", '{"east": {"cpu": "lots"}}'),
        ("volcano.sh/nodegroup-resource-limits", json.dumps({f"p{index}": {} for index in range(257)})),
    ],
    ids=lambda text: text[-24:],
)
def test_a_bad_rule_is_named_and_stops_only_its_queue(key, value):
    bad = annotated(queue("q"), {"muster.scheduler/max-runtime": "1d", key: value})
    done = run("plan", "-f", "-", "-o", "json", stdin=snapshot(POOLS, bad, sweep(1), pod("other")), status=1)
    assert f'Queue q: metadata.annotations["{key}"]: ' in done.stderr
    assert [binding["pod"] for binding in json.loads(done.stdout)["bindings"]] == ["other"]


@pytest.mark.parametrize(
    ("doubtful", "words"),
    [
        (queue("q", capability={"mem": "1Gi"}), "spec.capability names the resource mem, which no node has; did you"),
        (annotated(queue("q"), {"volcano.sh/hierarchy": "root/lab/q"}), "use spec.parent"),
        (annotated(queue("q"), gpu_limits(a100=8)), "names the pool a100"),
        (queue("q", affinity=affinity(forbidden=["north"])), "names the pool north"),
        (queue("q", affinity=affinity(required=["east"], preferred=["west"])), "prefers the pool west"),
    ],
)
def test_what_will_not_do_what_it_says_gets_a_warning(doubtful, words):
    sound = annotated(queue("sound", capability={GPU: 8}, affinity=affinity(required=["h100"])), gpu_limits(h100=8))
    scene = snapshot(POOLS, doubtful, sound, sweep(1))
    [warning] = run("plan", "-f", "-", stdin=scene).stderr.splitlines()
    assert warning.startswith("muster: warning: Queue q: ")
    assert words in warning
    assert words in run("status", "-f", "-", stdin=scene).stdout


def test_status_shows_who_uses_each_pool():
    tree = annotated(queue("lab"), gpu_limits(west=12)), queue("q", parent="lab")
    work = running("a", ["west-0", "east-0"], gpus=8, spec={"queue": "q"}), running("b", ["west-1"], gpus=2)
    scene = [POOLS, tree, work]
    status = ask(scene, "status")
    assert [found["name"] for found in status["pools"]] == ["", "east", "h100", "west"]
    west = status["pools"][-1]
    assert (west["nodes"], west["allocatable"][GPU], west["free"][GPU]) == (2, 16, 6)
    assert {name: used[GPU] for name, used in west["usedByQueue"].items()} == {"default": 2, "lab": 8, "q": 8}
    assert status["queues"][1]["poolLimits"] == [{"pool": "west", "resource": GPU, "used": 8, "limit": 12}]
    lines = [" ".join(line.split()) for line in run("status", "-f", "-", stdin=snapshot(scene)).stdout.splitlines()]
    assert {f"west 2 {GPU} 16 6 q 8, default 2", f"{GPU} in west 8 - - - - 12"} <= set(lines)


def test_extra_members_show_as_waiting():
    started = running("g", ["a-0"], gpus=8), aged(5, members("g", 3, first=1, gpus=8))
    scene = [pool("a", 2), running("old", ["a-1"], gpus=8), started]
    status = ask(scene, "status")
    [entry] = status["withExtraMembers"]
    assert (status["waiting"], status["queues"][0]["waitingGangs"], entry["state"]) == ([], 0, "Running")
    assert (entry["extraMembersWaiting"], entry["extraMembersWaitingSince"]) == (3, instant(5))
    assert status["queues"][0]["extraMembersWaiting"] == 3
    rows = [line.split() for line in run("status", "-f", "-", stdin=snapshot(scene)).stdout.splitlines()]
    assert ["default/g", "default", "1/4", "0", "5m"] in [row[:5] for row in rows]

    answer = explain(scene)
    assert [other["name"] for other in answer["inTheWay"]] == ["default/old"]
    assert changes(answer) == ["add 1 node like a-0 (96 cpu, 8 nvidia.com/gpu)"]
