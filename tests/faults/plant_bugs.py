"""Shows that the fault simulation catches bugs: plants one at a time in a copy of a source file, and runs the seeds.

The sources are not changed.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
SEEDS = 5000
OTHER_FAILURES_MAX = 20


class Bug(NamedTuple):
    summary: str
    file: str
    right: str
    wrong: str
    check: str  # Words of the failure that is meant to catch it.
    program: str = "faults"


BUGS = [
    Bug(
        "A gang starts one member short",
        "sched/request/request.c",
        "MAX(1, counts->needed)",
        "MAX(2, counts->needed) - 1",
        "no quorum",
    ),
    Bug(
        "Task minimums are ignored",
        "sched/attempt/attempt.c",
        "gang->spec && gang->spec->min_tasks.count",
        "false",
        "no quorum",
    ),
    Bug("A subgroup starts in part", "sched/rules/subgroups.c", "MAX(1, policy->size)", "1", "no quorum"),
    Bug("A lead time is ignored", "sched/holds/windows.c", "? spec->lead_ms : 0", "? 0 : 0", "Reservation"),
    Bug(
        "A window evicts listed queues",
        "sched/core/reservations.c",
        "!reservation_admits(window->spec, pod->gang->queue)",
        "true",
        "window",
    ),
    Bug(
        "A window evicts whole gangs",
        "sched/core/reservations.c",
        "members_needed(gang, stays, NULL)",
        "true",
        "window",
    ),
    Bug("Host ports never clash", "sched/rules/host_ports.c", "first->port == second->port", "false", "wrong node"),
    Bug(
        "A queue's limit on a pool is ignored",
        "sched/quota/limits.c",
        "return most ? check_level(",
        "return false ? check_level(",
        "over quota",
    ),
    Bug(
        "`max-running` is one too high",
        "sched/quota/limits.c",
        "excess.limit - queue->running_gangs",
        "excess.limit - queue->running_gangs + 1",
        "over quota",
    ),
    Bug(
        "An unknown answer is taken for a refusal",
        "sched/lifecycle/bind.c",
        "case BIND_UNKNOWN:",
        "case BIND_UNKNOWN: bind_forget(lifecycle, pod); break;",
        "room given up",
    ),
    Bug(
        "A refusal settles an earlier doubt",
        "sched/lifecycle/bind.c",
        "DOUBT_LASTS_MS (2 * MINUTE_MS)",
        "DOUBT_LASTS_MS 0",
        "room given up",
    ),
    Bug(
        "A pod that is made again keeps its namesake's state",
        "model/cluster_pods.c",
        "strcmp(pod->spec->meta.uid, spec->meta.uid) != 0",
        "false",
        "",
    ),
    Bug(
        "A gang that changes queue stays charged to the old one",
        "model/cluster_gangs.c",
        "queues_charge(cluster, pod, -1);",
        "(void)pod;",
        "audit",
    ),
    Bug("A new node wakes nobody", "sched/core/core.c", "wake_all(&core->pending);", "", ""),
    Bug(
        "A successor does not take over a start",
        "sched/lifecycle/lifecycle.c",
        "start_recover(state);",
        ";",
        "half a gang",
    ),
    Bug(
        "A successor undoes a gang that was once whole",
        "sched/lifecycle/mark.c",
        "g_str_equal(mark, expected)",
        "true",
        "wrong undo",
    ),
    Bug(
        "A start counts as made after half the grace",
        "sched/lifecycle/start.c",
        "  lifecycle->policy->broken_gang_grace_ms;",
        "  lifecycle->policy->broken_gang_grace_ms / 2;",
        "half a gang",
    ),
    Bug(
        "Pods with no controller are undone",
        "sched/lifecycle/lifecycle.c",
        "lifecycle->policy->undo_bare_pods ||",
        "true ||",
        "wrong undo",
    ),
    Bug(
        "Survivors are released unasked",
        "sched/lifecycle/lifecycle.c",
        " && gang_options(gang).release_survivors",
        "",
        "wrong release",
    ),
    Bug(
        "A gang of equal priority passes any hold",
        "sched/holds/access.c",
        "if (hold->eased && policy_times_holds(holds->policy))",
        "if (true)",
        "hold broken",
    ),
    Bug(
        "A hold keeps no host port",
        "sched/holds/access.c",
        "if (request->is.has_pod_constraints)",
        "if (false)",
        "hold broken",
    ),
    Bug(
        "Backfill may end five minutes late",
        "sched/holds/access.c",
        "request->runtime_ms) <= hold->start_ms",
        "request->runtime_ms) <= hold->start_ms + 5 * MINUTE_MS",
        "delayed",
    ),
    Bug(
        "Reclaim ignores `reclaimable`",
        "sched/preempt/reclaim.c",
        "queue->spec && !queue->spec->reclaimable",
        "false",
        "not reclaimable",
    ),
    Bug(
        "Reclaim ignores guarantees",
        "sched/preempt/take.c",
        "victim->why == EVICTION_RECLAIM &&",
        "false &&",
        "below its guarantee",
    ),
    Bug(
        "A queue that has just its share is reclaimed from",
        "sched/preempt/reclaim.c",
        "column, 0, 0) > 0",
        "column, 0, 0) >= 0",
        "above its share",
    ),
    Bug(
        "A queue reclaims beyond its share",
        "sched/quota/deserved.c",
        "part = deserved_in(quota, queue, pools, column);",
        "part = deserved_in(quota, queue, pools, column) + (more_here > 0);",
        "beyond its share",
    ),
    Bug(
        "A queue that is over in one pool is reclaimed from in all",
        "sched/preempt/reclaim.c",
        "deserved_compare(quota, queue, pool_bit(pool->index), column, 0, 0) > 0",
        "deserved_compare(quota, queue, ALL_POOLS, column, 0, 0) > 0",
        "above its share",
    ),
    Bug(
        "A victim loses members of its quorum",
        "sched/preempt/spares.c",
        "victim->pods.count - victim->removed < gang_quorum(gang)",
        "false",
        "broken victim",
    ),
    Bug(
        "Disruption budgets allow one more",
        "sched/preempt/budgets.c",
        "budget->spent > budget->spec->disruptions_allowed",
        "budget->spent > budget->spec->disruptions_allowed + 1",
        "over budget",
    ),
    Bug(
        "Extra members end any gang", "sched/preempt/take.c", "(spare || may_end(taking, victim))", "true", "goes whole"
    ),
    Bug(
        "A preemptor's hold keeps nobody out",
        "sched/holds/access.c",
        "case HOLD_PREEMPTOR: return !passes_preemptor(hold, other->waiter->request);",
        "case HOLD_PREEMPTOR: return false;",
        "hold broken",
    ),
    Bug(
        "Victims go though the preemptor does not fit",
        "sched/preempt/preempt.c",
        "return !try_fit(taking->attempt).kind;",
        "return true;",
        "vain eviction",
    ),
    Bug(
        "A preemptor plans on room that is promised to others",
        "sched/attempt/attempt.c",
        "[ATTEMPT_PREEMPT] = LIMITS_ALL,",
        "[ATTEMPT_PREEMPT] = LIMITS_QUEUES,",
        "restless",
    ),
    Bug(
        "An overrun sets no timer",
        "sched/lifecycle/evict.c",
        "deadline_has_come(deadline, pod->ends_ms)",
        "pod->ends_ms <= deadline->now_ms",
        "overrun",
    ),
    Bug(
        "A hold that ends wakes nobody",
        "sched/core/holding.c",
        "holds->released ? CHANGE_HOLDS : 0",
        "0",
        "left waiting",
    ),
    Bug(
        "A node that changes pool leaves its pods' use in the old one",
        "model/cluster_pools.c",
        "if (changes_pool)",
        "if (false)",
        "wrong use",
    ),
    Bug(
        "A successor forgets the use since the last record",
        "sched/usage/record.c",
        "record->through_ms > now_ms + CLOCK_SKEW_MAX_MS ? now_ms : record->through_ms",
        "now_ms",
        "wrong use",
    ),
    Bug(
        "A chosen device is forgotten while its write is under way",
        "model/resource_claims.c",
        "(claim->sent && claim->sent->allocation) || ",
        "",
        "given twice",
        "device_faults",
    ),
    Bug(
        "An abandoned start keeps its devices",
        "sched/rules/device_prebind.c",
        "!following->send || claim->sent || claim->told",
        "true",
        "leak",
        "device_faults",
    ),
    Bug(
        "A pod is bound before its claim is written",
        "sched/rules/device_prebind.c",
        "worst = is_written ?",
        "worst = true ?",
        "bound too soon",
        "device_faults",
    ),
    Bug(
        "A predecessor's reservation is freed at once",
        "sched/rules/device_prebind.c",
        "claim->is_ours || deadline_has_come",
        "true || deadline_has_come",
        "cannot run",
        "device_faults",
    ),
    Bug(
        "A predecessor's release can overtake an adoption",
        "model/resource_claims.c",
        "    claim->spec = new;",
        "claim->spec = new, claim->is_settled = true;",
        "no claim that is allocated",
        "device_faults",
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
        ["ninja", "-t", "commands", "-s", f"tests/faults/{bug.program}"], cwd=build, text=True
    ).splitlines()[-1]
    link = link.replace(f"-o tests/faults/{bug.program}", shlex.join([str(compiled), "-o", str(program)]))
    subprocess.run(["sh", "-c", link], cwd=build, check=True)
    return program


def find_failure(program: Path, check: str) -> str | None:
    """Goes on past the seeds that fail otherwise: the core's own audit must not stand in for an invariant."""
    first, others = 1, 0
    while first <= SEEDS and others < OTHER_FAILURES_MAX:
        command = [str(program), "--first", str(first), "--seeds", str(SEEDS - first + 1)]
        output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        failure = re.search(r"^FAILED at seed (\d+): .*", output, re.MULTILINE)
        if not failure:
            break
        if check in failure[0]:
            return failure[0]
        others += 1
        first = int(failure[1]) + 1
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=ROOT / "build", help="the build directory")
    parser.add_argument("-k", default="", metavar="WORDS", help="only the bugs whose summary has these")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    subprocess.run(["ninja", "--quiet", "faults", "device_faults"], cwd=build, check=True)
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for bug in (bug for bug in BUGS if arguments.k in bug.summary):
            failure = find_failure(build_with(bug, build, Path(scratch)), bug.check)
            missed += failure is None
            print(f"{bug.summary}: {failure or f'MISSED in {SEEDS} seeds'}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
