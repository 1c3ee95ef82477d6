"""Holds and backfill on a real API server: small jobs do not starve a large one."""

import re

import pytest

from sandbox.objects import gang, node, nodes, pod, priority_class

MAX_RUNTIME = "muster.scheduler/max-runtime"


def job(name, runtime=None, **options):
    """A gang of one that takes a node's GPUs."""
    return gang(name, 1, gpus=8, annotations={MAX_RUNTIME: runtime} if runtime else None, **options)


def block_a_wide_gang(cluster, runtime="30m", reserve_after="0s"):
    """One of two nodes is busy, and a gang needs both."""
    muster = cluster.start_muster(f"--reserve-after={reserve_after}")
    cluster.start_kubelet()
    cluster.create(nodes(2, gpus=8), job("running", runtime))
    cluster.wait_status("running", running=1)
    cluster.create(gang("wide", 2, gpus=8))
    cluster.wait_unscheduled("wide-1", "nvidia.com/gpu")
    return muster


def assert_wide_starts_next(cluster):
    cluster.set_phase("Succeeded", "running-0")
    cluster.wait_bound("wide", 2)


def test_only_work_that_ends_in_time_passes_a_held_gang(cluster):
    block_a_wide_gang(cluster)
    cluster.create(job("long", "2h"), job("undeclared"), pod("loose", gpus=1))
    cluster.wait_reason("long", "BehindHold", "wide")
    cluster.create(job("short", "10m"))
    cluster.wait_bound("short", 1)
    cluster.set_phase("Succeeded", "short-0")
    assert_wide_starts_next(cluster)
    assert cluster.bound().keys() == {"running-0", "short-0", "wide-0", "wide-1"}


def test_work_for_other_nodes_is_not_blocked(cluster):
    block_a_wide_gang(cluster, runtime=None)
    cluster.create(node("cpu-only"), job("small"), pod("batch", cpu=8))
    assert cluster.wait_node("batch") == "cpu-only"
    cluster.assert_waits("small")


def test_a_higher_priority_passes_a_hold(cluster):
    cluster.create(priority_class("high", 1000))
    block_a_wide_gang(cluster)
    cluster.create(job("urgent", priorityClassName="high", spec={"priorityClassName": "high"}))
    cluster.wait_bound("urgent", 1)


def test_a_gang_that_can_never_fit_holds_nothing(cluster):
    cluster.start_muster("--reserve-after=0s")
    cluster.create(nodes(2, gpus=8), gang("huge", 3, gpus=8))
    cluster.wait_reason("huge", "NeverFits")
    cluster.create(job("small"))
    cluster.wait_bound("small", 1)


@pytest.mark.parametrize(("runtime", "forecast"), [("30m", r"expected start \d{4}-"), (None, r"Z \(a guess\)")])
def test_status_gives_the_expected_start(cluster, runtime, forecast):
    block_a_wide_gang(cluster, runtime)
    assert re.search(forecast, cluster.wait_reason("wide", "NotEnoughResources", "room is held"))


def test_a_hold_and_the_age_behind_it_survive_a_crash(cluster):
    muster = block_a_wide_gang(cluster, reserve_after="2s")
    cluster.wait_reason("wide", "NotEnoughResources", "room is held")
    muster.kill()
    cluster.create(job("opportunist", "2h"))
    cluster.start_muster("--reserve-after=2s")  # Had the wait begun anew, the first pass would start the opportunist.
    cluster.wait_reason("opportunist", "BehindHold", "wide")
    assert_wide_starts_next(cluster)
    assert cluster.bound("opportunist") == {}
