"""Gangs get their devices on a real API server. The claim controller is real; the tests play the drivers."""

import json
from pathlib import Path

import pytest
import yaml

from sandbox import devices
from sandbox.client import MERGE_PATCH
from sandbox.devices import claim, claim_template, from_template, gpu_class, gpus, request, results, using
from sandbox.objects import GPU, gang, node, pod, pod_group, priority_class, queue
from support.faults import answer, delay, lose_reply, refuse, swallow

CLAIM = "ResourceClaim"
CLAIM_CONTROLLER = "resourceclaim-controller"
FINALIZER = "resource.kubernetes.io/delete-protection"
RESERVATION = r"PATCH .*/resourceclaims/%s/status"
OLD_ROLES = Path(__file__).parent / "released" / "0.1.0" / "roles.yaml"


def machines(count, gpu_count=2, **fields):
    return [[node(f"n{i}"), gpus(f"n{i}", gpu_count, **fields)] for i in range(count)]


def claiming_gang(name, size, *requests, spec=None, **options):
    """Each member has a claim of its own name."""
    names = [f"{name}-{index}" for index in range(size)]
    members = [pod(member, group=name, resourceClaims=using(member), **options) for member in names]
    return [[claim(member, *requests) for member in names], pod_group(name, size, **(spec or {})), members]


def given(cluster, name=None):
    """The devices of one claim or of all, as (pool, device)."""
    claims = [cluster.api.get(CLAIM, name)] if name else cluster.api.items(CLAIM)
    return sorted((result["pool"], result["device"]) for item in claims for result in results(item))


def set_claim_status(cluster, name, **fields):
    cluster.api.request(
        "PATCH", cluster.api.resource(CLAIM).path("default", f"{name}/status"), {"status": fields}, MERGE_PATCH
    )


def wait_running(cluster, group, count):
    """The kubelet starts a pod only if its claims are allocated, and reserved for it."""
    cluster.start_kubelet()
    cluster.wait_status(group, phase="Running", running=count)


def test_every_claim_is_written_before_the_first_binding(cluster, proxy):
    cluster.start_controllers(CLAIM_CONTROLLER)
    last = proxy.inject(RESERVATION % "[^/]*", delay, after=2, times=1)
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    aligned = claim_template(
        "pair", request(count=2), request("nic", devices.NIC_CLASS), constraints=[{"matchAttribute": devices.PCIE_ROOT}]
    )
    cluster.create(devices.classes(), [[node(name), devices.slices_of(name, 4)] for name in ("n0", "n1")], aligned)
    cluster.create(gang("train", 3, resourceClaims=from_template("pair")))
    cluster.wait_for(lambda: last.struck and len(given(cluster)) == 6, "two claims to be allocated")
    cluster.assert_waits("train")

    last.end()
    wait_running(cluster, "train", 3)
    for name, place in cluster.bound("train").items():
        (claim_name,) = devices.claim_names(cluster.pod(name))
        assert cluster.api.get(CLAIM, claim_name)["metadata"]["finalizers"] == [FINALIZER]
        assert given(cluster, claim_name) in (
            [(place, "gpu-0"), (place, "gpu-1"), (place, "nic-0")],
            [(place, "gpu-2"), (place, "gpu-3"), (place, "nic-1")],
        )
    assert len(set(given(cluster))) == 9

    # Four such sets exist. The controller frees those of pods that end, and that wakes the next gang.
    cluster.create(gang("next", 2, resourceClaims=from_template("pair")))
    cluster.assert_waits("next")
    cluster.set_phase("Succeeded", "train-0", "train-1", "train-2")
    wait_running(cluster, "next", 2)


