"""Limits in pools, max-running, and the two kinds of preemption."""

import pytest

from sandbox.objects import GPU, members, node, pod_group, priority_class, queue
from support.asking import ask, running
from support.program import example
from support.queues import NODE_GROUP, annotated, gang_in, gpu_limits, pool, pools_of, ruled

PRODUCT = "nvidia.com/gpu.product"


def explain(*scene):
    [answer] = ask(list(scene), "explain", "g")["gangs"]
    return answer, [other["name"] for other in answer["inTheWay"]], [change["message"] for change in answer["changes"]]


def test_a_limit_covers_every_pool_with_the_value_and_every_queue_below():
    nodes = [
        node(f"{group}-{model}-{index}", gpus=8, labels={NODE_GROUP: group, PRODUCT: model})
        for group, model in (("east", "h100"), ("west", "h100"), ("west", "l4"))
        for index in range(2)
    ]
    tree = annotated(queue("lab"), gpu_limits(h100=24)), queue("x", parent="lab"), queue("y", parent="lab")
    work = [[pod_group(name, 1, queue=name), members(name, 3, gpus=8)] for name in "xy"]
    used = [binding["node"].split("-")[1] for binding in ask([nodes, tree, work], "plan")["bindings"]]
    assert sorted(used) == ["h100", "h100", "h100", "l4", "l4"]


def test_explain_names_the_pool_limit_and_who_uses_it():
    spec = {"queue": "q"}
    old = running("here", ["a-0"], gpus=8, spec=spec), running("there", ["b-0"], gpus=8, spec=spec)
    limited = annotated(queue("q"), gpu_limits(b=8, a=8))
    waiter = gang_in("q", "g", 1, gpus=8, nodeSelector={NODE_GROUP: "a"})
    answer, in_the_way, changes = explain(pool("a", 2), pool("b", 2), limited, old, waiter)
    assert answer["reason"] == "QueueLimit"
    assert "in pool a, queue q has a limit of 8" in answer["message"]
    assert in_the_way == ["default/here"]
    assert changes == [f"raise the {GPU} limit of queue q in pool a from 8 to 16"]


def test_explain_names_the_max_running_and_who_runs():
    tree = ruled("lab", {"max-running": "1"}), queue("x", parent="lab"), queue("y", parent="lab")
    old = running("old", ["a-0"], spec={"queue": "x"})
    answer, in_the_way, changes = explain(pool("a", 1), tree, old, gang_in("y", "g", 1))
    assert (answer["reason"], in_the_way) == ("QueueMaxRunning", ["default/old"])
    assert changes == ["raise the max-running of queue lab from 1 to 2"]


@pytest.mark.parametrize(
    ("setting", "victims"),
    [("false", ""), ("withinQueue", "low"), ("reclaim", "borrower"), ("true", "borrower low")],
)
def test_reclaim_and_preemption_are_turned_on_separately(setting, victims):
    def only(name):
        return {"gpus": 8, "nodeSelector": {NODE_GROUP: name}}

    scene = [
        [pool("a", 1), pool("b", 2), queue("x"), queue("y"), queue("z")],
        running("low", ["a-0"], spec={"queue": "x"}, **only("a")),
        gang_in("x", "high", 1, priority=9, **only("a")),
        [running(f"borrower-{index}", [f"b-{index}"], spec={"queue": "y"}, **only("b")) for index in range(2)],
        gang_in("z", "owner", 1, **only("b")),
    ]
    evictions = ask(scene, "plan", f"--preemption={setting}")["evictions"]
    assert sorted(victim["pod"].split("-")[0] for victim in evictions) == victims.split()


@pytest.mark.usefixtures("muster")
def test_a_pool_limit_sends_the_rest_elsewhere_and_asks_for_no_nodes(cluster):
    cluster.create(annotated(queue("q"), gpu_limits(a=8)), pool("a", 3), pool("b", 1))
    cluster.settle()
    cluster.create(gang_in("q", "first", 2, gpus=8))
    assert pools_of(cluster.wait_bound("first", 2).values()) == ["a", "b"]
    cluster.create(gang_in("q", "second", 2, gpus=8, nodeSelector={NODE_GROUP: "a"}))
    cluster.wait_unscheduled("second-0", "in pool a", reason="QueueLimit")
    cluster.api.patch("Queue", "q", {"metadata": {"annotations": gpu_limits(a=24)}})
    cluster.wait_bound("second", 2)


