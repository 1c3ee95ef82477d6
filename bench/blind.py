"""The blind binder: the least that any scheduler must ask of the API server, and so the limit for all of them.

It is told which pod goes where, so it lists nothing and decides nothing. It then watches for gangs, and binds each
once its last pod has appeared. Requests are ready-made bytes on plain TLS sockets, to leave the CPU to the server.
A pod with a claim first costs the two writes that Kubernetes requires: the finalizer, and then the allocation.
"""

import json
import queue
import re
import socket
import ssl
import sys
import threading
import time
from pathlib import Path

from sandbox.client import JSON, MERGE_PATCH, Client, Object
from sandbox.devices import API, GPU_DRIVER
from sandbox.processes import LOOPBACK

CONNECTIONS = 32
READ_BYTES = 65536
FINALIZER = "resource.kubernetes.io/delete-protection"


class Binder:
    def __init__(self, port: int, authority: Path, token: str) -> None:
        self._token = token
        self.requests: queue.Queue[list[bytes]] = queue.Queue()  # Those of one pod go in order.
        self._port = port
        self._tls = ssl.create_default_context(cafile=authority)

    def _request(self, line: str, content_type: str, body: Object) -> bytes:
        text = json.dumps(body)
        head = (
            f"{line} HTTP/1.1\r\nHost: {LOOPBACK}\r\n"
            f"Authorization: Bearer {self._token}\r\nContent-Type: {content_type}\r\nContent-Length: {len(text)}"
        )
        return f"{head}\r\n\r\n{text}".encode()

    def _binding(self, pod: str, node: str) -> bytes:
        body = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod}, "target": {"name": node}}
        return self._request(f"POST /api/v1/namespaces/default/pods/{pod}/binding", JSON, body)

    def add(self, pod: str, node: str) -> None:
        self.requests.put([self._binding(pod, node)])

    def add_with_claim(self, pod: str, uid: str, node: str, device: str) -> None:
        line = f"PATCH /apis/{API}/namespaces/default/resourceclaims/{pod}"
        on_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
        allocation = {
            "devices": {"results": [{"request": "gpu", "driver": GPU_DRIVER, "pool": node, "device": device}]},
            "nodeSelector": {"nodeSelectorTerms": [on_node]},
        }
        status = {"allocation": allocation, "reservedFor": [{"resource": "pods", "name": pod, "uid": uid}]}
        protection = self._request(line, MERGE_PATCH, {"metadata": {"finalizers": [FINALIZER]}})
        reservation = self._request(f"{line}/status", MERGE_PATCH, {"status": status})
        self.requests.put([protection, reservation, self._binding(pod, node)])

    def start(self) -> None:
        for _ in range(CONNECTIONS):
            threading.Thread(target=self._send_for_ever, daemon=True).start()

    def _send_for_ever(self) -> None:
        stream = self._tls.wrap_socket(socket.create_connection((LOOPBACK, self._port)), server_hostname=LOOPBACK)
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            for request in self.requests.get():
                exchange(stream, request)
            self.requests.task_done()


def exchange(stream: ssl.SSLSocket, request: bytes) -> None:
    stream.sendall(request)
    reply = b""
    while not is_whole(reply):
        received = stream.recv(READ_BYTES)
        if not received:
            raise ConnectionError("the API server closed the connection")
        reply += received
    if not reply.startswith((b"HTTP/1.1 200", b"HTTP/1.1 201")):
        raise RuntimeError(f"a write failed: {reply.decode()}")


def is_whole(reply: bytes) -> bool:
    head, separator, body = reply.partition(b"\r\n\r\n")
    if length := re.search(rb"\r\nContent-Length: (\d+)", head):
        return bool(separator) and len(body) >= int(length[1])
    return body.endswith(b"0\r\n\r\n")


def main() -> None:
    plan = json.loads(Path(sys.argv[1]).read_text())
    server = plan["port"], Path(plan["authority"]), plan["token"]
    binder = Binder(*server)
    for pod, node in plan.get("bindings", []):
        binder.add(pod, node)
    for allocation in plan.get("allocations", []):
        binder.add_with_claim(*allocation)
    print(f"started at {time.time()}", flush=True)
    binder.start()
    binder.requests.join()

    arrived = []
    api = Client(*server)
    version = api.request("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
    for event in api.watch("Pod", fieldSelector="spec.nodeName=", resourceVersion=version):
        if event["type"] == "ADDED":
            arrived.append(event["object"]["metadata"]["name"])
        if len(arrived) == plan.get("gang_size"):
            while arrived:
                binder.add(arrived.pop(), plan["spare_node"])


if __name__ == "__main__":
    main()
