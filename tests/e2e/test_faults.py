"""Whatever goes wrong between Muster and the API server, a gang ends up whole and no node is booked twice."""

import http.client
import itertools
import os
import ssl
from collections import Counter
from contextlib import closing, suppress

import pytest

from sandbox.cluster import CRDS, Sandbox
from sandbox.objects import condition, gang, members, node, nodes, pod, pod_group, priority_class, queue
from sandbox.processes import LOOPBACK
from support.baseline import remove_crd
from support.cluster import Cluster
from support.faults import BINDING, POD_WATCH, Relay, answer, delay, expire_watch, lag, lose_reply, refuse, swallow


def assert_one_pod_per_node(cluster):
    bound = cluster.bound()
    assert len(set(bound.values())) == len(bound)


def test_nothing_is_written_before_every_list_is_complete(cluster, proxy):
    cluster.create(node("n", cpu=4), pod("resident", cpu=4, nodeName="n"), gang("g", 1, cpu=2))
    late = proxy.inject(r"GET /api/v1/nodes\?limit", delay)
    muster = cluster.start_muster(kubeconfig=proxy.kubeconfig, wait=False)
    cluster.wait_for(lambda: muster.get("/readyz") == (503, "waiting for nodes\n"))
    assert not cluster.writes()

    late.end()
    cluster.wait_unscheduled("g-0", "cpu")


def test_nothing_is_bound_while_the_pod_watch_is_broken(cluster, proxy):
    cluster.create(pod("ours"))
    muster = cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.wait_unscheduled("ours")
    broken = proxy.inject(POD_WATCH, refuse(503))
    proxy.cut(POD_WATCH)
    cluster.wait_for(lambda: muster.get("/readyz") == (503, "waiting for pods\n"))

    changes = muster.metrics()["muster_watch_events_total"]
    cluster.create(pod("unseen", schedulerName="other", nodeName="n"), node("n", cpu=1))
    cluster.wait_for(lambda: muster.metrics()["muster_watch_events_total"] > changes, "Muster to see the node")
    broken.end()
    muster.wait_ready()
    cluster.settle()
    assert not cluster.writes(resource="pods/binding")
    assert muster.metrics()["muster_relists_total"] == 0


def test_nothing_is_evicted_while_the_watch_of_budgets_is_broken(cluster, proxy):
    watch = r"GET .*/poddisruptionbudgets\?.*watch=true"
    cluster.create(priority_class("high", 1000), node("n", cpu=1), pod("low", labels={"app": "low"}))
    cluster.start_kubelet()
    muster = cluster.start_muster("--preemption=true", kubeconfig=proxy.kubeconfig)
    cluster.wait_for(lambda: cluster.pod("low")["status"]["phase"] == "Running")
    broken = proxy.inject(watch, refuse(503))
    proxy.cut(watch)
    cluster.wait_for(lambda: muster.get("/readyz") == (503, "waiting for poddisruptionbudgets.policy\n"))

    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "low"}}}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "low"}, "spec": spec}
    cluster.create(budget, pod("urgent", priorityClassName="high"))
    tries = broken.struck
    cluster.wait_for(lambda: broken.struck > tries, "time in which to evict")
    broken.end()
    cluster.wait_unscheduled("urgent")
    cluster.settle()
    assert not cluster.writes(resource="pods")


@pytest.mark.parametrize("stray", [answer(b"404 page not found", 404), answer(b"{}")], ids=["404", "200"])
@pytest.mark.parametrize("paths", ["/apis/scheduling.volcano.sh/v1beta1$", "/apis($|/scheduling.volcano.sh/v1beta1$)"])
def test_a_stray_answer_to_discovery_drops_nothing(cluster, proxy, stray, paths):
    cluster.create(node("n"), queue("small", capability={"cpu": "1"}))
    proxy.inject(f"GET {paths}", stray, times=1)
    muster = cluster.start_muster("--discovery-interval=1s", kubeconfig=proxy.kubeconfig)
    astray = proxy.inject(f"GET {paths}", stray)
    cluster.wait_for(lambda: astray.struck > 2)
    cluster.create(gang("within", 1, spec={"queue": "small"}))
    cluster.wait_bound("within", 1)
    cluster.create(gang("beyond", 1, spec={"queue": "small"}))
    cluster.assert_waits("beyond")
    assert "cannot discover" in muster.log()
    assert "served" not in muster.log()


