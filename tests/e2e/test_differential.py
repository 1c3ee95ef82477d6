"""Muster and the real kube-scheduler agree on where a pod may go.

kube-scheduler tells an extender which nodes have passed its filters. Ours notes them and refuses them all, so the
cluster stays the same from pod to pod. `muster plan` is then asked about the same stored objects, twice for each pod:
with only the refused nodes, of which it must take none, and with one of the accepted nodes, which it must take.

MUSTER_DIFFERENTIAL_CASES sets how many such questions are put, and MUSTER_DIFFERENTIAL_SEED the first cluster's seed.
There is one test for devices, and one for all the other rules.
"""

import json
import os
import subprocess
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sandbox.client import MERGE_PATCH
from sandbox.kubelet import set_phase
from sandbox.muster import PROGRAM
from sandbox.objects import condition
from sandbox.processes import LOOPBACK
from support.device_referee import Referee, excuse
from support.random_cluster import HOST, RandomCluster
from support.random_devices import RandomDevices

CASES_PER_CLUSTER = 250
CLUSTERS = -(-int(os.environ.get("MUSTER_DIFFERENTIAL_CASES", "250")) // CASES_PER_CLUSTER)
FIRST_SEED = int(os.environ.get("MUSTER_DIFFERENTIAL_SEED", "0"))
NODES = 10
PROBES = 175
DEVICE_PROBES = 70
SCHEDULER_TIMEOUT_S = 180


class Extender(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.accepted[request["Pod"]["metadata"]["name"]] = set(request["NodeNames"])
        answer = json.dumps(
            {"NodeNames": [], "FailedAndUnresolvableNodes": dict.fromkeys(request["NodeNames"], "noted")}
        )
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def extender():
    with ThreadingHTTPServer((LOOPBACK, 0), Extender) as server:
        server.accepted = {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def build(cluster, scene):
    """Returns all but the probes, as stored."""
    api = cluster.api
    for item in scene.scenery:
        api.create(item)
        if item["kind"] == "PersistentVolume":
            path = api.resource(item["kind"]).path(None, item["metadata"]["name"])
            api.request("PATCH", f"{path}/status", {"status": item["status"]}, MERGE_PATCH)
    for pod in cluster.create(scene.residents):
        if scene.chance(0.1):
            api.delete("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"], grace_s=None)
        elif scene.chance(0.05):
            set_phase(api, pod, "Succeeded")
    kinds = {item["kind"]: item["apiVersion"] for item in scene.scenery + scene.residents}
    return [
        {"apiVersion": version, "kind": kind, **item} for kind, version in kinds.items() for item in api.items(kind)
    ]


def ask_kube_scheduler(cluster, extender, directory, count):
    """Returns the probes as stored, each with kube-scheduler's refusal."""
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(cluster.sandbox.kubeconfig), "qps": 1000, "burst": 1000},
        "profiles": [{"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}],
        "extenders": [
            {"urlPrefix": f"http://{LOOPBACK}:{extender.server_port}", "filterVerb": "filter", "nodeCacheCapable": True}
        ],
    }
    (directory / "scheduler.json").write_text(json.dumps(config))
    scheduler, _ = cluster.sandbox.start_kube_scheduler(f"--config={directory / 'scheduler.json'}")
    judged = {}
    watch = cluster.api.watch("Pod", fieldSelector="spec.nodeName=", timeoutSeconds=str(SCHEDULER_TIMEOUT_S))
    threading.Thread(target=lambda: (scheduler.child.wait(), watch.close()), daemon=True).start()
    for event in watch:
        if condition(event["object"], "PodScheduled"):
            judged[event["object"]["metadata"]["name"]] = event["object"]
        if len(judged) == count:
            break
    watch.close()
    scheduler.kill()
    assert len(judged) == count, scheduler.log()
    return [judged[name] for name in sorted(judged)]


def ask_muster(stored, probe, nodes):
    flags = ["--scheduler-name=default-scheduler", f"--set=nodeSelector={HOST} in ({','.join(nodes)})"]
    command = [PROGRAM, "plan", "-f", stored, "-f", "-", "-o", "json", *flags]
    done = subprocess.run(command, input=json.dumps(probe), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + CLUSTERS))
def test_muster_agrees_with_kube_scheduler(cluster, extender, tmp_path, seed):
    scene = RandomCluster(seed, NODES, PROBES)
    stored = tmp_path / "cluster.json"
    stored.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": build(cluster, scene)}))
    cluster.api.create_many(scene.probes)

    cases, disagreements = Counter(), []
    for probe in ask_kube_scheduler(cluster, extender, tmp_path, PROBES):
        name, refusal = probe["metadata"]["name"], condition(probe, "PodScheduled")
        accepted = sorted(extender.accepted.get(name, ()))
        refused = sorted(set(scene.node_names) - set(accepted))
        for nodes, fits in ((refused, False), (accepted and [scene.pick(*accepted)], True)):
            if not nodes:
                continue
            cases[fits] += 1
            plan = ask_muster(stored, probe, nodes)
            if bool(plan["bindings"]) != fits:
                said = plan["bindings"] or plan["waiting"]
                disagreements.append(
                    f"{name} on {nodes}: {refusal['message']}\nMuster: {said}\n{json.dumps(probe['spec'])}"
                )
    print(f"Seed {seed}: {cases[True]} cases to accept, {cases[False]} to refuse")
    assert not disagreements, "\n\n".join(disagreements)
    assert min(cases[True], cases[False]) >= PROBES // 5


def build_devices(cluster, scene):
    """Returns all but the probes and their claims, as stored."""
    api, items = cluster.api, cluster.create(scene.scenery)
    for claim in scene.taken:
        path = api.resource(claim["kind"]).path(claim["metadata"]["namespace"], api.create(claim)["metadata"]["name"])
        items.append(api.request("PATCH", f"{path}/status", {"status": claim["status"]}, MERGE_PATCH))
    return items


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + CLUSTERS))
def test_muster_agrees_on_devices_except_where_kube_scheduler_errs(cluster, extender, tmp_path, seed):
    """Muster must always agree with a referee that tries every choice. So must kube-scheduler, but for known faults."""
    scene = RandomDevices(seed, NODES, DEVICE_PROBES)
    stored = tmp_path / "cluster.json"
    stored.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": build_devices(cluster, scene)}))
    cluster.api.create_many(item for pod, claims in scene.probes for item in [*claims, pod])
    judged = {pod["metadata"]["name"]: pod for pod in ask_kube_scheduler(cluster, extender, tmp_path, DEVICE_PROBES)}
    referees = {name: Referee(scene, name) for name in scene.node_names}

    cases, excuses, disagreements = Counter(), Counter(), []
    for pod, claims in scene.probes:
        name = pod["metadata"]["name"]
        accepted, message = extender.accepted.get(name, set()), condition(judged[name], "PodScheduled")["message"]
        fitting = {node for node, referee in referees.items() if referee.fits(pod, claims)}
        for node in sorted(fitting ^ accepted):
            excuses[found := excuse(scene, node, pod, claims, message, accepts=node in accepted)] += 1
            if not found:
                disagreements.append(f"{name} on {node}: kube-scheduler: {node in accepted}\n{json.dumps(claims)}")
        for nodes in filter(None, [sorted(referees.keys() - fitting), *([node] for node in sorted(fitting))]):
            cases[fits := nodes[0] in fitting] += 1
            plan = ask_muster(stored, [judged[name], *claims], nodes)
            if bool(plan["bindings"]) != fits:
                disagreements.append(
                    f"{name} on {nodes}: Muster: {plan['bindings'] or plan['waiting']}\n{json.dumps(claims)}"
                )
    print(f"Seed {seed}: {cases[True]} cases to accept, {cases[False]} to refuse; kube-scheduler: {dict(excuses)}")
    assert not disagreements, "\n\n".join(disagreements)
    assert min(cases[True], cases[False]) >= DEVICE_PROBES // 2
    assert excuses.total() < DEVICE_PROBES * NODES // 10
