"""`muster run` as a process: its writes, pages, logs and config."""

import json
import re
import signal
import subprocess

import pytest

from sandbox.muster import PROGRAM
from sandbox.objects import condition, gang, node, nodes, pod


def test_bindings_name_the_uid_and_are_followed_by_events(cluster, muster):
    *_, first, second = cluster.create(nodes(2, cpu=1), gang("g", 2))
    cluster.wait_status("g", phase="Running")
    cluster.wait_event("g-1", "Scheduled")

    uids = {write.body["metadata"]["uid"] for write in cluster.writes(resource="pods/binding")}
    assert uids == {first["metadata"]["uid"], second["metadata"]["uid"]}
    assert cluster.wait_event("g-0", "Scheduled")["regarding"]["uid"] == first["metadata"]["uid"]
    assert muster.metrics()['muster_api_writes_total{lane="bindings",result="success"}'] == 2


def test_a_restart_writes_nothing_that_is_there_already(cluster, muster):
    cluster.start_kubelet()
    cluster.create(node("n", cpu=2), gang("runs", 2))
    cluster.wait_status("runs", running=2)  # The expected start rests on the time that the kubelet reports.
    cluster.create(gang("waits", 2))
    cluster.wait_for(lambda: "(a guess)" in str(cluster.api.get("PodGroup", "waits")), "its expected start")
    cluster.wait_written()
    muster.stop()

    mark = cluster.mark()
    cluster.start_muster()
    cluster.wait_written()
    assert not cluster.writes(mark)


def test_an_event_that_repeats_becomes_a_series(cluster, muster):
    cluster.create(node("n", cpu=1))
    cluster.settle()
    cluster.create(pod("p", cpu=2))
    cluster.wait_event("p", "FailedScheduling")
    cluster.api.patch("Node", "n", {"spec": {"unschedulable": True}})
    cluster.wait_for(lambda: len(cluster.events("p")) == 2, "an event for the new cause")
    cluster.api.patch("Node", "n", {"spec": {"unschedulable": False}})
    cluster.wait_for(lambda: [event for event in cluster.events("p") if event.get("series", {}).get("count") == 2])
    assert len(cluster.events("p")) == 2


def test_long_lists_are_read_in_pages(cluster, proxy):
    cluster.api.create_many(nodes(130, cpu=1))
    cluster.create(pod("p", nodeSelector={"kubernetes.io/hostname": "node-99"}))
    muster = cluster.start_muster(kubeconfig=proxy.kubeconfig)
    assert cluster.wait_node("p") == "node-99"
    assert "130 nodes" in muster.log()
    assert proxy.seen(r"GET /api/v1/nodes\?limit=\d+&continue=")


def test_logs_as_json_and_unknown_pages(cluster):
    muster = cluster.start_muster("--log-format=json", "--log-level=debug")
    assert muster.get("/healthz") == (200, "ok\n")
    assert muster.get("/other")[0] == 404
    assert muster.stop(signal.SIGINT) == 0
    assert {json.loads(line)["level"] for line in muster.log().splitlines()} == {"debug", "info"}


