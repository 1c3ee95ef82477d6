"""The groups that Muster makes from the annotations of pods and of their owners."""

import itertools

import yaml

from sandbox.objects import (
    GROUP_NAME,
    condition,
    members,
    namespace,
    node,
    nodes,
    pod,
    pod_group,
    priority_class,
    queue,
)
from support.faults import delay, refuse
from support.program import example

MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
MIN_RESOURCES = "scheduling.volcano.sh/group-min-resources"
QUEUE = "scheduling.volcano.sh/queue-name"
OWNERS_MAX = 64


def owners_of(group):
    return [owner["name"] for owner in (group or {}).get("metadata", {}).get("ownerReferences", [])]


def wait_owners(cluster, name, pods, space="default"):
    def owned():
        group = cluster.api.find("PodGroup", name, space)
        return group if sorted(owners_of(group)) == sorted(pods) else None

    return cluster.wait_for(owned, f"{name} to be owned by {pods}")


def workload(kind, name, replicas, annotations=None):
    template = pod(name, labels={"app": name}, restartPolicy="Always")
    template = {
        "metadata": {key: template["metadata"].get(key) for key in ("labels", "annotations")},
        "spec": template["spec"],
    }
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    if kind == "StatefulSet":
        spec["podManagementPolicy"] = "Parallel"
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "annotations": annotations}, "spec": spec}


def owned_pod(name, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
        key: owner["metadata"][key] for key in ("name", "uid")
    }
    item = pod(name)
    item["metadata"]["ownerReferences"] = [{**reference, "controller": True}]
    return item


def test_three_pods_in_any_order_give_the_same_group(cluster, muster):
    orders = {f"order-{index}": order for index, order in enumerate(itertools.permutations(example("loose-pods")))}
    cluster.create(node("n"), [namespace(space) for space in orders])
    for turn in range(3):
        batch = [
            order[turn] | {"metadata": {**order[turn]["metadata"], "namespace": space}}
            for space, order in orders.items()
        ]
        cluster.kubectl("apply", "-f", "-", stdin=yaml.safe_dump_all(batch))
        cluster.settle()
    for space in orders:
        pods = [item["metadata"] for item in cluster.api.items("Pod", space)]
        pods.sort(key=lambda metadata: (metadata["creationTimestamp"], metadata["name"]))
        group = wait_owners(cluster, "busybox-pg", [metadata["name"] for metadata in pods], space)
        assert group["spec"] == {"minMember": 1, "minResources": {"cpu": "200m", "memory": "256Mi"}, "queue": "default"}
        same = {"apiVersion": "v1", "kind": "Pod", "blockOwnerDeletion": True}
        assert group["metadata"]["ownerReferences"] == [
            {**same, "name": metadata["name"], "uid": metadata["uid"], "controller": metadata is pods[0]}
            for metadata in pods
        ]
        assert not {"labels", "annotations"} & group["metadata"].keys()
        cluster.wait_bound("busybox-pg", 3, space)
        event = cluster.wait_event("busybox-pg", "Scheduled", space)
        assert (event["type"], event["note"]) == ("Normal", "pod group is ready")


def test_a_quorum_makes_them_a_gang_with_their_queue_and_priority_class(cluster, muster):
    asks = {"annotations": {MIN_MEMBER: "3", QUEUE: "ml"}, "priorityClassName": "high"}
    cluster.create(node("n"), queue("ml"), priority_class("high", 9), members("g", 2, **asks))
    cluster.wait_for(lambda: cluster.api.find("PodGroup", "g"))
    cluster.settle()
    assert cluster.group("g")["spec"] == {"minMember": 3, "queue": "ml", "priorityClassName": "high"}
    assert cluster.bound() == {}
    cluster.create(members("g", 1, first=2, **asks))
    cluster.wait_bound("g", 3)


def test_pods_that_raise_the_quorum_do_not_start_under_the_old_one(cluster, proxy):
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.create(node("n", cpu=2), members("g", 1, annotations={MIN_MEMBER: "1"}))
    cluster.wait_status("g", phase="Running")
    update = proxy.inject(r"PATCH .*/podgroups/g\?fieldManager", refuse(503))
    cluster.create(members("g", 2, first=1, annotations={MIN_MEMBER: "3"}))
    cluster.wait_unscheduled("g-2")
    assert (list(cluster.bound()), cluster.group("g")["spec"]["minMember"]) == (["g-0"], 1)
    update.end()
    cluster.wait_for(lambda: cluster.group("g")["spec"]["minMember"] == 3)
    cluster.create(node("more"))
    cluster.wait_bound("g", 3)