def test_a_gang_shares_one_claim_and_stays_within_its_reach(cluster, muster):
    def rack(name, size):
        term = {"matchExpressions": [{"key": "rack", "operator": "In", "values": [name]}]}
        fabric = devices.resource_slice(name, [devices.device("fabric")], nodeSelector={"nodeSelectorTerms": [term]})
        return [fabric, [node(f"{name}{index}", cpu=1, labels={"rack": name}) for index in range(size)]]

    opaque = {"driver": devices.GPU_DRIVER, "parameters": {"domainID": "d"}}
    fabric_class = devices.device_class("fabric", config=[{"opaque": opaque}])
    cluster.create(fabric_class, rack("a", 2), rack("b", 3), claim("shared", request("fabric", "fabric")))
    cluster.create(gang("train", 3, resourceClaims=using("shared")))
    wait_running(cluster, "train", 3)
    assert sorted(cluster.bound("train").values()) == ["b0", "b1", "b2"]
    allocation = cluster.api.get(CLAIM, "shared")["status"]["allocation"]
    assert allocation["nodeSelector"] == rack("b", 0)[0]["spec"]["nodeSelector"]
    assert allocation["devices"]["config"] == [{"source": "FromClass", "requests": ["fabric"], "opaque": opaque}]
    assert len(cluster.writes(resource="resourceclaims/status")) == 1


def test_shares_and_partitions_are_written_as_the_server_wants_them(cluster, muster):
    policy = {"default": "80Gi", "validRange": {"min": "10Gi", "step": "10Gi"}}
    shared = devices.device(
        "gpu-0", {"type": "gpu"}, {"memory": {"value": "80Gi", "requestPolicy": policy}}, allowMultipleAllocations=True
    )
    cluster.create(devices.classes(), node("n0"), devices.resource_slice("n0", [shared]))
    cluster.create(claiming_gang("share", 2, request(capacity={"requests": {"memory": "35Gi"}})))
    wait_running(cluster, "share", 2)
    shares = [result for item in cluster.api.items(CLAIM) for result in results(item)]
    assert [result["consumedCapacity"] for result in shares] == [{"memory": "40Gi"}] * 2
    assert len({result["shareID"] for result in shares}) == 2

    half = request("half", devices.MIG_CLASS, 1, "device.attributes['gpu.nvidia.com'].profile == '3g.40gb'")
    cluster.create(node("n1"), devices.partitionable_gpus("n1", 1))
    cluster.create(claiming_gang("mig", 2, devices.first_available("gpu", request("whole"), half)))
    wait_running(cluster, "mig", 2)
    assert [results(cluster.api.get(CLAIM, f"mig-{index}"))[0]["request"] for index in range(2)] == ["gpu/half"] * 2


def test_plain_gpu_pods_get_claims_on_nodes_that_publish_devices(cluster, muster):
    cluster.create(gpu_class(extendedResourceName=GPU), machines(1), node("plugin", gpus=2), gang("train", 2, gpus=2))
    wait_running(cluster, "train", 2)
    by_node = {place: cluster.pod(name) for name, place in cluster.bound("train").items()}
    assert "extendedResourceClaimStatus" not in by_node["plugin"]["status"]
    (made,) = cluster.api.items(CLAIM)
    assert by_node["n0"]["status"]["extendedResourceClaimStatus"] == {
        "resourceClaimName": made["metadata"]["name"],
        "requestMappings": [{"containerName": "main", "resourceName": GPU, "requestName": "container-0-request-1"}],
    }
    assert made["metadata"]["ownerReferences"][0]["uid"] == by_node["n0"]["metadata"]["uid"]
    assert given(cluster) == [("n0", "gpu-0"), ("n0", "gpu-1")]


def report_condition(cluster, name, condition_type):
    (result,) = cluster.wait_for(lambda: results(cluster.api.get(CLAIM, name)), f"{name} to be allocated")
    condition = {
        "type": condition_type,
        "status": "True",
        "reason": "Test",
        "lastTransitionTime": "2030-01-01T00:00:00Z",
    }
    identity = {key: result[key] for key in ("driver", "pool", "device")}
    set_claim_status(cluster, name, devices=[{**identity, "conditions": [condition]}])


