"""One test's view of the shared sandbox."""

import itertools
import signal
from pathlib import Path

import yaml

from sandbox import objects
from sandbox.client import ignoring
from sandbox.cluster import CONTROLLERS, MUSTER_NAMESPACE
from sandbox.kubelet import Kubelet, set_phase
from sandbox.muster import Muster
from sandbox.objects import GROUP_NAME, condition
from sandbox.waiting import DEFAULT_TIMEOUT_S, wait_for
from support.baseline import remove_crd

TEST_CRDS = Path(__file__).parents[1] / "crds"
BARRIER = "barrier"
# A namespace that always exists and that tests have no other use for.
BARRIER_NAMESPACE = "kube-public"


def flatten(items):
    return [leaf for item in items for leaf in ([item] if isinstance(item, dict) else flatten(item))]


class Cluster:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.api = sandbox.api
        self.kubectl = sandbox.kubectl
        self.musters = []
        self.kubelet = None
        self._first_mark = self.mark()
        self._earlier_processes = len(sandbox.supervisor.processes)
        self._barriers = itertools.count()

    # Setting the scene

    def create(self, *items):
        """Objects and lists of objects, one after another. Returns them as stored."""
        return [self._create_one(item) for item in flatten(items)]

    def _create_one(self, item):
        created = self.api.create(item)
        if item["kind"] == "PriorityClass":  # Admission refuses its pods until a cache has it.
            probe = objects.pod("probe", priorityClassName=item["metadata"]["name"])

            def admitted():
                with ignoring(403):
                    return self.api.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", probe)

            wait_for(admitted, "a new priority class to be known")
        return created

    def install_crd(self, name, status_subresource=False):
        """One of tests/e2e/crds, in place of any CRD of the same name."""
        crd = yaml.safe_load((TEST_CRDS / f"{name}.yaml").read_text())
        if status_subresource:
            crd["spec"]["versions"][0]["subresources"] = {"status": {}}
        remove_crd(self.api, crd["metadata"]["name"])
        self.api.create(crd)
        self.sandbox.await_crd(crd["metadata"]["name"])

    def account(self, name, *cluster_roles):
        """Makes a service account in Muster's namespace that has these roles, and returns its name."""
        subject = {"name": name, "namespace": MUSTER_NAMESPACE}
        self.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": subject})
        for role in cluster_roles:
            binding = {
                "apiVersion": "rbac.authorization.k8s.io/v1",
                "kind": "ClusterRoleBinding",
                "metadata": {"name": f"{name}-{role}"},
                "roleRef": {"kind": "ClusterRole", "name": role},
                "subjects": [{"kind": "ServiceAccount", **subject}],
            }
            self.create(binding)
            rule = self.api.get("ClusterRole", role)["rules"][0]
            self.wait_allowed(name, rule["verbs"][0], rule["apiGroups"][0], rule["resources"][0])
        return name

    def is_allowed(self, account, verb, group, resource, namespace=MUSTER_NAMESPACE):
        plural, _, subresource = resource.partition("/")
        attributes = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
        review = {"user": f"system:serviceaccount:{namespace}:{account}", "resourceAttributes": attributes}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return self.api.request("POST", path, {"spec": review})["status"]["allowed"]

    def wait_allowed(self, *question):
        """The server's authorizer learns of a new binding a moment after it is stored."""
        wait_for(lambda: self.is_allowed(*question), f"permission for {question}")

    def start_muster(self, *flags, account="muster", wait=True, **options):
        if "kubeconfig" not in options:
            options["kubeconfig"] = self.sandbox.account_kubeconfig(account)
        self.musters.append(Muster(self.sandbox, *flags, **options))
        return self.musters[-1].wait_ready() if wait else self.musters[-1]

    def start_kubelet(self):
        """Without it, a bound pod stays Pending, and one deleted with a grace period stays Terminating."""
        self.kubelet = self.kubelet or Kubelet(self.api)

    def start_controllers(self, *names):
        return self.sandbox.start_controller_manager(names or CONTROLLERS)

    def set_phase(self, phase, *pods, namespace="default"):
        for name in pods:
            set_phase(self.api, self.pod(name, namespace), phase)

    def delete_pods(self, *pods, namespace="default"):
        for name in pods:
            self.api.delete("Pod", name, namespace)

    # Looking

    def pod(self, name, namespace="default"):
        return self.api.get("Pod", name, namespace)

    def group(self, name, namespace="default"):
        return self.api.get("PodGroup", name, namespace)

    def bound(self, group=None, namespace="default"):
        """The node of each bound pod, by the pod's name: all of them, or the members of one group.

        A deleted pod counts until it has ended, which is when it gives up its room.
        """
        return {
            pod["metadata"]["name"]: pod["spec"]["nodeName"]
            for pod in self.api.items("Pod", namespace, fieldSelector="spec.nodeName!=")
            if group in (None, pod["metadata"].get("annotations", {}).get(GROUP_NAME))
            and not ("deletionTimestamp" in pod["metadata"] and pod["status"]["phase"] in ("Succeeded", "Failed"))
        }

    def events(self, name, namespace="default"):
        events = self.api.items("events.k8s.io/v1/Event", namespace)
        return [event for event in events if event["regarding"]["name"] == name]

    def mark(self):
        return self.sandbox.audit.mark()

    def writes(self, since=None, resource=None):
        """What service accounts, which is to say Muster, wrote in this test or since a mark. Barriers don't count."""
        return [
            write
            for write in self.sandbox.audit.since(self._first_mark if since is None else since)
            if write.user.startswith("system:serviceaccount:")
            and write.namespace != BARRIER_NAMESPACE
            and resource in (None, write.resource)
        ]

    # Waiting

    def wait_for(self, probe, what="a condition", timeout_s=DEFAULT_TIMEOUT_S):
        """Gives up at once if a Muster has crashed."""

        def probe_unless_crashed():
            for muster in self.musters:
                assert muster.child.poll() not in (-signal.SIGSEGV, -signal.SIGABRT), "Muster crashed"
            return probe()

        return wait_for(probe_unless_crashed, what, timeout_s)

    def wait_bound(self, group, count, namespace="default"):
        """Until at least `count` members are bound; any pods, if `group` is None. Returns them as `bound` does."""

        def enough():
            bound = self.bound(group, namespace)
            return bound if len(bound) >= count else None

        return self.wait_for(enough, f"{count} pods of {group or namespace} to be bound")

    def wait_node(self, pod, namespace="default"):
        """Until the pod is bound. Returns its node."""
        return self.wait_for(lambda: self.pod(pod, namespace)["spec"].get("nodeName"), f"{pod} to be bound")

    def wait_unscheduled(self, pod, message="", namespace="default", reason=None):
        """Until the pod has PodScheduled=False with this in its message, and this reason if one is given.

        Its first reason may be another: the watches of its group, its queue and the nodes can lag behind that of pods.
        """

        def refused():
            found = condition(self.pod(pod, namespace), "PodScheduled") or {}
            return found.get("status") == "False" and message in found["message"] and reason in (None, found["reason"])

        self.wait_for(refused, f"{pod} to be unscheduled for {reason or 'any reason'} with {message!r}")

    def wait_status(self, group, namespace="default", kind="PodGroup", **fields):
        """Until the group's status has these fields, where an absent count is 0. Returns the group."""

        def matching():
            found = self.api.find(kind, group, namespace)
            status = found.get("status", {}) if found else {}
            return found if all(status.get(key, 0) == value for key, value in fields.items()) else None

        return self.wait_for(matching, f"{group} to have the status {fields}")

    def wait_reason(self, group, reason, message="", namespace="default"):
        """Until the group's Unschedulable condition has this reason, and this in its message. Returns the message."""

        def matching():
            found = condition(self.group(group, namespace), "Unschedulable") or {}
            is_it = found.get("status") == "True" and found["reason"] == reason and message in found["message"]
            return found["message"] if is_it else None

        return self.wait_for(matching, f"{group} to wait for {reason} with {message!r}")

    def wait_event(self, name, reason, namespace="default"):
        def matching():
            return next((event for event in self.events(name, namespace) if event["reason"] == reason), None)

        return self.wait_for(matching, f"the event {reason} on {name}")

    def settle(self):
        """Returns once Muster has acted on all earlier changes, so that a test can assert what did not happen.

        A gang of one goes through on a node of its own. Its pod, group and node each follow the test's objects in
        their watches, and its status is written after every earlier binding.
        """
        name = f"{BARRIER}-{next(self._barriers)}"
        node = objects.node(name, cpu=0, memory="0", pods=1, taints=[{"key": BARRIER, "effect": "NoSchedule"}])
        on_that_node = {"nodeSelector": node["metadata"]["labels"], "tolerations": [{"key": BARRIER}]}
        self.create(node, objects.gang(name, 1, namespace=BARRIER_NAMESPACE, cpu=None, **on_that_node))
        self.wait_status(name, BARRIER_NAMESPACE, phase="Running")
        self.api.delete("PodGroup", name, BARRIER_NAMESPACE)
        with ignoring(404):
            self.delete_pods(f"{name}-0", namespace=BARRIER_NAMESPACE)
        self.api.delete("Node", name)

    def wait_written(self):
        """As `settle`, and then until Muster has nothing left to write."""

        def queued():
            running = [muster for muster in self.musters if muster.child.poll() is None]
            samples = (sample for muster in running for sample in muster.metrics().items())
            return sum(value for series, value in samples if series.startswith("muster_api_writes_queued"))

        self.settle()
        self.wait_for(lambda: not queued(), "Muster's writes to end")

    def assert_waits(self, group=None):
        """That Muster, having seen everything so far, has bound no member of the group; no pod at all, for None."""
        self.settle()
        bound = self.bound(group)
        assert not bound, f"bound: {bound}"

    def close(self):
        """Stops what the test started. Muster must still exit cleanly, whatever it has been through."""
        if not self.sandbox.api_server.is_running():
            self.sandbox.start_api_server()
        if self.kubelet:
            self.kubelet.close()
        statuses = [muster.stop() for muster in self.musters if muster.child.returncode is None]
        for process in self.sandbox.supervisor.processes[self._earlier_processes :]:
            if process is not self.sandbox.api_server:
                process.kill()
        for muster in self.musters:
            print(f"Log of Muster {muster.pid}:\n{muster.log()}")  # pytest shows it only for a failure.
        assert not any(statuses), f"Muster's exit statuses: {statuses}"
