"""What plan, explain, status, snapshot and check say of devices."""

import json

from sandbox import devices
from sandbox.devices import claim, claim_template, from_template, gpu_class, gpus, request, using
from sandbox.objects import GPU, gang, node, pod, queue
from support.asking import ask, run, snapshot
from support.program import EXAMPLES, plan


def test_a_plan_makes_the_claims_of_a_jobs_pods_and_lists_their_devices():
    planned = json.loads(run("plan", "-f", EXAMPLES / "devices", "-o", "json").stdout)
    assert len(planned["bindings"]) == 3
    for binding in planned["bindings"]:
        assert [item["request"] for item in binding["devices"]] == ["gpus", "gpus", "nic"]
        assert {(item["claim"], item["pool"]) for item in binding["devices"]} == {
            (f"{binding['pod']}-devices", binding["node"])
        }
    assert "default/tune   gpu-0, gpu-1, nic-0\n" in run("plan", "-f", EXAMPLES / "devices").stdout


def test_a_bad_template_is_named_and_the_rest_is_planned():
    bad = claim_template("bad", {"name": "gpu", "exactly": {"count": 1}})
    scene = snapshot(node("n"), bad, pod("waits", resourceClaims=from_template("bad")), pod("runs"))
    done = run("plan", "-f", "-", "-o", "json", stdin=scene, status=1)
    assert "ResourceClaimTemplate default/bad: spec.spec.devices.requests[0].exactly: deviceClassName is" in done.stderr
    assert [binding["pod"] for binding in json.loads(done.stdout)["bindings"]] == ["runs"]


def test_a_queue_may_spell_a_class_as_pods_do():
    implicit = f"deviceclass.resource.kubernetes.io/{devices.GPU_CLASS}"
    gangs = [gang(name, 1, resources={implicit: 2}, spec={"queue": "q"}) for name in ("first", "second")]
    planned = plan(node("n"), gpus("n"), gpu_class(), queue("q", capability={implicit: "3"}), gangs)
    assert [len(binding["devices"]) for binding in planned["bindings"]] == [2]
    assert [waiting["reason"] for waiting in planned["waiting"]] == ["QueueLimit"]


def result(device):
    return {"request": "gpu", "driver": devices.GPU_DRIVER, "pool": "n", "device": device}


def running_with_a_gpu():
    status = {
        "allocation": {"devices": {"results": [result("gpu-1")]}},
        "reservedFor": [{"resource": "pods", "name": "run-0"}],
    }
    return [
        [node("n"), gpus("n", 2), gpu_class(extendedResourceName=GPU), claim("taken") | {"status": status}],
        gang("run", 1, nodeName="n", resourceClaims=using("taken")),
        [claim_template("two", request(count=2)), gang("wait", 1, resourceClaims=from_template("two"))],
    ]


def test_explain_and_status_show_claims_and_classes():
    scene = running_with_a_gpu()
    text = run("explain", "run", "-f", "-", stdin=snapshot(scene)).stdout
    assert "run-0   taken   1 gpu.nvidia.com   gpu-1\n" in text
    text = run("explain", "wait", "-f", "-", stdin=snapshot(scene)).stdout
    assert "wait-0   wait-0-two   2 gpu.nvidia.com   -\n" in text
    status = ask(scene, "status")
    assert status["deviceClasses"] == [{"name": "gpu.nvidia.com", "extendedResourceName": GPU, "total": 2, "free": 1}]
    assert status["queues"][0]["used"]["deviceclass/gpu.nvidia.com"] == 1


def test_a_gang_fits_now_unless_a_driver_has_yet_to_report():
    machine = [
        node("n"),
        gpus("n", bindingConditions=["Attached"]),
        gpu_class(),
        gang("g", 1, resourceClaims=using("c")),
    ]
    assert ask([machine, claim("c")], "explain", "g")["gangs"][0]["state"] == "FitsNow"
    allocation = {"devices": {"results": [result("gpu-0") | {"bindingConditions": ["Attached"]}]}}
    status = {"allocation": allocation, "reservedFor": [{"resource": "pods", "name": "g-0"}]}
    (answer,) = ask([machine, claim("c") | {"status": status}], "explain", "g")["gangs"]
    assert (answer["state"], answer["reason"]) == ("Waiting", "ResourceClaimNotReady")


def test_a_live_plan_uses_the_clusters_templates_and_a_snapshot_leaves_out_parameters(cluster):
    config = [{"opaque": {"driver": devices.GPU_DRIVER, "parameters": {"token": "secret"}}}]
    cluster.create(node("n"), gpus("n"), gpu_class(config=config), claim_template("one", config=config))
    kubeconfig = f"--kubeconfig={cluster.sandbox.account_kubeconfig()}"
    job = json.dumps(pod("p", resourceClaims=from_template("one")))
    (binding,) = json.loads(run("plan", "--live", kubeconfig, "-f", "-", "-o", "json", stdin=job).stdout)["bindings"]
    assert [item["claim"] for item in binding["devices"]] == ["p-one"]
    assert "secret" not in run("snapshot", kubeconfig).stdout
    assert "resourceslices.resource.k8s.io is served as v1, and there are 1" in run("check", kubeconfig).stdout
