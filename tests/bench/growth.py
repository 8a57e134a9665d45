"""The rows that show how costs grow: with the input, the workers, the files and the days."""

import contextlib
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import measure
from measure import MIB, CommandError, Usage
from model import Input, same_bytes
from object_store import Minio, Proxy, find_minio, variables_for

FILES_PER_FOLDER = 1000
OLD_FILES = 30
DELAY_SECONDS = 0.03
SAMPLE_INTERVAL_SECONDS = 0.02


@dataclass(frozen=True)
class Lab:
    """Runs spillway in an empty directory."""

    spillway: str
    directory: Path
    scale: float
    repeat: int
    prepare_input: Callable[[Input], Path]

    def run(self, words: str, *paths: Path, output: str = "out") -> Usage:
        command = [self.spillway, *words.split(), *map(str, paths)]
        command += ["-o", str(self.directory / output)]
        for path in paths:
            if path.is_file():
                measure.load_into_page_cache(path)
        print(shlex.join(command), file=sys.stderr)
        usage = measure.run_measured(command)
        print(f"  {usage.wall_seconds:.3f} s", file=sys.stderr)
        return usage

    def median(self, words: str, *paths: Path, output: str = "out") -> Usage:
        """The run of the median wall time."""
        runs = []
        for _ in range(self.repeat):
            (self.directory / output).unlink(missing_ok=True)
            runs.append(self.run(words, *paths, output=output))
        return sorted(runs, key=lambda usage: usage.wall_seconds)[len(runs) // 2]

    def require_same(self, first: str, second: str) -> None:
        if (difference := same_bytes(self.directory / first, self.directory / second)) is not None:
            raise CommandError(f"{first} and {second} differ {difference}")


@dataclass(frozen=True)
class Figure:
    value: float
    basis: str


@dataclass(frozen=True)
class GrowthRow:
    name: str
    subject: str
    measure: Callable[[Lab], Figure]
    most: float
    unit: str

    def table_line(self, figure: Figure) -> str:
        verdict = "met" if figure.value <= self.most else "**missed**"
        cells = (f"{figure.value:.3g}{self.unit}", f"{self.most:g}{self.unit}", verdict)
        return f"| {self.name} | {self.subject} | {figure.basis} | {' | '.join(cells)} |"


TABLE_HEADER = "| Row | What | From | Figure | At most | |\n|---|---|---|--:|--:|---|"


def tenfold(name: str, words: str, kind: str, scale: float) -> GrowthRow:
    def time_per_byte(lab: Lab) -> Figure:
        costs, parts = [], []
        for factor in (1, 10):
            path = lab.prepare_input(Input(kind, scale=scale * factor))
            seconds = lab.median(f"{words} --memory 64M", path).wall_seconds
            costs.append(seconds / path.stat().st_size)
            parts.append(f"{path.stat().st_size / 1e9:.2f} GB in {seconds:.1f} s")
        return Figure(costs[1] / costs[0], ", ".join(parts))

    return GrowthRow(f"growth-{name}", "time per byte, in 64M", time_per_byte, 1.3, "x")


def more_workers(lab: Lab) -> Figure:
    path = lab.prepare_input(Input("records", scale=0.2))
    few, many = (
        lab.median(f"sort --memory 1G --workers {count}", path, output=str(count)).processor_seconds
        for count in (2, 64)
    )
    lab.require_same("2", "64")
    return Figure(many / few, f"{few:.2f} s with 2, {many:.2f} s with 64")


def coordinator(name: str, words: str, wanted: Input, ending: str = "") -> GrowthRow:
    """With an ending, the input is an output of spillway's with that ending, and so is the output."""

    def share(lab: Lab) -> Figure:
        path = lab.prepare_input(wanted)
        if ending:
            lab.run("shuffle --seed 1", path, output=f"in{ending}")
            path = lab.directory / f"in{ending}"
        usage = lab.median(f"{words} --memory 256M", path, output=f"out{ending}")
        basis = f"{usage.own_seconds:.2f} of {usage.processor_seconds:.1f} s"
        return Figure(100 * usage.own_seconds / usage.processor_seconds, basis)

    return GrowthRow(f"coordinator-{name}", "its share of processor time", share, 2, "%")


def disk_use(directory: Path) -> int:
    size = 0
    with contextlib.suppress(FileNotFoundError):
        for path in directory.iterdir():
            with contextlib.suppress(FileNotFoundError):
                size += path.stat().st_blocks * 512
    return size


def scratch_of_gzip(lab: Lab) -> Figure:
    text = lab.prepare_input(Input("few-words", scale=0.547))
    archive = lab.directory / "in.gz"
    with archive.open("wb") as file:
        subprocess.run(["gzip", "-1c", text], stdout=file, check=True)
    peak = 0
    with ThreadPoolExecutor(max_workers=1) as pool:
        job = pool.submit(lab.run, "wordcount --memory 256M", archive)
        while wait([job], SAMPLE_INTERVAL_SECONDS).not_done:
            peak = max(peak, disk_use(lab.directory / "out.spillway"))
        job.result()
    lab.run("wordcount", text, output="expected")
    lab.require_same("out", "expected")
    size = text.stat().st_size
    return Figure(100 * peak / size, f"{peak / MIB:.0f} of {size / MIB:.0f} MiB")


def one_more_file(lab: Lab) -> Figure:
    days, today = lab.directory / "days", lab.directory / "today"
    days.mkdir()
    text = lab.prepare_input(Input("few-words"))
    subprocess.run(["split", "-dn", f"l/{OLD_FILES + 1}", text, f"{days}/"], check=True)
    last = days / str(OLD_FILES)
    command = "wordcount --memory 256M"
    times = []
    for _ in range(lab.repeat):
        last.rename(today)
        lab.run(f"{command} --incremental --restart", days)
        today.rename(last)
        times.append(lab.run(f"{command} --incremental", days).wall_seconds)
    added = statistics.median(times)
    full = lab.median(command, days, output="fresh").wall_seconds
    lab.require_same("out", "fresh")
    return Figure(100 * added / full, f"{added:.2f} of {full:.2f} s")


def many_files(lab: Lab) -> Figure:
    top = lab.directory / "files"
    folders = max(1, round(1000 * lab.scale))
    for folder in range(folders):
        (top / str(folder)).mkdir(parents=True)
        for number in range(FILES_PER_FOLDER):
            (top / str(folder) / f"{number}.txt").write_text("word\n")
    runs = []
    for path in (top, top / "*" / "*.txt"):
        runs.append(lab.run("wordcount --memory 32M", path))
        if (lab.directory / "out").read_text() != f"word\t{folders * FILES_PER_FOLDER}\n":
            raise CommandError(f"the count of {path} is wrong")
    shutil.rmtree(top)
    peak = max(usage.peak_memory_bytes or 0 for usage in runs)
    basis = f"{runs[0].wall_seconds:.1f} s by folder, {runs[1].wall_seconds:.1f} s by glob"
    return Figure(peak / MIB, f"{folders * FILES_PER_FOLDER:,} files: {basis}")


def one_line(lab: Lab) -> Figure:
    path = lab.directory / "line"
    path.write_text("one line\n")
    times = [lab.run("sort", path).wall_seconds for _ in range(17 * lab.repeat)]
    return Figure(1000 * statistics.median(times), f"median of {len(times)}")


def delayed_scan(name: str, words: str, wanted: Input) -> GrowthRow:
    """Both runs go through the proxy, so that they differ only in the delay."""

    def slowdown(lab: Lab) -> Figure:
        if find_minio() is None:
            raise CommandError("it needs the program minio on the PATH")
        path = lab.prepare_input(wanted)
        with contextlib.ExitStack() as stack:
            store = Minio(lab.directory)
            stack.callback(store.stop)
            proxy = Proxy(store.port)
            stack.callback(proxy.stop)
            stack.enter_context(mock.patch.dict(os.environ, variables_for(proxy.endpoint)))
            store.call("PUT", "bench")
            store.call("PUT", "bench/in", body=path)
            command = f"{words} --memory 256M s3://bench/in"
            prompt = lab.median(command, output="prompt").wall_seconds
            proxy.rule = lambda client, request: time.sleep(DELAY_SECONDS)
            delayed = lab.median(command, output="delayed").wall_seconds
        lab.run(words, path)
        lab.require_same("out", "delayed")
        basis = f"{path.stat().st_size / 1e9:.2f} GB in {prompt:.2f} s, and in {delayed:.2f} s"
        return Figure(100 * (1 - prompt / delayed), basis)

    return GrowthRow(name, "speed lost to 30 ms for each request", slowdown, 30, "%")


GROWTH_ROWS = (
    tenfold("sort", "sort", "records", 0.4),
    tenfold("wordcount", "wordcount", "many-words", 0.4),
    tenfold("tfidf", "tfidf --lines", "documents", 0.4),
    # With no limit on a term's documents, the pairs themselves grow as a square.
    tenfold("similar", "similar --lines --max-df 100", "documents", 0.4),
    tenfold("pagerank", "pagerank --iterations 10", "named-rmat", 0.05),
    GrowthRow("growth-workers", "processor time of a 400 MB sort in 1G", more_workers, 1.75, "x"),
    coordinator("sort", "sort", Input("records")),
    coordinator("wordcount", "wordcount", Input("many-words")),
    coordinator("gzip", "sort", Input("records"), ".gz"),
    GrowthRow("scratch-gzip", "disk for a word count, of the text", scratch_of_gzip, 10, "%"),
    GrowthRow("incremental", "a 31st file, of a full word count", one_more_file, 20, "%"),
    GrowthRow("many-files", "memory of a word count in 32M", many_files, 32, " MiB"),
    delayed_scan("s3-scan", "wordcount", Input("few-words")),
    GrowthRow("one-line", "time of a sort into a file", one_line, 30, " ms"),
)
