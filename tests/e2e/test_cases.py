"""The files of tests/cases, each a small cluster that opens with its right outcome.

`Flags` go to `muster plan`. In `Expect`, `bound` and `evicted` count the pods whose names begin with a key, `on` lists
their nodes, `reason` is that of those left waiting, `phase` is a group's, and `starts` is its expected start in
`muster status`.
"""

import json
import re

import pytest

from sandbox.cluster import REPOSITORY
from support.program import run

CASES = REPOSITORY / "tests" / "cases"


def header(path, name):
    found = re.search(rf"^# {name}: (.*)$", path.read_text(), re.MULTILINE)
    return found[1] if found else ""


def observe(result, aspect, key):
    def of_pods(section):
        return [row for row in result[section] if row["pod"].startswith(key)]

    if aspect == "starts":
        return next(gang["expectedStart"] for gang in result["status"]["waiting"] if gang["name"] == key)
    if aspect == "phase":
        return next(group["phase"] for group in result["groups"] if group["name"] == key)
    if aspect == "reason":
        return " ".join({row["reason"] for row in of_pods("waiting")})
    if aspect == "on":
        return sorted({row["node"] for row in of_pods("bindings")})
    return len(of_pods({"bound": "bindings", "evicted": "evictions"}[aspect]))


@pytest.mark.parametrize("path", sorted(CASES.glob("*/*.yaml")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_case(path):
    expected = json.loads(header(path, "Expect"))
    output, _ = run("plan", "-f", path, "-o", "json", *header(path, "Flags").split())
    result = json.loads(output)
    if "starts" in expected:
        result["status"] = json.loads(run("status", "-A", "-f", path, "-o", "json", *header(path, "Flags").split())[0])
    observed = {aspect: {key: observe(result, aspect, key) for key in keys} for aspect, keys in expected.items()}
    assert observed == expected, header(path, "Right")
