"""Past use: its record in the API server, and `muster usage`."""

import base64
import csv
import gzip
import io
import json
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from sandbox.cluster import MUSTER_NAMESPACE, REPOSITORY
from sandbox.objects import GPU, gang, namespace, node, pod, priority_class, queue
from support.faults import lose_reply, refuse
from support.program import run

SAMPLE = REPOSITORY / "tests" / "fuzz" / "corpus" / "usage" / "version-1.json"
NAME, KEY = "muster-usage", "usage.json.gz"
DAY_MS = 86_400_000
MONTHS = 15
POOL = "nvidia.com/gpu.product"
SAVE_TIMEOUT_S = 90
# A pod's start is stored in whole seconds, and Muster hears of its end a moment after the server.
SLACK_S = 2


def usage(cluster, *flags, status=0):
    return run("usage", "--kubeconfig", cluster.sandbox.kubeconfig, *flags, status=status)


def report(cluster, *flags):
    return json.loads(usage(cluster, "--since=2020-01", f"--resource={GPU}", "-o", "json", *flags)[0])


def gpu_seconds(cluster, by, field="used"):
    return {row[by]: row[field] * 3600 for row in report(cluster, f"--by={by}")["rows"]}


def config_map(content, name=NAME, where=MUSTER_NAMESPACE):
    packed = content if isinstance(content, bytes) else gzip.compress(json.dumps(content).encode())
    metadata = {"name": name, "namespace": where}
    data = {KEY: base64.b64encode(packed).decode()}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "binaryData": data}


def stored(cluster, name=NAME):
    found = cluster.api.find("ConfigMap", name, MUSTER_NAMESPACE)
    return found and json.loads(gzip.decompress(base64.b64decode(found["binaryData"][KEY])))


def record(*spans, names=("a", "default", "", GPU), recent_s=0):
    """One GPU in use for each span of milliseconds."""

    def rows(seconds):
        columns = {"queue": 0, "namespace": 1, "pool": 2, "resource": 3, "used": seconds, "lost": 0}
        return {key: [value] if seconds else [] for key, value in columns.items()}

    periods = [{"from": start, "until": end, "rows": rows((end - start) / 1000)} for start, end in spans]
    past = {"recent": rows(recent_s), "window": 3600, "idlingPaid": 0, "gangs": []}
    return {"version": 1, "through": spans[-1][1], "periods": periods, "names": names, **past}


