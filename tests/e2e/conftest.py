import pytest

from sandbox.cluster import Sandbox
from support.baseline import Baseline
from support.cluster import Cluster


@pytest.fixture(scope="session")
def baseline():
    with Sandbox(audit=True) as sandbox:
        yield Baseline(sandbox)


@pytest.fixture
def cluster(baseline):
    """An empty cluster with Muster's CRDs and roles. Each test runner has one sandbox, cleaned between tests."""
    baseline.restore()
    cluster = Cluster(baseline.sandbox)
    yield cluster
    cluster.close()


@pytest.fixture
def muster(cluster):
    """`muster run` with its default flags, in step with the cluster."""
    return cluster.start_muster()
