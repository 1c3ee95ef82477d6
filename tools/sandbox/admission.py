"""The kubelet's own check that a pod fits its node, which it makes whatever a scheduler has decided."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from sandbox.client import Object

# The kubelet reports the first that is short, in this order, and then the others.
NATIVE_RESOURCES = ("pods", "cpu", "memory", "ephemeral-storage")
SUFFIXES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", start=1)},
}


@dataclass(frozen=True)
class Rejection:
    reason: str
    message: str


def read_amounts(quantities: dict[str, str]) -> Counter[str]:
    """CPU in thousandths, and all else in whole units."""
    amounts: Counter[str] = Counter()
    for resource, text in quantities.items():
        number = re.sub(r"[A-Za-z]+$", "", text)
        value = Decimal(number) * SUFFIXES[text.removeprefix(number)]
        amounts[resource] = math.ceil(value * 1000 if resource == "cpu" else value)
    return amounts


def _requests_of(holder: Object) -> Counter[str]:
    return read_amounts(holder.get("resources", {}).get("requests", {}))


def pod_requests(pod: Object) -> Counter[str]:
    spec = pod["spec"]
    running: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.get("initContainers", []):
        peak |= running + _requests_of(container)
        if container.get("restartPolicy") == "Always":
            running += _requests_of(container)
    peak |= sum(map(_requests_of, spec["containers"]), running)
    return Counter({**peak, **_requests_of(spec), "pods": 1}) + read_amounts(spec.get("overhead", {}))


def find_rejection(node: Object, admitted: Iterable[Counter[str]], requests: Counter[str]) -> Rejection | None:
    allocatable = read_amounts(node["status"].get("allocatable", {}))
    used = sum(admitted, Counter[str]())
    for resource in dict.fromkeys([*NATIVE_RESOURCES, *requests]):
        if "/" in resource and resource not in allocatable:
            continue  # An extended resource that the node does not list may be the whole cluster's.
        if requests[resource] and used[resource] + requests[resource] > allocatable[resource]:
            figures = f"requested: {requests[resource]}, used: {used[resource]}, capacity: {allocatable[resource]}"
            return Rejection(f"OutOf{resource}", f"Node didn't have enough resource: {resource}, {figures}")
    return None
