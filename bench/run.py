"""Runs the benchmarks and prints their tables. Each figure stands beside its yardstick from the same run."""

import argparse
import os
import platform
import re
import subprocess
from pathlib import Path

import backlog
import claims
import drain
import reclaim
import report
import stock
from sandbox import programs
from sandbox.cluster import REPOSITORY
from sandbox.command import run_command

QUICK_SCALE = 0.04
END_TO_END_PARTS = ["drain", "claims", "backlog", "stock"]
C_PROGRAMS = {path.stem.removeprefix("bench_"): path.stem for path in sorted(REPOSITORY.glob("bench/bench_*.c"))}


def parse_arguments() -> argparse.Namespace:
    parts = [*END_TO_END_PARTS, "reclaim", *C_PROGRAMS]
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="size of the end-to-end parts (default: 1)")
    parser.add_argument("--repeats", type=int, default=3, help="runs for each end-to-end median (default: 3)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="tiny sizes, once: shows only that everything runs")
    mode.add_argument("--record", action="store_true", help="also write the results into docs/performance.md")
    arguments = parser.parse_args()
    arguments.parts = arguments.parts or parts
    if unknown := [part for part in arguments.parts if part not in parts]:
        parser.error(f"no such part: {', '.join(unknown)}")
    if min(arguments.scale, arguments.repeats) <= 0:
        parser.error("the scale and the repeats must be above 0")
    if arguments.quick:
        arguments.scale, arguments.repeats = QUICK_SCALE, 1
    return arguments


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory_gib:.0f} GiB"


def describe_servers() -> str:
    """Also installs them, so that no download falls inside a timing."""
    commands = [[str(programs.require(name)), "--version"] for name in ("etcd", "kube-apiserver", "kube-scheduler")]
    versions = [subprocess.check_output(command, text=True).splitlines()[0].split()[-1] for command in commands]
    return "etcd {}, kube-apiserver {}, kube-scheduler {}".format(*versions)


def main() -> None:
    arguments = parse_arguments()
    environment = {**os.environ, **({"MUSTER_BENCH_QUICK": "1"} if arguments.quick else {})}

    def publish(part: str, text: str) -> None:
        print(f"\n{text.strip()}", flush=True)
        if arguments.record:
            report.record(part, text)

    publish("machine", f"Machine: {describe_machine()}; load {os.getloadavg()[0]:.1f} at the start.")
    if set(arguments.parts) & set(END_TO_END_PARTS):
        publish("servers", f"Servers: {describe_servers()}.")
    if "drain" in arguments.parts:
        table, chart = drain.run(arguments.scale, arguments.repeats)
        publish("drain", table)
        if arguments.record:
            report.CHART.write_text(chart)
    if "claims" in arguments.parts:
        publish("claims", claims.run(arguments.scale, arguments.repeats))
    if "backlog" in arguments.parts:
        publish("backlog", backlog.run(arguments.scale, arguments.repeats))
    if "stock" in arguments.parts:
        table, per_pod_s = stock.run(arguments.scale, arguments.repeats)
        publish("stock", table)
        environment["MUSTER_BENCH_STOCK_NS"] = f"{per_pod_s * 1e9:.0f}"  # The C programs print their ratio to it.
    if "reclaim" in arguments.parts:
        publish("reclaim", reclaim.run(arguments.scale))
    for part, program in C_PROGRAMS.items():
        if part in arguments.parts:
            path = REPOSITORY / "build" / "bench" / program
            publish(part, subprocess.check_output([path], cwd=REPOSITORY, env=environment, text=True))


if __name__ == "__main__":
    run_command(main)
