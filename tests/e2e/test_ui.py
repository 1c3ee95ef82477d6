"""The page of `muster ui`, in each browser."""

import http.client
import json
import os
import re
import signal
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import pytest

from sandbox import devices
from sandbox.muster import PROGRAM
from sandbox.objects import GPU, gang, gpu_node, members, pod, pod_group, queue
from sandbox.processes import LOOPBACK, Supervisor
from sandbox.waiting import wait_for
from support.asking import RACK, aged, gpu_nodes, instant, run, running, snapshot
from support.browser import PHONE
from support.showcase import showcase
from test_usage import config_map, day, record

# How many of the map's pixels have a colour of the theme.
PIXELS = """(() => {
    const canvas = document.querySelector("canvas");
    const wanted = parseInt(getComputedStyle(canvas).getPropertyValue("--%s").trim().slice(1), 16);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) count += (data[at] << 16 | data[at + 1] << 8 | data[at + 2]) === wanted;
    return count;
})()"""
# The page's timers run ten times as fast.
HURRY = "{ const slow = setTimeout; window.setTimeout = (act, ms) => slow(act, ms / 10); } 0"
LONG_NAME = "pretrain-mixture-of-experts-with-a-long-context-2030-01-07"
UID = "0b1f6a52-7c3e-4d59-9a41-5e8d2c7f3b60"


def start_ui(supervisor, *flags, scene=None):
    """Starts `muster ui` on a scene or with flags. The process gets an `address`."""
    if scene:
        flags = ["-f", supervisor.folder / "cluster.json"]
        flags[1].write_text(snapshot(scene))
    ui = supervisor.start([PROGRAM, "ui", f"--listen={LOOPBACK}:0", *flags])
    ui.address = ui.wait_until(lambda: re.search(r"http://\S+/", ui.log()), "the page's address")[0]
    return ui


@pytest.fixture
def supervisor():
    with closing(Supervisor()) as supervisor:
        yield supervisor
        assert [process.stop() for process in supervisor.processes] == [0]


@pytest.fixture
def serve(supervisor):
    return lambda *flags, scene=None: start_ui(supervisor, *flags, scene=scene).address


@pytest.fixture(scope="module")
def office():
    """The address of a page with a little of everything."""
    nodes = gpu_nodes(4)
    nodes[2]["spec"]["taints"] = [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]
    nodes[3]["spec"]["taints"] = [{"key": "repair", "value": "fan", "effect": "NoSchedule"}]
    owned = running(f"podgroup-{UID}", ["gpu-0"], gpus=2, spec={"queue": "speech"})
    owned[1]["metadata"]["name"] = "worker-x7k2p"
    for item in owned:
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "asr", "uid": UID, "controller": True}
        item["metadata"]["ownerReferences"] = [owner]
    scene = [
        [
            nodes,
            owned,
            queue("science", weight=9),
            queue("speech", parent="science"),
            queue("ads"),
            pod_group("empty", 2),
        ],
        running("two", ["gpu-0", "gpu-1"], gpus=5, spec={"queue": "ads"}),
        pod("exporter", schedulerName="default-scheduler", nodeName="gpu-0"),
        aged(90, gang(LONG_NAME, 2, gpus=8, spec={"queue": "speech"})),
        pod_group("admitted", 1, minResources={"cpu": "1"}),
    ]
    with closing(Supervisor()) as supervisor:
        yield start_ui(supervisor, scene=scene).address


def find(browser, text):
    browser.evaluate(f"""{{ const filter = document.getElementById("filter");
        filter.value = {text!r}; filter.dispatchEvent(new Event("input")); }}""")


def focused(browser, what):
    return browser.evaluate(f"document.activeElement.{what}")


def click(browser, selector):
    browser.evaluate(f"document.querySelector({selector!r}).click()")


def first_node(browser):
    box = browser.box("canvas")
    return box["x"] + 3, box["y"] + 22


def test_the_page_explains_a_gang_and_loads_nothing_from_outside(browser, serve):
    address = serve(scene=showcase(192))
    browser.open(address)
    browser.wait_text("pretrain-70b", "#list")
    assert {"language", "vision", "speech", "research"} <= set(browser.text("#queues").split())
    assert browser.evaluate(PIXELS % "amber") > 0

    click(browser, '[data-gang$="/pretrain-70b"]')
    browser.wait_text("lower minMember from 16", "#detail")
    assert "in the way" in browser.text("#detail").lower()
    assert "nodes for worker" in browser.text("#detail").lower()
    assert browser.errors == []
    assert all(request.startswith(address) for request in browser.requests)