def test_what_others_made_or_edited_is_left_alone(cluster, muster):
    cluster.create(node("n"), pod_group("theirs"), members("theirs", 1, annotations={MIN_MEMBER: "5"}))
    cluster.create(members("ours", 1, annotations={MIN_MEMBER: "5"}), pod("early", group="later"))
    wait_owners(cluster, "ours", ["ours-0"])
    cluster.api.patch("PodGroup", "ours", {"spec": {"minMember": 2}})
    cluster.create(members("ours", 1, first=1, annotations={MIN_MEMBER: "5"}))
    assert wait_owners(cluster, "ours", ["ours-0", "ours-1"])["spec"]["minMember"] == 2
    cluster.wait_bound("ours", 2)
    assert (cluster.group("theirs")["spec"]["minMember"], owners_of(cluster.group("theirs"))) == (1, [])
    assert cluster.api.find("PodGroup", "later") is None


def test_losing_the_race_to_create_the_group_is_no_failure(cluster, proxy):
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    fault = proxy.inject(r"POST .*/podgroups", delay)
    cluster.create(node("n"), members("g", 2, annotations={MIN_MEMBER: "2"}))
    cluster.wait_for(lambda: fault.struck)
    [theirs] = cluster.create(pod_group("g", 2))
    fault.end()
    cluster.wait_bound("g", 2)
    cluster.wait_for(lambda: any(write.code == 409 for write in cluster.writes(resource="podgroups")))
    assert cluster.group("g")["metadata"]["uid"] == theirs["metadata"]["uid"]


def test_a_malformed_annotation_is_told_to_its_pod_and_stops_no_other(cluster, muster):
    cluster.create(node("n"), pod("bad", group="g", annotations={MIN_RESOURCES: "{cpu: 1"}))
    cluster.create(pod("good", group="g", annotations={MIN_RESOURCES: '{"cpu": "2"}'}))
    cluster.create(pod("misnamed", group="Not A Name", annotations={MIN_MEMBER: "1"}))
    assert MIN_RESOURCES in cluster.wait_event("bad", "InvalidAnnotation")["note"]
    assert "metadata.name" in cluster.wait_event("misnamed", "FailedCreatePodGroup")["note"]
    cluster.wait_bound("g", 2)


def test_groups_are_made_after_a_restart_and_not_with_the_controller_off(cluster):
    off = cluster.start_muster("--group-controller=false")
    cluster.create(node("n"), members("g", 1, annotations={MIN_MEMBER: "1"}))
    cluster.wait_unscheduled("g-0")
    assert off.stop() == 0
    assert cluster.api.find("PodGroup", "g") is None
    cluster.start_muster()
    cluster.wait_bound("g", 1)


def test_beside_volcanos_controller_a_pod_waits_for_the_group_that_it_makes(cluster):
    cluster.start_muster("--group-controller=false")
    _, owner = cluster.create(node("n"), workload("ReplicaSet", "r", 2, {MIN_MEMBER: "2"}))
    cluster.create(owned_pod("r-0", owner), owned_pod("r-1", owner))
    cluster.wait_unscheduled("r-1", reason="PodGroupNotFound")
    name = f"podgroup-{owner['metadata']['uid']}"
    cluster.api.patch("Pod", "r-0", {"metadata": {"annotations": {GROUP_NAME: name}}})
    cluster.create(pod_group(name, 2))
    cluster.wait_status(name, phase="Running")
    assert cluster.writes(resource="pods") == []


def test_a_group_named_like_a_pod_does_not_disturb_it(cluster, proxy):
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    fault = proxy.inject(r"GET .*/replicasets/", delay)
    _, owner = cluster.create(node("n"), workload("ReplicaSet", "r", 1))
    cluster.create(owned_pod("same", owner))
    cluster.wait_for(lambda: fault.struck)
    cluster.create(pod_group("same"))
    cluster.settle()
    assert cluster.bound() == {}
    fault.end()
    cluster.wait_node("same")


def test_a_pod_waits_for_its_owner_to_be_read_and_others_do_not(cluster, proxy):
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    fault = proxy.inject(r"GET .*/statefulsets/", refuse(403))
    _, asking, plain = cluster.create(
        node("n"), workload("StatefulSet", "s", 2, {MIN_MEMBER: "2"}), workload("ReplicaSet", "r", 1)
    )
    cluster.create(owned_pod("s-0", asking), owned_pod("r-0", plain))
    cluster.wait_node("r-0")
    cluster.wait_unscheduled("s-0", "its owner cannot be read")
    fault.end()
    name = f"podgroup-{asking['metadata']['uid']}"
    assert wait_owners(cluster, name, ["s"])["spec"]["minMember"] == 2
    assert list(cluster.bound()) == ["r-0"]
    cluster.create(owned_pod("s-1", asking))
    cluster.wait_bound(name, 2)
    assert len(cluster.api.items("PodGroup")) == 1


