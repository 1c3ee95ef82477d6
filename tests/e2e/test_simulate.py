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
from support.browser import Browser

CONFIGS = Path(__file__).parents[2] / "examples" / "config"
HOSTILE = "</script><img src=x onerror=alert(1)><!--\x1b[2J"


def simulate(*arguments, stdin=""):
    command = [PROGRAM, "simulate", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)


def figures(*arguments, stdin=""):
    done = simulate(*arguments, "-o", "json", stdin=stdin)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def configs(*names):
    return [f"--config={CONFIGS / name}.yaml" for name in names]


def test_the_shipped_policies_do_what_they_say():
    runs = figures("--generate=4000", "--nodes=16", "--one-queue", *configs("first-fit", "easy", "batch"))["runs"]
    first_fit, easy, batch = runs
    assert [run["policy"] for run in runs] == ["first-fit", "easy", "batch"]
    assert all((run["jobs"], run["jobs_never_run"]) == (4000, 0) for run in runs)
    assert first_fit["held_idle_share"] == 0 < easy["held_idle_share"]
    assert easy["wide_job_max_wait_seconds"] < first_fit["wide_job_max_wait_seconds"]
    assert batch["mean_bounded_slowdown"] < easy["mean_bounded_slowdown"]
    assert sum(row["jobs"] for row in easy["by_size"]) == sum(row["jobs"] for row in easy["by_queue"]) == 4000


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


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "either --trace FILE or --generate JOBS"),
        (["--generate=5", "--nodes=0"], 2, "--nodes must be 1 to"),
        (["--generate=5", "--estimates=maybe"], 2, "enforced"),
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


def test_the_report_draws_each_run_and_keeps_names_text(tmp_path):
    trace, report = tmp_path / "<b>jobs.csv", tmp_path / "report.html"
    simulate("--generate=400", "--nodes=8", "--save-trace", trace)
    trace.write_text(trace.read_text().replace("training", HOSTILE))
    arguments = ["--trace", trace, "--nodes=8", *configs("first-fit", "easy"), "--report", report]
    assert "\x1b" not in simulate(*arguments).stdout
    runs = figures(*arguments)["runs"]

    with Browser() as browser:
        browser.open(report.as_uri())
        assert browser.text("h1") == "Simulation of <b>jobs.csv"
        assert "<img src=x onerror=alert(1)>" in browser.text("#queues")
        for place, run in enumerate(runs, 1):
            assert f"{run['mean_bounded_slowdown']:.1f}" in browser.text(f"#runs .card:nth-child({place})")
        assert browser.evaluate("document.querySelectorAll('#use svg').length") == 2
        assert browser.evaluate("document.querySelectorAll('#largest circle').length") == 2 * 41
        assert not browser.evaluate("/NaN|undefined/.test(document.querySelector('main').innerHTML)")

        browser.mouse(700, browser.evaluate("document.querySelector('#use svg').getBoundingClientRect().top + 50"))
        browser.wait_text("held idle: 0.0%", "#tip")
        assert (browser.requests, browser.errors) == ([report.as_uri()], [])

        browser.open(report.as_uri(), width=600, scheme="dark")
        assert browser.evaluate("document.documentElement.scrollWidth") == 600
