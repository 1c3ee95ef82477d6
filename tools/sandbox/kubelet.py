"""One stand-in for the kubelets of all simulated nodes. It starts no containers: it only reports on them."""

import contextlib
import http.client
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from http import HTTPStatus
from urllib.parse import urlencode

from sandbox.admission import Rejection, find_rejection, pod_requests
from sandbox.client import STRATEGIC_PATCH, ApiError, Client, Object, Watch, ignoring
from sandbox.devices import API, claim_names

RUN_SECONDS = "sandbox.muster.scheduler/run-seconds"  # The pod ends after this long; without it, never.
FAIL = "sandbox.muster.scheduler/fail"  # If present, it ends as Failed.
HANG = "sandbox.muster.scheduler/hang"  # While present, a deleted pod stays Terminating.
EXIT_CODE_ON_DELETE = "sandbox.muster.scheduler/exit-code-on-delete"  # How a running pod answers SIGTERM.

RECONNECT_PAUSE_S = 0.2
PREPARE_PAUSE_S = 0.5
KILLED_BY_SIGTERM = 143
BOUND = "spec.nodeName!="


def set_phase(api: Client, pod: Object, phase: str) -> None:
    """Reports a pod as Running, Succeeded or Failed, with the conditions that controllers read."""
    # A pod that has changed since it was seen may have ended, and must not be brought back to life.
    _report(api, pod, _status(pod, phase), "resourceVersion" if phase == "Running" else "uid")


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _status(pod: Object, phase: str) -> Object:
    ready = {"status": str(phase == "Running"), "lastTransitionTime": _now()}
    return {
        "phase": phase,
        "startTime": pod["status"].get("startTime", _now()),
        "conditions": [{"type": "Ready", **ready}, {"type": "ContainersReady", **ready}],
    }


def _exited(pod: Object, exit_code: int) -> Object:
    """The status of a pod all of whose containers have exited with this code."""
    terminated = {"exitCode": exit_code, "reason": "Error" if exit_code else "Completed", "finishedAt": _now()}
    containers = [
        {"name": container["name"], "image": container["image"], "state": {"terminated": terminated}}
        for container in pod["spec"]["containers"]
    ]
    return {**_status(pod, "Failed" if exit_code else "Succeeded"), "containerStatuses": containers}


def _report(api: Client, pod: Object, status: Object, precondition: str = "resourceVersion") -> None:
    metadata = pod["metadata"]
    patch = {"metadata": {precondition: metadata[precondition]}, "status": status}
    path = api.resource("Pod").path(metadata["namespace"], f"{metadata['name']}/status")
    api.request("PATCH", path, patch, STRATEGIC_PATCH)


def _number(pod: Object, annotation: str) -> float | None:
    metadata = pod["metadata"]
    text = metadata.get("annotations", {}).get(annotation)
    if text is None:
        return None
    if not text.replace(".", "", 1).isdecimal():
        print(f"pod {metadata['namespace']}/{metadata['name']}: {annotation} is not a number", file=sys.stderr)
        return None
    return float(text)


