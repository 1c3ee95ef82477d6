"""What the end-to-end benchmarks share. Times and counts come from the API server's audit log, not from a watch."""

import sys
import time

from sandbox import objects
from sandbox.audit import Write
from sandbox.client import Object
from sandbox.cluster import Sandbox
from sandbox.processes import Process

GPUS_PER_NODE = 8
GANG_SIZE = 32
# The same pods serve every contender, so Muster is told to answer to the stock scheduler's name.
SCHEDULER_NAME = "default-scheduler"
QUIET_S = 1.5
LONGEST_RUN_S = 1800


def progress(message: str) -> None:
    print(f"[{time.strftime('%H:%M:%S')}] {message}", file=sys.stderr, flush=True)


def gpu_nodes(count: int, prefix: str = "node") -> list[Object]:
    return [objects.gpu_node(f"{prefix}-{index}", GPUS_PER_NODE) for index in range(count)]


def gpu_gang(name: str, size: int = GANG_SIZE) -> list[Object]:
    return objects.gang(name, size, cpu=4, memory="16Gi", gpus=1, schedulerName=SCHEDULER_NAME)


def gpu_gangs(count: int, prefix: str = "gang") -> list[Object]:
    return [item for index in range(count) for item in gpu_gang(f"{prefix}-{index}")]


def is_binding(write: Write) -> bool:
    return write.resource == "pods/binding" and write.code == 201


def wait_for_bindings(sandbox: Sandbox, scheduler: Process, mark: int, count: int) -> None:
    """Reads only what the log has gained, and does not parse it, because the scheduler needs the CPU."""
    seen, unfinished = 0, b""
    with sandbox.audit.path.open("rb") as log:
        log.seek(mark)

        def enough() -> bool:
            nonlocal seen, unfinished
            *lines, unfinished = (unfinished + log.read()).split(b"\n")
            seen += sum(b'"subresource":"binding"' in line and b'"code":201' in line for line in lines)
            return seen >= count

        scheduler.wait_until(enough, f"{count} bindings", LONGEST_RUN_S)


def wait_until_writes_stop(sandbox: Sandbox, quiet_s: float = QUIET_S) -> None:
    deadline = time.monotonic() + LONGEST_RUN_S
    mark = -1
    while mark != (mark := sandbox.audit.mark()):
        if time.monotonic() > deadline:
            raise TimeoutError("the writes never stopped")
        time.sleep(quiet_s)
