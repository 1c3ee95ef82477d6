"""The sandbox itself: etcd, kube-apiserver and, on request, Kubernetes' other control plane programs."""

import base64
import http.client
import json
import secrets
import shutil
import subprocess
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path

from sandbox import programs
from sandbox.audit import AuditLog
from sandbox.certificates import Authority
from sandbox.client import ApiError, Client, Object, ignoring
from sandbox.objects import condition
from sandbox.processes import LOOPBACK, Process, ProcessError, Supervisor, free_port
from sandbox.waiting import wait_for

REPOSITORY = Path(__file__).resolve().parents[2]
CRDS = REPOSITORY / "deploy" / "crds"
MANIFEST = REPOSITORY / "deploy" / "muster.yaml"
MUSTER_NAMESPACE = "muster-system"
CRD = "apiextensions.k8s.io/v1/CustomResourceDefinition"

START_ATTEMPTS = 3
TOKEN_LIFETIME_S = 30 * 24 * 3600
CLIENT_LIMIT_PER_S = 5000
# Spends memory to save the garbage collector's CPU time.
GO_ENVIRONMENT = {"GOGC": "400"}
# Each of these waits for a controller that may not be running.
DISABLED_ADMISSION = ["ServiceAccount", "TaintNodesByCondition", "StorageObjectInUseProtection"]
# Not the node controllers, which would find that simulated nodes send no heartbeats and evict their pods.
CONTROLLERS = [
    "garbagecollector",
    "namespace",
    "job",
    "deployment",
    "replicaset",
    "statefulset",
    "disruption",
    "persistentvolume-binder",
    "clusterrole-aggregation",
    "resourceclaim-controller",
    "device-taint-eviction-controller",
]
# What Kubernetes 1.36 turns on for devices.
DEVICE_GATES = [
    "DRAPartitionableDevices",
    "DRAConsumableCapacity",
    "DRADeviceTaints",
    "DRADeviceBindingConditions",
    "DRAExtendedResource",
]
GATES_FLAG = f"--feature-gates={','.join(f'{gate}=true' for gate in DEVICE_GATES)}"


