"""Muster as it is installed: by `make install`, from the .deb, and as the files of the container image."""

import gzip
import json
import os
import re
import shutil
import subprocess

import pytest

from sandbox.cluster import MUSTER_NAMESPACE, REPOSITORY
from sandbox.objects import gang, node


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make(*arguments):
    return run("make", "-C", REPOSITORY, *arguments, env={**os.environ, "MAKEFLAGS": ""})


def make_install(folder):
    make("install", f"PREFIX={folder}")
    return folder


def unpack_deb(folder):
    make("package", f"PACKAGE_FOLDER={folder}")
    [package] = folder.glob("muster_*.deb")
    assert "libglib2.0" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, folder / "root")
    assert (folder / "root/usr/share/zsh/vendor-completions/_muster").is_file()
    return folder / "root" / "usr"


def check_manual(prefix):
    page = gzip.decompress((prefix / "share/man/man1/muster.1.gz").read_bytes()).decode()
    assert run("mandoc", "-T", "lint", "-W", "error", input=page) == ""
    text = re.sub(".\b", "", run("mandoc", "-T", "ascii", input=page))
    for command in ("run", "plan", "simulate"):
        assert f"muster {command}" in text
        flags = re.findall(r"--[a-z-]+", run(prefix / "bin/muster", command, "--help"))
        assert [flag for flag in flags if flag not in text] == []


def test_installed_copies_work_outside_the_checkout(cluster, tmp_path, monkeypatch):
    """One test for both, because two builds must not run in one folder at once."""
    monkeypatch.chdir(tmp_path)
    cluster.create(node("n"))
    for index, install in enumerate([make_install, unpack_deb]):
        prefix = install(tmp_path / install.__name__)
        program, examples = prefix / "bin/muster", prefix / "share/muster/examples"
        assert len(json.loads(run(program, "plan", "-f", examples / "demo", "-o", "json"))["bindings"]) == 3
        replay = ["--generate=50", "--config", examples / "config/easy.yaml", "-o", "json"]
        assert json.loads(run(program, "simulate", *replay))["jobs"] == 50
        assert run(prefix / "bin/kubectl-muster", "version") == run(program, "version")
        assert (prefix / "share/bash-completion/completions/muster").is_file()
        check_manual(prefix)

        muster = cluster.start_muster(program=program)
        cluster.create(gang(f"g{index}", 2))
        cluster.wait_bound(f"g{index}", 2)
        assert muster.stop() == 0


@pytest.fixture
def image(tmp_path):
    """The image's files, and the command that runs its entry point among them as its user."""
    dockerfile = (REPOSITORY / "Dockerfile").read_text()
    assert "packaging/image-root.sh build/muster /image" in dockerfile
    user = re.search(r"^USER (\S+)", dockerfile, re.MULTILINE)[1]
    entry_point = json.loads(re.search(r"^ENTRYPOINT (.*)", dockerfile, re.MULTILINE)[1])
    root = tmp_path / "image"
    run(REPOSITORY / "packaging/image-root.sh", REPOSITORY / "build/muster", root)
    if os.geteuid() == 0:
        return root, ["chroot", f"--userspec={user}", root, *entry_point]
    return root, ["unshare", f"--map-user={user.partition(':')[0]}", f"--root={root}", *entry_point]


def test_the_image_reads_utf16(image):
    root, command = image
    (root / "gang.json").write_text(json.dumps([node("n"), *gang("g", 2)]), encoding="utf-16")
    run("chmod", "-R", "a+rX", root)
    assert "2 to bind" in run(*command, "plan", "-f", "/gang.json")


def test_the_image_schedules_with_in_cluster_credentials(cluster, image):
    root, command = image
    assert not list(root.rglob("sh"))
    secrets = root / "var/run/secrets/kubernetes.io/serviceaccount"
    secrets.mkdir(parents=True)
    (secrets / "token").write_text(cluster.sandbox.token())
    (secrets / "namespace").write_text(MUSTER_NAMESPACE)
    shutil.copy(cluster.sandbox.authority.root.certificate, secrets / "ca.crt")
    run("chmod", "-R", "a+rX", root)
    service = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.sandbox.port)}

    arguments = ["run", "--listen=127.0.0.1:0", "--leader-elect=true"]
    muster = cluster.sandbox.supervisor.start([*command, *arguments], {**service, "KUBECONFIG": ""})
    cluster.create(node("n"), gang("g", 2))
    muster.wait_until(lambda: len(cluster.bound("g")) == 2, "the gang to be bound")
    assert muster.stop() == 0
