"""A stand-in for the gang APIs of Kubernetes 1.35 to 1.37, which the sandbox's server is too old to have.

A CRD stores the groups. The proxy supplies what a CRD cannot: the API's own name, strategic merge patches, and the new
fields of a pod's spec.
"""

import json

from sandbox.client import MERGE_PATCH, STRATEGIC_PATCH

REAL_GROUP, GROUP = "scheduling.k8s.io", "native.example.com"
SPEC = "stand-in/spec"
NEW_FIELDS = ("workloadRef", "schedulingGroup")


def install(cluster, version, kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    name = f"{plural}.{GROUP}"
    spec = {"group": GROUP, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [served]}
    cluster.create(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": name},
            "spec": spec,
        }
    )
    cluster.sandbox.await_crd(name)
    for role in ("muster-read", "muster-schedule"):  # The same rights to the stand-in as to the real thing.
        rules = cluster.api.get("ClusterRole", role)["rules"]
        rules += [rule | {"apiGroups": [GROUP]} for rule in rules if REAL_GROUP in rule["apiGroups"]]
        cluster.api.patch("ClusterRole", role, {"rules": rules})
    cluster.wait_allowed("muster", "patch", GROUP, "podgroups/status")


def stored_group(group):
    return group | {"apiVersion": group["apiVersion"].replace(REAL_GROUP, GROUP)}


def stored_pod(pod):
    """The pod with its new fields in an annotation, which the server keeps."""
    fields = {name: pod["spec"].pop(name) for name in NEW_FIELDS if name in pod["spec"]}
    pod["metadata"].setdefault("annotations", {})[SPEC] = json.dumps(fields)
    return pod


def restore(body):
    for pod in body.get("items") or [body.get("object", body)]:
        if fields := pod.get("metadata", {}).get("annotations", {}).get(SPEC):
            pod["spec"].update(json.loads(fields))
    return body


def serve_pods(exchange, _):
    del exchange.headers["Accept-Encoding"]
    response = exchange.send_upstream().getresponse()
    exchange.server.streams.append((exchange.line, exchange.upstream.sock))
    exchange.send_response(response.status)
    exchange.send_header("Transfer-Encoding", "chunked")
    exchange.end_headers()
    for line in response:
        data = json.dumps(restore(json.loads(line))).encode() + b"\n"
        exchange.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
    exchange.wfile.write(b"0\r\n\r\n")


def merge_conditions(exchange):
    """The real list is keyed by type."""
    patch = json.loads(exchange.body)
    stored = exchange.server.sandbox.api.request("GET", exchange.path).get("status", {}).get("conditions", [])
    by_type = {condition["type"]: condition for condition in stored + patch["status"]["conditions"]}
    patch["status"]["conditions"] = list(by_type.values())
    exchange.body = json.dumps(patch).encode()
    exchange.headers.replace_header("Content-Length", str(len(exchange.body)))


def serve_groups(exchange, _):
    exchange.path = exchange.path.replace(REAL_GROUP, GROUP)
    if exchange.headers["Content-Type"] == STRATEGIC_PATCH:
        exchange.headers.replace_header("Content-Type", MERGE_PATCH)
        merge_conditions(exchange)
    exchange.forward()


def start_muster(cluster, proxy, *flags):
    proxy.inject(r"GET /api/v1/(namespaces/[^/]+/)?pods", serve_pods)
    proxy.inject(r"\w+ /apis/scheduling\.k8s\.io/v1(alpha|beta)", serve_groups)
    return cluster.start_muster(*flags, kubeconfig=proxy.kubeconfig)
