"""Runs Muster's one-shot commands, and reads the examples."""

import json
import subprocess

import yaml

from sandbox.cluster import REPOSITORY
from sandbox.muster import PROGRAM
from support.cluster import flatten

EXAMPLES = REPOSITORY / "examples"


def run(*arguments, stdin=b"", status=0):
    """Returns standard output and standard error, once the exit status is as expected."""
    result = subprocess.run([PROGRAM, *arguments], input=stdin, capture_output=True, check=False, cwd=REPOSITORY)
    assert result.returncode == status, result.stderr.decode()
    return result.stdout.decode(), result.stderr.decode()


def plan(*items, flags=()):
    output, _ = run("plan", "-f", "-", "-o", "json", *flags, stdin=json.dumps(flatten(items)).encode())
    return json.loads(output)


def bound_by(result):
    return {binding["pod"]: binding["node"] for binding in result["bindings"]}


def example(name):
    return list(yaml.safe_load_all((EXAMPLES / f"{name}.yaml").read_text()))
