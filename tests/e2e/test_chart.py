"""The Helm chart and the plain manifest, rendered and installed."""

import subprocess

import pytest
import yaml

from sandbox import programs
from sandbox.client import ApiError
from sandbox.cluster import CRD, MANIFEST, MUSTER_NAMESPACE, REPOSITORY
from sandbox.objects import gang, members, namespace, node, nodes, pod, pod_group, priority_class
from support.baseline import remove_crd

CHART = REPOSITORY / "deploy" / "chart"
PODGROUPS, QUEUES = "podgroups.scheduling.volcano.sh", "queues.scheduling.volcano.sh"
# Not the names of the roles that the sandbox has already, so that only this release's own can be at work.
RELEASE, NAMESPACE = "trial", "gangs"


def helm(*arguments):
    return subprocess.run([programs.require("helm"), *arguments], capture_output=True, text=True, check=False)


def render(*options):
    result = helm("template", "muster", CHART, "--namespace", MUSTER_NAMESPACE, *options)
    assert result.returncode == 0, result.stderr
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(result.stdout) if item}


def arguments_of(deployment):
    return deployment["spec"]["template"]["spec"]["containers"][0]["args"]


class Release:
    def __init__(self, cluster):
        self.cluster = cluster
        cluster.create(namespace(NAMESPACE, {"pod-security.kubernetes.io/enforce": "restricted"}))

    def helm(self, verb, *arguments):
        result = helm(verb, RELEASE, *arguments, "-n", NAMESPACE, "--kubeconfig", self.cluster.sandbox.kubeconfig)
        assert result.returncode == 0, result.stderr

    def deployment(self):
        return self.cluster.api.get("Deployment", RELEASE, NAMESPACE)

    def start_replica(self):
        """As the Deployment would, but on loopback and with the service account's token in a kubeconfig."""
        verb, *flags = arguments_of(self.deployment())
        assert verb == "run"
        assert any(flag.startswith("--listen=:") for flag in flags), "a probe may come over IPv4 or IPv6"
        flags = [flag for flag in flags if not flag.startswith("--listen=")]
        self.cluster.wait_allowed(RELEASE, "list", "", "pods", NAMESPACE)
        muster = self.cluster.start_muster(
            *flags, kubeconfig=self.cluster.sandbox.account_kubeconfig(RELEASE, NAMESPACE)
        )
        container = self.deployment()["spec"]["template"]["spec"]["containers"][0]
        for probe in ("livenessProbe", "readinessProbe"):
            assert muster.get(container[probe]["httpGet"]["path"])[0] == 200
        return muster


@pytest.fixture
def release(cluster):
    return Release(cluster)


def test_the_plain_manifest_is_the_chart():
    rendered = subprocess.check_output([REPOSITORY / "tools" / "manifest.sh"], text=True)
    assert rendered == MANIFEST.read_text(), "run `make manifest`"
    kinds = {item["kind"] for item in yaml.safe_load_all(rendered)}
    assert kinds >= {"Deployment", "PodDisruptionBudget", "FlowSchema"}
    assert not [kind for kind in kinds if kind == "CustomResourceDefinition" or "Webhook" in kind]


def test_the_chart_passes_lint():
    result = helm("lint", "--strict", CHART)
    assert result.returncode == 0, result.stdout


def test_it_answers_only_to_muster_until_told_otherwise():
    def names(*options):
        arguments = arguments_of(render(*options)["Deployment", "muster"])
        return [argument.partition("=")[2] for argument in arguments if argument.startswith("--scheduler-name")]

    assert names() == ["muster"]
    assert names("--set", "schedulerNames={muster,volcano}") == ["muster", "volcano"]


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("replica=2", "replica"),
        ("replicas=many", "replicas"),
        ("schedulerNames={Not A Name}", "schedulerNames"),
        ("preemption=true,rbac.eviction=false", "rbac.eviction"),
    ],
)
def test_bad_values_are_refused(setting, named):
    result = helm("template", CHART, "--set", setting)
    assert result.returncode != 0
    assert named in result.stderr


def verbs_granted(objects):
    return {
        verb for item in objects.values() if is_bound(objects, item) for rule in item["rules"] for verb in rule["verbs"]
    }


def deletable(objects):
    rules = [rule for item in objects.values() if is_bound(objects, item) for rule in item["rules"]]
    return {name for rule in rules if {"delete", "deletecollection"} & set(rule["verbs"]) for name in rule["resources"]}


def is_bound(objects, role):
    return (f"{role['kind']}Binding", role["metadata"]["name"]) in objects


def test_roles_shrink_with_the_job():
    own = {"provisioningrequests", "podtemplates"}
    assert deletable(render()) == {"pods", *own}
    assert deletable(render("--set", "rbac.eviction=false")) == own
    assert verbs_granted(render("--set", "dryRun=true")) == {"get", "list", "watch"}


