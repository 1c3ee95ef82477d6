import pytest

from sandbox.cluster import Sandbox
from support.baseline import Baseline
from support.browser import Chromium, Firefox
from support.cluster import Cluster
from support.faults import Proxy, Relay
from support.jitter import jitter


@pytest.fixture(scope="session")
def baseline():
    with Sandbox(audit=True) as sandbox:
        yield Baseline(sandbox)


@pytest.fixture
def cluster(baseline):
    """An empty cluster with Muster's CRDs and roles. Each test runner has one sandbox, cleaned between tests."""
    baseline.restore()
    cluster = Cluster(baseline.sandbox)
    with jitter(cluster):
        yield cluster
    cluster.close()


@pytest.fixture
def muster(cluster):
    """`muster run` with its default flags, in step with the cluster."""
    return cluster.start_muster()


@pytest.fixture
def proxy(cluster):
    """For faults in chosen requests. Start Muster with `kubeconfig=proxy.kubeconfig`."""
    with Proxy(cluster.sandbox) as proxy:
        yield proxy


@pytest.fixture
def relay(cluster):
    """For faults in whole connections. Start Muster with `kubeconfig=relay.kubeconfig`."""
    with Relay(cluster.sandbox) as relay:
        yield relay


@pytest.fixture(scope="module", params=[Chromium, Firefox])
def browser(request):
    with request.param() as browser:
        yield browser
