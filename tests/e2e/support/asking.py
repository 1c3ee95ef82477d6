"""Runs the commands that ask about a cluster, and builds the scenes that they are asked about."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

from sandbox import objects
from sandbox.muster import PROGRAM
from support.cluster import flatten

RACK = "example.com/rack"
IN_ONE_RACK = {"annotations": {"muster.scheduler/required-topology": RACK}}
NOW = datetime(2030, 1, 7, 12, tzinfo=UTC)


def run(*arguments, stdin="", status=0, program=PROGRAM):
    """The user's own kubeconfig is out of reach."""
    environment = {**os.environ, "KUBECONFIG": os.devnull}
    command = [program, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def instant(minutes_ago=0):
    return (NOW - timedelta(minutes=minutes_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


def snapshot(*items):
    """The objects at the time NOW."""
    kind = {"apiVersion": "muster.scheduler/v1", "kind": "Snapshot"}
    return json.dumps({**kind, "time": instant(), "items": flatten(items)})


def ask(scene, *arguments):
    return json.loads(run(*arguments, "-f", "-", "-o", "json", stdin=snapshot(scene)).stdout)


def aged(minutes, items):
    for item in flatten([items]):
        item["metadata"]["creationTimestamp"] = instant(minutes)
    return items


def running(name, nodes, minutes=60, runtime=None, **options):
    """A gang with one member on each of the nodes, which started so long ago."""
    annotations = {"muster.scheduler/max-runtime": runtime} if runtime else None
    gang = aged(minutes, objects.gang(name, len(nodes), annotations=annotations, **options))
    for pod, node in zip(gang[1:], nodes, strict=True):
        pod["spec"]["nodeName"] = node
        pod["status"] = {"phase": "Running", "startTime": instant(minutes)}
    return gang


def gpu_nodes(count, rack_size=4):
    return [objects.gpu_node(f"gpu-{index}", rack=f"r{index // rack_size}") for index in range(count)]