def test_optional_objects():
    assert ("ServiceMonitor", "muster") not in render()
    objects = render("--set", "serviceMonitor.create=true,serviceMonitor.labels.release=x,config.preemption=true")
    monitor, service = objects["ServiceMonitor", "muster"], objects["Service", "muster"]
    assert monitor["metadata"]["labels"]["release"] == "x"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert yaml.safe_load(objects["ConfigMap", "muster"]["data"]["config.yaml"]) == {"preemption": True}
    assert "--config=/etc/muster/config.yaml" in arguments_of(objects["Deployment", "muster"])


def test_the_plain_manifest_applies_and_its_pods_meet_the_restricted_profile(cluster):
    cluster.kubectl("apply", "--server-side", "-f", MANIFEST)
    template = cluster.api.get("Deployment", "muster", MUSTER_NAMESPACE)["spec"]["template"]
    metadata = {"name": "replica", "namespace": MUSTER_NAMESPACE}
    cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
    with pytest.raises(ApiError, match="violates PodSecurity"):
        cluster.create(pod("careless", namespace=MUSTER_NAMESPACE))


def test_only_missing_crds_are_created_and_none_is_changed_or_deleted(cluster, release):
    def crds():
        return {crd["metadata"]["name"]: (crd["metadata"]["uid"], crd["spec"]) for crd in cluster.api.items(CRD)}

    cluster.install_crd("volcano")
    remove_crd(cluster.api, QUEUES)
    volcanos = crds()[PODGROUPS]
    release.helm("install", CHART)
    assert crds()[PODGROUPS] == volcanos

    short_name = {"spec": {"names": {"shortNames": ["changed"]}}}
    cluster.api.patch(CRD, QUEUES, short_name)
    before = crds()
    for step in (["upgrade", CHART, "--set", "replicas=3"], ["rollback", "1"], ["uninstall"]):
        release.helm(*step)
        assert crds() == before, step


def local_volume(name, node_name):
    """A volume on one node, and a claim that will take it once a pod has been placed."""
    shared = {"storageClassName": "local", "accessModes": ["ReadWriteOnce"]}
    on_node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node_name]}]}
    place = {"local": {"path": "/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [on_node]}}}
    size = {"storage": "1Gi"}
    specs = {
        "PersistentVolume": {**shared, **place, "capacity": size},
        "PersistentVolumeClaim": {**shared, "resources": {"requests": size}},
    }
    storage_class = {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": "local"},
        "provisioner": "kubernetes.io/no-provisioner",
        "volumeBindingMode": "WaitForFirstConsumer",
    }
    objects = [
        {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec} for kind, spec in specs.items()
    ]
    return [storage_class, *objects]


def test_an_installed_release_schedules_binds_volumes_preempts_and_fails_over(cluster, release):
    for name in (PODGROUPS, QUEUES):
        remove_crd(cluster.api, name)
    release.helm("install", CHART, "--set", "preemption=true")
    for name in (PODGROUPS, QUEUES):
        cluster.sandbox.await_crd(name)
    cluster.start_kubelet()
    cluster.start_controllers("persistentvolume-binder")
    assert release.deployment()["spec"]["replicas"] == 2
    leader = release.start_replica()

    cluster.create(nodes(2, cpu=2), priority_class("high", 1000), pod("volcanos", schedulerName="volcano"))
    cluster.create(gang("low", 4))
    cluster.wait_status("low", phase="Running", running=4)
    release.start_replica()

    claim = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    cluster.create(local_volume("data", "node-1"), pod("reader", cpu=None, volumes=[claim]))
    assert cluster.wait_node("reader") == "node-1"
    assert cluster.api.get("PersistentVolumeClaim", "data")["spec"]["volumeName"] == "data"

    cluster.create(pod_group("high", 4, priorityClassName="high"), members("high", 4, priorityClassName="high"))
    cluster.wait_bound("high", 4)
    assert cluster.bound("low") == {}

    assert leader.stop() == 0
    cluster.create(node("added"), gang("after", 2))
    cluster.wait_bound("after", 2)
    assert "volcanos" not in cluster.bound()
    assert [write for write in cluster.writes() if write.code == 403] == []


def test_lease_requests_get_their_own_priority_level(cluster):
    def level(path):
        with cluster.sandbox.client(cluster.sandbox.token()).open(path) as response:
            return response.headers["X-Kubernetes-PF-PriorityLevel-UID"]

    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
    cluster.create({**lease, "metadata": {"name": "muster", "namespace": MUSTER_NAMESPACE}})
    protected = cluster.api.get("PriorityLevelConfiguration", "leader-election")["metadata"]["uid"]
    assert level(f"/apis/coordination.k8s.io/v1/namespaces/{MUSTER_NAMESPACE}/leases/muster") == protected
    assert level("/api/v1/pods") != protected
