"""A small Kubernetes client on the standard library. Objects are plain dictionaries."""

import contextlib
import http.client
import json
import select
import socket
import ssl
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from sandbox.processes import LOOPBACK

Object = dict[str, Any]

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
REQUEST_TIMEOUT_S = 120
PARALLEL_REQUESTS = 8
VOLCANO = "scheduling.volcano.sh/v1beta1"


class ApiError(Exception):
    def __init__(self, request: str, code: int, body: str) -> None:
        super().__init__(f"{request}: {code} {body}")
        self.code = code


@contextlib.contextmanager
def ignoring(*codes: int) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.code not in codes:
            raise


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str
    namespaced: bool

    def path(self, namespace: str | None = None, name: str = "") -> str:
        scope = f"/namespaces/{namespace}" if self.namespaced and namespace else ""
        return f"{_api_root(self.api_version)}{scope}/{self.plural}/{name}".rstrip("/")


def _api_root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


class Watch:
    """A stream of watch events, which another thread may close."""

    def __init__(self, connection: http.client.HTTPSConnection, response: http.client.HTTPResponse) -> None:
        self._connection = connection
        self._response = response

    def __iter__(self) -> Iterator[Object]:
        with contextlib.closing(self._connection):
            yield from (json.loads(line) for line in self._response if line.endswith(b"\n"))

    def close(self) -> None:
        with contextlib.suppress(OSError):
            if stream := self._connection.sock:
                socket.socket.shutdown(stream, socket.SHUT_RDWR)  # Beneath TLS, which the reader is still inside.


class Client:
    """Safe to share between threads, each of which keeps one connection.

    A `kind` is written "Pod", or "scheduling.x-k8s.io/v1alpha1/PodGroup" in full. A bare "PodGroup" is Volcano's.
    A `name` may end in a subresource, as in "train-0/status".
    """

    def __init__(self, port: int, authority: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=authority)
        self._token = token
        self._local = threading.local()
        self._resources: dict[str, Resource] = {}

    def _connect(self, timeout_s: float | None) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(LOOPBACK, self._port, context=self._tls, timeout=timeout_s)

    def _own_connection(self) -> http.client.HTTPSConnection:
        if not hasattr(self._local, "connection"):
            self._local.connection = self._connect(REQUEST_TIMEOUT_S)
        connection: http.client.HTTPSConnection = self._local.connection
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # An idle connection is readable only when the server has hung up.
        return connection

    def _send(
        self, connection: http.client.HTTPSConnection, method: str, path: str, body: Any, content_type: str
    ) -> http.client.HTTPResponse:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type, "User-Agent": "sandbox"}
        try:
            connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
            response = connection.getresponse()
        except BaseException:
            connection.close()
            raise
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise ApiError(f"{method} {path}", response.status, response.read().decode())
        return response

    def open(self, path: str) -> http.client.HTTPResponse:
        """The caller reads the response to its end before this thread's next request."""
        return self._send(self._own_connection(), "GET", path, None, JSON)

    def text(self, path: str) -> str:
        return self.open(path).read().decode()

    def request(self, method: str, path: str, body: Any = None, content_type: str = JSON) -> Object:
        reply: Object = json.load(self._send(self._own_connection(), method, path, body, content_type))
        return reply

    def api_versions(self) -> list[str]:
        groups = self.request("GET", "/apis")["groups"]
        return ["v1", *(group["preferredVersion"]["groupVersion"] for group in groups)]

    def discover(self, api_version: str) -> list[Object]:
        """The resources and subresources of an API version; none if it is not served."""
        with ignoring(HTTPStatus.NOT_FOUND):
            return list(self.request("GET", _api_root(api_version))["resources"])
        return []

    def resource(self, kind: str) -> Resource:
        if kind not in self._resources:
            api_version, _, short_kind = kind.rpartition("/")
            for version in [api_version] if api_version else ["v1", VOLCANO, *self.api_versions()]:
                for entry in self.discover(version):
                    if entry["kind"] == short_kind and "/" not in entry["name"]:
                        return self._resources.setdefault(kind, Resource(version, entry["name"], entry["namespaced"]))
            raise LookupError(f"the API server does not serve {kind}")
        return self._resources[kind]

    def _path_of(self, item: Object, name: str = "") -> str:
        resource = self.resource(f"{item['apiVersion']}/{item['kind']}")
        return resource.path(item["metadata"].get("namespace", "default"), name)

    def create(self, item: Object) -> Object:
        return self.request("POST", self._path_of(item), item)

    def create_many(self, items: Iterable[Object]) -> None:
        """Concurrently, so in no particular order."""
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            for _ in pool.map(self.create, items):
                pass

    def replace(self, item: Object) -> Object:
        return self.request("PUT", self._path_of(item, item["metadata"]["name"]), item)

    def get(self, kind: str, name: str, namespace: str = "default") -> Object:
        return self.request("GET", self.resource(kind).path(namespace, name))

    def find(self, kind: str, name: str, namespace: str = "default") -> Object | None:
        with ignoring(HTTPStatus.NOT_FOUND):
            return self.get(kind, name, namespace)
        return None

    def items(self, kind: str, namespace: str | None = None, **query: str) -> list[Object]:
        return list(self.request("GET", f"{self.resource(kind).path(namespace)}?{urlencode(query)}")["items"])

    def patch(self, kind: str, name: str, patch: Object, namespace: str = "default") -> Object:
        return self.request("PATCH", self.resource(kind).path(namespace, name), patch, MERGE_PATCH)

    def delete(self, kind: str, name: str, namespace: str = "default", grace_s: int | None = 0) -> None:
        """At once, unless `grace_s` is None: that gives a pod its own grace period."""
        options = {"gracePeriodSeconds": grace_s, "propagationPolicy": "Background"}
        self.request("DELETE", self.resource(kind).path(namespace, name), options)

    def bind(self, pod: str, node: str, namespace: str = "default") -> None:
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod}, "target": {"name": node}}
        self.request("POST", self.resource("Pod").path(namespace, f"{pod}/binding"), binding)

    def watch(self, kind: str, namespace: str | None = None, **query: str) -> Watch:
        """Begins with an ADDED event for each object that exists, unless the query has a resourceVersion."""
        # Version 0 is served from the watch cache at once. Without one, an old etcd makes the server wait for a write.
        query = {"watch": "true", "resourceVersion": "0", **query}
        connection = self._connect(timeout_s=None)
        path = f"{self.resource(kind).path(namespace)}?{urlencode(query)}"
        return Watch(connection, self._send(connection, "GET", path, None, JSON))
