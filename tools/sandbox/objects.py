"""Builders of Kubernetes objects. Further keyword arguments become fields of `spec`, spelled as in the API."""

from collections.abc import Mapping
from typing import Any

from sandbox.client import VOLCANO, Object

Strings = Mapping[str, str]
Quantities = Mapping[str, str | int]

GPU = "nvidia.com/gpu"
GROUP_NAME = "scheduling.k8s.io/group-name"
IMAGE = "busybox:1.36"


def _metadata(name: str, **fields: Any) -> Object:
    return {"name": name, **{key: value for key, value in fields.items() if value}}


def _quantities(cpu: str | int | None, memory: str | None, gpus: int, others: Quantities | None) -> dict[str, str]:
    amounts = {"cpu": cpu, "memory": memory, GPU: gpus or None, **(others or {})}
    return {name: str(amount) for name, amount in amounts.items() if amount is not None}


def node(
    name: str,
    *,
    cpu: str | int = 8,
    memory: str = "64Gi",
    gpus: int = 0,
    pods: int = 110,
    resources: Quantities | None = None,
    labels: Strings | None = None,
    **spec: Any,
) -> Object:
    """A ready node with no machine behind it."""
    capacity = {**_quantities(cpu, memory, gpus, resources), "pods": str(pods)}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": _metadata(name, labels={"kubernetes.io/hostname": name, **(labels or {})}),
        "spec": spec,
        "status": {
            "capacity": capacity,
            "allocatable": capacity,
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
        },
    }


def nodes(count: int, prefix: str = "node", **options: Any) -> list[Object]:
    return [node(f"{prefix}-{index}", **options) for index in range(count)]


def gpu_node(name: str, gpus: int = 8, rack: str | None = None) -> Object:
    """A node of the size that training clusters have."""
    return node(name, cpu=96, memory="1Ti", gpus=gpus, labels={"example.com/rack": rack} if rack else None)


def pod(
    name: str,
    *,
    group: str | None = None,
    cpu: str | int | None = 1,
    memory: str | None = None,
    gpus: int = 0,
    resources: Quantities | None = None,
    namespace: str = "default",
    labels: Strings | None = None,
    annotations: Strings | None = None,
    **spec: Any,
) -> Object:
    requests = _quantities(cpu, memory, gpus, resources)
    limits = {resource: amount for resource, amount in requests.items() if resource not in ("cpu", "memory")}
    container = {"name": "main", "image": IMAGE, "resources": {"requests": requests, "limits": limits}}
    membership = {GROUP_NAME: group} if group else {}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": _metadata(
            name, namespace=namespace, labels=labels, annotations={**membership, **(annotations or {})}
        ),
        "spec": {"schedulerName": "muster", "restartPolicy": "Never", "containers": [container], **spec},
    }


def members(group: str, count: int, first: int = 0, **options: Any) -> list[Object]:
    """Pods of a group, named GROUP-0, GROUP-1 and so on."""
    return [pod(f"{group}-{index}", group=group, **options) for index in range(first, first + count)]


def pod_group(
    name: str,
    min_member: int = 1,
    *,
    namespace: str = "default",
    labels: Strings | None = None,
    annotations: Strings | None = None,
    **spec: Any,
) -> Object:
    return {
        "apiVersion": VOLCANO,
        "kind": "PodGroup",
        "metadata": _metadata(name, namespace=namespace, labels=labels, annotations=annotations),
        "spec": {"minMember": min_member, **spec},
    }


def gang(name: str, size: int, *, namespace: str = "default", spec: Object | None = None, **pods: Any) -> list[Object]:
    """A PodGroup that needs all its members, and then those members. `spec` is the group's."""
    group = pod_group(name, size, namespace=namespace, **(spec or {}))
    return [group, *members(name, size, namespace=namespace, **pods)]


def queue(name: str, **spec: Any) -> Object:
    return {"apiVersion": VOLCANO, "kind": "Queue", "metadata": {"name": name}, "spec": spec}


def priority_class(name: str, value: int, **fields: Any) -> Object:
    kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    return {**kind, "metadata": {"name": name}, "value": value, **fields}


def namespace(name: str, labels: Strings | None = None) -> Object:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": _metadata(name, labels=labels)}


def condition(item: Object, condition_type: str) -> Object | None:
    conditions: list[Object] = item.get("status", {}).get("conditions") or []
    return next((entry for entry in conditions if entry["type"] == condition_type), None)
