"""The PodGroup API, as the official Python client sees it on a real API server with our CRD."""

import json
from contextlib import contextmanager

import kubernetes
import pytest

from sandbox.objects import VOLCANO, namespace, pod_group, queue

GROUP, VERSION = VOLCANO.split("/")


class PodGroups:
    """The seven operations."""

    def __init__(self, kubeconfig):
        self.api = kubernetes.client.CustomObjectsApi(kubernetes.config.new_client_from_config(str(kubeconfig)))

    @staticmethod
    def where(namespace="default"):
        return GROUP, VERSION, namespace, "podgroups"

    def list(self, namespace="default", **query):
        return self.api.list_namespaced_custom_object(*self.where(namespace), **query)

    def list_everywhere(self, **query):
        return self.api.list_cluster_custom_object(GROUP, VERSION, "podgroups", **query)

    def create(self, body):
        where = self.where(body["metadata"]["namespace"])
        created, code, _ = self.api.create_namespaced_custom_object_with_http_info(*where, body)
        assert code == 201
        return created

    def read(self, name):
        return self.api.get_namespaced_custom_object(*self.where(), name)

    def replace(self, body):
        return self.api.replace_namespaced_custom_object(*self.where(), body["metadata"]["name"], body)

    def patch(self, name, patch):
        return self.api.patch_namespaced_custom_object(*self.where(), name, patch)

    def delete(self, name):
        return self.api.delete_namespaced_custom_object(*self.where(), name)


READS = {
    "list": lambda groups: groups.list(),
    "list everywhere": lambda groups: groups.list_everywhere(),
    "read": lambda groups: groups.read("g"),
}
CHANGES = {
    "replace": lambda groups: groups.replace(pod_group("g")),
    "patch": lambda groups: groups.patch("g", {"spec": {"minMember": 2}}),
    "delete": lambda groups: groups.delete("g"),
}
WRITES = {"create": lambda groups: groups.create(pod_group("new")), **CHANGES}


@contextmanager
def refused(code, reason, mentioning=""):
    with pytest.raises(kubernetes.client.ApiException) as caught:
        yield
    status = json.loads(caught.value.body)
    assert (caught.value.status, status["code"], status["reason"]) == (code, code, reason)
    assert mentioning in status["message"]


def names(listing):
    return [item["metadata"]["name"] for item in listing["items"]]


def as_account(cluster, name, *roles):
    return PodGroups(cluster.sandbox.account_kubeconfig(cluster.account(name, *roles)))


@pytest.fixture
def groups(cluster):
    """A client with the shipped role for editing, and nothing else."""
    return as_account(cluster, "editor", "muster-podgroup-edit")


def test_create_fills_in_the_defaults(groups):
    created = groups.create({**pod_group("g"), "spec": {}})
    assert created["spec"] == {"minMember": 1, "queue": "default"}
    assert {"uid", "resourceVersion", "creationTimestamp"} <= created["metadata"].keys()
    assert groups.read("g") == created


