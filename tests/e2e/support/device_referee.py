"""Whether a pod of random_devices.py fits a node, by trying every choice against the text of the API."""

import itertools
import json
from collections import Counter

from sandbox import devices
from support.random_devices import EXTENDED, MEMBERS, RACK, SELECTORS

REPEATS = "it gives one request the same shareable device several times"
NOT_DISTINCT = "it does not enforce distinctAttribute"
OVERFILLS = "it lets `All` overfill a shareable device"
OVERDRAWS = "it forgets the counters of a device that is already shared"
MIXES_UP = "it judges the first alternative by the selectors of a later `All`"


def mebibytes(text):
    return int(text[:-2]) * {"Mi": 1, "Gi": 1024}[text[-2:]]


def reaches(holder, node):
    if "nodeSelector" in holder:
        (wanted,) = holder["nodeSelector"]["nodeSelectorTerms"][0]["matchExpressions"]
        return (node["metadata"]["labels"][RACK] in wanted["values"]) == (wanted["operator"] == "In")
    return holder.get("allNodes") or holder.get("nodeName") == node["metadata"]["name"]


def tolerates(toleration, taint):
    keys = ["key", "effect", *(["value"] if toleration["operator"] == "Equal" else [])]
    return all(toleration.get(key, taint[key]) == taint[key] for key in keys)


class Device:
    def __init__(self, scene, source, item):
        self.driver, pool = source["driver"], source["pool"]["name"]
        identity = {"driver": self.driver, "pool": pool, "device": item["name"]}
        self.attributes = {
            key if "/" in key else f"{self.driver}/{key}": next(iter(value.values()))
            for key, value in item["attributes"].items()
        }
        capacity = item["capacity"].get("memory", {"value": "0Mi"})
        self.memory, self.policy = mebibytes(capacity["value"]), capacity.get("requestPolicy", {})
        self.is_shareable = item.get("allowMultipleAllocations", False)
        rules = [rule["spec"] for rule in scene.scenery if rule["kind"] == "DeviceTaintRule"]
        self.taints = item.get("taints", []) + [
            rule["taint"] for rule in rules if rule["deviceSelector"].items() <= identity.items()
        ]
        drawn = item["consumesCounters"][0]["counters"] if "consumesCounters" in item else {}
        self.draws = Counter({key: int(value["value"]) for key, value in drawn.items()})
        results = [result for claim in scene.taken for result in devices.results(claim)]
        users = [result for result in results if identity.items() <= result.items() and "adminAccess" not in result]
        self.is_taken = bool(users)
        self.used = sum(mebibytes(user["consumedCapacity"]["memory"]) for user in users if self.is_shareable)

    def consumption(self, request):
        """None if the device cannot give what is asked."""
        asked = request.get("capacity", {}).get("requests", {}).get("memory")
        if not asked:
            return mebibytes(self.policy["default"]) if self.policy else self.memory
        sizes = [mebibytes(asked)]
        if "validValues" in self.policy:
            sizes = map(mebibytes, self.policy["validValues"])
        elif limits := {key: mebibytes(text) for key, text in self.policy.get("validRange", {}).items()}:
            sizes = range(limits["min"], limits.get("max", self.memory) + 1, limits.get("step", 1))
        return next((size for size in sizes if mebibytes(asked) <= size <= self.memory), None)

    def matches(self, request):
        tests = [
            MEMBERS[request["deviceClassName"]],
            *(SELECTORS[item["cel"]["expression"]] for item in request["selectors"]),
        ]
        return all(test(self) for test in tests) and self.consumption(request) is not None

    def admits(self, request):
        return all(any(tolerates(item, taint) for item in request.get("tolerations", [])) for taint in self.taints)


