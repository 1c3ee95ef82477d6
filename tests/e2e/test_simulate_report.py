"""The page that `muster simulate --report` writes, in each browser."""

import json
import shutil
from pathlib import Path

import pytest

from support.asking import run
from support.browser import PHONE

CONFIGS = Path(__file__).parents[2] / "examples" / "config"
HOSTILE = "</script><img src=x onerror=alert(1)><!--\x1b[2J"
HOSTILE_POOL = "<i>new\x1b[2J"
TEXTS = "[...document.querySelectorAll('%s')].map((node) => node.innerText)"


def report(folder, *arguments):
    """Its address, and the figures."""
    page = folder / "report.html"
    return page.as_uri(), json.loads(run("simulate", *arguments, "--report", page, "-o", "json").stdout)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """Two configs whose paths differ only near the end, on a trace with hostile names."""
    folder = tmp_path_factory.mktemp("report")
    trace = folder / "<b>jobs.csv"
    run("simulate", "--generate=400", "--users=2", "--pool=training=4", "--pool=old=4", "--save-trace", trace)
    trace.write_text(trace.read_text().replace(",training\n", f",{HOSTILE_POOL}\n").replace("training", HOSTILE))
    arguments = ["--trace", trace, "--pool", f"{HOSTILE_POOL}=4", "--pool=old=4"]
    for name in "first-fit", "easy":
        (folder / name).mkdir()
        arguments += ["--config", shutil.copy(CONFIGS / f"{name}.yaml", folder / name / "config.yaml")]
    assert "\x1b" not in run("simulate", *arguments).stdout
    address, figures = report(folder, *arguments)
    return address, figures["runs"]


def test_it_draws_each_run_and_keeps_names_text(browser, compared):
    address, runs = compared
    browser.open(address)
    assert browser.text("h1") == "Simulation of <b>jobs.csv"
    assert "<img src=x onerror=alert(1)>" in browser.text("#queues")
    assert "<img src=x onerror=alert(1)>" in browser.text("#users")
    assert "<i>new" in browser.text("#pools")
    for place, figures in enumerate(runs, 1):
        card = browser.text(f"#runs .card:nth-child({place})")
        assert f"{figures['mean_bounded_slowdown']:.1f}" in card
        assert f"Work lost\n{figures['lost_work_share']:.1%}" in card
    assert browser.evaluate("document.querySelectorAll('#use svg').length") == 2
    assert (
        browser.evaluate("new Set([...document.querySelectorAll('#largest circle')].map((dot) => dot.style.fill)).size")
        == 2
    )
    assert not browser.evaluate("/NaN|undefined/.test(document.querySelector('main').innerHTML)")

    assert set(browser.evaluate(TEXTS % ".best")) == {"best"}
    assert browser.evaluate(
        "getComputedStyle(document.querySelector('.best')).color == getComputedStyle(document.body).color"
    )
    assert browser.evaluate(
        "[...document.querySelectorAll('.policy')].every((cell) => cell.scrollWidth <= cell.clientWidth)"
    )

    browser.mouse(700, browser.box("#use svg")["top"] + 50)
    browser.wait_text("held idle: 0.0%", "#tip")
    assert (set(browser.requests) - {address, "data:,"}, browser.errors) == (set(), [])


def test_it_fits_a_phone_and_passes_axe(browser, compared):
    browser.open(compared[0], **PHONE)
    assert not browser.spills()
    assert browser.violations() == []


def test_the_chart_has_the_last_of_many_wide_jobs_and_a_config_given_twice_has_two_names(browser, tmp_path):
    trace = tmp_path / "wide.csv"
    rows = [f"{100 * index},{7300 if index == 998 else 10},8" for index in range(1000)]
    trace.write_text("\n".join(["submit,duration,gpus", *rows]))
    address, _ = report(tmp_path, "--trace", trace, "--nodes=1", *[f"--config={CONFIGS}/easy.yaml"] * 2)
    browser.open(address, height=1400)
    assert browser.evaluate(TEXTS % "#runs h2") == [f"{CONFIGS}/easy.yaml ({place})" for place in (1, 2)]
    assert "Longest wide wait\n2 h" in browser.text("#runs")
    highest = browser.evaluate("""[...document.querySelectorAll('#largest circle')]
        .map((dot) => dot.getBoundingClientRect().toJSON()).sort((a, b) => a.y - b.y)[0]""")
    browser.mouse(highest["x"] + 3, highest["y"] + 3)
    browser.wait_text("waited 2 h", "#tip")