def test_binding_conditions_hold_back_the_whole_gang_and_a_failure_frees_its_devices(cluster, muster):
    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}
    cluster.create(gpu_class(), machines(1, 4, **conditions), claiming_gang("train", 2), claiming_gang("unlucky", 2))
    report_condition(cluster, "train-0", "Attached")
    cluster.wait_unscheduled("train-1", "Attached")
    cluster.assert_waits("train")
    report_condition(cluster, "train-1", "Attached")
    cluster.wait_bound("train", 2)

    report_condition(cluster, "unlucky-0", "Attached")
    report_condition(cluster, "unlucky-1", "Broken")
    cluster.wait_for(lambda: all(cluster.api.get(CLAIM, f"unlucky-{i}")["status"] == {} for i in range(2)), "a release")
    assert cluster.bound("unlucky") == {}


def test_a_taint_bars_a_device_until_it_goes_or_is_tolerated(cluster):
    rule = devices.taint_rule("repair", {"key": "repair", "effect": "NoExecute"}, device="gpu-0")
    tolerations = [{"key": "repair", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 3600}]
    cluster.create(gpu_class(), machines(3, 1), rule, claiming_gang("plain", 2))
    cluster.start_muster()
    cluster.create(claiming_gang("tolerant", 1, request(tolerations=tolerations)))
    cluster.wait_bound("tolerant", 1)
    assert results(cluster.api.get(CLAIM, "tolerant-0"))[0]["tolerations"] == tolerations
    cluster.assert_waits("plain")
    cluster.api.delete(f"{devices.TAINT_RULE_API}/DeviceTaintRule", "repair")
    cluster.wait_bound("plain", 2)


def test_a_refused_write_abandons_the_start_and_frees_the_rest(cluster, proxy):
    proxy.inject(RESERVATION % "train-1", refuse(403))
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.create(gpu_class(), machines(1), claiming_gang("train", 2))
    cluster.wait_unscheduled("train-0", "an injected fault")
    cluster.create(claiming_gang("next", 2))
    cluster.wait_bound("next", 2)
    assert cluster.bound("train") == {}
    assert given(cluster) == [("n0", "gpu-0"), ("n0", "gpu-1")]


def test_writes_outlast_lost_replies_and_errors(cluster, proxy):
    faults = [
        proxy.inject(r"PATCH .*/resourceclaims/train-0$", lose_reply, times=1),
        proxy.inject(RESERVATION % "train-0", lose_reply, times=1),
        proxy.inject(RESERVATION % "train-1", refuse(500), times=1),
        proxy.inject(RESERVATION % "train-1", answer(b"no such route", 404), times=1),
    ]
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.create(gpu_class(), machines(1), claiming_gang("train", 2))
    wait_running(cluster, "train", 2)
    assert all(fault.struck for fault in faults)
    assert given(cluster) == [("n0", "gpu-0"), ("n0", "gpu-1")]


@pytest.mark.parametrize("fits", [True, False], ids=["adopts", "frees"])
def test_a_successor_takes_over_a_half_written_gang(cluster, proxy, fits):
    proxy.inject(RESERVATION % "train-1", swallow)
    first = cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.create(gpu_class(), machines(2, 1), claiming_gang("train", 2))
    ((place, _),) = written = cluster.wait_for(lambda: given(cluster), "the first claim to be allocated")
    first.kill()
    if not fits:
        cluster.api.delete("Node", "n1" if place == "n0" else "n0")
    mark = cluster.mark()
    cluster.start_muster(*([] if fits else ["--broken-gang-grace=0s"]))
    if fits:
        assert cluster.wait_bound("train", 2)["train-0"] == place
        assert given(cluster, "train-0") == written
        assert [write.name for write in cluster.writes(mark, "resourceclaims/status")] == ["train-1"]
    else:
        cluster.wait_for(lambda: cluster.api.get(CLAIM, "train-0")["status"] == {}, "the claim to be released")
        assert cluster.bound("train") == {}


