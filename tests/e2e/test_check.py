"""`muster check`."""

import json
from datetime import UTC, datetime

from sandbox.objects import node, pod, pod_group, queue
from support.program import run

VOLCANO_CONFIG = "actions: enqueue,allocate,preempt,reclaim\ntiers: [{plugins: [{name: gang}, {name: tdm}]}]\n"


def check(kubeconfig, *flags, status=0):
    """Each finding as "check result: message"."""
    output, _ = run("check", "--kubeconfig", kubeconfig, "-o", "json", *flags, status=status)
    return [f"{found['check']} {found['result']}: {found['message']}" for found in json.loads(output)["findings"]]


def having(findings, *parts):
    return [finding for finding in findings if all(part in finding for part in parts)]


def test_the_shipped_roles_pass_and_nothing_is_changed(cluster):
    findings = check(cluster.sandbox.account_kubeconfig())
    assert not having(findings, " warning: ")
    assert having(findings, "permissions ok")
    assert having(findings, "apis ok: podgroups.scheduling.volcano.sh")
    assert having(findings, "apis note: podgroups.scheduling.x-k8s.io is not served")
    assert {write.resource for write in cluster.writes()} == {"selfsubjectaccessreviews"}
    assert run("check", "--kubeconfig", cluster.sandbox.kubeconfig)[0].endswith("Errors: 0. Warnings: 0.\n")


def test_each_missing_permission_is_named(cluster):
    account = f"--service-account=muster-system/{cluster.account('reader', 'muster-read')}"
    findings = check(cluster.sandbox.kubeconfig, account, status=1)
    assert having(findings, "permissions error: may not create pods/binding")
    assert having(findings, "permissions error: may not update leases", "in muster-system")
    assert having(findings, "permissions warning: may not delete pods")
    assert not having(findings, "to read the cluster")
    assert having(check(cluster.sandbox.kubeconfig, account, "--dry-run"), "permissions ok")
    findings = check(cluster.sandbox.account_kubeconfig(cluster.account("nobody")), status=1)
    assert having(findings, "may not watch nodes")
    assert not having(findings, "ignored ok")


def test_a_server_that_refuses_the_credentials_is_an_error(cluster):
    [finding] = check(cluster.sandbox.write_kubeconfig("stranger", {"token": "wrong"}), status=1)
    assert finding.startswith(f"server error: {cluster.sandbox.url}")


def test_a_running_volcano_and_its_plugins_are_found(cluster):
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "conf"}}
    scheduler = pod(
        "scheduler", schedulerName="other", nodeName="n", volumes=[{"name": "c", "configMap": {"name": "conf"}}]
    )
    scheduler["spec"]["containers"][0]["image"] = "volcanosh/vc-scheduler:v1.12.0"
    cluster.create(node("n"), config | {"data": {"volcano-scheduler.conf": VOLCANO_CONFIG}}, scheduler)
    cluster.set_phase("Running", "scheduler")
    findings = check(cluster.sandbox.kubeconfig, status=1)
    assert having(findings, "schedulers error", "volcano (pod default/scheduler)")
    assert having(findings, "plugins warning: plugin tdm")
    assert having(findings, "plugins warning", "--preemption")
    assert having(check(cluster.sandbox.kubeconfig, "--scheduler-name=muster"), "schedulers ok")


def test_only_a_fresh_lease_shows_a_scheduler(cluster):
    spec = {"holderIdentity": "a", "leaseDurationSeconds": 600, "renewTime": "2020-01-01T00:00:00.000000Z"}
    cluster.create(
        {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "volcano"}, "spec": spec}
    )
    check(cluster.sandbox.kubeconfig)
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    cluster.api.patch("coordination.k8s.io/v1/Lease", "volcano", {"spec": {"renewTime": now}})
    assert having(check(cluster.sandbox.kubeconfig, status=1), "schedulers error", "lease default/volcano")


def test_what_would_be_ignored_or_refused_is_counted(cluster):
    zone = {"volcano.sh/revocable-zone": "*", "volcano.sh/task-spec": "a", "volcano.sh/job-name": "j"}
    cluster.create(
        pod("a", annotations=zone), pod("b", annotations=zone), pod("c", annotations=zone, schedulerName="x")
    )
    cluster.create(
        pod_group("g", annotations={"muster.scheduler/max-runtim": "1h"}), queue("q", dequeueStrategy="fifo")
    )
    cluster.create(pod("shared", resources={"volcano.sh/vgpu-number": 1}))
    findings = check(cluster.sandbox.kubeconfig, status=1)
    assert having(findings, " warning: ") + having(findings, " error: ") == [
        "ignored warning: Pod: annotation volcano.sh/revocable-zone (2, such as default/a)",
        "ignored warning: PodGroup: annotation muster.scheduler/max-runtim (1, such as default/g)",
        "ignored warning: Queue: field spec.dequeueStrategy (1, such as q)",
        "refused error: Pod: volcano.sh/vgpu-number is not supported (1, such as default/shared)",
    ]


def test_volcanos_config_becomes_one_that_muster_reads():
    output, _ = run("check", "--volcano-config", "-", stdin=VOLCANO_CONFIG.encode())
    assert "preemption: true\n" in output
    assert "# - plugin tdm: " in output
    run("plan", "-f", "examples/demo", "--config", "-", stdin=output.encode())
    assert "is not a volcano-scheduler.conf" in run("check", "--volcano-config", "-", stdin=b"a: b", status=1)[1]
