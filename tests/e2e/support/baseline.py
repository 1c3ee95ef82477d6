"""Puts a sandbox back as it was, in far less time than a new one takes to start."""

from sandbox.client import MERGE_PATCH, Resource, ignoring
from sandbox.cluster import CRD
from sandbox.waiting import wait_for

# Admission rules could refuse the rest of the clean-up, and containers go after their contents.
CLEANING_ORDER = {"admissionregistration.k8s.io/v1": -1, "customresourcedefinitions": 1, "namespaces": 2}
AT_ONCE = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}


def key_of(item):
    return item["metadata"].get("namespace"), item["metadata"]["name"]


def remove_crd(api, name):
    with ignoring(404):
        api.delete(CRD, name)
    wait_for(lambda: not api.find(CRD, name), f"{name} to go")


class Baseline:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.api = sandbox.api
        self.mark = sandbox.audit.mark()
        self.objects = {resource: self.list(resource) for resource in self.resources(self.api.api_versions())}

    def resources(self, api_versions):
        return [
            Resource(version, entry["name"], entry["namespaced"])
            for version in api_versions
            for entry in self.api.discover(version)
            if {"list", "delete"} <= set(entry["verbs"])
        ]

    def list(self, resource):
        return {key_of(item): item for item in self.api.request("GET", resource.path())["items"]}

    def restore(self):
        """Looks only at the resources that the audit log shows were written."""
        written = {(write.api_version, write.resource.split("/")[0]) for write in self.sandbox.audit.since(self.mark)}
        served = self.resources(sorted({version for version, _ in written}))
        dirty = [resource for resource in served if (resource.api_version, resource.plural) in written]
        for resource in sorted(dirty, key=lambda r: CLEANING_ORDER.get(r.plural, CLEANING_ORDER.get(r.api_version, 0))):
            self.restore_resource(resource)
        self.mark = self.sandbox.audit.mark()

    def restore_resource(self, resource):
        wanted, found = self.objects.get(resource, {}), self.list(resource)
        for key in found.keys() - wanted.keys():
            self.remove(resource, found[key])
        if resource.plural == "leases":
            return  # The only one in the baseline is the API server's, which it keeps renewing.
        for key, item in wanted.items():
            if key not in found or found[key]["metadata"]["resourceVersion"] != item["metadata"]["resourceVersion"]:
                wanted[key] = self.put_back(resource, item, exists=key in found)

    def remove(self, resource, item):
        namespace, name = key_of(item)
        path = resource.path(namespace, name)
        if resource.plural == "customresourcedefinitions":
            remove_crd(self.api, name)
            return
        with ignoring(404):
            if item["metadata"].get("finalizers"):
                self.api.request("PATCH", path, {"metadata": {"finalizers": None}}, MERGE_PATCH)
            if resource.plural != "namespaces" or "deletionTimestamp" not in item["metadata"]:
                self.api.request("DELETE", path, AT_ONCE)
            if resource.plural == "namespaces":  # No controller is running to release it.
                self.api.request("PUT", f"{path}/finalize", {**self.api.request("GET", path), "spec": {}})

    def put_back(self, resource, item, exists):
        namespace, name = key_of(item)
        kept = {key: value for key, value in item["metadata"].items() if key in ("name", "labels", "annotations")}
        fresh = {**item, "metadata": kept}
        if resource.plural == "customresourcedefinitions":
            remove_crd(self.api, name)
            self.api.request("POST", resource.path(), fresh)
            self.sandbox.await_crd(name)
        elif exists:
            self.api.request("PUT", resource.path(namespace, name), fresh)
        else:
            self.api.request("POST", resource.path(namespace), fresh)
        return self.api.request("GET", resource.path(namespace, name))