def test_every_field_round_trips(groups):
    selector = {"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "c", "operator": "In", "values": ["d"]}]}
    policy = {"name": "replica", "subGroupSize": 2, "minSubGroups": 1, "labelSelector": selector}
    body = pod_group(
        "g",
        5,
        minTaskMember={"ps": 1, "worker": 4},
        minResources={"cpu": "500m", "memory": "1.5Gi", "nvidia.com/gpu": 8, "count/pods": "1e3"},
        queue="research",
        priorityClassName="high",
        networkTopology={"mode": "soft", "highestTierAllowed": 2},
        subGroupPolicy=[
            {**policy, "matchLabelKeys": ["index"], "networkTopology": {"mode": "hard", "highestTierName": "rack"}}
        ],
    )
    condition = {"type": "Scheduled", "status": "True", "transitionID": "1", "reason": "r", "message": "m"}
    body["status"] = {
        "phase": "Completing",
        "occupiedBy": "job",
        "running": 1,
        "succeeded": 2,
        "failed": 3,
        "conditions": [{**condition, "lastTransitionTime": "2025-01-01T00:00:00Z"}],
    }
    groups.create(body)
    stored = groups.read("g")
    assert (stored["spec"], stored["status"]) == (body["spec"], body["status"])


@pytest.mark.parametrize("phase", ["Pending", "Inqueue", "Running", "Unknown", "Completing", "Completed"])
def test_phases(groups, phase):
    assert groups.create({**pod_group("g"), "status": {"phase": phase}})["status"] == {"phase": phase}


INVALID = {
    "spec.minMember": {"spec": {"minMember": 0}},
    "spec.minResources.cpu": {"spec": {"minResources": {"cpu": "4x"}}},
    "spec.minResources.memory": {"spec": {"minResources": {"memory": True}}},
    "spec.minTaskMember.ps": {"spec": {"minTaskMember": {"ps": "one"}}},
    "spec.queue": {"spec": {"queue": "Not A Name"}},
    "spec.priorityClassName": {"spec": {"priorityClassName": 7}},
    "spec.networkTopology.mode": {"spec": {"networkTopology": {"mode": "firm"}}},
    "spec: Required": {"spec": None},
    "status.phase": {"status": {"phase": "Done"}},
    "status.running": {"status": {"running": -1}},
    "status.conditions[0].type": {"status": {"conditions": [{"type": "Ready"}]}},
    "status.conditions[0].status": {"status": {"conditions": [{"status": "Maybe"}]}},
    "status.conditions[0].lastTransitionTime": {"status": {"conditions": [{"lastTransitionTime": "noon"}]}},
}


@pytest.mark.parametrize(("field", "change"), INVALID.items(), ids=INVALID)
def test_an_invalid_field_is_named_by_every_write(groups, field, change):
    stored = groups.create(pod_group("g"))
    with refused(422, "Invalid", field):
        groups.create({**pod_group("new"), **change})
    with refused(422, "Invalid", field):
        groups.replace({**stored, **change})
    with refused(422, "Invalid", field):
        groups.patch("g", change)
    assert groups.list()["items"] == [stored]


def test_a_body_of_another_version_is_a_bad_request(groups):
    with refused(400, "BadRequest"):
        groups.create({**pod_group("g"), "apiVersion": f"{GROUP}/v9"})


def test_a_name_is_unique_within_its_namespace(cluster, groups):
    cluster.create(namespace("other"))
    groups.create(pod_group("g"))
    groups.create(pod_group("g", namespace="other"))
    with refused(409, "AlreadyExists"):
        groups.create(pod_group("g"))


def test_lists_with_selectors(cluster, groups):
    cluster.create(namespace("other"))
    groups.create(pod_group("a", labels={"team": "vision"}))
    groups.create(pod_group("b", labels={"team": "speech"}))
    groups.create(pod_group("c", labels={"team": "vision"}, namespace="other"))

    assert (groups.list()["apiVersion"], groups.list()["kind"]) == (VOLCANO, "PodGroupList")
    assert names(groups.list()) == ["a", "b"]
    assert names(groups.list("other")) == ["c"]
    assert names(groups.list(label_selector="team=vision")) == ["a"]
    assert names(groups.list(field_selector="metadata.name=b")) == ["b"]
    assert names(groups.list_everywhere()) == ["a", "b", "c"]
    assert names(groups.list_everywhere(label_selector="team notin (speech)")) == ["a", "c"]
    assert names(groups.list_everywhere(field_selector="metadata.namespace=other")) == ["c"]


@pytest.mark.parametrize("operation", [PodGroups.list, PodGroups.list_everywhere])
def test_lists_in_pages(groups, operation):
    for name in "abcde":
        groups.create(pod_group(name))
    pages = [operation(groups, limit=2)]
    while token := pages[-1]["metadata"].get("continue"):
        pages.append(operation(groups, limit=2, _continue=token))
    assert [names(page) for page in pages] == [["a", "b"], ["c", "d"], ["e"]]


def test_replace_drops_what_is_left_out_and_refuses_a_stale_copy(groups):
    original = groups.create(pod_group("g", 2, queue="research", priorityClassName="high"))
    assert groups.replace({**original, "spec": {"minMember": 3}})["spec"] == {"minMember": 3, "queue": "default"}
    with refused(409, "Conflict"):
        groups.replace({**original, "spec": {"minMember": 4}})
    assert groups.read("g")["spec"]["minMember"] == 3


def test_merge_patch_keeps_changes_and_removes(groups):
    groups.create(pod_group("g", 2, priorityClassName="high", minResources={"cpu": "1", "memory": "1Gi"}))
    patched = groups.patch("g", {"spec": {"priorityClassName": None, "minResources": {"cpu": "2"}}})
    assert patched["spec"] == {"minMember": 2, "queue": "default", "minResources": {"cpu": "2", "memory": "1Gi"}}


def test_a_deleted_group_is_not_found(groups):
    groups.create(pod_group("g"))
    assert groups.delete("g")["status"] == "Success"
    for operation in [READS["read"], *CHANGES.values()]:
        with refused(404, "NotFound"):
            operation(groups)


def test_every_operation_needs_credentials_and_a_role(cluster):
    cluster.create(pod_group("g"))
    stranger = PodGroups(cluster.sandbox.write_kubeconfig("stranger", {"token": "unknown"}))
    roleless = as_account(cluster, "roleless")
    for operation in [*READS.values(), *WRITES.values()]:
        with refused(401, "Unauthorized"):
            operation(stranger)
        with refused(403, "Forbidden"):
            operation(roleless)


def test_the_view_role_only_reads(cluster):
    cluster.create(pod_group("g"))
    viewer = as_account(cluster, "viewer", "muster-podgroup-view")
    for operation in READS.values():
        assert operation(viewer)["apiVersion"] == VOLCANO
    for operation in WRITES.values():
        with refused(403, "Forbidden"):
            operation(viewer)


def test_editing_groups_does_not_allow_editing_queues(cluster):
    cluster.account("editor", "muster-podgroup-edit")
    cluster.account("planner", "muster-queue-edit")
    assert not cluster.is_allowed("editor", "patch", GROUP, "queues")
    assert cluster.is_allowed("planner", "patch", GROUP, "queues")


def test_every_queue_field_round_trips(cluster):
    node_groups = {f"{rule}DuringSchedulingIgnoredDuringExecution": ["pool"] for rule in ("required", "preferred")}
    body = queue(
        "q",
        capability={"cpu": 8},
        deserved={"cpu": "4"},
        guarantee={"resource": {"cpu": "500m"}},
        reclaimable=False,
        priority=3,
        parent="root",
        type="kube",
        extendClusters=[{"name": "east", "weight": 2, "capacity": {"cpu": 1}}],
        affinity={"nodeGroupAffinity": node_groups, "nodeGroupAntiAffinity": node_groups},
    )
    status = {"state": "Closed", "allocated": {"cpu": "1"}, "reservation": {"nodes": ["n"], "resource": {"cpu": 1}}}
    status |= dict.fromkeys(["pending", "inqueue", "running", "unknown", "completed"], 1)
    cluster.create(body)
    stored = cluster.api.patch("Queue", "q/status", {"status": status})
    assert stored["spec"] == {**body["spec"], "weight": 1, "dequeueStrategy": "traverse"}
    assert stored["status"] == status


def test_kubectl_has_short_names_columns_and_explanations(cluster):
    cluster.create({**pod_group("g", 4, queue="q"), "status": {"phase": "Running", "running": 3}}, queue("q"))
    # kubectl keeps its own copy of discovery, which may date from a test with other CRDs.
    cluster.kubectl("api-resources")
    heading, row = (line.split() for line in cluster.kubectl("get", "pg", "-o", "wide").splitlines())
    assert heading == ["NAME", "STATUS", "MINMEMBER", "RUNNINGS", "AGE", "QUEUE", "WAITING"]
    assert (row[:4], row[5]) == (["g", "Running", "4", "3"], "q")
    assert "WEIGHT" in cluster.kubectl("get", "q")
    assert "quorum" in cluster.kubectl("explain", "podgroups.spec.minMember")
