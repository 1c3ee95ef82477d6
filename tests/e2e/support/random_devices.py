"""Seeded random devices, claims and pods, valid enough for the API server.

Two things are left out, because Muster differs from kube-scheduler 1.34 on purpose: pools that lack a slice, which it
does not use, and selectors that end in an error, which it counts against one device and not against the pod.
"""

import itertools
import random

from sandbox import devices, objects

DRIVER, FABRIC = "gpu.example.com", "fabric.example.com"
NAMESPACE = "devices"
RACK = "example.com/rack"
NUMA, ROOT = "example.com/numa", f"{DRIVER}/root"
EXTENDED = "example.com/accelerator"
OWN = f"device.attributes['{DRIVER}']"
MEMORY = f"device.capacity['{DRIVER}'].memory"
CLASSES = {
    "any": [],
    "gpu": [f"device.driver == '{DRIVER}'"],
    "large": [f"device.driver == '{DRIVER}'", f"{OWN}.model == 'large'"],
    "fabric": [f"device.driver == '{FABRIC}'"],
}
# With what each means, for the referee.
SELECTORS = {
    f"{OWN}.?model.orValue('') == 'large'": lambda d: d.attributes.get(f"{DRIVER}/model") == "large",
    f"has({OWN}.model) && {OWN}.model.matches('^(sm|ti)')": lambda d: (
        d.attributes.get(f"{DRIVER}/model") in ("small", "tiny")
    ),
    f"has({OWN}.fast) && {OWN}.fast": lambda d: d.attributes.get(f"{DRIVER}/fast", False),
    f"!has({OWN}.fast)": lambda d: f"{DRIVER}/fast" not in d.attributes,
    f"device.driver == '{DRIVER}' && {OWN}.release.isGreaterThan(semver('1.5.0'))": lambda d: (
        d.attributes.get(f"{DRIVER}/release") in ("1.10.0", "2.0.0")
    ),
    f"device.driver == '{DRIVER}' && {MEMORY}.compareTo(quantity('4Gi')) >= 0": lambda d: d.memory >= 4096,
    "cel.bind(a, device.attributes['example.com'], has(a.numa) && a.numa in [0, 2])": lambda d: (
        d.attributes.get(NUMA) in (0, 2)
    ),
    "!device.allowMultipleAllocations": lambda d: not d.is_shareable,
}
MEMBERS = {
    "any": lambda _: True,
    "gpu": lambda d: d.driver == DRIVER,
    "large": lambda d: d.attributes.get(f"{DRIVER}/model") == "large",
    "fabric": lambda d: d.driver == FABRIC,
}
REAL = "!has(device.attributes['example.com'].padding)"
PADDING = 12


def padded(item):
    """For the Nth device of a request, kube-scheduler 1.34.3 checks the capacity of the Nth in the slice, and panics if
    there is none. So each slice begins with ample devices that no class selects."""
    spec = item["spec"]
    reach = {"allNodes": True} if "perDeviceNodeSelection" in spec else {}
    padding = [
        devices.device(
            f"{item['metadata']['name'].split('.')[0]}-{index}",
            {"example.com/padding": True},
            {"memory": "1Ti"},
            **reach,
        )
        for index in range(PADDING)
    ]
    return item | {"spec": spec | {"devices": padding + spec["devices"]}}


