"""Shows that the fault simulation catches bugs: plants one at a time in a copy of a source file, and runs the seeds.

Usage: plant_bugs.py [BUILD_DIRECTORY]. The sources are not changed.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
SEEDS = 3000


class Bug(NamedTuple):
    summary: str
    file: str
    right: str
    wrong: str


BUGS = [
    Bug(
        "A gang starts one member short",
        "sched/demand.c",
        "uint32_t needed = MAX(1, progress->census.needed);",
        "uint32_t needed = MAX(2, progress->census.needed) - 1;",
    ),
    Bug(
        "An unknown answer is taken for a refusal",
        "sched/bind.c",
        "case BIND_UNKNOWN:",
        "case BIND_UNKNOWN: bind_forget(core, pod); break;",
    ),
    Bug(
        "A refusal settles an earlier doubt",
        "sched/bind.c",
        "DOUBT_LASTS_MS (2 * MINUTE_MS)",
        "DOUBT_LASTS_MS 0",
    ),
    Bug(
        "A pod that is made again keeps its namesake's state",
        "model/cluster_pods.c",
        "strcmp(pod->spec->meta.uid, spec->meta.uid) != 0",
        "false",
    ),
    Bug(
        "A gang that changes queue stays charged to the old one",
        "model/cluster_gangs.c",
        "queues_charge(cluster, pod, -1);",
        "(void)pod;",
    ),
    Bug(
        "A new node wakes nobody",
        "sched/observe.c",
        "core->changes |= CHANGE_EVERYTHING;",
        "",
    ),
    Bug(
        "A successor does not take over a start",
        "sched/review.c",
        "start_recover(progress);",
        "",
    ),
    Bug(
        "A successor undoes a gang that was once whole",
        "sched/mark.c",
        "g_str_equal(mark, expected)",
        "true",
    ),
    Bug(
        "Pods with no controller are undone",
        "sched/start.c",
        "core->policy.undo_bare_pods ||",
        "true ||",
    ),
]


def build_with(bug: Bug, build: Path, scratch: Path) -> Path:
    source = ROOT / "src" / bug.file
    text = source.read_text()
    if text.count(bug.right) != 1:
        sys.exit(f"{source} does not have this exactly once: {bug.right}")
    copy, compiled, program = scratch / "bug.c", scratch / "bug.o", scratch / "faults"
    copy.write_text(text.replace(bug.right, bug.wrong))

    entries = json.loads((build / "compile_commands.json").read_text())
    words = shlex.split(next(entry["command"] for entry in entries if Path(entry["file"]) == source))
    subprocess.run([*words[: words.index("-o")], "-w", "-c", copy, "-o", compiled], cwd=build, check=True)

    # With the object ahead of the library, the linker leaves out the library's own.
    link = subprocess.check_output(
        ["ninja", "-t", "commands", "-s", "tests/faults/faults"], cwd=build, text=True
    ).splitlines()[-1]
    link = link.replace("-o tests/faults/faults", shlex.join([str(compiled), "-o", str(program)]))
    subprocess.run(["sh", "-c", link], cwd=build, check=True)
    return program


def main() -> int:
    build = Path(sys.argv[1] if sys.argv[1:] else ROOT / "build").resolve()
    subprocess.run(["ninja", "--quiet", "tests/faults/faults"], cwd=build, check=True)
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for bug in BUGS:
            command = [str(build_with(bug, build, Path(scratch))), "--seeds", str(SEEDS)]
            output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
            failure = next((line for line in output.splitlines() if line.startswith("FAILED at")), None)
            missed += failure is None
            print(f"{bug.summary}: {failure or f'MISSED in {SEEDS} seeds'}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
