"""Runs Muster against a sandbox, with no more rights than the shipped roles give it."""

import http.client
import os
import re
import signal
from collections.abc import Mapping
from contextlib import closing
from http import HTTPStatus
from pathlib import Path

from sandbox.cluster import REPOSITORY, Sandbox
from sandbox.processes import LOOPBACK, Process

PROGRAM = Path(os.environ.get("MUSTER", REPOSITORY / "build" / "muster")).absolute()
HTTP_TIMEOUT_S = 30


class Muster(Process):
    """A `muster run` process. Leader election is off unless the flags mention it."""

    def __init__(
        self,
        sandbox: Sandbox,
        *flags: str,
        kubeconfig: Path | None = None,
        environment: Mapping[str, str] | None = None,
        program: Path = PROGRAM,
    ) -> None:
        defaults = {
            "--kubeconfig": str(kubeconfig or sandbox.account_kubeconfig()),
            "--listen": f"{LOOPBACK}:0",
            "--leader-elect": "false",
        }
        given = {flag.partition("=")[0] for flag in flags}
        arguments = [f"{flag}={value}" for flag, value in defaults.items() if flag not in given]
        process = sandbox.supervisor.start([program, "run", *arguments, *flags], environment)
        super().__init__(process.child, process.log_path)
        self.is_paused = False

    def pause(self, paused: bool = True) -> None:
        self.is_paused = paused
        self.child.send_signal(signal.SIGSTOP if paused else signal.SIGCONT)

    def wait_for_log(self, pattern: str) -> "re.Match[str]":
        return self.wait_until(lambda: re.search(pattern, self.log()), f"Muster to log {pattern!r}")

    @property
    def port(self) -> int:
        return int(self.wait_for_log(r"listening on \S+:(\d+)")[1])

    def get(self, path: str) -> tuple[int, str]:
        """The status and body of one of its own pages."""
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=HTTP_TIMEOUT_S)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def wait_ready(self) -> "Muster":
        self.wait_until(lambda: self.get("/readyz")[0] == HTTPStatus.OK, "Muster to be ready")
        return self

    def metrics(self) -> dict[str, float]:
        return parse_metrics(self.get("/metrics")[1])


def parse_metrics(text: str) -> dict[str, float]:
    """Prometheus' text format, keyed by series as written: 'name{label="value"}'."""
    samples = (line.rpartition(" ") for line in text.splitlines() if line and not line.startswith("#"))
    return {series: float(value) for series, _, value in samples}