def protobuf(*fields):
    """A message from pairs of a field's number and its bytes."""

    def varint(number):
        return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)

    return b"".join(varint(number << 3 | 2) + varint(len(value)) + value for number, value in fields)


def create_pod_in_latin1(cluster, name, node_name):
    """It takes one CPU. Only protobuf can carry the key of its volume's attribute to the server unchanged."""
    csi = protobuf((1, b"csi.test"), (4, protobuf((1, b"caf\xe9"), (2, b"x"))))
    volume = protobuf((1, b"data"), (2, protobuf((28, csi))))
    requests = protobuf((2, protobuf((1, b"cpu"), (2, protobuf((1, b"1"))))))
    container = protobuf((1, b"main"), (2, b"image"), (8, requests))
    spec = protobuf((1, volume), (2, container), (10, node_name))
    item = protobuf((1, protobuf((1, name))), (2, spec))
    body = b"k8s\0" + protobuf((1, protobuf((1, b"v1"), (2, b"Pod"))), (2, item))
    sandbox = cluster.sandbox
    headers = {
        "Authorization": f"Bearer {sandbox.admin_token}",
        "Content-Type": "application/vnd.kubernetes.protobuf",
        "Accept": "application/json",
    }
    trust = ssl.create_default_context(cafile=sandbox.authority.root.certificate)
    with closing(http.client.HTTPSConnection(LOOPBACK, sandbox.port, context=trust)) as connection:
        connection.request("POST", "/api/v1/namespaces/default/pods", body, headers)
        assert b'"f:caf\xe9"' in connection.getresponse().read()


