"""The drain: gangs wait on an empty cluster, and a scheduler starts. Then small gangs arrive, one at a time."""

import json
import re
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import chart
import report
from measuring import (
    GANG_SIZE,
    GPUS_PER_NODE,
    SCHEDULER_NAME,
    gpu_gang,
    gpu_gangs,
    gpu_nodes,
    is_binding,
    progress,
    wait_for_bindings,
    wait_until_writes_stop,
)
from sandbox.cluster import Sandbox
from sandbox.muster import Muster
from sandbox.processes import Process

NODES = 2000
GANGS = 250
LATENCY_GANGS = 20
LATENCY_GANG_SIZE = 8
BLIND, STOCK, MUSTER = "blind binder", "kube-scheduler", "Muster"


@dataclass
class Figures:
    pods_per_s: float
    cpu_s: float
    total_cpu_s: float
    server_ms_per_pod: float
    peak_mib: float
    latency_ms: float
    writes_per_pod: float


# The title, the field, whom Muster is compared with, and the target for that ratio.
ROWS = [
    ("pods bound per second, start-up included", "pods_per_s", BLIND, "at least 0.85"),
    ("the same", "pods_per_s", STOCK, ""),
    ("CPU seconds until the last binding", "cpu_s", STOCK, "at most 0.05"),
    ("CPU seconds until the last event", "total_cpu_s", STOCK, ""),
    ("peak memory, MiB", "peak_mib", STOCK, "at most 0.143"),
    (f"last pod created to gang of {LATENCY_GANG_SIZE} bound, ms", "latency_ms", BLIND, "at most 1.5"),
    ("writes per pod until the last binding", "writes_per_pod", BLIND, "at most 1.1"),
    ("CPU of kube-apiserver and etcd per pod, ms", "server_ms_per_pod", BLIND, ""),
]
PANELS = {
    "Pods bound per second (more is better)": "pods_per_s",
    f"Milliseconds to bind a gang of {LATENCY_GANG_SIZE} (less is better)": "latency_ms",
    "CPU seconds for the drain (less is better)": "cpu_s",
    "Peak memory in MiB (less is better)": "peak_mib",
}