def test_a_gang_preempts_for_devices_and_a_queue_limits_them(cluster):
    cluster.start_controllers(CLAIM_CONTROLLER)
    cluster.start_muster("--preemption=true")
    limited = queue("small", capability={f"deviceclass/{devices.GPU_CLASS}": "1"})
    cluster.create(gpu_class(), machines(2), priority_class("high", 1000), limited)
    cluster.create(claiming_gang("first", 1, spec={"queue": "small"}))
    wait_running(cluster, "first", 1)
    cluster.create(claiming_gang("second", 1, spec={"queue": "small"}))
    cluster.wait_reason("second", "QueueLimit", f"1 deviceclass/{devices.GPU_CLASS}")
    allocated = {"cpu": "1", "pods": "1", f"deviceclass/{devices.GPU_CLASS}": "1"}
    cluster.wait_status("small", kind="Queue", allocated=allocated)

    cluster.create(claiming_gang("low", 3))
    wait_running(cluster, "low", 3)
    high = {"priorityClassName": "high"}
    cluster.create(claiming_gang("urgent", 1, request(count=2), spec=high, **high))
    wait_running(cluster, "urgent", 1)
    assert cluster.bound().keys() == {"first-0", "urgent-0"}
    assert len(given(cluster)) == len(set(given(cluster)))


def test_under_a_role_without_devices_only_their_pods_wait(cluster):
    """It may list the slices, but without the claims no device can be known to be free."""
    roles = [item for item in yaml.safe_load_all(OLD_ROLES.read_text()) if item["metadata"]["name"] == "muster-read"]
    role = next(item for item in roles if item["kind"] == "ClusterRole") | {"metadata": {"name": "old-read"}}
    reading = {"apiGroups": ["resource.k8s.io"], "verbs": ["list", "watch"]}
    role["rules"].append({**reading, "resources": ["resourceslices", "deviceclasses"]})
    cluster.create(role, gpu_class(extendedResourceName=GPU), machines(1))
    cluster.create(claiming_gang("train", 1), gang("gpu", 1, gpus=1), gang("plain", 1))
    cluster.start_muster(account=cluster.account("old", "old-read", "muster-schedule"))
    cluster.wait_bound("plain", 1)
    cluster.wait_unscheduled("train-0", "Muster's role may not list")
    cluster.assert_waits("gpu")

    cluster.api.patch("ClusterRole", "old-read", {"rules": [*role["rules"], {**reading, "resources": ["*"]}]})
    assert len(cluster.wait_bound(None, 3)) == 3


def test_on_a_cluster_without_the_api_a_claim_waits_and_says_why(cluster, proxy):
    apis = cluster.api.request("GET", "/apis")
    apis["groups"] = [group for group in apis["groups"] if group["name"] != "resource.k8s.io"]
    proxy.inject(r"GET /apis$", answer(json.dumps(apis).encode()))
    proxy.inject(r"GET /apis/resource\.k8s\.io/", refuse(404))
    cluster.create(node("n0"), gang("train", 1, resourceClaims=using("gpu")), gang("plain", 1))
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.wait_bound("plain", 1)
    cluster.wait_unscheduled("train-0", "does not serve resource.k8s.io/v1")


def test_a_dry_run_writes_no_claim_and_says_what_it_would_start(cluster):
    cluster.create(gpu_class(), machines(1), claiming_gang("train", 2))
    cluster.start_muster("--dry-run").wait_for_log("would have started default/train")
    assert cluster.writes() == []


def test_the_sandboxs_kubelet_waits_for_a_reservation(cluster):
    _, _, waiting, _ = cluster.create(
        node("n0"), claim("gpu"), pod("first", nodeName="n0", resourceClaims=using("gpu")), pod("last", nodeName="n0")
    )
    cluster.start_kubelet()
    cluster.wait_for(lambda: cluster.pod("last")["status"]["phase"] == "Running", "the later pod to run")
    assert cluster.pod("first")["status"]["phase"] == "Pending"
    user = {"resource": "pods", "name": "first", "uid": waiting["metadata"]["uid"]}
    set_claim_status(cluster, "gpu", allocation={"devices": {}}, reservedFor=[user])
    cluster.wait_for(lambda: cluster.pod("first")["status"]["phase"] == "Running", "the pod with a claim to run")
