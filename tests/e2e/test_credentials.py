"""How `muster run` finds its server, trusts it, and proves who it is."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox.certificates import Authority
from sandbox.objects import node, pod
from support.faults import BINDING, Tunnel

ACCOUNT = "system:serviceaccount:muster-system:muster"
EXEC_API = "client.authentication.k8s.io/v1"
# Prints the status that the file named by its argument holds, and keeps a line about each run beside it.
PLUGIN = """
import json, os, sys
info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
print(json.dumps([os.environ["GREETING"], info["spec"]]), file=open(sys.argv[1] + ".runs", "a"))
print(json.dumps({"kind": "ExecCredential", "apiVersion": info["apiVersion"], "status": json.load(open(sys.argv[1]))}))
"""


def plugin(status_path):
    return {
        "apiVersion": EXEC_API,
        "command": sys.executable,
        "args": ["-c", PLUGIN, str(status_path)],
        "env": [{"name": "GREETING", "value": "hello"}],
        "interactiveMode": "Never",
        "provideClusterInfo": True,
    }


def with_cluster(kubeconfig, **fields):
    config = json.loads(kubeconfig.read_text())
    config["clusters"][0]["cluster"].update({key.replace("_", "-"): value for key, value in fields.items()})
    kubeconfig.write_text(json.dumps(config))
    return kubeconfig


def assert_schedules(cluster, name="p"):
    cluster.create(node(name), pod(name))
    cluster.wait_node(name)


@pytest.mark.parametrize("method", ["certificate", "plugin certificate", "impersonation"])
def test_each_way_to_prove_who_we_are(cluster, tmp_path, method):
    pair = cluster.sandbox.authority.issue_client(ACCOUNT)
    status = {"clientCertificateData": pair.certificate.read_text(), "clientKeyData": pair.key.read_text()}
    (tmp_path / "status").write_text(json.dumps(status))
    users = {
        "certificate": {"client-certificate": pair.certificate.name, "client-key": pair.key.name},
        "plugin certificate": {"exec": plugin(tmp_path / "status")},
        "impersonation": {"token": cluster.sandbox.admin_token, "as": ACCOUNT},
    }
    cluster.start_muster(kubeconfig=cluster.sandbox.write_kubeconfig("method", users[method]))
    assert_schedules(cluster)


def test_impersonation_gives_up_our_own_rights(cluster):
    user = {"token": cluster.sandbox.admin_token, "as": "nobody", "as-groups": ["a", "b"]}
    muster = cluster.start_muster(kubeconfig=cluster.sandbox.write_kubeconfig("nobody", user), wait=False)
    muster.wait_for_log('missing permission: .*User "nobody" cannot list resource "pods"')


@pytest.mark.parametrize("source", ["file", "plugin"])
def test_a_refused_token_is_replaced_and_none_is_logged(cluster, proxy, tmp_path, source):
    path = tmp_path / "secret"
    old, new = cluster.sandbox.token(), cluster.sandbox.token()

    def rotate(token):
        (tmp_path / "next").write_text(f"{token}\n" if source == "file" else json.dumps({"token": token}))
        (tmp_path / "next").replace(path)

    def expire(exchange, _):
        if exchange.headers["Authorization"].endswith(old):
            exchange.headers.replace_header("Authorization", "Bearer expired")
        exchange.forward()

    rotate(old)
    user = {"tokenFile": str(path)} if source == "file" else {"exec": plugin(path)}
    muster = cluster.start_muster("--log-level=debug", kubeconfig=proxy.write_kubeconfig(user))
    rotate(new)
    proxy.inject(BINDING, expire)
    assert_schedules(cluster)

    assert [request.token for request in proxy.seen(BINDING)] == [old, new]
    assert old not in muster.log()
    assert new not in muster.log()
    if source == "plugin":
        first, _ = map(json.loads, Path(f"{path}.runs").read_text().splitlines())
        assert first[0] == "hello"
        assert first[1]["interactive"] is False
        assert first[1]["cluster"]["server"] == proxy.url


def test_a_plugin_that_hangs_does_not_block_the_loop(cluster):
    hanging = {"apiVersion": EXEC_API, "command": "sleep", "args": ["100"], "interactiveMode": "Never"}
    muster = cluster.start_muster(kubeconfig=cluster.sandbox.write_kubeconfig("hang", {"exec": hanging}), wait=False)
    assert muster.get("/healthz")[0] == 200
    assert muster.get("/readyz")[0] == 503
    assert muster.stop() == 0


def test_a_failing_plugin_is_named_without_its_output(cluster):
    failing = {"apiVersion": EXEC_API, "command": "echo", "args": ["s3cret"], "interactiveMode": "Never"}
    muster = cluster.start_muster(kubeconfig=cluster.sandbox.write_kubeconfig("fail", {"exec": failing}), wait=False)
    muster.wait_for_log("the credential plugin echo failed: it did not print an ExecCredential")
    assert "s3cret" not in muster.log()


def test_a_server_of_another_authority_gets_no_request_until_the_authority_is_rotated(cluster, proxy, tmp_path):
    trusted = Authority(tmp_path).root.certificate
    kubeconfig = with_cluster(proxy.kubeconfig, certificate_authority=str(trusted), certificate_authority_data="")
    muster = cluster.start_muster(kubeconfig=kubeconfig, wait=False)
    muster.wait_for_log("SSL certificate problem")
    assert not proxy.requests

    trusted.write_bytes(cluster.sandbox.authority.root.certificate.read_bytes())
    muster.wait_ready()


def test_the_server_name_is_verified(cluster):
    def start(name):
        kubeconfig = cluster.sandbox.write_kubeconfig(name, {"token": cluster.sandbox.token()})
        return cluster.start_muster(kubeconfig=with_cluster(kubeconfig, tls_server_name=name), wait=False)

    start("other.invalid").wait_for_log("no alternative certificate subject name matches")
    start("localhost").wait_ready()


@pytest.fixture(scope="module")
def resolver(tmp_path_factory):
    """The environment in which Muster's DNS is support/resolver.c."""
    library = tmp_path_factory.mktemp("resolver") / "resolver.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).parent / "support/resolver.c"], check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def kubeconfig_for_host(cluster, host):
    kubeconfig = cluster.sandbox.write_kubeconfig(host, {"token": cluster.sandbox.token()})
    return with_cluster(kubeconfig, server=f"https://{host}:{cluster.sandbox.port}", tls_server_name="localhost")