def day(days_ago):
    start = (int(time.time() * 1000) // DAY_MS - days_ago) * DAY_MS
    return start, start + DAY_MS


def archive_of(span):
    date = datetime.fromtimestamp(span[0] / 1000, UTC)
    return f"{NAME}-{((date.year - 1970) * 12 + date.month - 1) % MONTHS}"


def wait_used(cluster, muster, queue_name, seconds):
    series = f'muster_queue_usage_seconds_total{{queue="{queue_name}",resource="{GPU}"}}'
    cluster.wait_for(lambda: muster.metrics().get(series, 0) >= seconds, f"{seconds} GPU-seconds in {queue_name}")


def run_a_pod(cluster, muster):
    cluster.create(node("n", gpus=1), pod("p", gpus=1))
    wait_used(cluster, muster, "default", 0.1)


def lead(cluster, role):
    muster = cluster.start_muster("--leader-elect=true", "--leader-elect-lease-duration=3s", "--preemption=true")
    muster.wait_for_log(role)
    return muster


def audited_seconds(cluster, mark):
    """By namespace and pod: from the binding that the server accepted to the first deletion."""
    began, ended = {}, {}
    for write in cluster.sandbox.audit.since(mark):
        if write.code < 300 and (write.resource, write.verb) in (("pods/binding", "create"), ("pods", "delete")):
            (began if write.verb == "create" else ended).setdefault((write.namespace, write.name), write.answered_s)
    return {key: ended[key] - at_s for key, at_s in began.items()}


def test_totals_match_the_audit_log_across_a_crash_and_a_handover(cluster):
    mark = cluster.mark()
    cluster.create(node("h", gpus=4, labels={POOL: "H100"}), node("t", gpus=1, labels={POOL: "T4"}))
    cluster.create(namespace("lab"), queue("a"), queue("b"), priority_class("high", 1000))
    cluster.start_kubelet()
    first, second = lead(cluster, "leading"), lead(cluster, "standing by")
    on = {name: {"nodeSelector": {POOL: name}} for name in ("H100", "T4")}
    cluster.create(gang("long", 1, gpus=1, namespace="lab", spec={"queue": "b"}, **on["T4"]))
    cluster.create(gang("low", 2, gpus=2, spec={"queue": "a"}, **on["H100"]))
    wait_used(cluster, first, "a", 4 * 10)
    high = {"priorityClassName": "high"}
    cluster.create(gang("high", 1, gpus=4, spec={"queue": "a", **high}, **high, **on["H100"]))

    cluster.wait_for(lambda: stored(cluster), "a save", SAVE_TIMEOUT_S)
    first.kill()
    second.wait_for_log("leading")
    third = lead(cluster, "standing by")
    wait_used(cluster, second, "a", 4 * 3)
    cluster.delete_pods("high-0")
    assert second.stop() == 0
    wait_used(cluster, third, "b", 3)
    cluster.delete_pods("long-0", namespace="lab")
    cluster.wait_for(lambda: third.metrics()[f'muster_queue_used{{queue="b",resource="{GPU}"}}'] == 0)
    assert third.stop() == 0

    audited = audited_seconds(cluster, mark)
    lost = 2 * (audited["default", "low-0"] + audited["default", "low-1"])
    large = pytest.approx(lost + 4 * audited["default", "high-0"], abs=4 * SLACK_S)
    small = pytest.approx(audited["lab", "long-0"], abs=SLACK_S)
    assert gpu_seconds(cluster, "queue") == {"a": large, "b": small}
    assert gpu_seconds(cluster, "namespace") == {"default": large, "lab": small}
    assert gpu_seconds(cluster, "pool") == {"H100": large, "T4": small}
    assert gpu_seconds(cluster, "queue", "lost") == {"a": pytest.approx(lost, abs=4 * SLACK_S), "b": 0}
    assert {write.code for write in cluster.writes(resource="configmaps")} == {200, 201}


def test_stored_use_decides_who_borrows_first(cluster):
    now_ms = int(time.time() * 1000)
    cluster.create(config_map(record((now_ms - 1000, now_ms), recent_s=3600)), queue("a"), queue("b"))
    cluster.create(node("n", gpus=1), [gang(name, 1, gpus=1, spec={"queue": name}) for name in "ab"])
    muster = cluster.start_muster()
    assert list(cluster.wait_bound(None, 1)) == ["b-0"]
    assert muster.metrics()['muster_queue_past_excess{queue="a"}'] == pytest.approx(2, abs=0.1)


def test_finished_days_move_to_their_month_once(cluster):
    old, moved, unmoved = day(MONTHS * 31 + 400), day(41), day(1)
    cluster.create(config_map(record(moved, unmoved)), config_map(record(moved), archive_of(moved)))
    cluster.create(config_map(record(old), archive_of(unmoved)))
    before = report(cluster, "--by=day")["rows"][1:]
    assert [row["used"] for row in before] == [24, 24]
    muster = cluster.start_muster()
    run_a_pod(cluster, muster)
    assert muster.stop() == 0
    assert [row for row in report(cluster, "--by=day")["rows"] if row["used"] >= 1] == before
    assert [period["from"] for period in stored(cluster, archive_of(unmoved))["periods"]] == [unmoved[0]]
    assert stored(cluster)["periods"][0]["from"] >= unmoved[1]


def test_an_idle_cluster_and_a_dry_run_write_no_record(cluster, muster):
    cluster.create(node("n", gpus=1), pod("too-large", gpus=2))
    cluster.wait_unscheduled("too-large")
    assert muster.stop() == 0
    cluster.create(pod("p", gpus=1, nodeName="n"))
    dry_run = cluster.start_muster("--dry-run")
    wait_used(cluster, dry_run, "default", 0.1)
    assert dry_run.stop() == 0
    assert not cluster.writes(resource="configmaps")
    output, warning = usage(cluster)
    assert output.startswith("No use")
    assert "there is no ConfigMap muster-system/muster-usage" in warning


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"not gzip", "not whole gzip data"),
        (gzip.compress(b" " * (17 << 20)), "larger than the limit"),
        ({"version": 1}, "through: not a time"),
    ],
    ids=["bytes", "bomb", "field"],
)
def test_a_damaged_record_costs_a_warning(cluster, content, problem):
    cluster.create(config_map(content))
    assert problem in usage(cluster)[1]
    muster = cluster.start_muster()
    muster.wait_for_log(f"is damaged.*{problem}")
    run_a_pod(cluster, muster)
    assert muster.stop() == 0
    assert gpu_seconds(cluster, "queue")["default"] > 0


def test_a_missing_record_costs_a_warning_where_pods_run(cluster):
    cluster.create(node("n"), pod("p", nodeName="n"))
    cluster.start_muster().wait_for_log("(?i)warning.*there is no usage record")


def test_a_later_release_s_record_is_left_alone(cluster):
    cluster.create(config_map({"version": 2}))
    muster = cluster.start_muster()
    muster.wait_for_log("not stored.*of a later Muster")
    run_a_pod(cluster, muster)
    assert muster.metrics()["muster_usage_unstored"] == 1
    assert muster.stop() == 0
    assert stored(cluster) == {"version": 2}