def test_the_map_shows_where_a_gang_sits(browser, serve):
    browser.open(
        serve(scene=[gpu_nodes(8), running("one", ["gpu-0"], gpus=8), running("two", ["gpu-1", "gpu-5"], gpus=8)])
    )
    browser.wait_text("No gang is waiting", "#list")
    assert browser.evaluate(PIXELS % "violet") == 0
    before = browser.box("canvas")
    browser.mouse(*first_node(browser), click=True)
    browser.wait_text("Node gpu-0", "#detail")
    assert browser.box("canvas") == before
    click(browser, '#detail [data-gang$="/one"]')
    browser.wait_text("runs on 1 node", "#detail")
    one_node = browser.evaluate(PIXELS % "violet")
    browser.mouse(*first_node(browser))
    assert "gpu-0\nr0" in browser.text("#tip")

    click(browser, "#running")
    click(browser, '[data-gang$="/two"]')
    browser.wait_text("runs on 2 nodes", "#detail")
    assert browser.evaluate(PIXELS % "violet") == 2 * one_node > 0
    assert browser.text("#detail .names").split() == ["gpu-1", "gpu-5"]
    assert browser.box("canvas") == before


def test_a_node_is_found_by_name_and_lists_all_its_pods(browser, office):
    browser.open(office)
    browser.wait_text("1 failed", "#totals")
    assert browser.evaluate(PIXELS % "red") > 0
    assert browser.evaluate(PIXELS % "grey") > 0
    for node, parts in [
        ("gpu-0", ["default/job/asr", "default/two", "default/exporter\tanother scheduler's"]),
        ("gpu-2", ["failed"]),
        ("gpu-3", ["tainted", "repair=fan:NoSchedule"]),
    ]:
        find(browser, node)
        browser.wait(f"document.querySelector('#list a')?.dataset.node == '{node}'")
        click(browser, "#list a")
        for part in f"Node {node}", *parts:
            browser.wait_text(part, "#detail")
        assert "podgroup-" not in browser.text()


def test_the_filter_finds_pods_owners_nodes_and_parents(browser, office):
    browser.open(office)
    browser.wait_text(LONG_NAME, "#list")
    for text, tabs in {
        "X7K2P": "Waiting 0 Running 1 Nodes 1",
        "job/asr": "Waiting 0 Running 1 Nodes 0",
        "gpu-0": "Waiting 0 Running 2 Nodes 1",
        "science": "Waiting 1 Running 1 Nodes 0",
        "exporter": "Waiting 0 Running 0 Nodes 1",
    }.items():
        find(browser, text)
        browser.wait(f"document.querySelector('.tabs').innerText.replace(/\\s+/g, ' ') == '{tabs}'")
        assert browser.text("#list a")
    click(browser, "#show-timeline")
    assert "default/job/asr" in browser.text("#timeline")


def test_a_group_with_no_pods_is_told_so(browser, office):
    for name in "empty", "admitted":
        browser.open(f"{office}#gang=PodGroup/default/{name}")
        browser.wait_text("It has no pods for Muster to start", "#detail")
        assert "needs no change" not in browser.text("#detail")


def test_the_address_and_the_page_agree(browser, office):
    browser.open(office)
    browser.wait_text(LONG_NAME, "#detail")
    assert browser.evaluate("location.hash").endswith(LONG_NAME)
    browser.evaluate("location.hash = 'gang=PodGroup/default/two'")
    browser.wait_text("runs on 2 nodes", "#detail")
    browser.evaluate("location.hash = 'gang=PodGroup/default/gone'")
    browser.wait_text("There is no gang default/gone", "#detail")
    browser.evaluate("history.back()")
    browser.wait_text("runs on 2 nodes", "#detail")
    browser.evaluate("history.back()")
    browser.wait_text(LONG_NAME, "#detail")
    assert LONG_NAME in browser.text("#list [aria-current]")


def test_queues_form_a_tree_and_say_over_or_under(browser, office):
    browser.open(office)
    browser.wait_text("speech", "#queues")
    science, speech = (browser.box(f"[data-queue={name}] .name") for name in ("science", "speech"))
    assert speech["top"] > science["top"]
    assert speech["left"] > science["left"]
    assert re.search(r"\d over\n10 used", browser.text("[data-queue=ads]"))
    assert re.search(r"\d under\n2 used", browser.text("[data-queue=speech]"))
    used, held = (browser.box(f"[data-queue=speech] .{part}") for part in ("used", "held"))
    assert held["left"] == used["left"]
    assert held["top"] >= used["bottom"]