class RandomDevices:
    """`scenery` is created first. `taken` are claims with their allocations. Each probe is a pod and its claims."""

    def __init__(self, seed, node_count, probe_count):
        self.random = random.Random(seed)
        self.serials = itertools.count()
        self.node_names = [f"n{index}" for index in range(node_count)]
        self.slices = [item for name in self.node_names for item in self.pool(name)] + self.fabrics()
        self.scenery = [
            objects.namespace(NAMESPACE, {"resource.kubernetes.io/admin-access": "true"}),
            *map(self.node, self.node_names),
            *(devices.device_class(name, REAL, *selectors) for name, selectors in CLASSES.items()),
            devices.device_class("extended", REAL, *CLASSES["gpu"], extendedResourceName=EXTENDED),
            *map(padded, self.slices),
            *(self.taint_rule() for _ in range(self.pick(0, 1, 2))),
        ]
        self.taken = [item for source in self.slices for item in self.take_from(source)]
        self.probes = [self.probe(f"probe-{index}") for index in range(probe_count)]

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def name(self, prefix):
        return f"{prefix}-{next(self.serials)}"

    def node(self, name):
        plugin = {EXTENDED: self.pick(1, 2)} if self.chance(0.15) else None
        return objects.node(name, resources=plugin, labels={RACK: self.pick("a", "b", "c")})

    def taint(self):
        return {
            "key": self.pick("hot", "old"),
            "value": self.pick("x", "y"),
            "effect": self.pick("NoSchedule", "NoExecute"),
        }

    def taint_rule(self):
        selector = self.pick({"pool": self.pick(*self.node_names)}, {"driver": FABRIC}, {"device": "d1"})
        return devices.taint_rule(self.name("rule"), self.taint(), **selector)

    def shared_memory(self):
        policy = self.pick(
            None,
            {"default": "2Gi", "validValues": ["1Gi", "2Gi", "4Gi"]},
            {"default": "2Gi", "validRange": {"min": "2Gi", "step": "2Gi"}},
            {"default": "1Gi", "validRange": {"min": "1Gi", "max": "3Gi"}},
        )
        return {"value": self.pick("4Gi", "8Gi"), **({"requestPolicy": policy} if policy else {})}

    def device(self, name, counters):
        attributes = {
            "model": self.pick("large", "large", "small", "tiny"),
            "release": {"version": self.pick("1.2.0", "1.10.0", "2.0.0")},
            self.pick("root", ROOT): self.pick("r0", "r1"),
            **({NUMA: self.pick(0, 0, 1, 1, 2, "0")} if self.chance(0.85) else {}),
            **({"fast": self.chance(0.7)} if self.chance(0.6) else {}),
        }
        fields = {"taints": [self.taint()]} if self.chance(0.1) else {}
        if counters and self.chance(0.85):
            drawn = {
                key: {"value": str(self.pick(1, 1, 2, 4))} for key in self.random.sample(counters, self.pick(1, 2))
            }
            fields["consumesCounters"] = [{"counterSet": "chip", "counters": drawn}]
        if self.chance(0.2):
            return devices.device(
                name, attributes, {"memory": self.shared_memory()}, allowMultipleAllocations=True, **fields
            )
        return devices.device(name, attributes, {"memory": self.pick("2Gi", "4Gi", "8Gi")}, **fields)

    def pool(self, node):
        counters = ["cores", "lanes"] if self.chance(0.35) else []
        made = [self.device(f"d{index}", counters) for index in range(self.pick(0, 2, 3, 4, 5, 6))]
        if counters:
            shared = [{"name": "chip", "counters": {key: {"value": str(self.pick(4, 6))} for key in counters}}]
            return [devices.resource_slice(node, made, DRIVER, sharedCounters=shared)]
        parts = [made[:2], made[2:]] if self.chance(0.3) else [made]
        slices = [devices.resource_slice(node, part, DRIVER, name=self.name(node), slices=len(parts)) for part in parts]
        if self.chance(0.2):
            slices.append(devices.resource_slice(node, [self.device("stale", [])], DRIVER, name=self.name(node)))
            slices[-1]["spec"]["pool"]["generation"] = 0
        return slices

    def reach(self):
        term = {
            "matchExpressions": [{"key": RACK, "operator": self.pick("In", "NotIn"), "values": [self.pick("a", "b")]}]
        }
        return {"nodeSelector": {"nodeSelectorTerms": [term]}}

    def fabrics(self):
        def links(reach=dict):
            return [
                devices.device(f"link{index}", {NUMA: self.pick(0, 1)}, **reach()) for index in range(self.pick(1, 2))
            ]

        def own_reach():
            return self.pick(self.reach(), {"nodeName": self.pick(*self.node_names)})

        return [
            devices.resource_slice("rack", links(), FABRIC, **self.reach()),
            devices.resource_slice("each", links(own_reach), FABRIC, perDeviceNodeSelection=True),
            *([devices.resource_slice("all", links(), FABRIC, allNodes=True)] if self.chance(0.3) else []),
        ]

    def take_from(self, source):
        """At most one device that draws on counters, so that none is overdrawn."""
        spec = source["spec"]
        chosen = [item for item in spec["devices"] if self.chance(0.2)][: 1 if "sharedCounters" in spec else None]
        for item in chosen:
            result = {"request": "gpu", "driver": spec["driver"], "pool": spec["pool"]["name"], "device": item["name"]}
            if item.get("allowMultipleAllocations"):
                share = f"00000000-0000-4000-8000-{next(self.serials):012}"
                result |= {"shareID": share, "consumedCapacity": {"memory": self.pick("2Gi", "4Gi")}}
            admin = {"adminAccess": True} if "shareID" not in result and self.chance(0.15) else {}
            made = devices.claim(self.name("taken"), devices.request("gpu", "any", **admin), namespace=NAMESPACE)
            yield made | {"status": {"allocation": {"devices": {"results": [result | admin]}}}}

    def request(self, name, may_be_admin=False):
        fields = {}
        if self.chance(0.25):
            exact = {**self.taint(), "operator": "Equal"}
            fields["tolerations"] = [self.pick({"operator": "Exists"}, {"key": "hot", "operator": "Exists"}, exact)]
        if self.chance(0.25):
            fields["capacity"] = {"requests": {"memory": self.pick("1Gi", "1536Mi", "3Gi", "4Gi", "5Gi")}}
        if may_be_admin and self.chance(0.06):
            fields["adminAccess"] = True
        class_name = self.pick("any", "gpu", "gpu", "gpu", "large", "fabric")
        selectors = self.random.sample(list(SELECTORS), self.pick(0, 0, 0, 1, 1, 2))
        count = self.pick(0, 1, 1, 1, 1, 1, 1, 2, 2, 3)
        return devices.request(name, class_name, count, *selectors, **fields)

    def claim(self, name):
        requests, names = [], []
        for own in ["a", "b", "c"][: self.pick(1, 1, 1, 2, 2, 3)]:
            names.append(own)
            if self.chance(0.25):
                requests.append(devices.first_available(own, self.request("first"), self.request("second")))
                names.append(f"{own}/{self.pick('first', 'second')}")
            else:
                requests.append(self.request(own, may_be_admin=True))
        constraints = [
            {
                self.pick("matchAttribute", "matchAttribute", "distinctAttribute"): self.pick(NUMA, ROOT),
                "requests": self.random.sample(names, self.random.randint(0, len(names))),
            }
            for _ in range(self.pick(0, 0, 0, 1, 1, 2))
        ]
        return devices.claim(name, *requests, namespace=NAMESPACE, constraints=constraints)

    def probe(self, name):
        claims = [self.claim(f"{name}-{index}") for index in range(self.pick(0, 1, 1, 1, 1, 1, 1, 2))]
        extended = {EXTENDED: self.pick(1, 2, 3)} if not claims or self.chance(0.05) else None
        entries = devices.using(*(item["metadata"]["name"] for item in claims))
        options = {"namespace": NAMESPACE, "schedulerName": "default-scheduler", "resourceClaims": entries}
        return objects.pod(name, resources=extended, **options), claims
