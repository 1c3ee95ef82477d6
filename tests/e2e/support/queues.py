"""Builds pools, and queues with rules."""

import json

from sandbox.objects import GPU, gang, node, queue

NODE_GROUP = "volcano.sh/nodegroup-name"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def pool(name, count, label=NODE_GROUP):
    """Nodes NAME-0, NAME-1 and so on, with 8 GPUs each."""
    return [node(f"{name}-{index}", cpu=96, gpus=8, labels={label: name}) for index in range(count)]


def affinity(required=None, preferred=None, forbidden=None, avoided=None):
    return {
        "nodeGroupAffinity": {REQUIRED: required, PREFERRED: preferred},
        "nodeGroupAntiAffinity": {REQUIRED: forbidden, PREFERRED: avoided},
    }


def annotated(item, annotations):
    item["metadata"]["annotations"] = annotations
    return item


def ruled(name, rules, **spec):
    """`rules` are Muster's annotations, without their prefix."""
    return annotated(queue(name, **spec), {f"muster.scheduler/{key}": value for key, value in rules.items()})


def gpu_limits(**gpus_by_pool):
    limits = {name: {GPU: gpus} for name, gpus in gpus_by_pool.items()}
    return {"volcano.sh/nodegroup-resource-limits": json.dumps(limits)}


def gang_in(queue_name, name, size, annotations=None, **pods):
    return gang(name, size, spec={"queue": queue_name, "annotations": annotations}, **pods)


def pools_of(nodes):
    return sorted(name.rsplit("-", 1)[0] for name in nodes)
