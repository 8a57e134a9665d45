"""What a job and a task cost on each executor when they have next to nothing to do.

A small sort writes few parts and then many, a task for each. Prints a Markdown table.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support import SPILLWAY
from systems import Slurm, Spark

FEW_PARTS = 2
MANY_PARTS = 202
REPEATS = 3


def sort_into(parts, options):
    """Returns the job's seconds and its number of tasks."""
    with tempfile.TemporaryDirectory(prefix="spillway-overhead-") as name:
        lines, output, stats = (Path(name, file) for file in ("lines", "output", "stats"))
        lines.write_text("".join(f"{number}\n" for number in range(10 * MANY_PARTS)))
        command = [SPILLWAY, "sort", lines, "-o", output, "--parts", str(parts), "--stats", stats]
        started = time.perf_counter()
        subprocess.run([*command, "--memory", "256M", *options], check=True)
        return time.perf_counter() - started, json.loads(stats.read_text())["tasks_run"]


def print_row(name, *options):
    jobs, tasks = [], []
    for _ in range(REPEATS):
        few_seconds, few_tasks = sort_into(FEW_PARTS, options)
        many_seconds, many_tasks = sort_into(MANY_PARTS, options)
        jobs.append(few_seconds)
        tasks.append((many_seconds - few_seconds) / (many_tasks - few_tasks))
    job, task = statistics.median(jobs), statistics.median(tasks)
    print(f"| {name} | {job:.2f} s | {task * 1000:.1f} ms |", flush=True)


def main():
    print("| Executor | A small job | Each further task |\n|---|--:|--:|")
    print_row("local", "--workers", "2")
    for system in (Slurm(), Spark()):
        try:
            system.start()
            if isinstance(system, Slurm):
                _, variables = system.allocate()
                os.environ.update(variables)
            print_row(type(system).__name__, "--cluster", system.name, "--workers", "1")
        finally:
            system.stop()


if __name__ == "__main__":
    main()
