"""Help, completion, and running as a kubectl plugin."""

import os
import re
import shlex
import subprocess

import pytest

from sandbox import programs
from sandbox.cluster import REPOSITORY
from sandbox.muster import PROGRAM
from support.asking import gpu_nodes, run, snapshot

COMPLETIONS = REPOSITORY / "packaging" / "completions"
# Each types a line into an interactive shell with a Tab after it; the line then runs a function that prints itself.
STARTS = {
    "bash": ("bash --norc -i", f"source {COMPLETIONS}/muster.bash"),
    "zsh": ("zsh -f -i", f"fpath=({COMPLETIONS} $fpath); autoload compinit; compinit -u -D"),
}
TYPIST = r"""
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2; echo rea''dy"
zpty -r shell text '*ready*'
zpty -w shell "$3"$'\t\005'" ']'"$'\001'"echo '['"
zpty -r shell text $'*\\[muster * \\]*'
print -r -- $text
"""


def environment(folder):
    return {"PATH": f"{folder}:{os.environ['PATH']}", "HOME": str(folder), "TERM": "xterm", "KUBECONFIG": os.devnull}


def test_every_command_has_an_example_with_flags_that_exist():
    commands = re.findall(r"^  ([a-z]+) ", run("--help").stdout.partition("Commands:")[2].partition("\n\n")[0], re.M)
    assert {"run", "plan", "simulate", "explain", "status", "snapshot", "ui", "check"} <= set(commands)
    for command in commands:
        examples = run(command, "--help").stdout.partition("Examples:")[2].partition("Flags:")[0]
        assert f"muster {command}" in examples
        for used, rest in re.findall(r"muster ([a-z]+)([^|\n]*)", re.sub("#.*", "", examples)):
            flags = {word.partition("=")[0] for word in shlex.split(rest.rstrip("\\")) if re.match("--?[a-zA-Z]", word)}
            described = run(used, "--help").stdout
            assert all(re.search(f"^ +(-., )?{flag}\\b", described, re.M) for flag in flags), rest


def test_kubectl_runs_it_as_a_plugin(tmp_path):
    (tmp_path / "kubectl-muster").symlink_to(PROGRAM)

    def plugin(*arguments, stdin=""):
        command = [programs.require("kubectl"), "muster", *arguments]
        return subprocess.check_output(command, input=stdin, env=environment(tmp_path), text=True)

    assert "No gang is waiting" in plugin("status", "-f", "-", stdin=snapshot(gpu_nodes(1)))
    assert "kubectl muster explain" in plugin("explain", "--help")


@pytest.mark.parametrize("shell", STARTS)
@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("expl", "explain"),
        ("status --all", "status --all-namespaces"),
        ("explain --output=j", "explain --output=json"),
        ("plan -f clu", "plan -f cluster.json"),
    ],
)
def test_completion(tmp_path, shell, typed, completed):
    (tmp_path / "muster").symlink_to(PROGRAM)
    (tmp_path / "cluster.json").touch()
    command = ["zsh", "-f", "-c", TYPIST, "typist", *STARTS[shell], f"muster {typed}"]
    screen = subprocess.check_output(command, cwd=tmp_path, env=environment(tmp_path), text=True, timeout=60)
    assert f"[muster {completed} ]" in screen
