"""A row's floor: the time that this machine's cores and disk would need with no engine.

A phase takes the greater of its bare loops' time over the cores and its bytes over the disk's rate.
Only the sorts have loops of their own. Any other row must at least read its input and make its
output durable, so its floor is far lower than a real program could reach.
"""

import json
import subprocess
import time
from pathlib import Path

import measure
from measure import DiskRates
from model import THREADS, Files

SORT_LOOPS = "sort_loops"
SHARES_TRIED = 20


def size_of(output: Path) -> int:
    parts = output.rglob("*") if output.is_dir() else [output]
    return sum(part.stat().st_size for part in parts if part.is_file())


def seconds_to_read(files: Files) -> float:
    """On one core, from the page cache."""
    for path in files.inputs:
        measure.load_into_page_cache(path)
    started = time.perf_counter()
    for path in files.inputs:
        measure.load_into_page_cache(path)
    return time.perf_counter() - started


def of_any_job(files: Files, disk: DiskRates) -> float:
    return max(seconds_to_read(files) / THREADS, size_of(files.output) / disk.write)


def of_a_sort(files: Files, disk: DiskRates) -> float:
    """Runs are written and then read, with the share of them compressed that is quickest."""
    reading = seconds_to_read(files)
    loops: dict[str, float] = json.loads(subprocess.check_output([SORT_LOOPS, files.input]))
    size = size_of(files.input)

    def seconds(share: float) -> float:
        runs = size * (share * loops["compressed"] + (1 - share) * loops["packed"])
        sorting = size * (loops["sort"] + share * loops["compress"])
        # Writing the output is taken to cost a core as much as reading the input did.
        merging = size * share * loops["decompress"] + reading
        first = max(sorting / THREADS, runs / disk.write)
        return first + max(merging / THREADS, runs / disk.read + size_of(files.output) / disk.write)

    return min(seconds(step / SHARES_TRIED) for step in range(SHARES_TRIED + 1))
