"""Reservations on a real API server: the schema, the status, eviction, and a CRD that comes and goes."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from sandbox.client import ApiError
from sandbox.cluster import CRDS
from sandbox.objects import gang, node
from support.program import run

RACK = "example.com/rack"


def instant(hours):
    return (datetime.now(UTC) + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")


def reservation(**spec):
    spec = {"start": instant(2), "end": instant(4), "nodeSelector": {"matchLabels": {RACK: "a"}}} | spec
    spec = {key: value for key, value in spec.items() if value is not None}
    return {"apiVersion": "muster.scheduler/v1", "kind": "Reservation", "metadata": {"name": "repair"}, "spec": spec}


def job(name, runtime=None):
    return gang(name, 1, gpus=1, annotations={"muster.scheduler/max-runtime": runtime} if runtime else None)


def rack():
    return node("a0", gpus=8, labels={RACK: "a"})


REFUSED = [
    ({"nodeSelector": None}, "nodeSelector"),
    ({"nodeSelector": {}}, "every node"),
    ({"nodeSelector": {"matchLabels": {}}}, "every node"),
    ({"end": "2020-01-01T00:00:00Z"}, "after"),
    ({"leadTime": "soon"}, "leadTime"),
]


def test_the_server_and_plan_refuse_the_same(cluster, tmp_path):
    for spec, words in REFUSED:
        with pytest.raises(ApiError, match=words):
            cluster.create(reservation(**spec))
        path = tmp_path / "cluster.json"
        path.write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": [rack(), reservation(**spec), *job("j")]})
        )
        _, errors = run("plan", "-f", path, status=1)
        assert "Reservation repair: spec" in errors
        assert words in errors


def test_a_window_from_its_creation_to_its_deletion(cluster, tmp_path):
    cluster.start_muster()
    cluster.start_kubelet()
    cluster.create(rack(), job("early"))
    cluster.wait_status("early", running=1)
    cluster.create(reservation())
    overlapping = [{"namespace": "default", "name": "early", "queue": "default", "pods": 1}]
    cluster.wait_status("repair", kind="Reservation", phase="Pending", nodes=1, overlapping=overlapping)
    assert cluster.sandbox.kubectl("get", "resv").split()[:6] == [
        "NAME",
        "PHASE",
        "START",
        "END",
        "NODES",
        "OVERLAPPING",
    ]

    cluster.create(job("short", "1h"), job("long", "3h"))
    cluster.wait_bound("short", 1)
    cluster.wait_reason("long", "Reserved", "Reservation repair")
    snapshot = tmp_path / "snapshot.json"
    snapshot.write_text(run("snapshot", "--kubeconfig", cluster.sandbox.account_kubeconfig())[0])
    explanation, _ = run("explain", "long", "-f", snapshot)
    assert "-1 is kept by a Reservation" in explanation
    assert "declare a muster.scheduler/max-runtime of 11" in explanation
    assert "default/early" in run("status", "-f", snapshot)[0]

    cluster.api.patch("Reservation", "repair", {"spec": {"start": instant(-1), "evict": True}})
    cluster.wait_event("early-0", "Evict")
    cluster.wait_status("repair", kind="Reservation", phase="Active", overlappingGangs=0, overlapping=[])
    cluster.api.delete("Reservation", "repair")
    cluster.wait_bound("long", 1)


def test_a_crd_that_goes_takes_its_windows_with_it(cluster):
    cluster.create(rack(), reservation(), job("waits"))
    cluster.start_muster()
    cluster.wait_reason("waits", "Reserved")
    cluster.sandbox.kubectl("delete", "-f", CRDS / "reservations.yaml")
    cluster.wait_bound("waits", 1)