class Drain:
    def __init__(self, sandbox: Sandbox, scale: float) -> None:
        self.sandbox = sandbox
        gangs = max(1, round(GANGS * scale))
        self.pod_count = gangs * GANG_SIZE
        needed = (self.pod_count + LATENCY_GANGS * LATENCY_GANG_SIZE) // GPUS_PER_NODE
        self.node_count = max(round(NODES * scale), needed)
        progress(f"creating {self.node_count} nodes and {self.pod_count} pods")
        waiting = gpu_gangs(gangs)
        self.pod_names = [item["metadata"]["name"] for item in waiting if item["kind"] == "Pod"]
        sandbox.api.create_many([*gpu_nodes(self.node_count), *waiting])
        self.token = sandbox.token()
        sandbox.account_kubeconfig()
        sandbox.save()

    def start_blind(self) -> tuple[Process, float]:
        plan = {
            "port": self.sandbox.port,
            "authority": str(self.sandbox.authority.root.certificate),
            "token": self.token,
            "bindings": [(pod, f"node-{index // GPUS_PER_NODE}") for index, pod in enumerate(self.pod_names)],
            "gang_size": LATENCY_GANG_SIZE,
            "spare_node": f"node-{self.node_count - 1}",
        }
        path = self.sandbox.folder / "blind.json"
        path.write_text(json.dumps(plan))
        blind = self.sandbox.supervisor.start([sys.executable, Path(__file__).with_name("blind.py"), path])
        # Python's own start-up is no part of the limit.
        return blind, float(blind.wait_until(lambda: re.search(r"started at (\S+)\n", blind.log()), BLIND)[1])

    def start_stock(self) -> tuple[Process, float]:
        started_s = time.time()
        return self.sandbox.start_kube_scheduler()[0], started_s

    def start_muster(self) -> tuple[Process, float]:
        started_s = time.time()
        return Muster(self.sandbox, f"--scheduler-name={SCHEDULER_NAME}"), started_s

    def server_cpu_s(self) -> float:
        return self.sandbox.api_server.cpu_seconds() + self.sandbox.etcd.cpu_seconds()

    def measure(self, start: Callable[[], tuple[Process, float]]) -> Figures:
        self.sandbox.rewind()
        self.sandbox.await_crds()  # A new server answers the first request for each with 429, and a wait of a second.
        wait_until_writes_stop(self.sandbox)
        mark, server_s = self.sandbox.audit.mark(), self.server_cpu_s()
        scheduler, started_s = start()
        wait_for_bindings(self.sandbox, scheduler, mark, self.pod_count)
        cpu_s, server_s = scheduler.cpu_seconds(), self.server_cpu_s() - server_s
        wait_until_writes_stop(self.sandbox)
        writes = self.sandbox.audit.since(mark)
        bindings = list(filter(is_binding, writes))
        ended_s = max(binding.answered_s for binding in bindings)
        figures = Figures(
            pods_per_s=self.pod_count / (ended_s - started_s),
            cpu_s=cpu_s,
            total_cpu_s=scheduler.cpu_seconds(),
            server_ms_per_pod=server_s * 1000 / self.pod_count,
            peak_mib=scheduler.peak_memory_bytes() / 2**20,
            writes_per_pod=sum(write.answered_s <= ended_s for write in writes) / self.pod_count,
            latency_ms=statistics.median(self.latency_s(scheduler, index) for index in range(LATENCY_GANGS)) * 1000,
        )
        scheduler.kill()
        nodes = Counter(binding.body["target"]["name"] for binding in bindings if binding.body)
        if max(nodes.values(), default=0) > GPUS_PER_NODE:
            raise RuntimeError(f"a node was given too many pods: {nodes.most_common(1)}")
        return figures

    def latency_s(self, scheduler: Process, index: int) -> float:
        mark = self.sandbox.audit.mark()
        for item in gpu_gang(f"late-{index}", LATENCY_GANG_SIZE):
            self.sandbox.api.create(item)
        wait_for_bindings(self.sandbox, scheduler, mark, LATENCY_GANG_SIZE)
        wait_until_writes_stop(self.sandbox, quiet_s=0.05)
        writes = self.sandbox.audit.since(mark)
        created_s = max(write.answered_s for write in writes if (write.verb, write.resource) == ("create", "pods"))
        return max(write.answered_s for write in writes if is_binding(write)) - created_s


def run(scale: float, repeats: int) -> tuple[str, str]:
    """Returns the table and the chart."""
    runs: dict[str, list[Figures]] = {BLIND: [], STOCK: [], MUSTER: []}
    with Sandbox(audit=True) as sandbox:
        drain = Drain(sandbox, scale)
        # The contenders take turns, so that a change in the machine's speed reaches them all.
        for _ in range(repeats):
            for name, start in {BLIND: drain.start_blind, MUSTER: drain.start_muster, STOCK: drain.start_stock}.items():
                runs[name].append(drain.measure(start))
                progress(f"{name}: {runs[name][-1].pods_per_s:.0f} pods/s")

    def medians(field: str) -> dict[str, float]:
        return {name: statistics.median(getattr(one, field) for one in figures) for name, figures in runs.items()}

    rows = [["Figure", *runs, "Muster's ratio", "Target"]]
    for title, field, yardstick, target in ROWS:
        values = medians(field)
        ratio = f"{values[MUSTER] / values[yardstick]:.3g} of {yardstick}"
        rows.append([title, *map(report.number, values.values()), ratio, target])
    title = f"{drain.pod_count:,} pods in gangs of {GANG_SIZE} onto {drain.node_count:,} nodes; medians of {repeats}."
    panels = {title: medians(field) for title, field in PANELS.items()}
    return report.table(title, rows), chart.bar_charts(panels, MUSTER)