class Sandbox:
    """A context manager. `api` is an administrator's client, and `kubeconfig` is the same for other programs."""

    def __init__(self, *, audit: bool = False, install: bool = True, server_flags: Sequence[str] = ()) -> None:
        """With `install`, the cluster gets Muster's CRDs, roles and service account."""
        self._etcd_program, self._server_program = programs.require("etcd"), programs.require("kube-apiserver")
        self.supervisor = Supervisor()
        self.folder = self.supervisor.folder
        try:
            self.authority = Authority(self.folder)
            self.audit = AuditLog(self.folder)
            self.admin_token = secrets.token_hex()
            self._server_flags = [*self._identity_flags(), *(self.audit.server_flags() if audit else []), *server_flags]
            self._start_on_free_ports()
            self.kubeconfig = self.write_kubeconfig("admin", {"token": self.admin_token})
            if install:
                self.install_crds(CRDS)
                self.kubectl("apply", "--server-side", "-f", MANIFEST, "-l", "app.kubernetes.io/component=access")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.supervisor.close()

    def _identity_flags(self) -> list[str]:
        tokens = self.folder / "tokens.csv"
        tokens.write_text(f"{self.admin_token},admin,admin,system:masters\n")
        self.serving = self.authority.issue_server("kube-apiserver")
        signing = self.authority.issue_server("service-accounts")
        return [
            f"--token-auth-file={tokens}",
            f"--client-ca-file={self.authority.root.certificate}",
            f"--service-account-key-file={signing.certificate}",
            f"--service-account-signing-key-file={signing.key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--authorization-mode=RBAC",
        ]

    def _serving_flags(self, port: int) -> list[str]:
        return [
            f"--bind-address={LOOPBACK}",
            f"--secure-port={port}",
            f"--tls-cert-file={self.serving.certificate}",
            f"--tls-private-key-file={self.serving.key}",
        ]

    def _start_on_free_ports(self) -> None:
        """Another program can take a port between our probing it and the server's listening on it."""
        for attempts_left in reversed(range(START_ATTEMPTS)):
            self.port = free_port()
            self.url = f"https://{LOOPBACK}:{self.port}"
            self.api = self.client(self.admin_token)
            self._data_folder = self.folder / f"etcd-{self.port}"
            self._start_etcd()
            try:
                self.start_api_server()
            except ProcessError:
                self.etcd.kill()
                if not attempts_left:
                    raise
            else:
                return

    def _start_etcd(self) -> None:
        self.etcd_url, peer_url = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
        flags = [
            f"--data-dir={self._data_folder}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
        ]
        self.etcd = self.supervisor.start([self._etcd_program, *flags], GO_ENVIRONMENT)

    def start_api_server(self) -> None:
        flags = [
            f"--etcd-servers={self.etcd_url}",
            f"--advertise-address={LOOPBACK}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--disable-admission-plugins={','.join(DISABLED_ADMISSION)}",
            GATES_FLAG,
            "--runtime-config=resource.k8s.io/v1alpha3=true",  # For DeviceTaintRule.
            *self._serving_flags(self.port),
            *self._server_flags,
        ]
        self.api_server = self.supervisor.start([self._server_program, *flags], GO_ENVIRONMENT)
        self.api_server.wait_until(lambda: _answers(self.api, "/readyz"), "kube-apiserver to be ready")
        self.api_server.wait_until(lambda: self.api.find("Namespace", "default"), "the default namespace")

    def stop_api_server(self) -> None:
        """As in a crash: connections break, and what etcd holds stays."""
        self.api_server.kill()

    def restart_api_server(self) -> None:
        self.stop_api_server()
        self.start_api_server()

    def save(self) -> None:
        """Keeps a copy of all that the cluster holds, and stops it. `rewind` starts it again."""
        self.stop_api_server()
        self.etcd.stop()
        shutil.copytree(self._data_folder, self.folder / "saved")

    def rewind(self) -> None:
        """Starts fresh servers on what was saved, which is much quicker than creating a large cluster again."""
        self.stop_api_server()
        self.etcd.kill()
        shutil.rmtree(self._data_folder)
        shutil.copytree(self.folder / "saved", self._data_folder)
        self._start_etcd()
        self.start_api_server()

    def start_controller_manager(self, controllers: Sequence[str] = CONTROLLERS) -> Process:
        """Returns at once: controllers catch up with whatever happened while they were starting."""
        flags = [f"--controllers={','.join(controllers)}", "--secure-port=0", "--pvclaimbinder-sync-period=1s"]
        return self._start_component("kube-controller-manager", flags)

    def start_kube_scheduler(self, *more_flags: str) -> tuple[Process, Client]:
        """The stock scheduler, for pods of `default-scheduler`, and a client for its /metrics."""
        port = free_port()
        flags = [*self._serving_flags(port), "--authorization-always-allow-paths=/metrics,/readyz", *more_flags]
        return self._start_component("kube-scheduler", flags), Client(port, self.authority.root.certificate, "")

    def _start_component(self, name: str, flags: Sequence[str]) -> Process:
        common = [
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            GATES_FLAG,
            f"--kube-api-qps={CLIENT_LIMIT_PER_S}",
            f"--kube-api-burst={CLIENT_LIMIT_PER_S}",
        ]
        return self.supervisor.start([programs.require(name), *common, *flags])

    def client(self, token: str) -> Client:
        return Client(self.port, self.authority.root.certificate, token)

    def token(self, account: str = "muster", namespace: str = MUSTER_NAMESPACE) -> str:
        path = self.api.resource("ServiceAccount").path(namespace, f"{account}/token")
        return str(self.api.request("POST", path, {"spec": {"expirationSeconds": TOKEN_LIFETIME_S}})["status"]["token"])

    def write_kubeconfig(self, name: str, user: Object, namespace: str = "default", server: str = "") -> Path:
        authority = base64.b64encode(self.authority.root.certificate.read_bytes()).decode()
        cluster = {"server": server or self.url, "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": name, "namespace": namespace}}],
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(config, indent=2))
        return path

    def account_kubeconfig(self, account: str = "muster", namespace: str = MUSTER_NAMESPACE) -> Path:
        path = self.folder / f"{account}.{namespace}.kubeconfig"
        if path.exists() and (account, namespace) == ("muster", MUSTER_NAMESPACE):
            return path  # Another replica may be reading it.
        return self.write_kubeconfig(path.stem, {"token": self.token(account, namespace)}, namespace)

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        own_files = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/kubectl"]
        command = [str(programs.require("kubectl")), *own_files, *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise ProcessError(f"kubectl {' '.join(map(str, arguments))}: {result.stderr}")
        return result.stdout

    def install_crds(self, path: Path) -> None:
        """Creates the objects of a file or folder, and returns when every CRD is served."""
        self.kubectl("create", "--validate=false", "-f", path)
        self.await_crds()

    def await_crds(self) -> None:
        for crd in self.api.items(CRD):
            self.await_crd(crd["metadata"]["name"])

    def await_crd(self, name: str) -> None:
        def backdate() -> Object | None:
            """The server holds each create for two seconds while a CRD is new, for the sake of its other replicas."""
            crd = self.api.get(CRD, name)
            established = condition(crd, "Established")
            if established and established["status"] == "True":
                established["lastTransitionTime"] = "2000-01-01T00:00:00Z"
                with ignoring(HTTPStatus.CONFLICT):
                    return self.api.request("PUT", self.api.resource(CRD).path(name=f"{name}/status"), crd)
            return None

        spec = wait_for(backdate, f"{name} to be established")["spec"]
        api_version, plural = f"{spec['group']}/{spec['versions'][0]['name']}", spec["names"]["plural"]
        wait_for(lambda: any(entry["name"] == plural for entry in self.api.discover(api_version)), f"{name} discovery")
        wait_for(lambda: _answers(self.api, f"/apis/{api_version}/{plural}?resourceVersion=0"), f"{name} to be listed")


def _answers(api: Client, path: str) -> bool:
    try:
        api.text(path)
    except (OSError, http.client.HTTPException, ApiError):
        return False
    return True