def test_the_config_is_reloaded_and_a_bad_edit_is_ignored(cluster, tmp_path):
    def publish(version, text):
        """As the kubelet updates a ConfigMap's files."""
        (tmp_path / version).mkdir()
        (tmp_path / version / "config.yaml").write_text(text)
        (tmp_path / "next").symlink_to(version)
        (tmp_path / "next").replace(tmp_path / "data")

    config = tmp_path / "config.yaml"
    config.symlink_to("data/config.yaml")
    publish("first", "nodeSelector: pool=a")
    muster = cluster.start_muster(f"--config={config}")
    cluster.create(node("b", labels={"pool": "b"}), pod("p"), pod("other", schedulerName="other"))
    cluster.wait_unscheduled("p")

    publish("second", "nodeSelector: pool=b")
    assert cluster.wait_node("p") == "b"

    config.write_text("nodeSelektor: pool=a")
    muster.wait_for_log("keeping the config in force: .*nodeSelektor")
    cluster.create(pod("q"))
    assert cluster.wait_node("q") == "b"

    assert not condition(cluster.pod("other"), "PodScheduled")
    config.write_text("schedulerNames: [other]")
    assert cluster.wait_node("other") == "b"


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--listen=8080"], 2, "not of the form HOST:PORT"),
        (["--listen=[::1]"], 2, "not of the form HOST:PORT"),
        (["--listen=localhost:80/metrics"], 2, "not of the form HOST:PORT"),
        (["--listen=localhost:65536"], 2, "not of the form HOST:PORT"),
        (["--listen=[::1]:0"], 1, "no cluster is configured"),
        (["--listen=:0"], 1, "no cluster is configured"),
        (["--leader-elect-lease-duration=1500ms"], 2, "whole number of seconds"),
        (["--log-level=loud"], 2, "--log-level"),
        (["--kubeconfig=missing"], 1, "missing"),
        ([], 1, "no cluster is configured"),
    ],
)
def test_wrong_usage_and_bad_input(tmp_path, flags, status, message):
    result = subprocess.run(
        [PROGRAM, "run", *flags], env={"HOME": tmp_path}, cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert result.returncode == status
    assert message in result.stderr


def test_a_dry_run_reports_both_kinds_of_difference_and_writes_nothing(cluster):
    cluster.create(nodes(4, cpu=1), gang("agreed", 2), gang("neglected", 2), gang("too-large", 2, cpu=2))
    muster = cluster.start_muster("--dry-run", "--leader-elect=true", account=cluster.account("shadow", "muster-read"))
    cluster.wait_for(lambda: muster.metrics()["muster_decision_duration_seconds_count"], "a first pass")
    # Only a verdict that is up to date is held against a binding, so the disputed one is the first change.
    for name, index in ("too-large-0", 2), ("too-large-1", 3), ("agreed-0", 0), ("agreed-1", 1):
        cluster.api.bind(name, f"node-{index}")

    muster.wait_for_log("would have kept default/too-large waiting.*cpu")
    muster.wait_for_log("would have started default/neglected")
    assert muster.stop() == 0
    assert "by both: 1; by Muster only: 1; by the running scheduler only: 1" in muster.log()
    assert not cluster.writes()


def test_running_gangs_are_adopted_as_they_are(cluster):
    cluster.create(nodes(2, cpu=2), gang("adopted", 2, nodeName="node-0", schedulerName="volcano"), gang("new", 2))
    cluster.set_phase("Running", "adopted-0", "adopted-1")
    cluster.start_muster()
    cluster.wait_status("adopted", phase="Running", running=2)
    assert set(cluster.wait_bound("new", 2).values()) == {"node-1"}
    cluster.settle()
    assert not [write for write in cluster.writes() if (write.name or "").startswith("adopted-")]


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_what_users_write_stays_text(cluster, log_format):
    text = 'x"%s%n\\/../?watch=1\n\x1b[31mforged'
    muster = cluster.start_muster(f"--log-format={log_format}", "--log-level=debug")
    group, member = gang("g", 1)
    group["metadata"]["annotations"] = {"muster.scheduler/max-runtime": text}
    cluster.create(node("n"), group, member, pod("p", group=text), pod("plain"))
    cluster.wait_node("plain")
    cluster.wait_unscheduled("g-0", "%s%n")
    cluster.wait_unscheduled("p")
    muster.wait_for_log("group default/g is .*forged")

    assert "\x1b" not in muster.log()
    for line in muster.log().splitlines():
        assert re.match(r"\d{4}-", json.loads(line)["time"] if log_format == "json" else line)
    assert all(re.match(r"#|\w+[{ ]", line) for line in muster.get("/metrics")[1].splitlines())
