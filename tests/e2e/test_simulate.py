"""`muster simulate` as its users run it. It needs no cluster."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
import yaml

from sandbox.muster import PROGRAM
from sandbox.objects import nodes, queue

CONFIGS = Path(__file__).parents[2] / "examples" / "config"
GPU = "nvidia.com/gpu"


def simulate(*arguments, stdin=""):
    command = [PROGRAM, "simulate", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)


def figures(*arguments, stdin=""):
    done = simulate(*arguments, "-o", "json", stdin=stdin)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def configs(*names):
    return [f"--config={CONFIGS / name}.yaml" for name in names]


def test_a_pool_grows_from_zero_and_shrinks_again():
    trace = "submit,duration,gpus\n0,3600,16\n36000,3600,8\n"
    grown = figures("--trace=-", "--nodes=8", "--min-nodes=0", "--node-delay=2m", "--set=autoscaling=true", stdin=trace)
    assert grown["jobs_never_run"] == 0
    assert 120 <= grown["max_wait_seconds"] <= 130
    assert grown["node_hours_idle"] == pytest.approx(2 / 6, abs=0.01)  # Two nodes, for ten minutes.
    assert grown["node_hours_bought"] == pytest.approx(3 + grown["node_hours_idle"], abs=0.001)
    assert "--min-nodes" in simulate("--generate=1", "--node-delay=2m").stderr


def test_the_shipped_policies_do_what_they_say():
    runs = figures("--generate=4000", "--nodes=16", "--one-queue", *configs("first-fit", "easy", "batch"))["runs"]
    first_fit, easy, batch = runs
    assert [run["policy"] for run in runs] == ["first-fit", "easy", "batch"]
    assert all((run["jobs"], run["jobs_never_run"]) == (4000, 0) for run in runs)
    assert first_fit["held_idle_share"] == 0 < easy["held_idle_share"]
    assert easy["wide_job_max_wait_seconds"] < first_fit["wide_job_max_wait_seconds"]
    assert batch["mean_bounded_slowdown"] < easy["mean_bounded_slowdown"]
    assert sum(row["jobs"] for row in easy["by_size"]) == sum(row["jobs"] for row in easy["by_queue"]) == 4000


def test_forecasts_are_judged_and_change_nothing_else():
    trace = "submit,duration,gpus,estimate\n0,3000,8,3600\n10,600,8,600\n10,600,8,600\n"
    flags = ["--trace=-", "--nodes=1"]
    assert figures(*flags, stdin=trace)["forecasts"]["declared"] == {
        "count": 2,
        "median_wait_left_seconds": 2990,
        "median_error_seconds": 600,
        "p90_error_seconds": 600,
        "started_later": 0,
    }
    assert "MEDIAN ERROR" in simulate(*flags, stdin=trace).stdout
    with_plans, without = (figures("--generate=500", "--nodes=8", f"--plans={plans}") for plans in (100, 0))
    assert with_plans.pop("forecasts") != without.pop("forecasts")
    assert with_plans == without


def test_a_saved_trace_replays_to_the_same_figures(tmp_path):
    path = tmp_path / "jobs.csv"
    generated = figures("--generate=500", "--nodes=8", "--preemption=true", "--save-trace", path)
    assert generated["evictions"] > 0
    assert figures("--trace", path, "--nodes=8", "--preemption=true") == {**generated, "trace": "jobs.csv"}


def test_an_swf_header_gives_the_cluster():
    trace = "; MaxNodes: 4\n; MaxProcs: 32\n1 0 0 60 20 -1 -1 20 90 -1 1 1 1 -1 -1 -1 -1 -1\n"
    run = figures("--trace=-", stdin=trace)
    assert (run["nodes"], run["capacity"], run["resource"], run["utilisation"]) == (4, 32, "cpu", 20 / 32)


def test_manifests_give_nodes_and_queues(tmp_path):
    path = tmp_path / "cluster.yaml"
    path.write_text(yaml.safe_dump_all([*nodes(3, gpus=4), queue("small", capability={"nvidia.com/gpu": 4})]))
    trace = "submit,duration,gpus,queue\n0,100,4,small\n0,100,4,small\n0,100,8,other\n"
    run = figures("--trace=-", "-f", path, stdin=trace)
    assert (run["nodes"], run["capacity"]) == (3, 12)
    assert {row["queue"]: row["max_wait_seconds"] for row in run["by_queue"]} == {"small": 100, "other": 0}


def column(run, kind, key):
    return {row[kind]: row[key] for row in run[f"by_{kind}"]}


def test_generated_users_pools_and_resources_survive_saving(tmp_path):
    path = tmp_path / "jobs.csv"
    cluster = ["--pool=a100=6", "--pool=h100=4x4", "--extra-resource=cpu=96", "--extra-resource=memory=1Ti"]
    run = figures("--generate=400", "--users=2", *cluster, "--save-trace", path)
    assert (run["capacity"], run["jobs_never_run"], len(run["by_user"]), len(run["by_pool"])) == (64, 0, 6, 2)
    for kind in ("queue", "user", "pool"):
        assert sum(column(run, kind, "jobs").values()) == 400
        assert sum(column(run, kind, "use_share").values()) == pytest.approx(run["utilisation"], abs=1e-4)
    assert figures("--trace", path, *cluster) == {**run, "trace": "jobs.csv"}


def test_users_change_nothing_else_of_a_generated_trace():
    flags = "--generate=300", "--set=guessRuntimes=false"  # Run times are learned by user.
    plain, with_users = figures(*flags), figures(*flags, "--users=3", "--one-user")
    assert len(with_users["by_user"]) == 9
    assert {**with_users, "by_user": plain["by_user"]} == plain


def test_a_job_stays_in_its_pool_and_use_counts_where_pods_ran():
    trace = "submit,duration,gpus,pool,user\n0,1h,4,new,ann\n0,1h,4,new,bob\n3h,1h,12,,ann\n"
    run = figures("--trace=-", "--pool=old=2x4", "--pool=new=1x4", stdin=trace)
    assert column(run, "user", "max_wait_seconds") == {"ann": 0, "bob": 3600}
    assert column(run, "user", "resource_hours") == {"ann": {GPU: 16}, "bob": {GPU: 4}}
    assert column(run, "pool", "resource_hours") == {"old": {GPU: 8}, "new": {GPU: 12}}
    assert figures("--trace=-", "--nodes=3", stdin=trace)["max_wait_seconds"] == 0
    refusal = simulate("--trace=-", "--pool=old=2", stdin=trace).stderr
    assert 'ask for the pool "new", but the nodes\' pools are: old' in refusal


def test_further_resources_count_only_when_asked_for():
    trace = "submit,duration,gpus,cpus,memory\n0,1h,1,2,48Gi\n0,1h,1,2,48Gi\n0,1h,0,0.5,\n"
    run = figures("--trace=-", "--nodes=1", "--extra-resource=cpu=8", "--extra-resource=memory=64Gi", stdin=trace)
    assert (run["jobs"], run["mean_wait_seconds"]) == (3, 1200)
    assert column(run, "queue", "resource_hours") == {"default": {GPU: 2, "cpu": 4.5, "memory": 96 * 2**30}}
    run = figures("--trace=-", "--nodes=1", stdin=trace)
    assert (run["jobs"], run["rows_skipped"], run["mean_wait_seconds"]) == (2, 1, 0)


def test_a_job_is_within_its_share_if_all_that_its_queue_asks_for_is():
    trace = "submit,duration,gpus,queue\n0,100,8,a\n10,100,3,b\n20,100,2,b\n"
    run = figures("--trace=-", "--nodes=1", stdin=trace)
    assert (run["within_share_jobs"], run["within_share_mean_wait_seconds"]) == (2, 45)


@pytest.mark.parametrize(("half_life", "share"), [("7d", 0.5), ("0s", 0.75)])
def test_teams_that_take_turns_with_a_pool_get_equal_use_by_their_past(half_life, share):
    trace = CONFIGS.parent / "simulate" / "turns.csv"
    run = figures(f"--trace={trace}", "--pool=h100=4", "--until=7d", f"--set=usageHalfLife={half_life}")
    assert column(run, "queue", "use_share") == pytest.approx({"vision": share, "speech": 1 - share}, abs=0.02)


def test_until_cuts_running_jobs_and_starts_no_more():
    run = figures("--trace=-", "--nodes=1", "--until=90m", stdin="submit,duration,gpus\n" + "0,1h,8\n" * 3)
    assert (run["span_seconds"], run["jobs_never_run"], run["utilisation"]) == (5400, 1, 1)
    assert column(run, "queue", "resource_hours") == {"default": {GPU: 12}}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "either --trace FILE or --generate JOBS"),
        (["--generate=5", "--nodes=0"], 2, "--nodes must be 1 to"),
        (["--generate=5", "--estimates=maybe"], 2, "enforced"),
        (["--generate=5", "--pool=a"], 2, "--pool a: want NAME=NODES"),
        (["--generate=5", "--pool=a=2x"], 2, "--pool a=2x: want NAME=NODES"),
        (["--generate=5", "--pool=a=2", "--nodes=2"], 2, "either --nodes or --pool"),
        (["--generate=5", "--pool=a=60000", "--pool=b=60000"], 2, "more than 100000 nodes"),
        (["--generate=5", "--pool=a=2", "--set=poolLabels="], 1, "needs a label in poolLabels"),
        (["--generate=5", "--extra-resource=memory=lots"], 2, "want NAME or NAME=AMOUNT"),
        (["--generate=5", "--extra-resource=cpu=1", "--extra-resource=cpu=2"], 2, "names cpu twice"),
        (["--generate=5", "--extra-resource=memory"], 1, "memory needs =AMOUNT"),
        (["--generate=5", "--extra-resource=nvidia.com/gpu=1"], 1, "is what jobs' sizes count"),
        (["--generate=5", "--until=soon"], 2, "--until must be a duration"),
        (["--trace=-", "--users=2"], 2, "--users goes with --generate"),
        (["--trace=-", "--nodes=1", "--extra-resource=cpu=1"], 1, 'line 1: the header has no column "cpu"'),
        (["--trace=missing.swf"], 1, "missing.swf"),
        (["--trace=-"], 1, "give --nodes N"),
        (["--generate=5", "--config=missing.yaml"], 1, "missing.yaml"),
        (["--generate=5", "--report=/missing/report.html"], 1, "/missing/report.html"),
    ],
)
def test_mistakes_are_named(arguments, status, message):
    done = simulate(*arguments, stdin="submit,duration,gpus\n0,1,1\n")
    assert done.returncode == status
    assert message in done.stderr


def test_a_bad_trace_names_file_line_and_cause(tmp_path):
    path = tmp_path / "jobs.csv"
    path.write_text("submit,duration,gpus\n0,1,1\n5,1,many\n")
    assert f'{path}: line 3: gpus "many": not a number' in simulate("--trace", path, "--nodes=1").stderr


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    done = subprocess.run([PROGRAM, "simulate", "--generate=20"], stdout=subprocess.PIPE, stderr=theirs, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "5% of 20 jobs" in shown
    assert b"\r" not in done.stdout
