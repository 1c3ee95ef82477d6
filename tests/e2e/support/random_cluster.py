"""Seeded random clusters and pods that mix every hard placement rule, valid enough for the API server."""

import itertools
import random

from sandbox import objects

HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
RACK = "example.com/rack"
NODE_VALUES = {
    ZONE: ["z0", "z1", "z2"],
    RACK: ["r0", "r1", "r2", "r3"],
    "example.com/generation": ["1", "2", "10", "x"],
}
POD_VALUES = {"app": ["a", "b", "c"], "tier": ["front", "back"]}
NAMESPACES = {"red": {"team": "one"}, "blue": {"team": "two"}}
DRIVERS = ["plain.example.com", "metered.example.com"]
STORAGE = "storage.k8s.io/v1"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def resource(api_version, kind, name, metadata=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


class RandomCluster:
    """`scenery` is created first, then `residents`, which are bound. `probes` are the pods to ask about."""

    def __init__(self, seed, node_count, probe_count):
        self.random = random.Random(seed)
        self.serials = itertools.count()
        self.node_names = [f"n{index}" for index in range(node_count)]
        self.scenery = [objects.namespace(name, labels) for name, labels in NAMESPACES.items()]
        self.scenery += map(self.node, self.node_names)
        self.add_storage()
        self.claims = {name: [self.claim(name) for _ in range(12)] for name in NAMESPACES}
        self.residents = [self.resident(f"resident-{index}") for index in range(2 * node_count)]
        self.probes = [self.probe(f"probe-{index}") for index in range(probe_count)]

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, make, most=2):
        return [make() for _ in range(self.random.randint(1, most))]

    def maybe(self, probability, **makers):
        """Each field with that probability."""
        return {field: make() for field, make in makers.items() if self.chance(probability)}

    def labels(self, values, probability):
        return {key: self.pick(*choices) for key, choices in values.items() if self.chance(probability)}

    # Nodes

    def taint(self):
        effect = self.pick("NoSchedule", "NoExecute", "PreferNoSchedule")
        return {"key": self.pick("special", "spot"), "value": self.pick("", "yes"), "effect": effect}

    def node(self, name):
        return objects.node(
            name,
            cpu=self.pick(2, 8, "7500m", 16),
            memory=self.pick("4Gi", "16G", "64Gi"),
            gpus=self.pick(0, 2, 4),
            pods=self.pick(3, 110, 110, 110, 110),
            labels=self.labels(NODE_VALUES, 0.85),
            unschedulable=self.chance(0.08),
            taints=[self.taint()] if self.chance(0.25) else [],
        )

    def expression(self, values, operators=("In", "In", "NotIn", "Exists", "DoesNotExist")):
        key, operator = self.pick(*values), self.pick(*operators)
        if operator in ("Gt", "Lt"):
            return {"key": "example.com/generation", "operator": operator, "values": [self.pick("1", "2", "9")]}
        chosen = {} if "Exist" in operator else {"values": self.random.sample(values[key], self.pick(1, 2))}
        return {"key": key, "operator": operator, **chosen}

    def node_term(self):
        def on_label():
            return self.expression(NODE_VALUES, ("In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"))

        def on_name():
            return [
                {"key": "metadata.name", "operator": self.pick("In", "NotIn"), "values": [self.pick(*self.node_names)]}
            ]

        return self.maybe(0.85, matchExpressions=lambda: self.some(on_label)) | self.maybe(0.2, matchFields=on_name)

    # Storage

    def add_storage(self):
        def add_class(name, provisioner, mode="WaitForFirstConsumer", **fields):
            self.scenery.append(
                resource(STORAGE, "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **fields)
            )

        zones = [{"matchLabelExpressions": [{"key": ZONE, "values": self.random.sample(NODE_VALUES[ZONE], 2)}]}]
        add_class("local", "kubernetes.io/no-provisioner")
        add_class("zonal", DRIVERS[0], allowedTopologies=zones)
        add_class("metered", DRIVERS[1])
        add_class("immediate", DRIVERS[0], "Immediate")
        self.scenery.append(resource(STORAGE, "CSIDriver", DRIVERS[1], spec={"storageCapacity": True}))
        for rack in NODE_VALUES[RACK]:
            sizes = self.maybe(0.6, capacity=self.size, maximumVolumeSize=self.size)
            where = {"storageClassName": "metered", "nodeTopology": {"matchLabels": {RACK: rack}}}
            self.scenery.append(resource(STORAGE, "CSIStorageCapacity", rack, {"namespace": "red"}, **where, **sizes))
        for name in self.node_names:
            self.add_node_storage(name)
        for _ in range(12):
            self.volume(self.pick("local", "local", "zonal"))

    def add_node_storage(self, node):
        drivers = [
            {"name": driver, "nodeID": node, **self.maybe(0.7, allocatable=lambda: {"count": self.pick(1, 1, 2)})}
            for driver in DRIVERS
        ]
        if self.chance(0.8):
            self.scenery.append(resource(STORAGE, "CSINode", node, spec={"drivers": drivers}))
        if self.chance(0.3):
            volume = self.volume("left-over")
            source = {"persistentVolumeName": volume["metadata"]["name"]}
            spec = {"attacher": volume["spec"]["csi"]["driver"], "nodeName": node, "source": source}
            self.scenery.append(resource(STORAGE, "VolumeAttachment", node, spec=spec))

    def size(self):
        return self.pick("1Gi", "2Gi", "3Gi")

    def volume(self, storage_class, **spec):
        def affinity():
            return {
                "required": {
                    "nodeSelectorTerms": self.some(lambda: {"matchExpressions": [self.expression(NODE_VALUES)]})
                }
            }

        name = f"volume-{next(self.serials)}"
        labels = self.labels({"speed": ["fast", "slow"]}, 0.7) | self.labels({ZONE: ["z0", "z1__z2"]}, 0.25)
        defaults = {
            "storageClassName": storage_class,
            "capacity": {"storage": self.size()},
            "accessModes": self.pick(["ReadWriteOnce"], ["ReadWriteOnce", "ReadWriteMany"]),
            "volumeMode": "Block" if self.chance(0.1) else "Filesystem",
            "csi": {"driver": self.pick(*DRIVERS), "volumeHandle": name},
            **self.maybe(0.75, nodeAffinity=affinity),
        }
        status = {"phase": "Available" if self.chance(0.9) else "Released"}
        self.scenery.append(
            resource("v1", "PersistentVolume", name, {"labels": labels}, spec=defaults | spec, status=status)
        )
        return self.scenery[-1]

    def claim(self, namespace):
        name, annotations = f"claim-{next(self.serials)}", {}
        spec = {
            "storageClassName": self.pick(
                "local", "local", "local", "zonal", "zonal", "metered", "metered", "immediate"
            ),
            "accessModes": [
                self.pick("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod")
            ],
            "resources": {"requests": {"storage": self.pick("1Gi", "1Gi", "2Gi")}},
            **self.maybe(0.15, selector=lambda: {"matchLabels": {"speed": "fast"}}),
        }
        reference = {"claimRef": {"namespace": namespace, "name": name}}
        state = self.pick("bound", "bound", "bound", "free", "free", "free", "promised", "selected")
        if state == "bound":
            spec["volumeName"] = self.volume(spec["storageClassName"], **reference)["metadata"]["name"]
            annotations = {"pv.kubernetes.io/bind-completed": "yes"} if self.chance(0.95) else {}
        elif state == "promised":
            self.volume(spec["storageClassName"], **reference)
        elif state == "selected" and spec["accessModes"] != ["ReadWriteMany"]:
            # While a shared volume is provisioned kube-scheduler refuses other nodes; Muster places there, and waits.
            annotations = {"volume.kubernetes.io/selected-node": self.pick(*self.node_names)}
        metadata = {"namespace": namespace, "annotations": annotations}
        self.scenery.append(resource("v1", "PersistentVolumeClaim", name, metadata, spec=spec))
        return name

    def pod_volume(self, namespace):
        name = f"v{next(self.serials)}"
        if self.chance(0.15):
            disk = {"targetPortal": "127.0.0.1", "iqn": "iqn.2001-04.com.example:disk", "lun": 0}
            return {"name": name, "iscsi": {**disk, "readOnly": self.chance(0.5)}}
        claim = self.pick(*self.claims[namespace]) if self.chance(0.98) else "missing"
        return {"name": name, "persistentVolumeClaim": {"claimName": claim}}

    def pod_volumes(self, namespace):
        volumes = self.some(lambda: self.pod_volume(namespace))
        return volumes[:1] if len({str(volume.get("persistentVolumeClaim")) for volume in volumes}) == 1 else volumes

    # Pods

    def pod_selector(self):
        if self.chance(0.08):
            return self.pick({}, {"labelSelector": {}})
        if self.chance(0.6):
            selector = {"matchLabels": {"app": self.pick(*POD_VALUES["app"])}}
            return {"labelSelector": selector, **self.maybe(0.2, matchLabelKeys=lambda: ["tier"])}
        return {"labelSelector": {"matchExpressions": [self.expression(POD_VALUES)]}}

    def pod_term(self, keys=(HOST, RACK, ZONE)):
        namespaces = self.maybe(
            0.2,
            namespaces=lambda: [self.pick(*NAMESPACES)],
            namespaceSelector=lambda: self.pick({}, {"matchLabels": {"team": "one"}}),
        )
        return {"topologyKey": self.pick(*keys), **self.pod_selector(), **namespaces}

    def spread(self):
        def constraint(key):
            policies = self.maybe(
                0.4,
                nodeAffinityPolicy=lambda: self.pick("Honor", "Ignore"),
                nodeTaintsPolicy=lambda: self.pick("Honor", "Ignore"),
            )
            when = {"whenUnsatisfiable": "DoNotSchedule", **self.maybe(0.25, minDomains=lambda: self.pick(2, 3, 4))}
            when = when if self.chance(0.9) else {"whenUnsatisfiable": "ScheduleAnyway"}
            return {"topologyKey": key, "maxSkew": self.pick(1, 1, 2), **when, **policies, **self.pod_selector()}

        return [constraint(key) for key in self.random.sample([HOST, RACK, ZONE], self.pick(1, 1, 2))]

    def toleration(self):
        key = self.pick("special", "spot", "node.kubernetes.io/unschedulable", "")
        value = {"operator": "Exists"} if not key or self.chance(0.5) else {"value": self.pick("", "yes")}
        return {"key": key, "effect": self.pick("", "NoSchedule", "NoExecute"), **value}

    def ports(self):
        address = self.pick("", "0.0.0.0", "127.0.0.1", "127.0.0.2")
        return [
            {
                "containerPort": 80,
                "hostPort": self.pick(80, 80, 81),
                "protocol": self.pick("TCP", "TCP", "UDP"),
                "hostIP": address,
            }
        ]

    def init_container(self):
        container = {"name": f"c{next(self.serials)}", "image": objects.IMAGE}
        container["resources"] = {"requests": {"cpu": self.pick("250m", "1", "2500m")}}
        return container | self.maybe(0.5, restartPolicy=lambda: "Always")

    def pod(self, name, affinity, **spec):
        namespace = self.pick("red", "red", "blue")
        pod = objects.pod(
            name,
            namespace=namespace,
            cpu=self.pick(None, "100m", "500m", 1, 2),
            memory=self.pick(None, "1G", "2Gi"),
            gpus=self.chance(0.15) * self.pick(1, 2),
            labels=self.labels(POD_VALUES, 0.85),
            schedulerName="default-scheduler",
            affinity=affinity,
            **self.maybe(0.15, initContainers=lambda: self.some(self.init_container)),
            **self.maybe(0.35, volumes=lambda: self.pod_volumes(namespace)),
            **spec,
        )
        self.pick(*pod["spec"]["containers"], *pod["spec"].get("initContainers", [])).update(
            self.maybe(0.3, ports=self.ports)
        )
        return pod

    def resident(self, name):
        affinity = self.maybe(0.15, podAntiAffinity=lambda: {REQUIRED: [self.pod_term((HOST, HOST, RACK))]})
        return self.pod(name, affinity, nodeName=self.pick(*self.node_names))

    def probe(self, name):
        affinity = self.maybe(
            0.22,
            nodeAffinity=lambda: {REQUIRED: {"nodeSelectorTerms": self.some(self.node_term)}},
            podAffinity=lambda: {REQUIRED: self.some(self.pod_term)},
            podAntiAffinity=lambda: {REQUIRED: self.some(self.pod_term)},
        )
        return self.pod(
            name,
            affinity,
            **self.maybe(0.1, nodeSelector=lambda: self.labels(NODE_VALUES, 0.4)),
            **self.maybe(0.35, tolerations=lambda: self.some(self.toleration), topologySpreadConstraints=self.spread),
        )