class Referee:
    """With `flaws`, it makes those mistakes of kube-scheduler 1.34.3."""

    def __init__(self, scene, node_name, flaws=()):
        self.flaws = flaws
        self.node = next(item for item in scene.scenery if item["metadata"]["name"] == node_name)
        self.devices, self.counters = [], Counter()
        for source in (item["spec"] for item in scene.slices if item["spec"]["pool"]["generation"]):
            reached = [item for item in source["devices"] if reaches(source, self.node) or reaches(item, self.node)]
            self.devices += [Device(scene, source, item) for item in reached]
            if reached and "sharedCounters" in source:
                self.counters.update(
                    {key: int(value["value"]) for key, value in source["sharedCounters"][0]["counters"].items()}
                )

    def choices(self, claim_index, request):
        """Each is a list of (claim, names of the request, the request, a device)."""
        for wanted in request.get("firstAvailable", [request.get("exactly")]):
            names = {request["name"], f"{request['name']}/{wanted.get('name')}"}
            last = request.get("firstAvailable", [wanted])[-1]
            judge = last if MIXES_UP in self.flaws and "count" not in last else wanted
            matching = [device for device in self.devices if device.matches(judge)]
            combine = itertools.combinations
            if REPEATS in self.flaws and "count" in wanted:
                combine = itertools.combinations_with_replacement
            for chosen in combine(matching, wanted.get("count", max(len(matching), 1))):
                if all(device.admits(wanted) for device in chosen):
                    yield [(claim_index, names, wanted, device) for device in chosen]

    def has_room(self, picks):
        whole = [(claim, device) for claim, _, _, device in picks if not device.is_shareable]
        if len(set(whole)) < len(whole):  # Even with adminAccess.
            return False
        picks = [(wanted, device) for _, _, wanted, device in picks if not wanted.get("adminAccess")]
        if OVERFILLS in self.flaws:
            picks = [(wanted, device) for wanted, device in picks if "count" in wanted or not device.is_shareable]
        for device, count in Counter(device for _, device in picks).items():
            if not device.is_shareable and count + device.is_taken > 1:
                return False
            if (
                device.used + sum(device.consumption(wanted) or 0 for wanted, other in picks if other is device)
                > device.memory
            ):
                return False
        taken = {device for device in self.devices if device.is_taken}
        if OVERDRAWS in self.flaws:
            taken = {device for device in taken if not device.is_shareable}
        in_use = {device for _, device in picks} | taken
        return sum((device.draws for device in in_use), Counter()) <= self.counters

    def meets_constraints(self, claims, picks):
        for index, claim in enumerate(claims):
            for rule in claim["spec"]["devices"].get("constraints", []):
                key = rule.get("matchAttribute") or rule["distinctAttribute"]
                covered = [
                    device
                    for own, names, _, device in picks
                    if own == index and (not rule["requests"] or names & set(rule["requests"]))
                ]
                if "distinctAttribute" in rule and NOT_DISTINCT in self.flaws:
                    continue
                values = [device.attributes.get(key) for device in covered]
                if None in values or len(set(values)) != (
                    min(len(values), 1) if "matchAttribute" in rule else len(values)
                ):
                    return False
        return True

    def fits(self, pod, claims):
        extended = int(pod["spec"]["containers"][0]["resources"]["requests"].get(EXTENDED, 0))
        plugin = int(self.node["status"]["allocatable"].get(EXTENDED, 0))
        if plugin and extended > plugin:
            return False
        if extended and not plugin:
            claims = [*claims, devices.claim("extended", devices.request("gpu", "gpu", extended))]
        requests = [
            (index, item) for index, claim in enumerate(claims) for item in claim["spec"]["devices"]["requests"]
        ]

        def search(depth, picks):
            if not self.has_room(picks) or not self.meets_constraints(claims, picks):
                return False
            return depth == len(requests) or any(
                search(depth + 1, picks + more) for more in self.choices(*requests[depth])
            )

        return search(0, [])


def excuse(scene, node_name, pod, claims, message, *, accepts):
    """Why kube-scheduler 1.34.3 differs from the referee here, or None."""
    if accepts:
        known = [REPEATS, NOT_DISTINCT, OVERFILLS, OVERDRAWS, MIXES_UP]
        trials = [*([flaw] for flaw in known), known]
        found = next((flaws for flaws in trials if Referee(scene, node_name, flaws).fits(pod, claims)), None)
        return found and (found[0] if len(found) == 1 else "several of its faults together")
    referee, text = Referee(scene, node_name), json.dumps(claims)
    is_from_plugin = EXTENDED in referee.node["status"]["allocatable"] and EXTENDED in json.dumps(pod)
    conditions = {
        "one node on which `All` breaks a constraint fails the pod on all": "a claim constraint would not be"
        in message,
        "it lets adminAccess take room, or need it": "adminAccess" in text,
        "it misses an allocation on a node with counters": referee.counters,
        "it misses the alternative to an `All` that fails": '"All"' in text and "firstAvailable" in text,
        "it misses an allocation beside a resource of a device plugin": is_from_plugin and claims,
    }
    return next((words for words, holds in conditions.items() if holds), None)
