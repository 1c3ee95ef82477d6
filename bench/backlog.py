"""What a long backlog costs on a full cluster: when a node is added that helps nobody, and when nothing happens."""

import statistics
import time

import report
from measuring import (
    GANG_SIZE,
    GPUS_PER_NODE,
    SCHEDULER_NAME,
    gpu_gangs,
    gpu_nodes,
    progress,
    wait_for_bindings,
    wait_until_writes_stop,
)
from sandbox.cluster import Sandbox
from sandbox.muster import Muster

GANGS_FOR_NODE = 250
GANGS_FOR_IDLE = 313
IDLE_S = 3


def writes_for_new_node(sandbox: Sandbox) -> int:
    [node] = gpu_nodes(1, "added")
    mark = sandbox.audit.mark()
    sandbox.api.create(node)
    wait_until_writes_stop(sandbox)
    writes = sum(write.user != "admin" for write in sandbox.audit.since(mark))
    sandbox.api.delete("Node", node["metadata"]["name"])
    wait_until_writes_stop(sandbox)
    return writes


def idle(sandbox: Sandbox, muster: Muster) -> tuple[int, float]:
    """The writes, and the percentage of one core."""
    mark, cpu_s = sandbox.audit.mark(), muster.cpu_seconds()
    time.sleep(IDLE_S)
    return len(sandbox.audit.since(mark)), (muster.cpu_seconds() - cpu_s) / IDLE_S * 100


def run(scale: float, repeats: int) -> str:
    first, total = (max(1, round(gangs * scale)) for gangs in (GANGS_FOR_NODE, GANGS_FOR_IDLE))
    with Sandbox(audit=True) as sandbox:
        progress(f"creating a backlog of {first * GANG_SIZE} pods")
        sandbox.api.create_many([*gpu_nodes(GANG_SIZE // GPUS_PER_NODE), *gpu_gangs(1 + first)])
        mark = sandbox.audit.mark()
        muster = Muster(sandbox, f"--scheduler-name={SCHEDULER_NAME}")
        wait_for_bindings(sandbox, muster, mark, GANG_SIZE)
        wait_until_writes_stop(sandbox)
        node_writes = statistics.median(writes_for_new_node(sandbox) for _ in range(repeats))

        sandbox.api.create_many(gpu_gangs(total - first, "more"))
        wait_until_writes_stop(sandbox)
        idle_writes, idle_cpu = map(
            statistics.median, zip(*(idle(sandbox, muster) for _ in range(repeats)), strict=True)
        )

    table = [
        ["Figure", "Pods waiting", "Muster", "Target"],
        [
            "writes for an added node that starts no gang",
            str(first * GANG_SIZE),
            f"{node_writes:g}",
            "changed causes only",
        ],
        [f"writes in {IDLE_S} idle seconds", str(total * GANG_SIZE), f"{idle_writes:g}", "0"],
        ["idle CPU, percent of a core", str(total * GANG_SIZE), f"{idle_cpu:.3f}", "too small to measure"],
    ]
    return report.table(f"A backlog on a full cluster; medians of {repeats}.", table)
