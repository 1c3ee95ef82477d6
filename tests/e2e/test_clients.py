"""Replays what each client does, in its order, with the objects of examples/clients and on Volcano's own CRD."""

import json

import pytest

from sandbox.client import ignoring
from sandbox.objects import gpu_node, node, nodes
from support.program import example


@pytest.fixture(autouse=True)
def on_volcanos_crd(cluster):
    cluster.install_crd("volcano")
    cluster.start_muster()


def rewrite(cluster, name, **spec):
    """As operators do: the whole object, and again after a conflict."""

    def attempt():
        group = cluster.group(name)
        group["spec"].update(spec)
        with ignoring(409):
            return cluster.api.replace(group)

    cluster.wait_for(attempt)


def own(cluster, group, pod):
    owner = {
        "apiVersion": "v1",
        "kind": "Pod",
        "controller": True,
        **{key: pod["metadata"][key] for key in ("name", "uid")},
    }
    cluster.api.patch("PodGroup", group, {"metadata": {"ownerReferences": [owner]}})


def test_a_second_spark_driver_cannot_take_the_room_of_the_firsts_executors(cluster):
    group, driver, *executors = first = example("clients/spark-cluster-mode")
    second = json.loads(json.dumps(first).replace("spark-pi", "spark-e"))
    *_, stored_driver = cluster.create(node("n", cpu=3), group, driver)
    own(cluster, "spark-pi-podgroup", stored_driver)
    cluster.wait_node("spark-pi-driver")
    cluster.create(second[:2])
    cluster.wait_unscheduled("spark-e-driver")
    cluster.create(executors)
    assert "spark-e-driver" not in cluster.wait_bound(None, 3)
    cluster.delete_pods("spark-pi-exec-1", "spark-pi-exec-2")
    cluster.set_phase("Succeeded", "spark-pi-driver")
    cluster.wait_node("spark-e-driver")


def test_spark_with_an_empty_spec(cluster):
    group, *pods = example("clients/spark-cluster-mode")
    cluster.create(node("n"), group | {"spec": {}}, pods)
    cluster.wait_bound(None, 3)


def test_spark_in_client_mode(cluster):
    cluster.create(node("n"), example("clients/spark-client-mode"))
    cluster.wait_bound("notebook", 2)
    assert cluster.group("notebook")["spec"]["minResources"] == {"cpu": "2", "memory": "2Gi"}


def test_kubeflow_creates_no_pod_until_its_group_is_admitted(cluster):
    group, *pods = example("clients/kubeflow")
    cluster.create(gpu_node("a"), gpu_node("b"), group)
    cluster.wait_status("bert", phase="Pending")
    cluster.create(gpu_node("c"))
    cluster.wait_status("bert", phase="Inqueue")
    for pod in pods:
        assert cluster.bound() == {}
        rewrite(cluster, "bert")
        cluster.create(pod)
    cluster.wait_status("bert", phase="Running")
    cluster.set_phase("Succeeded", *cluster.bound())
    cluster.wait_status("bert", phase="Completed", succeeded=3)
    cluster.api.delete("PodGroup", "bert")
    cluster.create(group)
    cluster.wait_status("bert", succeeded=3)


def test_mpi_workers_wait_for_their_launcher(cluster):
    *before, launcher = example("clients/mpi")
    cluster.create(nodes(3, cpu=1), before)
    cluster.wait_unscheduled("pi-worker-1", reason="NotEnoughTasks")
    assert cluster.bound() == {}
    cluster.create(launcher)
    cluster.wait_bound("pi", 3)


def test_kuberay_resizes_its_group_up_and_down_to_nothing(cluster):
    *_, worker = objects = example("clients/kuberay")
    cluster.create(node("a", cpu=4), objects)
    cluster.wait_bound("ray-tune-pg", 3)
    rewrite(cluster, "ray-tune-pg", minMember=5, minResources={"cpu": "5"})
    cluster.create([worker | {"metadata": {**worker["metadata"], "name": f"more-{index}"}} for index in range(2)])
    cluster.wait_unscheduled("more-1")
    assert len(cluster.bound()) == 3
    cluster.create(node("b", cpu=1))
    pods = cluster.wait_bound("ray-tune-pg", 5)
    rewrite(cluster, "ray-tune-pg", minMember=0, minResources={})
    cluster.delete_pods(*pods)
    cluster.create(example("clients/mpi"))
    cluster.wait_bound("pi", 3)


def test_a_leader_waits_for_the_group_that_is_made_after_it(cluster):
    leader, group, worker = example("clients/leaderworkerset")
    *_, stored_leader = cluster.create(gpu_node("a"), gpu_node("b"), leader)
    cluster.wait_unscheduled("llm-0", reason="PodGroupNotFound")
    cluster.create(group)
    own(cluster, "llm-0-7c9f", stored_leader)
    cluster.settle()
    assert cluster.bound() == {}
    cluster.create(worker)
    cluster.wait_bound("llm-0-7c9f", 2)