def test_the_keyboard_reaches_queues_and_nodes(browser, office):
    browser.open(office)
    browser.wait_text(LONG_NAME, "#detail")
    browser.evaluate("document.querySelector('#queues [tabindex=\"0\"]').focus()")
    while focused(browser, "dataset.queue") != "speech":
        before = focused(browser, "dataset.queue")
        browser.press("ArrowDown")
        assert focused(browser, "dataset.queue") != before
    browser.press("Enter")
    browser.wait_text("in science · weight 1", "#detail")
    for key in "Tab", "Tab", "Tab", "Enter", "Tab", "Tab", "ArrowDown", "Enter":
        browser.press(key)
    browser.wait_text("Node gpu-1", "#detail")


def test_names_are_whole_at_any_width_and_a_tap_shows_the_job(browser, office):
    is_whole = """[...document.querySelectorAll('#list .name, #detail h2')].every((name) =>
        name.scrollWidth <= name.clientWidth &&
        name.getBoundingClientRect().right <= name.closest('.card').getBoundingClientRect().right)"""
    browser.open(office)
    browser.wait_text(LONG_NAME, "#detail")
    for width in 1280, 1024, PHONE["width"]:
        browser.resize(width, PHONE["height"])
        browser.wait(f"innerWidth == {width}")
        assert browser.evaluate(is_whole)
        assert not browser.spills()
    browser.evaluate("document.querySelector('#list [data-gang$=empty]').scrollIntoView({block: 'center'})")
    row = browser.box("#list [data-gang$=empty]")
    browser.mouse(row["x"] + 20, row["y"] + 20, click=True)
    browser.wait_text("default/empty", "#detail")
    wait_for(lambda: 0 <= browser.box("#detail h2")["top"] < PHONE["height"] / 2, "the job to come into view")


def test_it_passes_axe(browser, office):
    browser.open(office)
    browser.wait_text("like gpu-", "#detail")
    assert browser.violations() == []
    for part in "#nodes", "#show-timeline", "[data-node=gpu-0]":
        click(browser, part)
    browser.wait_text("exporter", "#detail")
    assert browser.violations() == []


def test_a_gang_shows_its_claims(browser, serve):
    claims = [devices.claim("mine", devices.request(count=2)), gang("train", 1, resourceClaims=devices.using("mine"))]
    browser.open(serve(scene=[gpu_node("n", 0), devices.gpus("n"), devices.gpu_class(), claims]))
    browser.wait_text("train-0 · 2 gpu.nvidia.com · gpu-0, gpu-1", "#detail")
    assert "of 8 deviceclass/gpu.nvidia.com in use" in browser.text("#totals")


def test_extra_members_are_listed_as_waiting(browser, serve):
    scene = [gpu_nodes(1), running("web", ["gpu-0"], gpus=8), members("web", 2, first=1, gpus=8)]
    browser.open(serve(scene=scene))
    browser.wait_text("2 extra members waiting", "#list")
    browser.wait_text("add 1 node like gpu-0", "#detail")
    assert browser.errors == []


def test_the_timeline_has_what_runs_what_is_planned_and_the_windows(browser, serve):
    name = "<img src=x onerror=alert(1)>"
    spec = {"start": instant(-180), "end": instant(-240), "nodeSelector": {"matchLabels": {RACK: "r0"}}}
    window = {"apiVersion": "muster.scheduler/v1", "kind": "Reservation", "metadata": {"name": name}, "spec": spec}
    waits = gang("next", 1, gpus=8, annotations={"muster.scheduler/max-runtime": "3h"})
    browser.open(serve(scene=[gpu_nodes(1), running("runs", ["gpu-0"], runtime="2h", gpus=8), waits, window]))
    browser.wait_text("starts in 4h0m · by declared times", "#list")
    click(browser, "#show-timeline")
    browser.wait_text(name, "#timeline")
    bars = (
        "[...document.querySelectorAll('#timeline i')].map((bar) => [bar.className, bar.style.left, bar.style.right])"
    )
    assert browser.evaluate(bars) == [["window", "37.5%", "50%"], ["used", "0%", "87.5%"], ["planned", "50%", "12.5%"]]
    click(browser, '#timeline [data-gang$="/runs"]')
    browser.wait_text("runs on 1 node", "#detail")
    assert browser.errors == []


def test_names_are_text(browser, serve):
    name = "<img src=x onerror=alert(1)>"
    in_queue = {"spec": {"queue": name}, "gpus": 8}
    scene = [gpu_node(name, rack=name), queue(name), running(f"{name}a", [name], **in_queue), gang(name, 1, **in_queue)]
    browser.open(serve(scene=scene))
    browser.wait_text(f"add 1 node like {name}", "#detail")
    browser.mouse(*first_node(browser))
    for part in "#queues", "#list", "#tip":
        browser.wait_text(name, part)
    assert browser.evaluate("document.images.length") == 1  # The logo.
    assert browser.errors == []


