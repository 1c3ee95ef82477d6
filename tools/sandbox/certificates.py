"""A certificate authority that lasts as long as one sandbox."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from sandbox.processes import LOOPBACK


class KeyPair(NamedTuple):
    certificate: Path
    key: Path


class Authority:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.root = self._create("ca", "/CN=muster-sandbox", "-addext", "keyUsage=critical,keyCertSign")

    def issue_server(self, name: str) -> KeyPair:
        return self._issue(name, f"/CN={name}", f"subjectAltName=IP:{LOOPBACK},DNS:localhost")

    def issue_client(self, user: str, *groups: str) -> KeyPair:
        subject = f"/CN={user}" + "".join(f"/O={group}" for group in groups)
        return self._issue(user.replace(":", "-"), subject, "extendedKeyUsage=clientAuth")

    def _issue(self, name: str, subject: str, extension: str) -> KeyPair:
        signer = ["-CA", str(self.root.certificate), "-CAkey", str(self.root.key)]
        return self._create(name, subject, *signer, "-addext", "basicConstraints=CA:FALSE", "-addext", extension)

    def _create(self, name: str, subject: str, *options: str) -> KeyPair:
        pair = KeyPair(self._folder / f"{name}.crt", self._folder / f"{name}.key")
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", str(pair.key)]
        command = ["openssl", "req", "-x509", "-days", "365", "-subj", subject, *key, "-out", str(pair.certificate)]
        subprocess.run([*command, *options], check=True, capture_output=True)
        return pair