@pytest.mark.usefixtures("muster")
def test_max_running_counts_gangs_and_not_their_members(cluster):
    cluster.create(ruled("q", {"max-running": "1"}), pool("a", 1), gang_in("q", "first", 1))
    cluster.wait_bound("first", 1)
    cluster.create(gang_in("q", "second", 2), gang_in("q", "third", 1), members("first", 1, first=1))
    cluster.wait_bound("first", 2)
    cluster.wait_unscheduled("second-0", "only 1 gang at once", reason="QueueMaxRunning")
    cluster.set_phase("Succeeded", "first-0", "first-1")
    cluster.wait_bound("second", 2)
    cluster.assert_waits("third")
    cluster.api.patch("Queue", "q", {"metadata": {"annotations": {"muster.scheduler/max-running": "2"}}})
    cluster.wait_bound("third", 1)


def test_a_service_scales_up_by_preempting_in_its_queue(cluster):
    cluster.start_muster("--preemption=withinQueue")
    cluster.start_kubelet()
    cluster.create(priority_class("serving", 100), pool("a", 1), pod_group("web", 1))
    cluster.create(members("web", 2, gpus=2, priorityClassName="serving"), gang_in("default", "batch", 2, gpus=2))
    cluster.wait_bound(None, 4)
    cluster.create(members("web", 2, first=2, gpus=2, priorityClassName="serving"))
    cluster.wait_bound("web", 4)
    assert cluster.bound("batch") == {}


def test_the_example_of_three_teams(cluster):
    def gpus(namespace):
        """By pool."""
        size = {"training": 8, "research": 2, "serving": 1}[namespace]
        pools = pools_of(cluster.bound(namespace=namespace).values())
        return {name: size * pools.count(name) for name in pools}

    def wait_use(**wanted):
        cluster.wait_for(lambda: {team: gpus(team) for team in wanted} == wanted, f"the use {wanted}")

    cluster.start_muster("--preemption")
    cluster.start_kubelet()
    cluster.start_controllers("job", "deployment", "replicaset")
    *namespaces, pretrain, sweep, chat = example("teams/work")
    cluster.create(example("teams/nodes")[0]["items"], example("teams/queues"), namespaces, pretrain, chat)
    wait_use(training={"h100": 24}, serving={"l40s": 4})
    cluster.create(sweep)
    wait_use(research={"l40s": 12, "h100": 8})
    cluster.api.patch("Deployment", "chat", {"spec": {"replicas": 16}}, "serving")
    wait_use(training={"h100": 24}, serving={"l40s": 12}, research={"l40s": 4, "h100": 8})
    cluster.settle()
    assert gpus("serving") == {"l40s": 12}


def test_new_nodes_are_offered_in_a_pool_where_the_queue_has_room_left():
    old = running("old", ["a-0", "b-0"], gpus=8, spec={"queue": "q"})
    scene = pool("a", 1), pool("b", 1), annotated(queue("q"), gpu_limits(a=8)), old, gang_in("q", "g", 1, gpus=8)
    assert explain(*scene)[2] == [f"add 1 node like b-0 (96 cpu, 8 {GPU})"]


@pytest.mark.parametrize(("terms", "used", "deserved"), [({}, 8, 16), ({"deserved": {GPU: 20}}, 24, 20)])
def test_explain_gives_the_queues_share_where_the_gang_competes(terms, used, deserved):
    def only_in_a(queue_name, name):
        return gang_in(queue_name, name, 2, gpus=8, nodeSelector={NODE_GROUP: "a"})

    own = running("own", ["a-0", "b-0", "b-1"], gpus=8, spec={"queue": "q"})
    theirs = running("theirs", ["a-1", "a-2", "a-3"], gpus=8, spec={"queue": "other"})
    answer, _, _ = explain(
        pool("a", 4), pool("b", 2), queue("q", **terms), queue("other"), own, theirs, only_in_a("q", "g")
    )
    assert answer["share"] == {"resource": GPU, "used": used, "deserved": deserved, "pastExcess": 0}


def test_pods_on_a_cordoned_node_still_count_toward_a_pool_limit():
    nodes = pool("a", 2)
    nodes[0]["spec"]["unschedulable"] = True
    old = running("old", ["a-0"], gpus=8, spec={"queue": "q"})
    answer, in_the_way, _ = explain(nodes, annotated(queue("q"), gpu_limits(a=8)), old, gang_in("q", "g", 1, gpus=8))
    assert (answer["reason"], in_the_way) == ("QueueLimit", ["default/old"])