@pytest.fixture(scope="module")
def large():
    small = [running(f"small-{index}", [f"gpu-{index:03}"], cpu=0) for index in range(2001)]
    with closing(Supervisor()) as supervisor:
        yield start_ui(supervisor, scene=[showcase(5000), small, running("zebra", ["gpu-000"], cpu=0)])


def test_five_thousand_nodes_make_no_more_elements_and_hide_no_gang(browser, large):
    browser.open(f"{large.address}#node=gpu-000")
    browser.wait_text("5,000", "#totals")
    click(browser, "#running")
    browser.wait_text("more; use the filter", "#list")
    assert browser.evaluate("document.querySelectorAll('*').length") < 2500
    find(browser, "zebra")
    browser.wait_text("default/zebra", "#list")
    assert browser.errors == []


def test_the_server_answers_while_it_tries_changes(large):
    def get(path):
        with urlopen(f"{large.address}data/{path}", timeout=60) as response:
            return json.load(response)

    changes = "changes?id=PodGroup/vision/diffusion-xl"
    assert get(changes) == {}
    child = int(Path(f"/proc/{large.pid}/task/{large.pid}/children").read_text())
    os.kill(child, signal.SIGSTOP)
    assert (get("overview")["current"], get(changes)) == (True, {})
    os.kill(child, signal.SIGCONT)
    assert json.loads(wait_for(lambda: get(changes))["text"])["changes"]


def test_the_page_follows_a_live_cluster(browser, cluster, supervisor):
    reader = cluster.sandbox.account_kubeconfig(cluster.account("reader", "muster-read"))
    ui = start_ui(supervisor, "--kubeconfig", reader)
    browser.open(ui.address)
    browser.evaluate(HURRY)
    browser.wait_text("No gang is waiting", "#list")
    cluster.create(gpu_nodes(1), gang("train", 3, gpus=8))
    browser.wait_text("add 2 nodes like gpu-0", "#detail")

    browser.evaluate("""document.querySelector("#list a").focus();
        getSelection().selectAllChildren(document.querySelector("#detail h2"))""")
    cluster.create(gang("another", 3, gpus=16))
    browser.wait_text("default/another", "#list")
    assert focused(browser, "dataset.gang") == "PodGroup/default/train"
    assert browser.evaluate("getSelection().toString().trim()") == "default/train"

    # Its sentence stays the same, and the best node to add becomes another.
    sentence = browser.text("#detail .sentence")
    cluster.create(gpu_node("a-spare"))
    cluster.api.delete("Node", "gpu-0")
    browser.wait_text("add 2 nodes like a-spare", "#detail")
    assert browser.text("#detail .sentence") == sentence

    click(browser, "#show-usage")
    browser.wait_text("Past use cannot be read", "#usage")
    assert browser.errors == []
    assert cluster.writes() == []

    ui.child.send_signal(signal.SIGSTOP)
    browser.wait_text("does not answer", "#source")
    ui.child.send_signal(signal.SIGCONT)
    browser.wait_text("live", "#source")


def test_past_use_has_a_chart(browser, cluster, serve):
    cluster.create(gpu_nodes(1), queue("a"), config_map(record(day(3), day(1))))
    browser.open(serve("--kubeconfig", cluster.sandbox.kubeconfig) + "#queue=a")
    browser.evaluate(HURRY)
    browser.wait_text("Queue a", "#detail")
    browser.evaluate(f"""{{ const menu = document.getElementById("resource");
        menu.value = "{GPU}"; menu.dispatchEvent(new Event("change")); }}""")
    browser.wait_text("a\t48\t100%", "#detail")
    click(browser, "#show-usage")
    heights = "[...document.querySelectorAll('#usage .days .series-0')].map((part) => part.style.height)"
    assert browser.evaluate(heights) == ["100%", "0%", "100%"]
    assert browser.violations() == []


def test_only_the_page_itself_may_read_and_nobody_may_write(serve):
    port = int(serve(scene=gpu_nodes(1)).rstrip("/").rpartition(":")[2])

    def status(method="GET", path="/data/overview", **headers):
        with closing(http.client.HTTPConnection(LOOPBACK, port)) as connection:
            connection.request(method, path, headers={key.replace("_", "-"): value for key, value in headers.items()})
            return connection.getresponse().status

    assert [status(Host=host) for host in (f"localhost:{port}", "127.0.0.1", "[::1]:80")] == [200] * 3
    foreign = ["example.com", f"localhost.example.com:{port}", "127.0.0.1.example.com", "localhost:1@example.com", "["]
    assert [status(Host=host) for host in foreign] == [403] * len(foreign)
    assert status(Sec_Fetch_Site="cross-site") == 403
    assert status("POST") == 405
    assert status(path="/../cluster.json") == 404


def test_it_listens_only_on_loopback():
    assert "not a loopback address" in run("ui", "--listen=:0", status=2).stderr
