"""One stand-in for the kubelets of all simulated nodes. It starts no containers: it only reports on them."""

import contextlib
import http.client
import sys
import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from http import HTTPStatus

from sandbox.client import STRATEGIC_PATCH, ApiError, Client, Object, Watch, ignoring

RUN_SECONDS = "sandbox.muster.scheduler/run-seconds"  # The pod ends after this long; without it, never.
FAIL = "sandbox.muster.scheduler/fail"  # If present, it ends as Failed.
HANG = "sandbox.muster.scheduler/hang"  # While present, a deleted pod stays Terminating.

RECONNECT_PAUSE_S = 0.2


def set_phase(api: Client, pod: Object, phase: str) -> None:
    """Reports a pod as Running, Succeeded or Failed, with the conditions that controllers read."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    ready = {"status": str(phase == "Running"), "lastTransitionTime": now}
    status = {
        "phase": phase,
        "startTime": pod["status"].get("startTime", now),
        "conditions": [{"type": "Ready", **ready}, {"type": "ContainersReady", **ready}],
    }
    metadata = pod["metadata"]
    # A pod that has changed since it was seen may have ended, and must not be brought back to life.
    precondition = "resourceVersion" if phase == "Running" else "uid"
    patch = {"metadata": {precondition: metadata[precondition]}, "status": status}
    path = api.resource("Pod").path(metadata["namespace"], f"{metadata['name']}/status")
    api.request("PATCH", path, patch, STRATEGIC_PATCH)


class Kubelet:
    """Runs each bound pod, ends it as its annotations say, and removes it when it is deleted."""

    def __init__(self, api: Client) -> None:
        self._api = api
        self._stopping = threading.Event()
        self._watch: Watch | None = None
        self._endings: dict[str, threading.Timer] = {}
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if self._watch:
            self._watch.close()
        self._thread.join()
        for timer in self._endings.values():
            timer.cancel()

    def _run(self) -> None:
        while not self._stopping.is_set():
            with contextlib.suppress(OSError, http.client.HTTPException, ApiError):  # The API server may restart.
                self._watch = self._api.watch("Pod", fieldSelector="spec.nodeName!=")
                if self._stopping.is_set():
                    self._watch.close()
                for event in self._watch:
                    self._handle(event["type"], event["object"])
            self._stopping.wait(RECONNECT_PAUSE_S)

    def _handle(self, change: str, pod: Object) -> None:
        if change == "DELETED" and (timer := self._endings.pop(pod["metadata"]["uid"], None)):
            timer.cancel()
        if change not in ("ADDED", "MODIFIED") or self._stopping.is_set():
            return
        with _unless_outdated():
            if "deletionTimestamp" in pod["metadata"]:
                self._remove(pod)
            elif pod["status"]["phase"] == "Pending":
                set_phase(self._api, pod, "Running")
            elif pod["status"]["phase"] == "Running":
                self._plan_ending(pod)

    def _plan_ending(self, pod: Object) -> None:
        metadata = pod["metadata"]
        annotations = metadata.get("annotations", {})
        if RUN_SECONDS not in annotations or metadata["uid"] in self._endings:
            return
        if not annotations[RUN_SECONDS].replace(".", "", 1).isdecimal():
            print(f"pod {metadata['namespace']}/{metadata['name']}: {RUN_SECONDS} is not a number", file=sys.stderr)
            return
        phase = "Failed" if FAIL in annotations else "Succeeded"
        timer = threading.Timer(float(annotations[RUN_SECONDS]), self._end, [pod, phase])
        timer.daemon = True
        self._endings[metadata["uid"]] = timer
        timer.start()

    def _end(self, pod: Object, phase: str) -> None:
        with _unless_outdated():
            set_phase(self._api, pod, phase)

    def _remove(self, pod: Object) -> None:
        metadata = pod["metadata"]
        if HANG in metadata.get("annotations", {}):
            return
        if metadata.get("finalizers") and pod["status"]["phase"] in ("Pending", "Running"):
            set_phase(self._api, pod, "Failed")  # The Job controller lets go only of a pod that has ended.
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
        self._api.request("DELETE", self._api.resource("Pod").path(metadata["namespace"], metadata["name"]), options)


@contextlib.contextmanager
def _unless_outdated() -> Iterator[None]:
    """The pod may have changed, gone or been replaced, in which case a later event says so."""
    with ignoring(HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY):
        yield
