"""Topology annotations, HyperNodes and subgroups, from the stored objects to the bindings."""

from sandbox.objects import gang, members, node, pod, pod_group

RACK = "example.com/rack"
REQUIRED = {"muster.scheduler/required-topology": RACK}
PREFERRED = {"muster.scheduler/preferred-topology": RACK}


def racks(**sizes):
    """Nodes that take one pod each, named after their rack."""
    return [
        node(f"{rack}-{index}", cpu=1, labels={RACK: rack}) for rack, size in sizes.items() for index in range(size)
    ]


def racks_of(bound):
    return sorted(node_name.partition("-")[0] for node_name in bound.values())


def hypernode(name, tier, member_type, *selectors):
    spec = {"tier": tier, "members": [{"type": member_type, "selector": selector} for selector in selectors]}
    return {"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": {"name": name}, "spec": spec}


def test_a_gang_takes_the_tightest_rack_and_its_replacements_stay_there(cluster, muster):
    cluster.create(racks(large=4, tight=2, small=1))
    cluster.settle()
    cluster.create(gang("train", 2, annotations=REQUIRED))
    bound = cluster.wait_bound("train", 2)
    assert racks_of(bound) == ["tight", "tight"]

    cluster.api.patch("Node", bound["train-0"], {"spec": {"unschedulable": True}})
    cluster.settle()
    cluster.delete_pods("train-0")
    cluster.create(members("train", 1, first=2, annotations=REQUIRED))
    cluster.wait_unscheduled("train-2", "rack tight, where its members are, has no room")
    cluster.create(node("tight-new", cpu=1, labels={RACK: "tight"}))
    assert cluster.wait_node("train-2") == "tight-new"


def test_a_gang_waits_for_a_rack_where_one_that_only_prefers_it_spills_over(cluster, muster):
    cluster.create(racks(a=3, b=2, c=1), pod("busy", nodeName="a-0"))
    cluster.settle()
    cluster.create(gang("strict", 3, spec={"annotations": REQUIRED}))
    cluster.wait_unscheduled("strict-0", "needs 3 pods of 1 cpu in one rack; rack a has room for 2")
    cluster.create(gang("easy", 3, spec={"annotations": PREFERRED}))
    assert racks_of(cluster.wait_bound("easy", 3)) == ["a", "a", "c"]

    cluster.delete_pods("busy", "easy-0", "easy-1", "easy-2")
    assert racks_of(cluster.wait_bound("strict", 3)) == ["a", "a", "a"]


def test_subgroups_each_stay_under_a_leaf_and_the_gang_under_a_spine(cluster):
    cluster.install_crd("hypernode")
    cluster.create(
        racks(a=3, b=2, outside=4),
        hypernode("leaf-a", 1, "Node", {"regexMatch": {"pattern": "^a-"}}),
        hypernode("leaf-b", 1, "Node", {"labelMatch": {"matchLabels": {RACK: "b"}}}),
    )
    cluster.start_muster()
    pairs = {
        "name": "pair",
        "subGroupSize": 2,
        "matchLabelKeys": ["pair"],
        "networkTopology": {"highestTierAllowed": 1},
    }
    cluster.create(
        pod_group("train", 4, networkTopology={"mode": "hard", "highestTierAllowed": 2}, subGroupPolicy=[pairs]),
        [pod(f"train-{index}", group="train", labels={"pair": str(index % 2)}) for index in range(4)],
    )
    cluster.wait_unscheduled("train-0", "in one HyperNode")

    cluster.create(hypernode("spine", 2, "HyperNode", *({"exactMatch": {"name": f"leaf-{rack}"}} for rack in "ab")))
    bound = cluster.wait_bound("train", 4)
    assert racks_of(bound) == ["a", "a", "b", "b"]
    assert bound["train-0"][0] == bound["train-2"][0]
