"""A stand-in for Cluster Autoscaler, with one group of alike nodes. It is not the real one, and shares no code with it.

It reads only what that reads: pods' conditions, nominations, requests, node selectors and annotations, and
ProvisioningRequests. It knows nothing of gangs, queues or holds, nor of taints and affinity.
"""

import http.client
import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import yaml

from sandbox.admission import pod_requests, read_amounts
from sandbox.client import MERGE_PATCH, ApiError, Client, Object, ignoring
from sandbox.cluster import Sandbox
from sandbox.objects import condition

REQUEST = "autoscaling.x-k8s.io/v1/ProvisioningRequest"
ATOMIC_CLASS = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
CONSUMES = "autoscaling.x-k8s.io/consume-provisioning-request"
LOWEST_PRIORITY = -10


def install_provisioning_requests(sandbox: Sandbox) -> None:
    crd = yaml.safe_load(Path(__file__).with_name("provisioningrequests.yaml").read_text())
    sandbox.api.create(crd)
    sandbox.await_crd(crd["metadata"]["name"])


@dataclass
class Room:
    """A node, present or on its way, with the pods that are simulated on it."""

    node: Object
    free: Counter[str]
    is_needed: bool = False

    @classmethod
    def of(cls, node: Object) -> "Room":
        return cls(node, read_amounts(node["status"]["allocatable"]))

    def fits(self, pod: Object) -> bool:
        selects = pod["spec"].get("nodeSelector", {}).items() <= self.node["metadata"]["labels"].items()
        return bool(selects) and all(self.free[name] >= amount for name, amount in pod_requests(pod).items())

    def take(self, pod: Object) -> None:
        self.free.subtract(pod_requests(pod))
        self.is_needed = True


@dataclass
class Autoscaler:
    """Call `scan`, or `start` it and `close` it. The times are far shorter than the real one's."""

    api: Client
    make_node: Callable[[str], Object]
    maximum: int
    delay_s: float = 5.0  # From an order to its node.
    unneeded_s: float = 30.0  # A node that no pod runs on or waits for is removed after this long.
    booking_s: float = 30.0
    stock: int | None = None  # The cloud delivers only so many more. The other orders are taken, and never come.
    serves_requests: bool = False
    clock: Callable[[], float] = time.monotonic

    bought: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    _due: dict[str, float] = field(default_factory=dict)
    _unneeded_since: dict[str, float] = field(default_factory=dict)
    _booked_at: dict[str, float] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=itertools.count)
    _closed: threading.Event = field(default_factory=threading.Event)

    def start(self, interval_s: float = 1.0) -> "Autoscaler":
        def run() -> None:
            while not self._closed.wait(interval_s):
                try:
                    self.scan()
                except (ApiError, OSError, http.client.HTTPException):
                    continue  # The server may be restarting.

        threading.Thread(target=run, daemon=True).start()
        return self

    def close(self) -> None:
        self._closed.set()

    def scan(self) -> None:
        self._deliver()
        rooms = {node["metadata"]["name"]: Room.of(node) for node in self.api.items("Node")}
        rooms |= {name: Room.of(self.make_node(name)) for name in self._due}
        waiting = []
        for pod in self.api.items("Pod", fieldSelector="status.phase!=Succeeded,status.phase!=Failed"):
            is_unschedulable = (condition(pod, "PodScheduled") or {}).get("reason") == "Unschedulable"
            node = pod["spec"].get("nodeName") or (is_unschedulable and pod["status"].get("nominatedNodeName"))
            if node in rooms:
                rooms[node].take(pod)
            elif is_unschedulable and not node and CONSUMES not in pod["metadata"].get("annotations", {}):
                waiting += [pod] if pod["spec"].get("priority", 0) >= LOWEST_PRIORITY else []
        for request in self.api.items(REQUEST) if self.serves_requests else []:
            self._serve(request, rooms)
        for pod in waiting:
            self._place([pod], rooms)
        self._scale_down(rooms)

    def _deliver(self) -> None:
        for name, due in list(self._due.items()):
            if due <= self.clock() and self.stock != 0:
                self.api.create(self.make_node(name))
                self.bought.append(name)
                self.stock = self.stock and self.stock - 1
                del self._due[name]

    def _place(self, pods: list[Object], rooms: dict[str, Room], may_order: bool = True) -> bool:
        """On the room that there is, and then on new nodes: all of the pods, or none."""
        trial = {name: Room(room.node, room.free.copy(), room.is_needed) for name, room in rooms.items()}
        left = self.maximum - len(self.bought) + len(self.removed) - len(self._due) if may_order else 0
        for pod in pods:
            room = next((room for room in trial.values() if room.fits(pod)), None)
            if not room:
                name = f"auto-{next(self._numbers)}"
                room = trial[name] = Room.of(self.make_node(name))
                if len(trial) - len(rooms) > left or not room.fits(pod):
                    return False
            room.take(pod)
        self._due |= dict.fromkeys([name for name in trial if name not in rooms], self.clock() + self.delay_s)
        rooms |= trial
        return True

    def _serve(self, request: Object, rooms: dict[str, Room]) -> None:
        metadata = request["metadata"]
        if condition(request, "Failed") or condition(request, "BookingExpired"):
            return
        pods = []
        for pod_set in request["spec"]["podSets"]:
            template = self.api.find("v1/PodTemplate", pod_set["podTemplateRef"]["name"], metadata["namespace"])
            if not template:
                return
            pods += [template["template"]] * pod_set["count"]
        if metadata["uid"] in self._booked_at:
            if self.clock() - self._booked_at[metadata["uid"]] >= self.booking_s:
                self.report(request, "BookingExpired", True, "CapacityReservationTimeExpired")
            for pod in pods:
                self._place([pod], rooms, may_order=False)
        elif request["spec"]["provisioningClassName"] != ATOMIC_CLASS:
            return
        elif self._place(pods, rooms):
            self._booked_at[metadata["uid"]] = self.clock()
            self.report(request, "Provisioned", True, "CapacityIsProvisioned")
        elif not condition(request, "Provisioned"):
            self.report(request, "Provisioned", False, "CapacityIsNotFound")

    def report(self, request: Object, kind: str, holds: bool, reason: str, message: str = "") -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        others = [each for each in request.get("status", {}).get("conditions", []) if each["type"] != kind]
        own = {"type": kind, "status": str(holds), "reason": reason, "message": message, "lastTransitionTime": now}
        path = self.api.resource(REQUEST).path(request["metadata"]["namespace"], request["metadata"]["name"])
        with ignoring(404):
            self.api.request("PATCH", f"{path}/status", {"status": {"conditions": [*others, own]}}, MERGE_PATCH)

    def _scale_down(self, rooms: dict[str, Room]) -> None:
        now = self.clock()
        unneeded = [name for name in self.bought if name in rooms and not rooms[name].is_needed]
        self._unneeded_since = {name: self._unneeded_since.get(name, now) for name in unneeded}
        for name, since in self._unneeded_since.items():
            if now - since >= self.unneeded_s:
                self.api.delete("Node", name)
                self.removed.append(name)
        self._due = {name: due for name, due in self._due.items() if rooms[name].is_needed or self.stock != 0}
