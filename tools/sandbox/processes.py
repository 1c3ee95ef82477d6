"""Child processes, and a folder for their files, that cannot outlive this program."""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from sandbox.waiting import wait_for

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
# Below Linux's ephemeral range, so that no outgoing connection takes a port while its server restarts.
PORTS = range(15000, 32000)
MEMORY_FOLDER = Path("/dev/shm")
MEMORY_NEEDED_BYTES = 2 << 30
STOP_TIMEOUT_S = 30
LOG_TAIL_LINES = 30

# Leads the children's process group and waits for the end of its input, which comes however this program ends,
# SIGKILL included. It then steps out of the group to kill it.
JANITOR = """read -r _; setsid sh -c 'kill -KILL "-$1"; sleep 1; rm -rf "$2"' - $$ "$1" & wait"""


class ProcessError(Exception):
    pass


def free_port() -> int:
    while True:
        port = random.SystemRandom().choice(PORTS)
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        return port


class Process:
    """A running program whose output goes to a file."""

    def __init__(self, child: "subprocess.Popen[bytes]", log_path: Path) -> None:
        self.child = child
        self.pid = child.pid
        self.log_path = log_path

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def is_running(self) -> bool:
        return self.child.poll() is None

    def exit_error(self) -> ProcessError:
        name = self.log_path.stem.rpartition("-")[0]
        tail = "\n".join(self.log().splitlines()[-LOG_TAIL_LINES:])
        return ProcessError(f"{name} exited with status {self.child.returncode}:\n{tail}")

    def wait_until(self, probe: Callable[[], T | None], what: str, timeout_s: float = 120) -> T:
        """Like wait_for, but fails at once, with the end of the log, if the program exits."""

        def probe_while_running() -> T | None:
            was_running = self.is_running()
            result = probe()
            if not result and not was_running:
                raise self.exit_error()
            return result

        return wait_for(probe_while_running, what, timeout_s)

    def stop(self, stop_signal: signal.Signals = signal.SIGTERM) -> int:
        """Returns the exit status, which is negative after death by a signal."""
        self.child.send_signal(stop_signal)
        try:
            return self.child.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self) -> int:
        self.child.kill()
        return self.child.wait()

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        if total_ns := sum(int(path.read_text().split()[0]) for path in threads):
            return total_ns / 1e9
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")  # Coarser, for kernels without schedstat.

    def peak_memory_bytes(self) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024


class Supervisor:
    """Owns a private folder, in memory where there is room, and the processes started through it."""

    def __init__(self) -> None:
        in_memory = os.access(MEMORY_FOLDER, os.W_OK) and shutil.disk_usage(MEMORY_FOLDER).free > MEMORY_NEEDED_BYTES
        self.folder = Path(tempfile.mkdtemp(prefix="muster-sandbox-", dir=MEMORY_FOLDER if in_memory else None))
        self.processes: list[Process] = []
        self._janitor = subprocess.Popen(
            ["sh", "-c", JANITOR, "janitor", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def start(self, command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Process:
        log_path = self.folder / f"{Path(command[0]).name}-{len(self.processes)}.log"
        with log_path.open("wb") as log:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **(environment or {})},
                process_group=self._janitor.pid,
            )
        self.processes.append(Process(child, log_path))
        return self.processes[-1]

    def close(self) -> None:
        for process in reversed(self.processes):
            process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
        if self._janitor.returncode is None:
            os.killpg(self._janitor.pid, signal.SIGKILL)
            self._janitor.communicate()
