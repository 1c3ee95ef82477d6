"""The page of `muster ui`, in headless Chromium."""

import http.client
import re
from contextlib import closing

import pytest

from sandbox import devices
from sandbox.muster import PROGRAM
from sandbox.objects import gang, gpu_node, members, queue
from sandbox.processes import LOOPBACK, Supervisor
from support.asking import RACK, gpu_nodes, instant, run, running, snapshot
from support.showcase import showcase

# How many of the map's pixels have a colour of the theme.
PIXELS = """(() => {
    const canvas = document.querySelector("canvas");
    const wanted = parseInt(getComputedStyle(canvas).getPropertyValue("--%s").trim().slice(1), 16);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) count += (data[at] << 16 | data[at + 1] << 8 | data[at + 2]) === wanted;
    return count;
})()"""


@pytest.fixture
def serve(tmp_path):
    """Starts `muster ui` on a scene or with flags, and gives its address."""

    def start(*flags, scene=None):
        if scene:
            (tmp_path / "cluster.json").write_text(snapshot(scene))
            flags = ["-f", tmp_path / "cluster.json"]
        ui = supervisor.start([PROGRAM, "ui", f"--listen={LOOPBACK}:0", *flags])
        return ui.wait_until(lambda: re.search(r"http://\S+/", ui.log()), "the page's address")[0]

    with closing(Supervisor()) as supervisor:
        yield start
        assert [process.stop() for process in supervisor.processes] == [0]


def click(browser, selector):
    browser.evaluate(f"document.querySelector({selector!r}).click()")


def first_node(browser):
    box = browser.evaluate("document.querySelector('canvas').getBoundingClientRect().toJSON()")
    return box["x"] + 3, box["y"] + 22


def test_the_page_explains_a_gang_and_loads_nothing_from_outside(browser, serve):
    address = serve(scene=showcase(192))
    browser.open(address)
    browser.wait_text("pretrain-70b", "#gangs")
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
    browser.wait_text("No gang is waiting", "#gangs")
    assert browser.evaluate(PIXELS % "violet") == 0
    browser.mouse(*first_node(browser), click=True)
    browser.wait_text("runs on 1 node", "#detail")
    one_node = browser.evaluate(PIXELS % "violet")
    browser.mouse(*first_node(browser))
    assert "gpu-0 · r0" in browser.text("#tip")

    click(browser, "#running")
    click(browser, '[data-gang$="/two"]')
    browser.wait_text("runs on 2 nodes", "#detail")
    assert browser.evaluate(PIXELS % "violet") == 2 * one_node > 0


def test_a_gang_shows_its_claims(browser, serve):
    claims = [devices.claim("mine", devices.request(count=2)), gang("train", 1, resourceClaims=devices.using("mine"))]
    browser.open(serve(scene=[gpu_node("n", 0), devices.gpus("n"), devices.gpu_class(), claims]))
    browser.wait_text("train-0 · 2 gpu.nvidia.com · gpu-0, gpu-1", "#detail")
    assert "of 8 deviceclass/gpu.nvidia.com in use" in browser.text("#totals")


def test_extra_members_are_listed_as_waiting(browser, serve):
    scene = [gpu_nodes(1), running("web", ["gpu-0"], gpus=8), members("web", 2, first=1, gpus=8)]
    browser.open(serve(scene=scene))
    browser.wait_text("2 extra members waiting", "#gangs")
    browser.wait_text("add 1 node like gpu-0", "#detail")
    assert browser.errors == []


def test_the_timeline_has_what_runs_what_is_planned_and_the_windows(browser, serve):
    name = "<img src=x onerror=alert(1)>"
    spec = {"start": instant(-180), "end": instant(-240), "nodeSelector": {"matchLabels": {RACK: "r0"}}}
    window = {"apiVersion": "muster.scheduler/v1", "kind": "Reservation", "metadata": {"name": name}, "spec": spec}
    waits = gang("next", 1, gpus=8, annotations={"muster.scheduler/max-runtime": "3h"})
    browser.open(serve(scene=[gpu_nodes(1), running("runs", ["gpu-0"], runtime="2h", gpus=8), waits, window]))
    browser.wait_text("starts in 4h0m · by declared times", "#gangs")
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
    for part in "#queues", "#gangs", "#tip":
        browser.wait_text(name, part)
    assert browser.evaluate("document.images.length") == 1  # The logo.
    assert browser.errors == []


def test_five_thousand_nodes_make_no_more_elements(browser, serve):
    browser.open(serve(scene=showcase(5000)))
    browser.wait_text("5,000", "#totals")
    click(browser, "#running")
    browser.wait_text("more; use the filter", "#gangs")
    assert browser.evaluate("document.querySelectorAll('*').length") < 2500
    assert browser.errors == []


def test_the_page_follows_a_live_cluster(browser, cluster, serve):
    reader = cluster.sandbox.account_kubeconfig(cluster.account("reader", "muster-read"))
    browser.open(serve("--kubeconfig", reader))
    browser.wait_text("No gang is waiting", "#gangs")
    cluster.create(gpu_nodes(1), gang("train", 2, gpus=8))
    browser.wait_text("add 1 node like gpu-0", "#detail")
    assert browser.errors == []
    assert cluster.writes() == []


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
