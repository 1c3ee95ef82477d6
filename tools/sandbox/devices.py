"""Builders of the objects of resource.k8s.io, and slices like those of NVIDIA's drivers and of DRANET."""

from collections.abc import Mapping, Sequence
from typing import Any

from sandbox.client import Object

API = "resource.k8s.io/v1"
TAINT_RULE_API = "resource.k8s.io/v1alpha3"
GPU_DRIVER = GPU_CLASS = "gpu.nvidia.com"
MIG_CLASS = "mig.nvidia.com"
DOMAIN_DRIVER = "compute-domain.nvidia.com"
CHANNEL_CLASS = "compute-domain-default-channel.nvidia.com"
NIC_DRIVER = NIC_CLASS = "dra.net"
PCIE_ROOT = "resource.kubernetes.io/pcieRoot"

GPUS_PER_ROOT = 2
MEMORY_SLICES = 8
# An H100's: the memory slices of each profile, its multiprocessors, and where it may start.
MIG_PROFILES = {"1g.10gb": (1, 16, range(7)), "3g.40gb": (4, 60, (0, 4))}

Attributes = Mapping[str, str | int | bool | Object]


def _attribute(value: str | int | bool | Object) -> Object:
    if isinstance(value, dict):
        return value
    return {{str: "string", int: "int", bool: "bool"}[type(value)]: value}


def _values(quantities: Mapping[str, str | int | Object]) -> Object:
    return {name: value if isinstance(value, dict) else {"value": str(value)} for name, value in quantities.items()}


def selectors(*expressions: str) -> list[Object]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def device(
    name: str,
    attributes: Attributes | None = None,
    capacity: Mapping[str, str | int | Object] | None = None,
    **fields: Any,
) -> Object:
    typed = {key: _attribute(value) for key, value in (attributes or {}).items()}
    return {"name": name, "attributes": typed, "capacity": _values(capacity or {}), **fields}


def resource_slice(
    node: str, devices: Sequence[Object], driver: str = GPU_DRIVER, *, name: str = "", slices: int = 1, **spec: Any
) -> Object:
    """The pool is named after `node`, to which it belongs unless `spec` says who reaches it."""
    reach = {} if {"nodeSelector", "allNodes", "perDeviceNodeSelection"} & spec.keys() else {"nodeName": node}
    pool = {"name": node, "generation": 1, "resourceSliceCount": slices}
    return {
        "apiVersion": API,
        "kind": "ResourceSlice",
        "metadata": {"name": name or f"{node}-{driver}"},
        "spec": {"driver": driver, "pool": pool, "devices": list(devices), **reach, **spec},
    }


def device_class(name: str, *expressions: str, **spec: Any) -> Object:
    fields = {"selectors": selectors(*expressions), **spec}
    return {"apiVersion": API, "kind": "DeviceClass", "metadata": {"name": name}, "spec": fields}


def request(name: str = "gpu", class_name: str = GPU_CLASS, count: int = 1, *expressions: str, **fields: Any) -> Object:
    """With a count of 0, all the devices that match."""
    amount: Object = {"count": count} if count else {"allocationMode": "All"}
    exactly = {"deviceClassName": class_name, "selectors": selectors(*expressions), **amount, **fields}
    return {"name": name, "exactly": exactly}


def first_available(name: str, *requests: Object) -> Object:
    return {"name": name, "firstAvailable": [{"name": item["name"], **item["exactly"]} for item in requests]}


def claim(name: str, *requests: Object, namespace: str = "default", **devices: Any) -> Object:
    spec = {"devices": {"requests": list(requests or [request()]), **devices}}
    return {
        "apiVersion": API,
        "kind": "ResourceClaim",
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }


def claim_template(name: str, *requests: Object, **options: Any) -> Object:
    made = claim(name, *requests, **options)
    return {**made, "kind": "ResourceClaimTemplate", "spec": {"spec": made["spec"]}}


def using(*claims: str) -> list[Object]:
    """A pod's `resourceClaims`."""
    return [{"name": f"claim-{index}", "resourceClaimName": name} for index, name in enumerate(claims)]


def from_template(name: str) -> list[Object]:
    return [{"name": name, "resourceClaimTemplateName": name}]


def taint_rule(name: str, taint: Object, **selector: Any) -> Object:
    spec = {"deviceSelector": selector, "taint": taint}
    return {"apiVersion": TAINT_RULE_API, "kind": "DeviceTaintRule", "metadata": {"name": name}, "spec": spec}


def _of_type(driver: str, kind: str) -> str:
    return f"device.driver == '{driver}' && device.attributes['{driver}'].type == '{kind}'"


