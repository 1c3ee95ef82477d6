"""Finds the programs that apt-get cannot simply install, and installs the missing ones into a cache folder."""

import contextlib
import fcntl
import hashlib
import io
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

KUBERNETES_VERSION = "1.34.3"
DOWNLOAD_TIMEOUT_S = 60
GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class InstallError(Exception):
    pass


@dataclass(frozen=True)
class Source:
    """Where a program comes from. The addresses may hold {name}, {arch} (as Go spells it) and {machine}."""

    conda_package: str | None
    release_url: str
    checksums_url: str
    debian_packages: tuple[str, ...] = ()  # Unpacked and not installed, since that would start a service.


def _kubernetes(package: str) -> Source:
    url = f"https://dl.k8s.io/release/v{KUBERNETES_VERSION}/bin/linux/{{arch}}/{{name}}"
    return Source(f"{package}={KUBERNETES_VERSION}", url, url + ".sha256")


_ETCD = "https://github.com/etcd-io/etcd/releases/download/v3.5.21/"
_HELM = "https://get.helm.sh/helm-v4.2.0-linux-{arch}.tar.gz"
_PROMETHEUS = "https://github.com/prometheus/prometheus/releases/download/v2.42.0/"
_RUFF = "https://github.com/astral-sh/ruff/releases/download/0.16.9/ruff-{machine}-unknown-linux-gnu.tar.gz"

SOURCES = {
    "etcd": Source("etcd", _ETCD + "etcd-v3.5.21-linux-{arch}.tar.gz", _ETCD + "SHA256SUMS"),
    "kube-apiserver": _kubernetes("kubernetes-server"),
    "kube-controller-manager": _kubernetes("kubernetes-server"),
    "kube-scheduler": _kubernetes("kubernetes-server"),
    "kubectl": _kubernetes("kubernetes-client"),
    "helm": Source("kubernetes-helm=4.2.0", _HELM, _HELM + ".sha256sum"),
    "promtool": Source(
        None,
        _PROMETHEUS + "prometheus-2.42.0.linux-{arch}.tar.gz",
        _PROMETHEUS + "sha256sums.txt",
        debian_packages=("promtool", "prometheus"),
    ),
    "ruff": Source("ruff=0.16.9", _RUFF, _RUFF + ".sha256"),
}


def cache_folder() -> Path:
    if chosen := os.environ.get("MUSTER_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "muster"


def find(name: str) -> Path | None:
    folders = [os.environ.get("KUBEBUILDER_ASSETS"), os.environ.get("PATH"), str(cache_folder() / "bin")]
    found = shutil.which(name, path=os.pathsep.join(filter(None, folders)))
    return Path(found).absolute() if found else None


@contextlib.contextmanager
def _cache_locked() -> Iterator[None]:
    """Parallel test runners may all miss the same program."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with (cache_folder() / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def require(name: str) -> Path:
    """The path of a program, which is installed first if need be."""
    if found := find(name):
        return found
    target = cache_folder() / "bin" / name
    with _cache_locked():
        target.parent.mkdir(exist_ok=True)
        source = SOURCES[name]
        if not (target.exists() or _install_with_conda(source, target) or _unpack_from_debian(source, target)):
            install_release(source, target)
    return target


def require_environment(*packages: str) -> Path:
    """The folder of a conda environment, for programs that need more than one file. It is made first if need be."""
    with _cache_locked():
        prefix = _conda_environment(packages)
    if not prefix:
        raise InstallError(f"cannot install {' and '.join(packages)}: that takes micromamba, mamba or conda")
    return prefix


def require_npm_package(package: str) -> Path:
    """The folder with the files of NAME@VERSION, which npm fetches first if need be. None of its scripts is run."""
    target = cache_folder() / "npm" / package
    with _cache_locked():
        if target.exists():
            return target
        _say(f"Fetching {package} with npm into {target}")
        target.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
            subprocess.run(["npm", "pack", "--silent", package], cwd=folder, stdout=subprocess.DEVNULL, check=True)
            subprocess.run(["tar", "-xf", next(Path(folder).glob("*.tgz"))], cwd=folder, check=True)
            Path(folder, "package").replace(target)
    return target


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _conda_environment(packages: Sequence[str], *options: str) -> Path | None:
    """The folder in the cache that has these packages of conda-forge; None if they cannot be installed."""
    prefix = cache_folder() / "conda" / "-".join(packages).replace("=", "-")
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if not conda:
        return None
    _say(f"Installing {' and '.join(packages)} from conda-forge into {prefix}")
    shutil.rmtree(prefix, ignore_errors=True)
    options = ("--yes", "--quiet", *options, "--override-channels", "--channel", "conda-forge")
    command = [str(conda), "create", *options, "--prefix", str(prefix), *packages]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        _say(f"{conda} failed:\n{result.stdout}{result.stderr}")
        return None
    complete.touch()
    return prefix


def _install_with_conda(source: Source, target: Path) -> bool:
    # These programs need only the system's C library; their packages would also bring Python and a kubelet.
    prefix = _conda_environment([source.conda_package], "--no-deps") if source.conda_package else None
    if not prefix:
        return False
    target.unlink(missing_ok=True)
    target.symlink_to(prefix / "bin" / target.name)
    return target.exists()


def _unpack_from_debian(source: Source, target: Path) -> bool:
    for package in source.debian_packages if shutil.which("apt-get") else ():
        with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
            subprocess.run(["apt-get", "download", package], cwd=folder, capture_output=True, check=False)
            for archive in Path(folder).glob("*.deb"):
                subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
                if (program := Path(folder, "usr", "bin", target.name)).is_file():
                    _say(f"Taking {target.name} from {archive.name} into {target.parent}")
                    program.replace(target)
                    return True
    return False


def _download(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=DOWNLOAD_TIMEOUT_S) as response:
            return bytes(response.read())
    except OSError as error:
        raise InstallError(f"cannot download {url}: {error}") from error


def _published_checksum(listing: str, file_name: str) -> str | None:
    """Reads sha256sum's format, or a checksum that stands alone."""
    for line in filter(str.strip, listing.splitlines()):
        checksum, *names = line.split()
        if not names or names[0].lstrip("*") == file_name:
            return checksum
    return None


def _extract(archive: bytes, name: str) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            if Path(member.name).name == name and (file := tar.extractfile(member)):
                return file.read()
    raise InstallError(f"the release archive holds no {name}")


def install_release(source: Source, target: Path) -> None:
    """Downloads the makers' own build of `target`, and keeps it only if it has their published checksum."""
    machine = platform.machine()
    fields = {"name": target.name, "machine": machine, "arch": GO_ARCHITECTURES.get(machine, machine)}
    url = source.release_url.format(**fields)
    _say(f"Downloading {url} into {target.parent}")
    listing = _download(source.checksums_url.format(**fields)).decode(errors="replace")
    content = _download(url)
    if hashlib.sha256(content).hexdigest() != _published_checksum(listing, url.rpartition("/")[2]):
        raise InstallError(f"{url} does not have its published SHA-256 checksum")
    partial = target.with_suffix(".partial")
    partial.write_bytes(_extract(content, target.name) if url.endswith(".tar.gz") else content)
    partial.chmod(0o755)
    partial.replace(target)


def main() -> None:
    """Prints the path of each program named on the command line."""
    try:
        for name in sys.argv[1:]:
            print(require(name))
    except InstallError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
