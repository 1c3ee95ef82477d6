"""Taking over from Volcano: what `muster check` and a dry run foresee, and Queues beside Volcano's controller."""

import json

import pytest

from sandbox.client import ApiError
from sandbox.objects import gang, members, node, pod, pod_group, priority_class, queue
from support.program import run

VGPU = {"volcano.sh/vgpu-number": 1}
VOLCANO_JOBS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "jobs.batch.volcano.sh"},
    "spec": {
        "group": "batch.volcano.sh",
        "names": {"plural": "jobs", "kind": "Job"},
        "scope": "Namespaced",
        "versions": [
            {"name": "v1alpha1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
}


def findings(cluster, check, *flags, status=0):
    output, _ = run("check", "--kubeconfig", cluster.sandbox.account_kubeconfig(), "-o", "json", *flags, status=status)
    return [f"{it['result']}: {it['message']}" for it in json.loads(output)["findings"] if it["check"] == check]


def start_as_volcano(cluster, name, quorum, size, **pods):
    cluster.create(pod_group(name, quorum), members(name, size, nodeName="n", schedulerName="volcano", **pods))
    cluster.set_phase("Running", *(f"{name}-{index}" for index in range(size)))
    cluster.api.patch("PodGroup", name, {"status": {"phase": "Running", "running": size}})


def test_only_a_refused_object_that_is_in_use_fails_the_check(cluster):
    cluster.create(pod("shared", resources=VGPU), pod("theirs", resources=VGPU, schedulerName="other"))
    remark = "Pod: volcano.sh/vgpu-number is not supported (1, such as default/shared)"
    assert findings(cluster, "refused", status=1) == [f"error: {remark}"]
    cluster.set_phase("Succeeded", "shared")
    assert findings(cluster, "refused") == ["ok: no object in use would be refused", f"warning: {remark}"]
    cluster.create(pod_group("g", annotations={"muster.scheduler/max-runtime": "soon"}))
    assert findings(cluster, "refused", status=1)[0].startswith("error: PodGroup: ")
    assert findings(cluster, "refused", "--scheduler-name=muster")[0].startswith("ok: ")


def test_the_check_names_the_gangs_whose_phase_then_changes(cluster):
    cluster.create(node("n"))
    start_as_volcano(cluster, "whole", 2, 2)
    assert findings(cluster, "cutover") == ["ok: no running gang would change its phase or have a pod touched"]
    start_as_volcano(cluster, "short", 3, 2)
    [finding] = findings(cluster, "cutover")
    assert finding.startswith("warning: default/short would go from Running to Unknown: only 2 of 3 members")
    cluster.start_muster()
    cluster.wait_status("short", phase="Unknown")
    assert cluster.group("whole")["status"]["phase"] == "Running"


def test_the_check_names_the_gangs_whose_pods_would_be_evicted(cluster):
    cluster.create(node("n", cpu=4), priority_class("high", 9))
    start_as_volcano(cluster, "low", 2, 2, cpu=2)
    cluster.create(gang("urgent", 1, cpu=4, priorityClassName="high"))
    assert findings(cluster, "cutover")[0].startswith("ok: ")
    assert findings(cluster, "cutover", "--preemption")[0].startswith("warning: default/low would have pods evicted: ")


def test_the_check_foresees_an_eviction_that_comes_after_the_grace(cluster):
    cluster.create(node("n"))
    start_as_volcano(cluster, "g", 3, 2, annotations={"muster.scheduler/release-survivors": "true"})
    for name in ("g-0", "g-1"):
        owner = {"apiVersion": "example.com/v1", "kind": "Trainer", "name": "t", "uid": "u", "controller": True}
        cluster.api.patch("Pod", name, {"metadata": {"ownerReferences": [owner]}})
    assert "default/g would have pods evicted: its gang was released" in "\n".join(findings(cluster, "cutover"))


def test_a_dry_run_reports_the_gangs_that_muster_would_never_start(cluster):
    cluster.create(node("n"), pod_group("late", 2), members("late", 1))
    cluster.create(pod_group("short", 3), members("short", 2), members("orphan", 1), pod("vgpu", resources=VGPU))
    muster = cluster.start_muster("--dry-run", account=cluster.account("shadow", "muster-read"))
    cluster.api.bind("late-0", "n")
    cluster.create(members("late", 1, first=1, nodeName="n"))
    for name in ("short-0", "short-1", "orphan-0", "vgpu"):
        cluster.api.bind(name, "n")
    muster.wait_for_log("would have kept default/short waiting.*2 of 3")
    muster.wait_for_log("would have kept default/orphan waiting.*does not exist")
    muster.wait_for_log("would have kept default/vgpu waiting.*vgpu-number")
    assert muster.stop() == 0
    assert "by the running scheduler only: 3" in muster.log()


def close_as_volcano(cluster, name):
    closing = {key: queue(name)[key] for key in ("apiVersion", "kind", "metadata")} | {"status": {"state": "Closing"}}
    path = f"/apis/scheduling.volcano.sh/v1beta1/queues/{name}/status?fieldManager=queue-controller"
    cluster.api.request("PATCH", path, closing, "application/apply-patch+yaml")


def test_volcanos_controller_can_close_a_queue_that_muster_opened(cluster, muster):
    cluster.create(node("n"), queue("q"), gang("g", 1, spec={"queue": "q"}))
    cluster.wait_status("q", kind="Queue", state="Open", running=1)
    close_as_volcano(cluster, "q")
    cluster.wait_status("q", kind="Queue", state="Closing", running=1)


def test_emptying_a_state_that_another_manager_owns_ends_the_conflict(cluster):
    cluster.create(queue("q"))
    cluster.api.patch("Queue", "q/status", {"status": {"state": "Open"}})
    cluster.start_muster()
    with pytest.raises(ApiError, match="409"):
        close_as_volcano(cluster, "q")
    cluster.api.patch("Queue", "q/status", {"status": {"state": None}})
    cluster.wait_status("q", kind="Queue", state="Open")
    close_as_volcano(cluster, "q")


def test_the_default_queue_is_made_where_volcano_is_installed(cluster):
    cluster.start_muster("--discovery-interval=1s")
    cluster.wait_written()
    assert cluster.api.items("Queue") == []
    cluster.create(VOLCANO_JOBS)
    assert cluster.wait_status("default", kind="Queue", state="Open")["spec"]["weight"] == 1