def gpu_class(**spec: Any) -> Object:
    return device_class(GPU_CLASS, _of_type(GPU_DRIVER, "gpu"), **spec)


def classes() -> list[Object]:
    return [
        gpu_class(extendedResourceName="nvidia.com/gpu"),
        device_class(MIG_CLASS, _of_type(GPU_DRIVER, "mig")),
        device_class(CHANNEL_CLASS, _of_type(DOMAIN_DRIVER, "channel")),
        device_class(NIC_CLASS, f"device.driver == '{NIC_DRIVER}'"),
    ]


def _root(index: int) -> str:
    return f"pci0000:{index:02x}"


def _gpu_attributes(node: str, index: int) -> Object:
    return {
        "type": "gpu",
        "uuid": f"GPU-{node}-{index}",
        "productName": "NVIDIA H100 80GB HBM3",
        "brand": "Nvidia",
        "architecture": "Hopper",
        "cudaComputeCapability": {"version": "9.0.0"},
        "driverVersion": {"version": "580.65.6"},
        "cudaDriverVersion": {"version": "13.0.0"},
        PCIE_ROOT: _root(index // GPUS_PER_ROOT),
    }


def gpus(node: str, count: int = 8, **fields: Any) -> Object:
    """`fields` go to each device."""
    made = [device(f"gpu-{i}", _gpu_attributes(node, i), {"memory": "80Gi"}, **fields) for i in range(count)]
    return resource_slice(node, made)


def _partitionable_gpu(node: str, index: int, slices: int) -> Object:
    name, attributes = f"gpu-{index}-counter-set", _gpu_attributes(node, index)

    def counters(start: int, size: int) -> Object:
        return _values({f"memory-slice-{place}": 1 for place in range(start, start + size)})

    def part(device_name: str, own: Object, start: int, size: int, multiprocessors: int) -> Object:
        capacity: Object = {"memory": f"{10 * size}Gi", "multiprocessors": multiprocessors}
        consumes = [{"counterSet": name, "counters": counters(start, size)}]
        return device(device_name, attributes | own, capacity, consumesCounters=consumes)

    made = [part(f"gpu-{index}", {}, 0, MEMORY_SLICES, 132)]
    for profile, (size, multiprocessors, starts) in MIG_PROFILES.items():
        own = {"type": "mig", "profile": profile, "parentUUID": attributes["uuid"]}
        prefix = f"gpu-{index}-mig-{profile.replace('.', '')}"
        made += [part(f"{prefix}-{start}", own, start, size, multiprocessors) for start in starts]
    shared = [{"name": name, "counters": counters(0, MEMORY_SLICES)}]
    return resource_slice(node, made, name=f"{node}-{GPU_DRIVER}-{index}", slices=slices, sharedCounters=shared)


def partitionable_gpus(node: str, count: int = 8) -> list[Object]:
    """Dynamic MIG, with a slice for each GPU: Kubernetes 1.34 wants counters in the slice of their devices."""
    return [_partitionable_gpu(node, index, count) for index in range(count)]


def compute_domain(node: str) -> Object:
    made = [device(f"{kind}-0", {"type": kind, "id": 0}) for kind in ("channel", "daemon")]
    return resource_slice(node, made, DOMAIN_DRIVER)


def nics(node: str, count: int = 4) -> Object:
    """One for each PCIe root."""
    made = [
        device(f"nic-{i}", {"dra.net/ifName": f"rdma{i}", "dra.net/rdma": True, PCIE_ROOT: _root(i)})
        for i in range(count)
    ]
    return resource_slice(node, made, NIC_DRIVER)


def slices_of(node: str, gpu_count: int = 8) -> list[Object]:
    return [*partitionable_gpus(node, gpu_count), compute_domain(node), nics(node, -(-gpu_count // GPUS_PER_ROOT))]


def claim_names(pod: Object) -> list[str | None]:
    """None for a claim that its template has yet to make."""
    status = pod.get("status", {})
    made = {entry["name"]: entry.get("resourceClaimName") for entry in status.get("resourceClaimStatuses", [])}
    names = [item.get("resourceClaimName") or made.get(item["name"]) for item in pod["spec"].get("resourceClaims", [])]
    extended = status.get("extendedResourceClaimStatus")
    return [*names, *([extended["resourceClaimName"]] if extended else [])]


def results(item: Object) -> list[Object]:
    """The devices that a claim has been given."""
    return list(item.get("status", {}).get("allocation", {}).get("devices", {}).get("results", []))
