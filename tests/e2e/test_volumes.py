"""Gangs wait for their volumes with no member bound. The PV controller is real; the test plays the provisioner."""

from sandbox.objects import gang, node, nodes, pod, pod_group

SELECTED_NODE = "volume.kubernetes.io/selected-node"
HOST = "kubernetes.io/hostname"
CLAIM = "PersistentVolumeClaim"
CLAIM_SPEC = {
    "storageClassName": "late",
    "accessModes": ["ReadWriteOnce"],
    "resources": {"requests": {"storage": "1Gi"}},
}


def storage_class(provisioner="disks.example.com"):
    kind = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "late"}}
    return {**kind, "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}


def volume(name, node_name, **spec):
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [node_name]}]}
    fields = {"storageClassName": "late", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    place = {"local": {"path": "/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": fields | place | spec}


def gang_with_claims(name, size):
    """Each member has a claim of its own name."""
    items = [pod_group(name, size)]
    for member in (f"{name}-{index}" for index in range(size)):
        metadata = {"name": member, "namespace": "default"}
        items.append({"apiVersion": "v1", "kind": CLAIM, "metadata": metadata, "spec": CLAIM_SPEC})
        items.append(
            pod(member, group=name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": member}}])
        )
    return items


def wait_selected(cluster, claim):
    def selected():
        return cluster.api.get(CLAIM, claim)["metadata"].get("annotations", {}).get(SELECTED_NODE)

    return cluster.wait_for(selected, f"a node to be selected for {claim}")


def provision(cluster, claim):
    """Does what a provisioner and then the PV controller do. Returns the node."""
    selected = wait_selected(cluster, claim)
    reference = {"namespace": "default", "name": claim, "uid": cluster.api.get(CLAIM, claim)["metadata"]["uid"]}
    cluster.create(volume(claim, selected, claimRef=reference))
    bound = {"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, "spec": {"volumeName": claim}}
    cluster.api.patch(CLAIM, claim, bound)
    return selected


def test_no_member_is_bound_until_every_volume_is_provisioned(cluster, muster):
    cluster.create(nodes(2, cpu=1), storage_class(), gang_with_claims("train", 2))
    first = provision(cluster, "train-0")
    cluster.wait_unscheduled("train-1", "which is being provisioned")
    cluster.settle()
    assert cluster.bound("train") == {}
    assert cluster.group("train")["status"]["phase"] != "Running"

    second = provision(cluster, "train-1")
    assert cluster.wait_bound("train", 2) == {"train-0": first, "train-1": second}
    assert first != second


def test_a_volume_that_never_comes_delays_nobody_and_gives_up_its_room(cluster):
    cluster.start_muster("--set=volumeTimeout=2s")
    cluster.create(node("only", cpu=3), storage_class(), gang_with_claims("stuck", 2))
    wait_selected(cluster, "stuck-1")
    cluster.create(gang("beside", 1))
    cluster.wait_bound("beside", 1)
    cluster.create(gang("after", 2))
    cluster.wait_bound("after", 2)
    assert cluster.bound("stuck") == {}


def test_a_provisioner_that_gives_the_node_back_has_the_gang_placed_again(cluster, muster):
    cluster.create(node("first"), storage_class(), gang_with_claims("train", 1))
    assert wait_selected(cluster, "train-0") == "first"
    cluster.api.patch("Node", "first", {"spec": {"unschedulable": True}})
    cluster.create(node("second"))
    cluster.settle()
    cluster.api.patch(CLAIM, "train-0", {"metadata": {"annotations": {SELECTED_NODE: None}}})
    assert provision(cluster, "train-0") == "second"
    assert cluster.wait_node("train-0") == "second"


def test_static_volumes_and_ephemeral_claims_with_the_real_controllers(cluster, muster):
    cluster.start_controllers("persistentvolume-binder", "ephemeral-volume")
    scratch = [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM_SPEC}}}]
    cluster.create(nodes(3), storage_class("kubernetes.io/no-provisioner"), volume("one", "node-1"))
    cluster.create(gang("train", 2, volumes=scratch))
    # Its figure is that of the first try, when the volume may not have been available yet.
    cluster.wait_unscheduled("train-0", "needs 2 pods")
    assert "claimRef" not in cluster.api.get("PersistentVolume", "one")["spec"]

    cluster.create(volume("two", "node-2"))
    bound = cluster.wait_bound("train", 2)
    volumes = {
        node_name: cluster.api.get(CLAIM, f"{name}-scratch")["spec"]["volumeName"] for name, node_name in bound.items()
    }
    assert volumes == {"node-1": "one", "node-2": "two"}


def test_members_on_two_nodes_share_one_new_volume(cluster, muster):
    modes = {"accessModes": ["ReadWriteMany"]}
    metadata = {"name": "data", "namespace": "default"}
    claim = {"apiVersion": "v1", "kind": CLAIM, "metadata": metadata, "spec": CLAIM_SPEC | modes}
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    members = [pod(f"train-{index}", group="train", volumes=volumes) for index in range(2)]
    cluster.create(nodes(2, cpu=1), storage_class(), claim, pod_group("train", 2), members)
    selected = wait_selected(cluster, "data")
    cluster.wait_unscheduled("train-1", "which is being provisioned")

    reference = {**metadata, "uid": cluster.api.get(CLAIM, "data")["metadata"]["uid"]}
    anywhere = {"nodeSelectorTerms": [{"matchExpressions": [{"key": HOST, "operator": "Exists"}]}]}
    cluster.create(volume("data", selected, claimRef=reference, nodeAffinity={"required": anywhere}, **modes))
    bound = {"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, "spec": {"volumeName": "data"}}
    cluster.api.patch(CLAIM, "data", bound)
    assert len(set(cluster.wait_bound("train", 2).values())) == 2
