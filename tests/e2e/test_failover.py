"""Two replicas, one lease."""

import signal
import time
from collections import Counter

from sandbox.cluster import MUSTER_NAMESPACE
from sandbox.objects import gang, node, pod
from support.faults import BINDING, delay, refuse, swallow

LEASE = "coordination.k8s.io/v1/Lease"
SHORT_S = 3
LONG_S = 3600
LEASE_WRITE = "PUT .*/leases/"


def start(cluster, duration_s, role, **options):
    muster = cluster.start_muster("--leader-elect=true", f"--leader-elect-lease-duration={duration_s}s", **options)
    muster.wait_for_log(role)
    return muster.wait_ready()


def lease(cluster):
    return cluster.api.get(LEASE, "muster", MUSTER_NAMESPACE)["spec"]


def writes_sent(muster):
    return sum(value for series, value in muster.metrics().items() if series.startswith("muster_api_writes_total"))


def test_a_standby_is_ready_writes_nothing_and_takes_over_at_once_after_sigterm(cluster):
    leader = start(cluster, LONG_S, "leading")
    standby = start(cluster, LONG_S, "standing by")
    cluster.create(node("n"), pod("before"))
    cluster.wait_node("before")
    assert (leader.metrics()["muster_leader"], standby.metrics()["muster_leader"]) == (1, 0)
    assert writes_sent(standby) == 0

    assert leader.stop() == 0
    cluster.create(pod("after"))
    cluster.wait_node("after")
    assert lease(cluster)["holderIdentity"] == standby.wait_for_log(r"leading as (\S+)")[1]
    assert lease(cluster)["leaseTransitions"] == 1


def test_sigterm_lets_a_gang_finish_starting(cluster, proxy):
    """The gang is larger than the bindings that can be under way at once."""
    cluster.api.create_many([node("n", cpu=100), *gang("g", 52)])
    slow = proxy.inject(BINDING, delay, after=1)
    muster = cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.wait_bound("g", 1)
    muster.child.send_signal(signal.SIGTERM)
    muster.wait_for_log("stopping")
    slow.end()
    assert muster.child.wait() == 0
    assert len(cluster.bound("g")) == 52


def test_a_killed_leader_is_replaced_under_load_and_not_before_its_time(cluster, proxy):
    cluster.api.create_many(item for index in range(12) for item in gang(f"g{index}", 8))
    unsent = proxy.inject(BINDING, swallow, after=19)
    leader = start(cluster, SHORT_S, "leading", kubeconfig=proxy.kubeconfig)
    standby = start(cluster, SHORT_S, "standing by")
    cluster.create(node("n", cpu=84))
    cluster.wait_bound(None, 19)
    # The last renewal may not get through, but one that is followed by another has.
    cluster.wait_for(lambda: len(proxy.seen(LEASE_WRITE)) > 1, "two renewals")
    leader.kill()
    unsent.end()

    standby.wait_for_log("leading")
    assert time.monotonic() > proxy.seen(LEASE_WRITE)[-2].at_s + SHORT_S
    cluster.wait_bound(None, 80)
    cluster.settle()
    assert list(Counter(name.split("-")[0] for name in cluster.bound()).values()) == [8] * 10


def test_a_paused_leader_writes_nothing_when_it_wakes(cluster, proxy):
    leader = start(cluster, SHORT_S, "leading", kubeconfig=proxy.kubeconfig)
    start(cluster, SHORT_S, "standing by")
    # It has a binding to try again, and will find a pod to place waiting in its watch.
    throttled = proxy.inject(BINDING, refuse(429, retry_after_s=1))
    cluster.create(node("n"), pod("queued"))
    cluster.wait_for(lambda: throttled.struck)
    leader.pause()
    cluster.create(pod("unseen"))
    cluster.wait_bound(None, 2)

    woken_s = time.monotonic()
    leader.pause(False)
    leader.wait_for_log("lost the lease")
    leader.wait_ready()
    assert not [request for request in proxy.seen("POST|PATCH|DELETE") if request.at_s > woken_s]


def test_a_leader_that_cannot_renew_stops_writing_and_resumes_if_nobody_took_over(cluster, proxy):
    muster = start(cluster, SHORT_S, "leading", kubeconfig=proxy.kubeconfig)
    failing = proxy.inject(LEASE_WRITE, refuse(500))
    muster.wait_for_log("the lease was not renewed in time")
    changes = muster.metrics()["muster_watch_events_total"]
    cluster.create(node("n"), pod("p"))
    cluster.wait_for(lambda: muster.metrics()["muster_watch_events_total"] == changes + 2)
    attempts = failing.struck
    cluster.wait_for(lambda: failing.struck > attempts)
    assert not proxy.seen("POST .*/pods/|PATCH")

    failing.end()
    cluster.wait_node("p")
    assert lease(cluster)["leaseTransitions"] == 0


def test_a_leader_that_is_cut_off_becomes_a_standby(cluster, relay):
    leader = start(cluster, SHORT_S, "leading", kubeconfig=relay.kubeconfig)
    standby = start(cluster, SHORT_S, "standing by")
    relay.partition()
    standby.wait_for_log("leading")
    assert leader.metrics()["muster_leader"] == 0

    relay.partition(False)
    leader.wait_for_log("lost the lease")
    standby.stop()
    cluster.create(node("n"), pod("p"))
    cluster.wait_node("p")