def test_a_record_that_could_not_be_read_at_first_is_not_lost(cluster, proxy):
    cluster.create(config_map(record(day(1))))
    failing = proxy.inject("GET .*/configmaps/", refuse(500))
    muster = cluster.start_muster(kubeconfig=proxy.kubeconfig)
    run_a_pod(cluster, muster)
    failing.end()
    cluster.wait_for(lambda: muster.metrics()["muster_usage_unstored"] == 0)
    cluster.settle()
    proxy.inject("PUT .*/configmaps/muster-usage$", lose_reply, times=1)
    assert muster.stop() == 0
    used = gpu_seconds(cluster, "queue")
    assert used["a"] == 86400
    assert used["default"] > 0


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_record_that_is_changed_meanwhile_is_written_again(cluster, is_deleted):
    now_ms = int(time.time() * 1000)
    cluster.create(config_map(record((now_ms - 3600, now_ms))))
    muster = cluster.start_muster()
    run_a_pod(cluster, muster)
    if is_deleted:
        cluster.api.delete("ConfigMap", NAME, MUSTER_NAMESPACE)
    else:
        cluster.api.patch("ConfigMap", NAME, {"metadata": {"labels": {"backup": "yes"}}}, MUSTER_NAMESPACE)
    assert muster.stop() == 0
    used = gpu_seconds(cluster, "queue")
    assert used["a"] == pytest.approx(3.6)
    assert used["default"] > 0


def test_the_role_reaches_no_other_config_map(cluster):
    def is_allowed(verb, name):
        attributes = {"verb": verb, "resource": "configmaps", "namespace": MUSTER_NAMESPACE, "name": name}
        review = {"user": f"system:serviceaccount:{MUSTER_NAMESPACE}:muster", "resourceAttributes": attributes}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return cluster.api.request("POST", path, {"spec": review})["status"]["allowed"]

    for verb in "get", "update":
        assert all(is_allowed(verb, f"{NAME}-{month}") for month in range(MONTHS))
        assert not is_allowed(verb, "muster")


def test_the_stored_sample_is_reported(cluster):
    cluster.create(namespace("elsewhere"), config_map(SAMPLE.with_suffix(".json.gz").read_bytes(), where="elsewhere"))
    november = ["--since=2026-11", "--until=2026-12"]
    table, warnings = usage(cluster, *november, f"--resource={GPU}")
    assert warnings == ""
    assert table in (REPOSITORY / "docs" / "usage.md").read_text().replace("muster-system/", "elsewhere/")

    totals = json.loads(usage(cluster, *november, "-n", "vision", "-o", "json")[0])["totals"]
    assert {row["resource"]: (round(row["used"]), round(row["lost"]), row["unit"]) for row in totals} == {
        GPU: (576, 16, "device-hours"),
        "cpu": (6912, 192, "core-hours"),
        "memory": (36864, 1024, "GiB-hours"),
    }
    by_month = Counter()
    for row in csv.DictReader(io.StringIO(usage(cluster, "--since=2026-01-01", "--by=month,pool", "-o", "csv")[0])):
        by_month[row["month"]] += float(row["used"]) if row["resource"] == GPU else 0
    assert by_month == {"2026-11": 720, "2026-12": 96}
    assert "covers 2026-11-30T00:00:00Z to" in usage(cluster, "--since=2026-11-30T08:00:00Z")[1]

    cluster.create(namespace("forged"), config_map(record(day(1)), where="forged"))
    assert "name one with --record" in usage(cluster, status=1)[1]
    assert usage(cluster, *november, f"--resource={GPU}", "--record=elsewhere")[0] == table


def test_names_stay_text(cluster):
    names = ['=HYPERLINK("x"),1', "+1;@x\x1b[2J", " -1", GPU]
    cluster.create(config_map(record(day(1), names=names)))
    _, row = csv.reader(io.StringIO(usage(cluster, "--since=3d", "-o", "csv")[0]))
    assert row[:3] == ['\'=HYPERLINK("x"),1', "'+1;'@x\\u001b[2J", "' -1"]
    assert "\x1b" not in usage(cluster, "--since=3d")[0]


def test_a_reader_without_the_right_is_told(cluster):
    kubeconfig = cluster.sandbox.account_kubeconfig(cluster.account("nobody"))
    assert 'cannot get resource "configmaps"' in run("usage", "--kubeconfig", kubeconfig, status=1)[1]


@pytest.mark.parametrize(
    "flags",
    [["--since=May"], ["--until=2026-13"], ["--since=2026-12", "--until=2026-12"], ["--by=user"], ["--record=a/b/c"]],
)
def test_wrong_flags_are_named(flags):
    assert flags[0].partition("=")[0] in run("usage", *flags, status=2)[1]
