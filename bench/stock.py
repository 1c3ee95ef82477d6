"""kube-scheduler's own measure of its decision time, as the yardstick for the benchmarks of Muster's core."""

import statistics

import report
from measuring import SCHEDULER_NAME, gpu_nodes, progress, wait_for_bindings
from sandbox.client import Client, Object
from sandbox.cluster import Sandbox
from sandbox.muster import parse_metrics
from sandbox.objects import pod

METRIC = "scheduler_scheduling_algorithm_duration_seconds"
NODES = 5000
SHAPES = 200
PODS_PER_ROUND = 600


def shaped_pod(index: int) -> Object:
    shape = index % SHAPES
    memory = f"{4 * (1 + shape // 10)}Gi"
    return pod(f"pod-{index}", cpu=1 + shape % 10, memory=memory, gpus=shape % 3, schedulerName=SCHEDULER_NAME)


def totals(scheduler: Client) -> tuple[float, float]:
    metrics = parse_metrics(scheduler.text("/metrics"))
    return metrics[f"{METRIC}_sum"], metrics[f"{METRIC}_count"]


def run(scale: float, repeats: int) -> tuple[str, float]:
    """Returns the table and the seconds per pod."""
    node_count, batch = (max(1, round(count * scale)) for count in (NODES, PODS_PER_ROUND))
    means_s = []
    with Sandbox(audit=True) as sandbox:
        progress(f"creating {node_count} nodes for kube-scheduler")
        sandbox.api.create_many(gpu_nodes(node_count))
        for repeat in range(repeats):
            # The pods come first, so that creating them takes no CPU from the scheduler.
            sandbox.api.create_many(map(shaped_pod, range(repeat * batch, (repeat + 1) * batch)))
            mark = sandbox.audit.mark()
            process, scheduler = sandbox.start_kube_scheduler()
            wait_for_bindings(sandbox, process, mark, batch)
            total_s, count = totals(scheduler)
            means_s.append(total_s / count)
            process.kill()

    median_s = statistics.median(means_s)
    table = [["Metric", "Nodes", "Shapes", "Microseconds per pod"]]
    table.append([METRIC, str(node_count), str(min(SHAPES, batch * repeats)), f"{median_s * 1e6:.0f}"])
    return report.table(f"kube-scheduler's decision time; median of {repeats}.", table), median_s
