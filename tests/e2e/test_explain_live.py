"""explain, status, snapshot and plan --live against the API server, with the rights that their users have."""

import json
import re

import pytest

from sandbox import objects
from sandbox.muster import PROGRAM
from sandbox.objects import gang
from support.asking import RACK, gpu_nodes, run

SECRET = "hunter2"


def kubeconfig_flag(cluster, account):
    return f"--kubeconfig={cluster.sandbox.write_kubeconfig(account, {'token': cluster.sandbox.token(account)})}"


@pytest.fixture
def reader(cluster):
    """The flag for a user who has the shipped role for reading."""
    return kubeconfig_flag(cluster, cluster.account("reader", "muster-read"))


@pytest.fixture
def tenant(cluster):
    """The flag for a user who may read the pods and groups of the namespace "default", and nothing else."""
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "tenant", "namespace": "default"}}
    rule = {"apiGroups": ["", "scheduling.volcano.sh"], "resources": ["pods", "podgroups"], "verbs": ["list", "watch"]}
    subject = {"kind": "ServiceAccount", "name": cluster.account("tenant"), "namespace": "muster-system"}
    binding = {**rbac, "kind": "RoleBinding", "roleRef": {"kind": "Role", "name": "tenant"}, "subjects": [subject]}
    cluster.create({**rbac, "kind": "Role", "rules": [rule]}, binding)
    question = ["auth", "can-i", "--list", "-n", "default", "--as=system:serviceaccount:muster-system:tenant"]
    cluster.wait_for(lambda: "podgroups" in cluster.kubectl(*question), "the tenant's role")
    return kubeconfig_flag(cluster, "tenant")


def as_json(*arguments, **options):
    return json.loads(run(*arguments, "-o", "json", **options).stdout)


def record_a_gang_that_never_fits(cluster):
    """Returns its message. The nodes are seen first, since a reason is not written again for its figures alone."""
    cluster.create(gpu_nodes(2))
    cluster.settle()
    cluster.create(gang("train", 3, gpus=8))
    cluster.wait_written()
    return cluster.wait_reason("train", "NeverFits")


def test_the_reason_is_the_same_everywhere_and_asking_writes_nothing(cluster, reader, muster):
    recorded = record_a_gang_that_never_fits(cluster)
    [answer] = as_json("explain", "train", reader)["gangs"]
    assert answer["reason"] == "NeverFits"
    assert "recordedMessage" not in answer
    assert {change["kind"] for change in answer["changes"]} == {"minMember", "nodes"}
    assert answer["message"] in recorded
    cluster.wait_for(lambda: any(answer["message"] in event["note"] for event in cluster.events("train")), "the event")
    assert as_json("status", reader)["waiting"][0]["message"] == answer["message"]
    assert as_json("status", "-n", "ml", reader)["waiting"] == []
    assert not [write for write in cluster.writes() if write.user.endswith(":reader")]


def test_a_tenant_gets_the_recorded_reason_and_learns_what_access_would_add(cluster, tenant, muster):
    message = record_a_gang_that_never_fits(cluster)
    for question in ["explain", "train"], ["explain", "pod/train-0"], ["status"]:
        text = run(*question, tenant).stdout
        assert message in text
        assert text.splitlines()[-1] == (
            "You may read only namespace default, so this is what the scheduler recorded; "
            "the ClusterRole muster-status-view adds the queues."
        )
    assert as_json("explain", "train", tenant)["recordedOnly"]
    assert "forbidden" in run("status", "-n", "kube-system", tenant, status=1).stderr
    for command in ["snapshot"], ["ui", "--listen=127.0.0.1:0"], ["plan", "--live"]:
        assert "may not list nodes" in run(*command, tenant, status=1).stderr


