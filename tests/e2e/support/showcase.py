"""A busy training cluster of any size. `python3 -m support.showcase 192` prints it as a snapshot."""

import random
import sys

from sandbox.objects import GPU, gang, gpu_node, queue
from support.asking import IN_ONE_RACK, aged, running, snapshot

RACK_SIZE = 16
JOBS = {
    "language": ["pretrain", "finetune", "distil"],
    "vision": ["detect", "segment", "diffusion"],
    "speech": ["transcribe", "synthesis"],
    "research": ["sweep", "ablation"],
}


def job(team, name, size, minutes, gpus=8, spec=None):
    options = {"namespace": team, "cpu": 8 * gpus, "memory": f"{96 * gpus}Gi", "gpus": gpus}
    role = {"volcano.sh/task-spec": "worker"}
    return aged(minutes, gang(name, size, spec={"queue": team, **(spec or {})}, annotations=role, **options))


def fill(rack, names, chance):
    """Running gangs that leave a few of the rack's nodes free, and a few half used."""
    del names[: chance.randint(1, 3)]
    while names:
        size = chance.choice([1, 1, 2, 4, 4, 8])
        taken, names = names[:size], names[size:]
        team = chance.choices(list(JOBS), weights=[6, 4, 2, 1])[0]
        gpus = chance.choice([2, 4, 6]) if size == 1 else 8
        minutes = chance.randint(20, 600)
        name = f"{chance.choice(JOBS[team])}-{rack}{len(names):02}"
        options = {"namespace": team, "spec": {"queue": team}, "cpu": 8 * gpus, "gpus": gpus}
        options["memory"] = f"{96 * gpus}Gi"
        yield running(name, taken, minutes, f"{minutes + chance.randint(40, 420)}m", **options)


def showcase(node_count):
    chance = random.Random(5)
    nodes = [gpu_node(f"gpu-{index:03}", rack=f"r{index // RACK_SIZE + 1:02}") for index in range(node_count)]
    for node in nodes[RACK_SIZE * 2 :: RACK_SIZE * 5]:
        node["spec"]["unschedulable"] = True
    names = [node["metadata"]["name"] for node in nodes]
    racks = range(0, node_count, RACK_SIZE)
    return [
        nodes,
        [queue("language", weight=4), queue("vision", weight=3), queue("speech", weight=2)],
        queue("research", capability={GPU: str(node_count)}),
        [list(fill(first // RACK_SIZE + 1, names[first : first + RACK_SIZE], chance)) for first in racks],
        job("language", "pretrain-70b", RACK_SIZE, 47, spec=IN_ONE_RACK),
        job("vision", "diffusion-xl", node_count // 6, 4),
        job("research", "sweep-lr", node_count // 8, 3),
        job("speech", "transcribe-large", 2, 2, gpus=16),
    ]


if __name__ == "__main__":
    print(snapshot(showcase(int(sys.argv[1]))))
