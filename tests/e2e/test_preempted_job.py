"""A real Indexed Job, under Kubernetes' own Job controller, through a preemption."""

from sandbox.kubelet import RUN_SECONDS
from sandbox.objects import condition, gang, nodes, priority_class
from support.program import example

SIZE = 8
IGNORE_DISRUPTIONS = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}


def test_an_indexed_job_is_preempted_comes_back_and_completes(cluster):
    def running():
        pods = cluster.api.items("Pod", labelSelector="job-name=simulation", fieldSelector="status.phase=Running")
        return {pod["metadata"]["name"] for pod in pods}

    def waiting():
        return cluster.api.items("Pod", labelSelector="job-name=simulation", fieldSelector="spec.nodeName=")

    [job] = example("clients/indexed-job")
    job["metadata"]["annotations"]["scheduling.volcano.sh/group-min-member"] = str(SIZE)
    job["spec"].update(completions=SIZE, parallelism=SIZE, podFailurePolicy=IGNORE_DISRUPTIONS)
    # No index may fail. This also has the controller back off for each index, 10 s, and not for minutes.
    job["spec"]["backoffLimitPerIndex"] = 0
    cluster.start_kubelet()
    cluster.start_controllers("job")
    cluster.start_muster("--preemption=true")
    *_, stored = cluster.create(priority_class("high", 1000), nodes(2, cpu=SIZE // 2), job)
    group = f"podgroup-{stored['metadata']['uid']}"
    cluster.wait_status(group, phase="Running", running=SIZE)
    victims = running()

    cluster.create(gang("urgent", 1, spec={"priorityClassName": "high"}, priorityClassName="high"))
    cluster.wait_status("urgent", phase="Running", running=1)
    cluster.wait_for(lambda: len(waiting()) == SIZE, "the Job's controller to replace every pod")
    cluster.assert_waits(group)  # All but one would fit.

    cluster.set_phase("Succeeded", "urgent-0")
    cluster.wait_for(lambda: len(running()) == SIZE, "the Job to run again")
    for name in running():
        cluster.api.patch("Pod", name, {"metadata": {"annotations": {RUN_SECONDS: "0"}}})
    cluster.wait_for(lambda: condition(cluster.api.get("Job", "simulation"), "Complete"), "the Job to complete")
    status = cluster.api.get("Job", "simulation")["status"]
    assert (status["completedIndexes"], status.get("failed", 0)) == (f"0-{SIZE - 1}", 0)
    cluster.wait_status(group, phase="Completed", succeeded=SIZE)
    assert {write.name for write in cluster.writes(resource="pods") if write.verb == "delete"} == victims
