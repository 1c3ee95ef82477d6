"""The drain with devices: each waiting pod has a claim for one GPU, made in advance, and a scheduler starts."""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import report
from measuring import (
    GANG_SIZE,
    GPUS_PER_NODE,
    SCHEDULER_NAME,
    is_binding,
    progress,
    wait_for_bindings,
    wait_until_writes_stop,
)
from sandbox import devices, objects
from sandbox.client import Object
from sandbox.cluster import Sandbox
from sandbox.muster import Muster
from sandbox.processes import Process

NODES = 500
GANGS = 100
BLIND, STOCK, MUSTER = "blind writer", "kube-scheduler", "Muster"


@dataclass
class Figures:
    pods_per_s: float
    cpu_s: float
    peak_mib: float
    writes_per_pod: float


# The title, the field, whom Muster is compared with, and the target for that ratio.
ROWS = [
    ("pods bound per second, start-up included", "pods_per_s", BLIND, "at least 0.8"),
    ("the same", "pods_per_s", STOCK, ""),
    ("CPU seconds until the last binding", "cpu_s", STOCK, "at most 0.1"),
    ("peak memory, MiB", "peak_mib", STOCK, ""),
    ("writes per pod until the last binding", "writes_per_pod", BLIND, ""),
]


def claiming_gang(name: str) -> list[Object]:
    """Each member has a claim of its own name."""
    group, *members = objects.gang(name, GANG_SIZE, cpu=4, memory="16Gi", schedulerName=SCHEDULER_NAME)
    for member in members:
        member["spec"]["resourceClaims"] = devices.using(member["metadata"]["name"])
    return [group, *members, *(devices.claim(member["metadata"]["name"]) for member in members)]


class Drain:
    def __init__(self, sandbox: Sandbox, scale: float) -> None:
        self.sandbox = sandbox
        gangs = max(1, round(GANGS * scale))
        self.pod_count = gangs * GANG_SIZE
        self.node_count = max(round(NODES * scale), self.pod_count // GPUS_PER_NODE)
        progress(f"creating {self.node_count} nodes and {self.pod_count} pods with claims")
        names = [f"node-{index}" for index in range(self.node_count)]
        machines = [item for name in names for item in (objects.gpu_node(name, 0), devices.gpus(name, GPUS_PER_NODE))]
        waiting = [item for index in range(gangs) for item in claiming_gang(f"gang-{index}")]
        sandbox.api.create_many([devices.gpu_class(), *machines, *waiting])
        self.uids = {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in sandbox.api.items("Pod")}
        self.token = sandbox.token()
        sandbox.account_kubeconfig()
        sandbox.save()

    def start_blind(self) -> tuple[Process, float]:
        plan = {
            "port": self.sandbox.port,
            "authority": str(self.sandbox.authority.root.certificate),
            "token": self.token,
            "allocations": [
                (pod, uid, f"node-{index // GPUS_PER_NODE}", f"gpu-{index % GPUS_PER_NODE}")
                for index, (pod, uid) in enumerate(self.uids.items())
            ],
        }
        path = self.sandbox.folder / "blind.json"
        path.write_text(json.dumps(plan))
        blind = self.sandbox.supervisor.start([sys.executable, Path(__file__).with_name("blind.py"), path])
        return blind, float(blind.wait_until(lambda: re.search(r"started at (\S+)\n", blind.log()), BLIND)[1])

    def start_stock(self) -> tuple[Process, float]:
        started_s = time.time()
        return self.sandbox.start_kube_scheduler()[0], started_s

    def start_muster(self) -> tuple[Process, float]:
        started_s = time.time()
        return Muster(self.sandbox, f"--scheduler-name={SCHEDULER_NAME}"), started_s

    def check_allocations(self) -> None:
        nodes = {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in self.sandbox.api.items("Pod")}
        given = {
            (result["pool"], result["device"])
            for claim in self.sandbox.api.items("ResourceClaim")
            for result in devices.results(claim)
            if result["pool"] == nodes[claim["metadata"]["name"]]
        }
        if len(given) != self.pod_count:
            raise RuntimeError(f"{self.pod_count} pods were given {len(given)} devices of their nodes")

    def measure(self, name: str, start: Callable[[], tuple[Process, float]]) -> Figures:
        self.sandbox.rewind()
        self.sandbox.await_crds()
        wait_until_writes_stop(self.sandbox)
        mark = self.sandbox.audit.mark()
        scheduler, started_s = start()
        wait_for_bindings(self.sandbox, scheduler, mark, self.pod_count)
        cpu_s, peak_mib = scheduler.cpu_seconds(), scheduler.peak_memory_bytes() / 2**20
        scheduler.kill()
        if name != STOCK:  # 1.34 can give one device twice under load.
            self.check_allocations()
        writes = self.sandbox.audit.since(mark)
        ended_s = max(write.answered_s for write in writes if is_binding(write))
        writes_per_pod = sum(write.answered_s <= ended_s for write in writes) / self.pod_count
        return Figures(self.pod_count / (ended_s - started_s), cpu_s, peak_mib, writes_per_pod)


def run(scale: float, repeats: int) -> str:
    runs: dict[str, list[Figures]] = {BLIND: [], STOCK: [], MUSTER: []}
    with Sandbox(audit=True) as sandbox:
        drain = Drain(sandbox, scale)
        for _ in range(repeats):
            for name, start in {BLIND: drain.start_blind, MUSTER: drain.start_muster, STOCK: drain.start_stock}.items():
                runs[name].append(drain.measure(name, start))
                progress(f"{name}: {runs[name][-1].pods_per_s:.0f} pods/s")

    rows = [["Figure", *runs, "Muster's ratio", "Target"]]
    for title, field, yardstick, target in ROWS:
        values = {name: statistics.median(getattr(one, field) for one in figures) for name, figures in runs.items()}
        ratio = f"{values[MUSTER] / values[yardstick]:.3g} of {yardstick}"
        rows.append([title, *map(report.number, values.values()), ratio, target])
    pods = f"{drain.pod_count:,} pods in gangs of {GANG_SIZE}, each with a claim for one GPU,"
    return report.table(f"{pods} onto {drain.node_count:,} nodes; medians of {repeats}.", rows)