def test_slow_dns_does_not_block_the_loop(cluster, resolver):
    """The requests for a short lease are the first to be given up."""
    flags = ["--leader-elect=true", "--leader-elect-lease-duration=2s"]
    kubeconfig = kubeconfig_for_host(cluster, "slow.test")
    muster = cluster.start_muster(*flags, kubeconfig=kubeconfig, environment={**resolver, "NO_PROXY": "*"}, wait=False)
    muster.wait_for_log("Resolving timed out")
    assert muster.get("/healthz")[0] == 200
    assert muster.stop() == 0


@pytest.mark.parametrize(
    ("variable", "exempt", "is_proxied"),
    [("HTTPS_PROXY", "localhost", True), ("HTTPS_PROXY", "*.test:{port}", False), ("ALL_PROXY", "", False)],
)
def test_the_environment_chooses_a_proxy_as_for_kubectl(cluster, resolver, variable, exempt, is_proxied):
    port = cluster.sandbox.port
    with Tunnel(cluster.sandbox) as tunnel:
        environment = {**resolver, "HTTPS_PROXY": "", "https_proxy": "", "no_proxy": ""}
        environment |= {variable: tunnel.url.replace("https", "http"), "NO_PROXY": exempt.format(port=port)}
        cluster.start_muster(kubeconfig=kubeconfig_for_host(cluster, "api.test"), environment=environment)
        assert tunnel.targets == ({f"api.test:{port}"} if is_proxied else set())
