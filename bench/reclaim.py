"""What reclaim gains and costs on generated traces, against the same traces without it."""

import json
import statistics
import subprocess

import report
from sandbox.muster import PROGRAM

FIRST_SEED = 101  # The rule was chosen on seeds below this.
SEEDS = 20
JOBS = 5000
FIGURES = [
    ("mean wait of a job within its queue's share", "within_share_mean_wait_seconds", "at most 0.25"),
    ("mean wait of all jobs", "mean_wait_seconds", "at most 1.5"),
    ("longest wait of a wide job", "wide_job_max_wait_seconds", "at most 2"),
]
POLICIES: list[list[str]] = [[], ["--preemption"], ["--preemption", "--set=maxRespite=24h"]]


def replay(seed: int, flags: list[str]) -> dict[str, float]:
    command = [str(PROGRAM), "simulate", f"--generate={JOBS}", f"--seed={seed}", "--output=json", *flags]
    figures: dict[str, float] = json.loads(subprocess.check_output(command))
    return figures


def run(scale: float) -> str:
    seeds = range(FIRST_SEED, FIRST_SEED + max(round(SEEDS * scale), 1))
    runs = [[replay(seed, flags) for seed in seeds] for flags in POLICIES]

    def means(key: str) -> list[float]:
        return [statistics.mean(figures[key] for figures in policy) for policy in runs]

    rows = [["Figure", "Without", "With reclaim", "Ratio", "Target", "Ratio with `maxRespite: 24h`"]]
    for name, key, target in FIGURES:
        off, on, respite = means(key)
        minutes = [f"{report.number(seconds / 60)} min" for seconds in (off, on)]
        rows.append([name, *minutes, f"{on / off:.2f}", target, f"{respite / off:.2f}"])
    rows.append(["work lost", *(f"{share:.1%}" for share in means("lost_work_share")[:2]), "", "", ""])
    return report.table(f"{JOBS:,} generated jobs in three queues; means of {len(seeds)} seeds.", rows)