class Kubelet:
    """Runs each bound pod that fits, and ends it as its annotations say. A deleted pod ends before it goes."""

    def __init__(self, api: Client) -> None:
        self._api = api
        self._stopping = threading.Event()
        self._watch: Watch | None = None
        self._endings: dict[str, threading.Timer] = {}
        self._retries: dict[str, threading.Timer] = {}
        self._admitted: defaultdict[str, dict[str, Counter[str]]] = defaultdict(dict)  # By node, then by pod's UID.
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if self._watch:
            self._watch.close()
        self._thread.join()
        for timer in [*self._endings.values(), *self._retries.values()]:
            timer.cancel()

    def _run(self) -> None:
        while not self._stopping.is_set():
            with contextlib.suppress(OSError, http.client.HTTPException, ApiError):  # The API server may restart.
                self._watch = self._api.watch("Pod", fieldSelector=BOUND, resourceVersion=self._catch_up())
                if self._stopping.is_set():
                    self._watch.close()
                for event in self._watch:
                    self._handle(event["type"], event["object"])
            self._stopping.wait(RECONNECT_PAUSE_S)

    def _catch_up(self) -> str:
        """Handles the pods that exist, those that run before those that ask for room. Returns the list's version."""
        listed = self._api.request("GET", f"/api/v1/pods?{urlencode({'fieldSelector': BOUND})}")
        self._admitted.clear()

        def turn(pod: Object) -> tuple[bool, str]:
            return pod["status"]["phase"] == "Pending", pod["metadata"]["creationTimestamp"]

        for pod in sorted(listed["items"], key=turn):
            self._handle("ADDED", pod)
        return str(listed["metadata"]["resourceVersion"])

    def _handle(self, change: str, pod: Object) -> None:
        if change not in ("ADDED", "MODIFIED", "DELETED") or self._stopping.is_set():
            return
        uid, phase = pod["metadata"]["uid"], pod["status"]["phase"]
        admitted = self._admitted[pod["spec"]["nodeName"]]
        if change == "DELETED" or phase in ("Succeeded", "Failed"):
            admitted.pop(uid, None)
            if timer := self._endings.pop(uid, None):
                timer.cancel()
        elif phase == "Running":
            admitted[uid] = pod_requests(pod)
        if change == "DELETED":
            return
        with _unless_outdated():
            if "deletionTimestamp" in pod["metadata"]:
                self._terminate(pod)
            elif phase == "Pending":
                self._start(pod)
            elif phase == "Running":
                self._plan_ending(pod)

    def _start(self, pod: Object) -> None:
        uid, node_name, requests = pod["metadata"]["uid"], pod["spec"]["nodeName"], pod_requests(pod)
        admitted = self._admitted[node_name]
        node = None if uid in admitted else self._api.find("Node", node_name)
        if node and (rejection := find_rejection(node, admitted.values(), requests)):
            self._reject(pod, rejection)
        else:
            admitted[uid] = requests
            self._run_when_prepared(pod)

    def _is_prepared(self, pod: Object, claim_name: str | None) -> bool:
        claim = self._api.find(f"{API}/ResourceClaim", claim_name, pod["metadata"]["namespace"]) if claim_name else None
        status = claim["status"] if claim else {}
        users = [user["uid"] for user in status.get("reservedFor", [])]
        return "allocation" in status and pod["metadata"]["uid"] in users

    def _run_when_prepared(self, pod: Object) -> None:
        """A pod stays Pending until each of its claims is allocated, and reserved for it."""
        uid = pod["metadata"]["uid"]
        if timer := self._retries.pop(uid, None):
            timer.cancel()
        with _unless_outdated():
            if all(self._is_prepared(pod, name) for name in claim_names(pod)):
                set_phase(self._api, pod, "Running")
            elif uid in self._admitted[pod["spec"]["nodeName"]] and not self._stopping.is_set():
                self._retries[uid] = timer = threading.Timer(PREPARE_PAUSE_S, self._run_when_prepared, [pod])
                timer.daemon = True
                timer.start()

    def _reject(self, pod: Object, rejection: Rejection) -> None:
        status = {"phase": "Failed", "reason": rejection.reason, "message": f"Pod was rejected: {rejection.message}"}
        _report(self._api, pod, {**status, "startTime": _now()})

    def _plan_ending(self, pod: Object) -> None:
        metadata = pod["metadata"]
        if metadata["uid"] in self._endings or (seconds := _number(pod, RUN_SECONDS)) is None:
            return
        timer = threading.Timer(seconds, self._end, [pod, int(FAIL in metadata["annotations"])])
        timer.daemon = True
        self._endings[metadata["uid"]] = timer
        timer.start()

    def _end(self, pod: Object, exit_code: int) -> None:
        with _unless_outdated():
            _report(self._api, pod, _exited(pod, exit_code), "uid")

    def _terminate(self, pod: Object) -> None:
        """One step for each event: the pod ends, and when that has been stored, it goes."""
        metadata, phase = pod["metadata"], pod["status"]["phase"]
        if HANG in metadata.get("annotations", {}):
            return
        if phase == "Running":
            exit_code = _number(pod, EXIT_CODE_ON_DELETE)
            _report(self._api, pod, _exited(pod, KILLED_BY_SIGTERM if exit_code is None else int(exit_code)))
        elif phase == "Pending":
            _report(self._api, pod, _status(pod, "Failed"))
        else:
            path = self._api.resource("Pod").path(metadata["namespace"], metadata["name"])
            self._api.request("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}})


@contextlib.contextmanager
def _unless_outdated() -> Iterator[None]:
    """The pod may have changed, gone or been replaced, in which case a later event says so."""
    with ignoring(HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY):
        yield
