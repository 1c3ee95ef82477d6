"""The API server's own record of every write, for tests and benchmarks that count them."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sandbox.client import Object

WRITE_VERBS = ["create", "update", "patch", "delete", "deletecollection"]


@dataclass(frozen=True)
class Write:
    user: str
    verb: str
    api_version: str
    resource: str  # With its subresource: "pods/binding".
    namespace: str
    name: str
    code: int
    received: str  # RFC 3339 with microseconds, so that text order is time order.
    answered_s: float  # On the clock of time.time().
    body: Object | None  # Kept only for service accounts.


class AuditLog:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "audit.log"
        self._policy_path = folder / "audit-policy.json"
        self.path.touch()
        rules = [
            {"level": "None", "users": ["system:apiserver"]},
            {"level": "Request", "verbs": WRITE_VERBS, "userGroups": ["system:serviceaccounts"]},
            {"level": "Metadata", "verbs": WRITE_VERBS},
        ]
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": rules}
        self._policy_path.write_text(json.dumps(policy))

    def server_flags(self) -> list[str]:
        return [
            f"--audit-policy-file={self._policy_path}",
            f"--audit-log-path={self.path}",
            "--audit-log-maxsize=100000",  # In megabytes: a rotation would invalidate the marks.
        ]

    def mark(self) -> int:
        """The present moment, to pass to `since`."""
        return self.path.stat().st_size

    def since(self, mark: int) -> list[Write]:
        """The writes answered after `mark`, refused ones too, in the order of their answers."""
        with self.path.open("rb") as log:
            log.seek(mark)
            entries = [json.loads(line) for line in log if line.startswith(b'{"kind":"Event"') and line[-1:] == b"\n"]
        return [_write(entry) for entry in entries if "objectRef" in entry]


def _write(entry: Object) -> Write:
    target = entry["objectRef"]
    return Write(
        user=entry["user"].get("username", ""),
        verb=entry["verb"],
        api_version="/".join(filter(None, [target.get("apiGroup"), target.get("apiVersion")])),
        resource="/".join(filter(None, [target.get("resource"), target.get("subresource")])),
        namespace=target.get("namespace", ""),
        name=target.get("name", ""),
        code=entry.get("responseStatus", {}).get("code", 0),
        received=entry["requestReceivedTimestamp"],
        answered_s=datetime.fromisoformat(entry["stageTimestamp"]).timestamp(),
        body=entry.get("requestObject"),
    )
