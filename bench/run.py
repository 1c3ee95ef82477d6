"""Runs the benchmarks and prints their tables. Each figure stands beside its yardstick from the same run."""

import argparse
import os
import platform
import re
import subprocess
from pathlib import Path

import backlog
import drain
import stock
from sandbox import programs
from sandbox.cluster import REPOSITORY
from sandbox.command import run_command

END_TO_END_PARTS = ["drain", "backlog", "stock"]
C_PROGRAMS = {path.stem.removeprefix("bench_"): path.stem for path in sorted(REPOSITORY.glob("bench/bench_*.c"))}


def parse_arguments() -> argparse.Namespace:
    parts = [*END_TO_END_PARTS, *C_PROGRAMS]
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="size of the end-to-end parts (default: 1)")
    parser.add_argument("--repeats", type=int, default=3, help="runs for each end-to-end median (default: 3)")
    parser.add_argument("--stock-repeats", type=int, help="fewer runs of kube-scheduler's drain, the slowest part")
    arguments = parser.parse_args()
    arguments.parts = arguments.parts or parts
    if arguments.stock_repeats is None:
        arguments.stock_repeats = arguments.repeats
    if unknown := [part for part in arguments.parts if part not in parts]:
        parser.error(f"no such part: {', '.join(unknown)}")
    if min(arguments.scale, arguments.repeats, arguments.stock_repeats) <= 0:
        parser.error("the scale and the repeats must be above 0")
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
    print(f"Machine: {describe_machine()}; load {os.getloadavg()[0]:.1f} at the start", flush=True)
    if set(arguments.parts) & set(END_TO_END_PARTS):
        print(f"Servers: {describe_servers()}", flush=True)
    if "drain" in arguments.parts:
        drain.run(arguments.scale, arguments.repeats, arguments.stock_repeats)
    if "backlog" in arguments.parts:
        backlog.run(arguments.scale, arguments.repeats)
    if "stock" in arguments.parts:
        # The benchmarks of the core print their ratio to it.
        os.environ["MUSTER_BENCH_STOCK_NS"] = f"{stock.run(arguments.scale, arguments.repeats) * 1e9:.0f}"
    for part, program in C_PROGRAMS.items():
        if part in arguments.parts:
            print(f"\n{program}\n", flush=True)
            subprocess.run([REPOSITORY / "build" / "bench" / program], cwd=REPOSITORY, check=True)


if __name__ == "__main__":
    run_command(main)
