"""/metrics, and the alerts, dashboard and manual that name its series."""

import re
import subprocess

from sandbox import programs
from sandbox.cluster import REPOSITORY
from sandbox.objects import GPU, gang, queue
from support.asking import gpu_nodes

MONITORING = REPOSITORY / "deploy" / "monitoring"
MANUAL = REPOSITORY / "docs" / "metrics.md"


def promtool(*arguments, stdin=""):
    command = [programs.require("promtool"), *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def names_in(path):
    return {re.sub("_(bucket|sum|count)$", "", name) for name in re.findall(r"muster_\w+", path.read_text())}


def test_the_alerts_pass_their_tests():
    promtool("test", "rules", MONITORING / "alerts_test.yaml")
    alerts = re.findall(r"alert: (\w+)", (MONITORING / "alerts.yaml").read_text())
    for path in MONITORING / "alerts_test.yaml", MANUAL:
        assert set(re.findall(r"Muster[A-Z]\w+", path.read_text())) == set(alerts)


def test_metrics_describe_the_cluster_and_name_no_job(cluster, muster):
    cluster.create(gpu_nodes(3), queue("ml", capability={GPU: "64"}))
    cluster.wait_status("ml", kind="Queue", state="Open")
    cluster.settle()
    series_before = set(muster.metrics())
    cluster.create(gang("train", 2, gpus=8, spec={"queue": "ml"}))
    cluster.wait_bound("train", 2)
    cluster.create(gang("next", 2, gpus=8, spec={"queue": "ml"}))
    cluster.wait_written()

    metrics = muster.metrics()
    assert set(metrics) == series_before
    wanted = {
        f'muster_queue_used{{queue="ml",resource="{GPU}"}}': 16,
        f'muster_queue_waiting{{queue="ml",resource="{GPU}"}}': 16,
        f'muster_queue_capability{{queue="ml",resource="{GPU}"}}': 64,
        f'muster_cluster_free{{resource="{GPU}"}}': 8,
        'muster_gangs_waiting{reason="NotEnoughResources"}': 1,
        'muster_queue_groups{queue="ml",phase="Running"}': 1,
        "muster_binding_duration_seconds_count": 4,  # With the two pods of settle().
        "muster_half_gangs": 0,
        "muster_leader": 1,
    }
    assert {series: metrics[series] for series in wanted} == wanted
    assert metrics['muster_queue_oldest_wait_seconds{queue="ml"}'] > 0

    text = muster.get("/metrics")[1]
    promtool("check", "metrics", stdin=text)
    served = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    assert names_in(MANUAL) == served | {"muster_dry_run_gangs_total"}
    assert names_in(MONITORING / "alerts.yaml") | names_in(MONITORING / "dashboard.json") <= served
