"""A short tour: a plan with no cluster, then the same gangs on a real API server."""

import os
import subprocess
import sys
import time
from contextlib import closing

from sandbox.cluster import REPOSITORY, Sandbox
from sandbox.command import run_command
from sandbox.kubelet import Kubelet, set_phase
from sandbox.muster import PROGRAM, Muster
from sandbox.objects import GROUP_NAME, condition
from sandbox.processes import ProcessError

READING_PAUSE_S = 2
POD_COLUMNS = "custom-columns=POD:.metadata.name,PHASE:.status.phase,NODE:.spec.nodeName"
CLAIM_COLUMNS = (
    "custom-columns=POD:.status.reservedFor[*].name,NODE:.status.allocation.devices.results[0].pool,"
    "DEVICES:.status.allocation.devices.results[*].device"
)
GROUP_COLUMNS = (
    "custom-columns=NAME:.metadata.name,STATUS:.status.phase,QUEUE:.spec.queue,CPU:.spec.minResources.cpu,"
    "MEMORY:.spec.minResources.memory,OWNERS:.metadata.ownerReferences[*].name"
)


def announce(text: str) -> None:
    if sys.stdout.isatty():
        time.sleep(READING_PAUSE_S)
    print(f"\n== {text}\n", flush=True)


def plan_without_a_cluster() -> None:
    print("\n== With no cluster at all, `muster plan` says what would happen.\n")
    print("$ muster plan -f examples/demo", flush=True)
    if status := subprocess.run([PROGRAM, "plan", "-f", "examples/demo"], check=False).returncode:
        raise ProcessError(f"muster plan exited with status {status}")


class Tour:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.api = sandbox.api
        self.muster = Muster(sandbox).wait_ready()

    def apply(self, path: str) -> None:
        print(f"$ kubectl apply -f {path}", flush=True)
        self.sandbox.kubectl("apply", "-f", path)

    def show(self, *what: str, columns: str | None = None) -> None:
        print(f"$ kubectl get {' '.join(what)}")
        print(self.sandbox.kubectl("get", *what, *(["-o", columns] if columns else [])), flush=True)

    def wait_for_status(self, group: str, **fields: str | int) -> None:
        def reached() -> bool:
            found = self.api.find("PodGroup", group) or {}
            return bool(fields.items() <= found.get("status", {}).items())

        self.muster.wait_until(reached, f"{group} to have the status {fields}")

    def one_gang_starts_and_one_waits(self) -> None:
        self.apply("examples/demo/nodes.yaml")
        self.apply("examples/demo/gangs.yaml")
        self.wait_for_status("train-a", phase="Running", running=3)

        def shortage() -> str | None:
            message: str = (condition(self.api.get("PodGroup", "train-b"), "Unschedulable") or {}).get("message", "")
            return message if "nvidia.com/gpu" in message else None

        reason = self.muster.wait_until(shortage, "train-b to say why it waits")
        announce("train-a has started whole. train-b waits, and holds nothing: one node is still free.")
        self.show("pods", columns=POD_COLUMNS)
        print(f"Why train-b waits: {reason}")

    def the_second_follows(self) -> None:
        announce("train-a ends, and that wakes train-b.")
        for pod in self.api.items("Pod"):
            if pod["metadata"]["annotations"][GROUP_NAME] == "train-a":
                set_phase(self.api, pod, "Succeeded")
        self.wait_for_status("train-a", phase="Completed")
        self.wait_for_status("train-b", phase="Running", running=3)
        self.show("pods", columns=POD_COLUMNS)
        self.show("podgroups")

    def loose_pods_get_a_group(self) -> None:
        announce("Three plain pods name a group that does not exist, and Muster makes it from their annotations.")
        self.apply("examples/loose-pods.yaml")
        self.wait_for_status("busybox-pg", phase="Running", running=3)
        self.muster.wait_until(
            lambda: len(self.api.get("PodGroup", "busybox-pg")["metadata"]["ownerReferences"]) == 3, "three owners"
        )
        self.show("podgroup", "busybox-pg", columns=GROUP_COLUMNS)

    def a_gang_claims_its_devices(self) -> None:
        announce(
            "Two more nodes publish their GPUs and NICs as devices. A Job's workers claim those that lie together."
        )
        self.apply("examples/devices/nodes.yaml")
        self.apply("examples/devices/gangs.yaml")
        self.wait_for_status("tune", phase="Running", running=3)
        self.show("resourceclaims", columns=CLAIM_COLUMNS)


def main() -> None:
    os.chdir(REPOSITORY)
    plan_without_a_cluster()
    announce("Now on a real etcd and kube-apiserver, with simulated nodes and `muster run`.")
    with Sandbox() as sandbox, closing(Kubelet(sandbox.api)):
        sandbox.start_controller_manager(["job", "resourceclaim-controller"])
        tour = Tour(sandbox)
        tour.one_gang_starts_and_one_waits()
        tour.the_second_follows()
        tour.loose_pods_get_a_group()
        tour.a_gang_claims_its_devices()
    print("The cluster is gone again. `make sandbox` leaves one up for your own kubectl.")


if __name__ == "__main__":
    run_command(main)
