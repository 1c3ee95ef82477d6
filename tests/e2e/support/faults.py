"""Two ways to come between Muster and the sandbox's API server, and make things go wrong."""

import http.client
import json
import re
import socket
import socketserver
import ssl
import threading
import time
from collections import namedtuple
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler

from sandbox.cluster import MUSTER_NAMESPACE
from sandbox.processes import LOOPBACK

BINDING = r"POST .*/binding"
POD_WATCH = r"GET /api/v1/pods\?.*watch=true"
CHUNK_BYTES = 65536

Request = namedtuple("Request", "line token at_s")


class Interposer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, sandbox, handler):
        super().__init__((LOOPBACK, 0), handler)
        self.sandbox = sandbox
        self.url = f"https://{LOOPBACK}:{self.server_address[1]}"
        self.kubeconfig = self.write_kubeconfig({"token": sandbox.token()})
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def write_kubeconfig(self, user):
        return self.sandbox.write_kubeconfig(f"through-{self.server_address[1]}", user, MUSTER_NAMESPACE, self.url)

    def handle_error(self, *_):
        """Broken connections are the point."""

    def server_close(self):
        self.shutdown()
        super().server_close()


def hang_up(*connections):
    for connection in connections:
        with suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)


class Relay(Interposer):
    """Passes bytes on without reading them, so that Muster speaks TLS and HTTP/2 with the real server."""

    def __init__(self, sandbox, on_data=lambda: None):
        self.on_data = on_data
        self.connections = []
        self.silenced = set()
        self.partitioned = False
        super().__init__(sandbox, RelayHandler)

    def cut(self):
        hang_up(*self.connections)

    def silence(self):
        """The open connections become half open: nothing passes, and nothing tells Muster so."""
        self.silenced.update(self.connections)

    def partition(self, partitioned=True):
        """Until it is healed, new connections are silent as well."""
        self.partitioned = partitioned
        self.silence()


class RelayHandler(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.connections.append(self.request)
        if self.server.partitioned:
            self.server.silenced.add(self.request)
        with socket.create_connection((LOOPBACK, self.server.sandbox.port)) as upstream:
            for end in (self.request, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.copy, args=[upstream, self.request], daemon=True).start()
            self.copy(self.request, upstream)

    def copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(CHUNK_BYTES):
                self.server.on_data()
                if self.request not in self.server.silenced:
                    sink.sendall(data)
        if self.request not in self.server.silenced:
            hang_up(source, sink)


class Tunnel(Relay):
    """An HTTP proxy. It notes what each CONNECT asks for, and leads every one to the sandbox."""

    def __init__(self, sandbox):
        self.targets = set()
        super().__init__(sandbox)

    def finish_request(self, request, client_address):
        with request.makefile("rb") as head:
            self.targets.add(head.readline().split()[1].decode())
            http.client.parse_headers(head)
        request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        super().finish_request(request, client_address)


class Fault:
    """Befalls the requests that match, after letting `after` of them pass, until it has struck `times` or is ended."""

    def __init__(self, pattern, action, after, times):
        self.pattern, self.action, self.after, self.times = pattern, action, after, times
        self.struck = 0
        self.ended = threading.Event()

    def end(self):
        self.ended.set()

    def strikes(self, line):
        if self.ended.is_set() or self.struck == self.times or not re.match(self.pattern, line):
            return False
        self.after -= 1
        self.struck += self.after < 0
        return self.after < 0


def status(code, message="an injected fault"):
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": message}


def refuse(code, retry_after_s=None):
    headers = {"Retry-After": str(retry_after_s)} if retry_after_s else {}
    return lambda exchange, _: exchange.reply(code, json.dumps(status(code)).encode(), headers)


def answer(body, code=200):
    return lambda exchange, _: exchange.reply(code, body)


def expire_watch(exchange, _):
    exchange.reply(200, json.dumps({"type": "ERROR", "object": status(410)}).encode() + b"\n")


def lose_reply(exchange, _):
    """The server carries out the request, and Muster never learns of it."""
    with closing(exchange.send_upstream()) as upstream:
        upstream.getresponse().read()
    exchange.close_connection = True


def delay(exchange, fault):
    """The request arrives when the fault is ended."""
    fault.ended.wait()
    exchange.forward()


def lag(exchange, fault):
    """The watch opens, and its events arrive when the fault is ended."""
    exchange.forward(before_events=fault.ended.wait)


def swallow(exchange, fault):
    """The request never arrives, and its connection breaks when the fault is ended."""
    fault.ended.wait()
    exchange.close_connection = True


class Proxy(Interposer):
    """Reads each request, over HTTP/1.1, so that a fault can choose among them by "METHOD path"."""

    def __init__(self, sandbox):
        self.faults = []
        self.requests = []
        self.streams = []
        self.lock = threading.Lock()
        self.serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.serving.load_cert_chain(*sandbox.serving)
        self.trusting = ssl.create_default_context(cafile=sandbox.authority.root.certificate)
        super().__init__(sandbox, Exchange)

    def inject(self, pattern, action, after=0, times=None):
        self.faults.append(Fault(pattern, action, after, times))
        return self.faults[-1]

    def seen(self, pattern):
        return [request for request in self.requests if re.match(pattern, request.line)]

    def cut(self, pattern):
        """Breaks the watches that match."""
        hang_up(*(connection for line, connection in self.streams if re.match(pattern, line)))

    def server_close(self):
        super().server_close()
        for fault in self.faults:
            fault.end()
        self.cut("")


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        self.request = self.server.serving.wrap_socket(self.request, server_side=True)
        self.upstream = http.client.HTTPSConnection(LOOPBACK, self.server.sandbox.port, context=self.server.trusting)
        super().setup()

    def finish(self):
        super().finish()
        self.upstream.close()
        self.request.close()

    def log_message(self, *_):
        pass

    def serve(self):
        self.line = f"{self.command} {self.path}"
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        with self.server.lock:
            self.server.requests.append(Request(self.line, token, time.monotonic()))
            fault = next((fault for fault in self.server.faults if fault.strikes(self.line)), None)
        if fault:
            fault.action(self, fault)
        else:
            self.forward()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def send_upstream(self):
        self.upstream.request(self.command, self.path, self.body or None, dict(self.headers))
        return self.upstream

    def reply(self, code, body, headers=None):
        self.send_response(code)
        for name, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def forward(self, before_events=lambda: None):
        is_watch = "watch=true" in self.path
        if is_watch:
            self.server.streams.append((self.line, self.request))
        response = self.send_upstream().getresponse()
        if not is_watch or response.status != 200:
            self.reply(response.status, response.read())
            return
        self.server.streams.append((self.line, self.upstream.sock))
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        before_events()
        while data := response.read1(CHUNK_BYTES):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")