def test_a_pod_that_is_not_utf8_takes_its_room_and_stops_nothing(cluster):
    cluster.create(node("n", cpu=3))
    try:
        create_pod_in_latin1(cluster, b"listed", b"n")
        muster = cluster.start_muster()
        create_pod_in_latin1(cluster, b"watched", b"n")
        cluster.create(pod("fits"))
        cluster.wait_node("fits")
        cluster.create(pod("beyond"))
        cluster.wait_unscheduled("beyond", "cpu")
        assert muster.metrics()["muster_watch_errors_total"] == 0
    finally:
        with suppress(UnicodeDecodeError):  # The answer lists them.
            cluster.api.request("DELETE", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0")


def test_the_log_names_an_object_that_cannot_be_read_once(cluster, muster):
    cluster.create(pod_group("huge", 2_000_000))
    muster.wait_for_log("warning +cannot read PodGroup default/huge: spec.minMember")
    cluster.api.patch("PodGroup", "huge", {"metadata": {"labels": {"changed": "yes"}}})
    cluster.settle()
    assert muster.log().count("cannot read PodGroup") == 1


def test_a_throttled_page_is_asked_for_again(cluster, proxy):
    cluster.api.create_many(nodes(101))
    proxy.inject(r"GET /api/v1/nodes\?.*continue=", refuse(429, retry_after_s=1), times=1)
    muster = cluster.start_muster(kubeconfig=proxy.kubeconfig)
    _, refused, repeated = proxy.seen(r"GET /api/v1/nodes\?limit")
    assert repeated.line == refused.line
    assert repeated.at_s - refused.at_s >= 1
    assert "101 nodes" in muster.log()


def test_a_relist_finds_what_was_deleted_and_replaced(cluster, proxy):
    cluster.create(nodes(2, cpu=1), pod("deleted", nodeName="node-0"), pod("replaced", nodeName="node-1"))
    muster = cluster.start_muster(kubeconfig=proxy.kubeconfig)
    gap = proxy.inject(r"GET /api/v1/pods\?limit", delay)
    proxy.inject(POD_WATCH, expire_watch, times=1)
    proxy.cut(POD_WATCH)
    cluster.wait_for(lambda: gap.struck)
    cluster.delete_pods("deleted", "replaced")
    cluster.create(pod("replaced"), pod("new"))
    gap.end()

    assert set(cluster.wait_bound(None, 2)) == {"replaced", "new"}
    assert_one_pod_per_node(cluster)
    assert muster.metrics()["muster_relists_total"] == 1


def test_an_answer_that_is_no_list_is_not_taken_for_an_empty_one(cluster, proxy):
    cluster.create(node("n", cpu=1), pod("resident", nodeName="n"), pod("p"))
    for body in (b"<html>Please log in</html>", b"{}"):
        proxy.inject(r"GET /api/v1/pods\?limit", answer(body), times=1)
    muster = cluster.start_muster(kubeconfig=proxy.kubeconfig)
    assert "2 pods" in muster.log()


def test_throttling_is_obeyed(cluster, proxy):
    proxy.inject(BINDING, refuse(429, retry_after_s=1), times=1)
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.create(node("n"), pod("p"))
    cluster.wait_node("p")
    refused, accepted = proxy.seen(BINDING)
    assert accepted.at_s - refused.at_s >= 1


def test_server_errors_and_lost_replies_leave_the_gang_whole(cluster, proxy):
    cluster.create(nodes(8, cpu=1), gang("first", 8), gang("second", 2))
    for action in (refuse(500), refuse(504), lose_reply):
        proxy.inject(BINDING, action, times=2)
    proxy.inject("PATCH ", refuse(503), times=3)
    cluster.start_muster(kubeconfig=proxy.kubeconfig)

    cluster.wait_status("first", phase="Running")
    cluster.wait_unscheduled("second-1")
    assert len(cluster.bound("first")) == 8
    assert_one_pod_per_node(cluster)


def test_an_unknown_outcome_is_settled_by_asking_again(cluster, proxy):
    """The watch shows nothing here, so only the second request can tell that the first was applied."""

    def open_silent_watch(exchange, fault):
        exchange.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        swallow(exchange, fault)

    def apply_and_fail(exchange, fault):
        exchange.send_upstream().getresponse().read()
        refuse(504)(exchange, fault)

    cluster.create(node("n", cpu=1), gang("g", 1), pod("later"))
    proxy.inject(POD_WATCH, open_silent_watch)
    proxy.inject(BINDING, apply_and_fail, times=1)
    cluster.start_muster(kubeconfig=proxy.kubeconfig)

    cluster.wait_status("g", phase="Running")
    assert [write.code for write in cluster.writes(resource="pods/binding")] == [201, 409]


def test_a_late_condition_does_not_land_on_a_bound_pod(cluster, proxy):
    late = proxy.inject("PATCH .*/pods/p/status", delay)
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.create(pod("p"))
    cluster.wait_for(lambda: late.struck)
    cluster.create(node("n"))
    cluster.wait_node("p")
    late.end()

    assert [write.code for write in cluster.wait_for(lambda: cluster.writes(resource="pods/status"))] == [409]
    assert condition(cluster.pod("p"), "PodScheduled")["status"] == "True"


def test_a_late_binding_does_not_land_on_a_namesake(cluster, proxy):
    late = proxy.inject(BINDING, delay, times=1)
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.create(node("n", cpu=1), pod("p"))
    cluster.wait_for(lambda: late.struck)
    cluster.delete_pods("p")
    cluster.create(pod("p", cpu=2))
    late.end()

    assert [write.code for write in cluster.wait_for(lambda: cluster.writes(resource="pods/binding"))] == [409]
    cluster.create(pod("next"))
    cluster.wait_node("next")
    assert list(cluster.bound()) == ["next"]


def test_a_group_is_read_again_before_it_grows(cluster, proxy):
    group_watch = r"GET /apis/scheduling.volcano.sh/.*/podgroups\?.*watch=true"
    cluster.create(node("n", cpu=7), gang("g", 4))
    cluster.start_muster(kubeconfig=proxy.kubeconfig)
    cluster.wait_status("g", phase="Running")
    late = proxy.inject(group_watch, lag)
    proxy.cut(group_watch)
    cluster.wait_for(lambda: late.struck)
    cluster.api.patch("PodGroup", "g", {"spec": {"minMember": 8}})
    cluster.create(members("g", 4, first=4))
    cluster.wait_for(lambda: len(proxy.seen("GET .*/podgroups/g$")) > 1, "the group to be read twice")
    late.end()

    cluster.wait_unscheduled("g-7")
    cluster.settle()
    assert len(cluster.bound("g")) == 4


def test_cut_connections(cluster, relay):
    cluster.create(nodes(4, cpu=16), gang("g", 64)[1:])
    cluster.start_muster(kubeconfig=relay.kubeconfig)
    cluster.create(pod_group("g", 64))
    cluster.wait_bound("g", 1)
    relay.cut()
    cluster.wait_status("g", phase="Running")
    assert len(cluster.bound("g")) == 64


def test_half_open_connections(cluster, relay):
    muster = cluster.start_muster("--watch-timeout=2s", kubeconfig=relay.kubeconfig)
    relay.silence()
    cluster.create(nodes(2, cpu=1), gang("g", 2))
    cluster.wait_status("g", phase="Running")
    assert "cannot watch pods" in muster.log()


def bind_through_a_goaway(cluster, relay):
    """Until Muster opens a connection, which it has no other cause to do."""
    connections = len(relay.connections)
    names = (f"more{index}" for index in itertools.count())

    def reconnected():
        name = next(names)
        cluster.api.create_many(gang(name, 20, cpu=None))
        cluster.wait_bound(name, 20)
        return len(relay.connections) > connections

    cluster.wait_for(reconnected, "a GOAWAY")


def test_the_api_server_comes_back_from_a_backup_and_sends_goaway():
    with Sandbox(audit=True, server_flags=["--goaway-chance=0.02"]) as sandbox, Relay(sandbox) as relay:
        cluster = Cluster(sandbox)
        try:
            cluster.api.create_many([*nodes(4, cpu=100, pods=1000), *members("g", 300)])
            sandbox.save()
            sandbox.rewind()
            muster = cluster.start_muster("--leader-elect=true", kubeconfig=relay.kubeconfig)
            cluster.create(nodes(4, "lost", cpu=1000), pod("lost"))
            cluster.wait_node("lost")
            sandbox.rewind()
            muster.wait_ready()
            cluster.create(pod_group("g", 300))
            cluster.wait_status("g", phase="Running")
            assert Counter(node.split("-")[0] for node in cluster.bound().values()) == {"node": 300}
            bind_through_a_goaway(cluster, relay)
        finally:
            cluster.close()


def test_a_missing_permission_is_named(cluster):
    cluster.create(node("n"), pod("p"))
    muster = cluster.start_muster(account=cluster.account("reader", "muster-read"))
    muster.wait_for_log('cannot bind a pod: missing permission: .*cannot create resource "pods/binding"')


def test_a_crd_is_removed_and_installed_again(cluster):
    muster = cluster.start_muster("--discovery-interval=1s")
    cluster.create(node("n", cpu=1), gang("g", 2))
    cluster.wait_unscheduled("g-0", "cpu")
    remove_crd(cluster.api, "podgroups.scheduling.volcano.sh")
    muster.wait_for_log("podgroups.scheduling.volcano.sh is no longer served")
    cluster.create(node("m", cpu=3), pod("lone"))
    cluster.wait_node("lone")
    assert not cluster.bound("g")

    cluster.sandbox.install_crds(CRDS / "podgroups.yaml")
    cluster.create(pod_group("g", 2))
    cluster.wait_status("g", phase="Running")


def test_memory_stays_flat_as_groups_come_and_go(cluster):
    """Each pod has many labels of its own, so that keeping the pods would show. MUSTER_SOAK_GANGS makes it longer."""
    serials = itertools.count()

    def own_labels(name):
        return {f"{name}-{index}".ljust(63, "k"): f"{name}-{index}".ljust(63, "v") for index in range(150)}

    def churn(rounds):
        for _ in range(rounds):
            name = f"g{next(serials)}"
            pods = [pod(f"{name}-{rank}", group=name, labels=own_labels(f"{name}-{rank}")) for rank in range(4)]
            cluster.api.create_many([pod_group(name, len(pods)), *pods])
            cluster.wait_status(name, phase="Running")
            cluster.api.delete("PodGroup", name)
            cluster.api.request("DELETE", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0")
            # An event that waits keeps its pod, and this measures a peak.
            cluster.wait_for(lambda: not muster.metrics()['muster_api_writes_queued{lane="events"}'])
        return muster.peak_memory_bytes(), len(muster.metrics())

    cluster.create(nodes(2))
    muster = cluster.start_muster(environment={"ASAN_OPTIONS": "quarantine_size_mb=0"})
    warm_bytes, warm_series = churn(5)
    final_bytes, final_series = churn(int(os.environ.get("MUSTER_SOAK_GANGS", "40")))
    print(f"Peak memory: {warm_bytes} bytes when warm, {final_bytes} at the end")
    assert final_series == warm_series
    assert final_bytes - warm_bytes < 2 << 20
