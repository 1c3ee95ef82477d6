"""The commands of docs/migrating.md, run as they stand on that page."""

import os
import re
import shlex
import subprocess
import textwrap

import pytest
import yaml

from sandbox import programs
from sandbox.cluster import CRDS, MUSTER_NAMESPACE, REPOSITORY, Sandbox
from sandbox.muster import PROGRAM
from sandbox.objects import gang, namespace, node, nodes, pod
from support.cluster import Cluster

PAGE = (REPOSITORY / "docs" / "migrating.md").read_text()
VOLCANO_NAMESPACE = "volcano-system"
# The first translates to a setting, and the second to nothing but comments.
VOLCANO_CONFIGS = {
    "preempting": "actions: enqueue,allocate,preempt\ntiers: [{plugins: [{name: gang}, {name: tdm}]}]\n",
    "plain": "actions: enqueue,allocate\ntiers: [{plugins: [{name: gang}]}]\n",
}


def blocks_under(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [textwrap.dedent(block) for block in re.findall(r"```sh\n(.*?) *```", section, re.DOTALL)]


class Operator:
    """Types commands in a checkout, and stands in for the container runtime that would run Muster's Deployment."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.replica = cluster, folder, None
        (folder / "deploy").symlink_to(REPOSITORY / "deploy")
        (folder / "bin").mkdir()
        for name, program in {
            "muster": PROGRAM,
            **{name: programs.require(name) for name in ("kubectl", "helm")},
        }.items():
            (folder / "bin" / name).symlink_to(program)
        path = f"{folder / 'bin'}{os.pathsep}{os.defpath}"
        self.environment = {"PATH": path, "HOME": str(folder), "KUBECONFIG": str(cluster.sandbox.kubeconfig)}

    def attempt(self, commands):
        shell = ["bash", "-e", "-o", "pipefail", "-c", commands]
        result = subprocess.run(shell, cwd=self.folder, env=self.environment, timeout=120, check=False)
        return result.returncode == 0

    def type(self, commands):
        assert self.attempt(commands), commands

    def config(self):
        found = self.cluster.api.find("ConfigMap", "muster", MUSTER_NAMESPACE)
        return yaml.safe_load(found["data"]["config.yaml"]) if found else {}

    def roll_out(self):
        """Replaces the replica with one that has the Deployment's present arguments and ConfigMap."""
        if self.replica:
            assert self.replica.stop() == 0
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config()))
        deployment = self.cluster.api.get("Deployment", "muster", MUSTER_NAMESPACE)
        _, *flags = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
        flags = [flag.replace("/etc/muster", str(self.folder)) for flag in flags if not flag.startswith("--listen=")]
        self.cluster.wait_allowed("muster", "list", "", "pods")
        self.replica = self.cluster.start_muster(*flags)


def volcanos_scheduler(config):
    """Its Deployment and ConfigMap, as its chart names them. The pod runs no program."""
    volume = {"name": "config", "configMap": {"name": "volcano-scheduler-configmap"}}
    spec = pod("", schedulerName="default-scheduler", restartPolicy="Always", volumes=[volume])["spec"]
    spec["containers"][0]["image"] = "volcanosh/vc-scheduler:v1.12.0"
    labels = {"app": "volcano-scheduler"}
    return [
        namespace(VOLCANO_NAMESPACE),
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "volcano-scheduler-configmap", "namespace": VOLCANO_NAMESPACE},
            "data": {"volcano-scheduler.conf": config},
        },
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "volcano-scheduler", "namespace": VOLCANO_NAMESPACE},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}},
        },
    ]


@pytest.fixture
def cluster():
    """Without Muster's roles, which the steps install."""
    with Sandbox(audit=True, install=False) as sandbox:
        cluster = Cluster(sandbox)
        sandbox.install_crds(CRDS / "queues.yaml")
        cluster.install_crd("volcano")
        cluster.start_kubelet()
        cluster.start_controllers("deployment", "replicaset")
        sandbox.start_kube_scheduler()
        yield cluster
        cluster.close()


@pytest.mark.parametrize("config", VOLCANO_CONFIGS)
def test_there_and_back_again(cluster, tmp_path, config):
    def volcano_runs():
        return any(item["status"]["phase"] == "Running" for item in cluster.api.items("Pod", VOLCANO_NAMESPACE))

    translate, check, shadow, install, stop_volcano, cut_over = blocks_under("To Muster")
    [go_back] = blocks_under("Back to Volcano")
    operator = Operator(cluster, tmp_path)
    cluster.create(node("old", gpus=2), nodes(2, gpus=1), node("canary", gpus=2, labels={"pool": "canary"}))
    cluster.create(volcanos_scheduler(VOLCANO_CONFIGS[config]))
    cluster.create(gang("running", 2, gpus=1, schedulerName="volcano", nodeName="old"))
    cluster.api.patch("PodGroup", "running", {"status": {"phase": "Running", "running": 2}})
    cluster.wait_for(volcano_runs)

    operator.type(translate)
    settings = yaml.safe_load((tmp_path / "muster.yaml").read_text()) or {}
    assert settings.get("preemption", False) == ("withinQueue" if config == "preempting" else False)
    operator.type(check)
    program, verb, *flags = shlex.split(shadow.replace("muster.yaml", str(tmp_path / "muster.yaml")))
    assert (program, verb) == ("muster", "run")
    assert cluster.start_muster(*flags, kubeconfig=cluster.sandbox.kubeconfig).stop() == 0

    operator.type(install)
    operator.roll_out()
    cluster.create(gang("waiting", 3, gpus=1, schedulerName="volcano"))
    cluster.create(gang("trial", 1, gpus=1, tolerations=[{"key": "canary", "operator": "Exists"}]))
    assert cluster.wait_bound("trial", 1) == {"trial-0": "canary"}
    assert not cluster.bound("waiting")

    assert not operator.attempt(stop_volcano.splitlines()[-1]), "the check passes while Volcano runs"
    cluster.wait_for(lambda: operator.attempt(stop_volcano), "the check to pass")

    operator.type(cut_over)
    operator.roll_out()
    assert operator.config() == settings | {"nodeSelector": ""}
    assert sorted(cluster.wait_bound("waiting", 3).values()) == ["canary", "node-0", "node-1"]
    cluster.wait_status("running", phase="Running", running=2)

    operator.type(go_back)
    operator.roll_out()
    cluster.wait_for(volcano_runs)
    cluster.create(gang("later", 1, schedulerName="volcano"))
    cluster.assert_waits("later")
    assert not [write for write in cluster.writes() if write.name.startswith("running-") or write.code == 403]