def test_an_owners_malformed_quorum_holds_its_pods_until_it_is_mended(cluster, muster):
    _, owner = cluster.create(node("n"), workload("ReplicaSet", "r", 1, {MIN_MEMBER: "two"}))
    cluster.create(owned_pod("r-0", owner))
    assert "its ReplicaSet r: " in cluster.wait_event("r-0", "InvalidAnnotation")["note"]
    assert cluster.bound() == {}
    cluster.api.patch("apps/v1/ReplicaSet", "r", {"metadata": {"annotations": {MIN_MEMBER: "1"}}})
    cluster.wait_node("r-0")


def test_the_list_of_owners_is_capped_and_refilled_and_a_collected_group_comes_back(cluster, muster):
    names = [f"p-{index:03}" for index in range(OWNERS_MAX + 3)]
    cluster.create(
        pod(names[0], group="g", annotations={MIN_MEMBER: "1000"}), [pod(name, group="g") for name in names[1:]]
    )
    wait_owners(cluster, "g", names[:OWNERS_MAX])
    cluster.delete_pods(*names[:2])
    first = wait_owners(cluster, "g", names[2 : OWNERS_MAX + 2])
    assert first["metadata"]["ownerReferences"][0]["controller"]
    cluster.api.delete("PodGroup", "g")
    second = wait_owners(cluster, "g", names[2 : OWNERS_MAX + 2])
    assert second["metadata"]["uid"] != first["metadata"]["uid"]
    assert second["spec"] == first["spec"]


def test_with_the_real_controllers(cluster, muster):
    """One test, since kube-controller-manager is slow to start."""
    cluster.start_controllers("garbagecollector", "job", "deployment", "replicaset", "statefulset")
    cluster.start_kubelet()
    an_indexed_job_starts_whole_and_takes_its_group_along(cluster)
    a_group_lives_until_its_last_pod_goes(cluster)
    each_owner_gets_one_group(cluster)


def an_indexed_job_starts_whole_and_takes_its_group_along(cluster):
    *_, job = cluster.create(nodes(2, cpu=1), example("clients/indexed-job"))
    name = f"podgroup-{job['metadata']['uid']}"

    def pods_that_lack_nodes():
        waiting = [(item, condition(item, "PodScheduled") or {}) for item in cluster.api.items("Pod")]
        names = [item["metadata"]["name"] for item, found in waiting if found.get("reason") == "Unschedulable"]
        return names if len(names) == 3 else None

    pods = cluster.wait_for(pods_that_lack_nodes, "three unschedulable pods")
    assert cluster.bound() == {}
    cluster.create(node("large"))
    cluster.wait_status(name, phase="Running", running=3)
    cluster.wait_bound(name, 3)
    cluster.set_phase("Succeeded", *pods)
    cluster.wait_status(name, phase="Completed", succeeded=3)
    cluster.api.delete("batch/v1/Job", "simulation")
    cluster.wait_for(lambda: not cluster.api.find("PodGroup", name), "the Job's group to go")


def a_group_lives_until_its_last_pod_goes(cluster):
    cluster.create(example("loose-pods"))
    uid = wait_owners(cluster, "busybox-pg", ["busybox1", "busybox2", "busybox3"])["metadata"]["uid"]
    cluster.delete_pods("busybox1", "busybox2")
    group = wait_owners(cluster, "busybox-pg", ["busybox3"])
    assert (group["metadata"]["uid"], group["spec"]["minResources"]["cpu"]) == (uid, "200m")
    cluster.delete_pods("busybox3")
    cluster.create(example("loose-pods")[0])
    cluster.wait_node("busybox1")
    wait_owners(cluster, "busybox-pg", ["busybox1"])
    cluster.delete_pods("busybox1")
    cluster.wait_for(lambda: not cluster.api.find("PodGroup", "busybox-pg"), "the group to go")


def each_owner_gets_one_group(cluster):
    on_template = workload("StatefulSet", "s", 3)
    on_template["spec"]["template"]["metadata"]["annotations"] = {MIN_MEMBER: "3"}
    cluster.create(workload("Deployment", "d", 2, {MIN_MEMBER: "2"}), on_template)
    cluster.wait_bound(None, 5)
    groups = {group["metadata"]["ownerReferences"][0]["kind"]: group for group in cluster.api.items("PodGroup")}
    assert {kind: group["spec"]["minMember"] for kind, group in groups.items()} == {"ReplicaSet": 2, "StatefulSet": 3}
    cluster.wait_bound(groups["ReplicaSet"]["metadata"]["name"], 2)
