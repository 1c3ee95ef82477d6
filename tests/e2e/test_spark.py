"""The Spark recipes of examples/clients. `make test-clients` gives them to Spark itself."""

import os
import re
import shlex

import pytest

from sandbox import programs
from sandbox.objects import node, queue
from sandbox.processes import LOOPBACK
from support.program import EXAMPLES, example

SPARK = ("pyspark=4.1.2", "openjdk=17")
# Asks for executors, and then waits for them. None comes, since the sandbox starts no container.
APPLICATION = "import pyspark; pyspark.SparkContext().range(2).count()"


def recipe(name):
    """The flags for spark-submit in an example's opening comment."""
    return shlex.split(" ".join(re.findall(r"^# +(--conf .*)", (EXAMPLES / f"clients/{name}.yaml").read_text(), re.M)))


class Spark:
    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder
        self.prefix = programs.require_environment(*SPARK)

    def submit(self, *arguments):
        environment = {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.defpath}",
            "JAVA_HOME": str(self.prefix / "lib" / "jvm"),
            "KUBECONFIG": str(self.cluster.sandbox.kubeconfig),
            "SPARK_LOCAL_IP": LOOPBACK,
            "SPARK_LOCAL_DIRS": str(self.folder),
        }
        master = ["--master", f"k8s://{self.cluster.sandbox.url}", "--conf", "spark.kubernetes.container.image=spark"]
        return self.cluster.sandbox.supervisor.start(
            [self.prefix / "bin/spark-submit", *master, *arguments], environment
        )

    def submit_driver(self, name, *flags):
        """Returns once Spark has created the driver's pod."""
        settings = [f"spark.kubernetes.driver.pod.name={name}", "spark.kubernetes.submission.waitAppCompletion=false"]
        options = [word for setting in settings for word in ("--conf", setting)]
        process = self.submit("--deploy-mode", "cluster", *options, *flags, "local:///opt/application.py")
        assert process.child.wait(timeout=120) == 0, process.log()

    def run_driver(self, *flags):
        """In client mode, which is also how the container of a driver's pod runs it. Returns the executors' nodes."""
        (self.folder / "application.py").write_text(APPLICATION)
        options = ["--conf", "spark.ui.enabled=false", "--conf", f"spark.driver.host={LOOPBACK}"]
        process = self.submit("--num-executors", "2", *options, *flags, self.folder / "application.py")

        def executors():
            bound = {name: place for name, place in self.cluster.bound().items() if "-exec-" in name}
            return bound if len(bound) == 2 else None

        return process.wait_until(executors, "two executors to be bound")


@pytest.fixture
def spark(cluster, muster, tmp_path):
    cluster.start_kubelet()
    return Spark(cluster, tmp_path)


def test_the_pods_of_the_annotations_recipe(cluster, muster):
    driver, *executors = example("clients/spark-annotations")
    cluster.create(node("a", cpu=2), driver)
    cluster.wait_status("spark-pi", phase="Pending")
    cluster.assert_waits("spark-pi")
    cluster.create(node("b", cpu=1))
    cluster.wait_node("spark-pi-driver")
    cluster.create(executors)
    cluster.wait_bound("spark-pi", 3)


@pytest.mark.real_client
def test_a_driver_is_bound_and_keeps_the_room_of_its_executors(cluster, spark):
    flags = recipe("spark-annotations")
    cluster.create(node("n", cpu=3, memory="4300Mi"), queue("analytics"))
    spark.submit_driver("first", *flags)
    assert cluster.wait_node("first") == "n"
    group = cluster.wait_status("spark-pi", phase="Running", running=1)
    assert group["spec"]["minResources"] == {"cpu": "3", "memory": "4300Mi"}

    spark.submit_driver(
        "second", *(flag.replace("=spark-pi", "=spark-e").replace("=default", "=analytics") for flag in flags)
    )
    assert cluster.wait_status("spark-e", phase="Pending")["spec"]["queue"] == "analytics"
    executors = spark.run_driver(*flags, "--conf", "spark.kubernetes.driver.pod.name=first")
    assert cluster.bound("spark-pi").keys() == {"first", *executors}
    cluster.assert_waits("spark-e")


@pytest.mark.real_client
def test_executors_are_bound_in_client_mode(cluster, spark):
    cluster.create(node("n"))
    executors = spark.run_driver(*recipe("spark-client-mode"))
    assert cluster.bound("notebook") == executors
    assert cluster.group("notebook")["spec"]["minResources"] == {"cpu": "2", "memory": "2Gi"}