def test_a_researcher_sees_the_place_the_start_and_the_queue(cluster, tenant, muster):
    in_ml = {"gpus": 8, "spec": {"queue": "ml"}, "annotations": {"muster.scheduler/max-runtime": "3h"}}
    cluster.create(gpu_nodes(1), objects.queue("ml", capability={objects.GPU: "32"}), gang("first", 1, **in_ml))
    cluster.wait_status("first", phase="Running")
    group, member = gang("podgroup-1234", 1, **in_ml)
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "asr", "uid": "1234", "controller": True}
    group["metadata"]["ownerReferences"] = [owner]
    cluster.create(group, member)

    cluster.wait_for(lambda: "place" in as_json("explain", "job/asr", tenant)["gangs"][0], "its place in line")
    [answer] = as_json("explain", "default/job/asr", tenant)["gangs"]
    assert (answer["reason"], answer["place"]) == ("NotEnoughResources", {"inCluster": 1})
    assert answer["expectedStart"] in answer["message"]
    text = run("status", "--running", tenant).stdout
    assert "Queue ml uses 8 of its 32 nvidia.com/gpu." in text
    assert re.search(r"job/asr +ml +0/1 +1 +in [23]h\w* +NotEnoughResources", text)
    assert re.search(r"first +ml +1 +8 nvidia.com/gpu .* gpu-0", text)

    subject = "--serviceaccount=muster-system:tenant"
    cluster.kubectl("create", "clusterrolebinding", "tenant", "--clusterrole=muster-status-view", subject)
    row = r"nvidia.com/gpu +8 +32\n"
    cluster.wait_for(lambda: re.search(row, run("explain", "asr", tenant).stdout), "the queue's own figures")
    assert as_json("status", tenant)["recordedOnly"]


def test_a_user_who_lacks_only_minor_kinds_gets_the_answer_and_a_warning(cluster):
    groups = {"apiGroups": ["", "scheduling.volcano.sh"], "verbs": ["list"]}
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "partial"}}
    cluster.create({**role, "rules": [{**groups, "resources": ["nodes", "pods", "podgroups", "queues"]}]})
    cluster.create(gpu_nodes(1), gang("train", 2, gpus=8))
    done = run("explain", "train", kubeconfig_flag(cluster, cluster.account("partial", "partial")))
    assert "add 1 node" in done.stdout
    assert re.search(r"you may not list namespaces, priorityclasses and \d+ other kinds", done.stderr)


def test_status_follows_the_cluster(cluster, reader):
    watch = cluster.sandbox.supervisor.start([PROGRAM, "status", "--watch", reader])
    watch.wait_until(lambda: "No gang is waiting" in watch.log(), "the first status")
    cluster.create(gpu_nodes(1), gang("train", 2, gpus=8))
    watch.wait_until(lambda: "NeverFits" in watch.log(), "the new gang")
    assert watch.stop() == 0


def test_plan_live_says_whom_a_job_would_evict(cluster, reader):
    cluster.create(
        gpu_nodes(2), objects.priority_class("urgent", 100), gang("sweep", 2, gpus=8), gang("stuck", 9, gpus=8)
    )
    for index in range(2):
        cluster.api.bind(f"sweep-{index}", f"gpu-{index}")
    items = gang("train", 2, gpus=8, priorityClassName="urgent")
    job = {"stdin": json.dumps({"apiVersion": "v1", "kind": "List", "items": items})}

    waits = as_json("plan", "--live", "-f", "-", reader, **job)
    assert [(group["name"], group["reason"]) for group in waits["groups"]] == [("train", "NotEnoughResources")]
    plan = as_json("plan", "--live", "-f", "-", reader, "--preemption", "--set=minRuntime=0", **job)
    assert sorted(binding["pod"] for binding in plan["bindings"]) == ["train-0", "train-1"]
    assert {(entry["pod"], entry["for"]) for entry in plan["evictions"]} == {
        ("sweep-0", "default/train"),
        ("sweep-1", "default/train"),
    }
    [answer] = as_json("explain", "train", "--live", "-f", "-", reader, **job)["gangs"]
    assert [entry["name"] for entry in answer["inTheWay"]] == ["default/sweep"]
    assert cluster.writes() == []


def test_plan_live_tells_a_pod_from_a_group_of_its_name(cluster, reader):
    cluster.create(gpu_nodes(1), gang("stuck", 9, gpus=8))
    plan = as_json("plan", "--live", "-f", "-", reader, stdin=json.dumps(objects.pod("stuck")))
    assert [binding["pod"] for binding in plan["bindings"]] == ["stuck"]
    assert plan["groups"] == []


def test_plan_live_counts_the_pods_that_a_job_would_make(cluster, reader):
    cluster.create(gpu_nodes(2), objects.pod("bad", annotations={"muster.scheduler/max-runtime": "soon"}))

    def plan(size, kind="Job", **options):
        template = objects.pod("", group="train", gpus=8)
        job = {"apiVersion": "batch/v1", "kind": kind, "metadata": {"name": "train"}}
        job["spec"] = {"parallelism": size, "template": template}
        items = [job, objects.pod_group("train", size)] if kind == "Job" else [job]
        return run("plan", "--live", "-f", "-", reader, stdin=json.dumps(items), **options)

    assert "2 to bind, 0 to evict, 0 waiting" in plan(2).stdout
    assert "0 to bind, 0 to evict, 3 waiting" in plan(3).stdout
    assert "the files hold no Pod" in plan(2, "CronJob", status=1).stderr


def with_secrets(pod):
    pod["metadata"]["annotations"]["example.com/token"] = SECRET
    container = {"env": [{"name": "TOKEN", "value": SECRET}], "args": [SECRET], "command": [SECRET], "image": SECRET}
    pod["spec"]["containers"][0].update(container)
    pod["spec"]["initContainers"] = [{"name": "init", **container}]
    pod["spec"]["volumes"] = [{"name": "inline", "csi": {"driver": "d", "volumeAttributes": {"password": SECRET}}}]
    return pod


def gangs_that_each_wait_for_one_field():
    def waiter(name, **fields):
        return gang(name, 2, labels={"app": name}, **fields)

    def volume(source):
        return {"volumes": [{"name": "v", **source}], "nodeSelector": {"kubernetes.io/hostname": "gpu-0"}}

    alone = {"labelSelector": {"matchLabels": {"app": "apart"}}, "topologyKey": RACK}
    ports = waiter("ports", nodeSelector={"kubernetes.io/hostname": "gpu-0"})
    for pod in ports[1:]:
        pod["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return [
        ports,
        waiter("selector", nodeSelector={RACK: "absent"}),
        waiter("gated", schedulingGates=[{"name": "example.com/gate"}]),
        waiter("apart", affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [alone]}}),
        waiter("init", initContainers=[{"name": "i", "image": "i", "resources": {"requests": {"cpu": "200"}}}]),
        waiter("claim", **volume({"persistentVolumeClaim": {"claimName": "absent"}})),
        waiter("ephemeral", **volume({"ephemeral": {"volumeClaimTemplate": {"spec": CLAIM_TERMS}}})),
        waiter("disk", **volume({"awsElasticBlockStore": {"volumeID": "vol-1"}})),
        waiter("topology", annotations={"muster.scheduler/required-topology": "example.com/absent"}),
        waiter("quota", spec={"queue": "small"}),
    ]


CLAIM_TERMS = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def test_a_snapshot_replays_the_same_and_holds_no_secret(cluster, reader):
    waiters = gangs_that_each_wait_for_one_field()
    group, member = gang("fits", 1)
    cluster.create(gpu_nodes(2), objects.queue("small", capability={"cpu": "1"}), waiters, group)
    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(with_secrets(member)))
    storage_class = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"}}
    cluster.create({**storage_class, "provisioner": "example.com/disk", "parameters": {"password": SECRET}})

    saved = run("snapshot", reader).stdout
    assert SECRET not in saved
    assert "example.com/disk" in saved
    live = as_json("status", "-A", reader)
    replayed = as_json("status", "-f", "-", stdin=saved)
    assert [entry["state"] for entry in live["waiting"]].count("Waiting") == len(waiters)
    assert (replayed["waiting"], replayed["queues"]) == (live["waiting"], live["queues"])
    assert replayed["time"][:19] == json.loads(saved)["time"][:19]
    assert [binding["pod"] for binding in as_json("plan", "-f", "-", stdin=saved)["bindings"]] == ["fits-0"]
