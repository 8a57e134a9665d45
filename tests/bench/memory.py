#!/usr/bin/env python3
"""Check that every job stays inside --memory, on inputs of 30 times that size.

Prints a Markdown table of peaks; progress goes to standard error. Exits with 1 if a job
exceeds its budget, fails, or writes the wrong number of lines. See docs/memory.md.
"""

import argparse
import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import measure
from measure import MIB, CommandError
from object_store import Minio, Proxy, find_minio, variables_for

BUDGET = 32 * MIB
BUDGET_WITH_URLS = 48 * MIB
LEAST_INPUT = 30 * BUDGET
SAMPLE_INTERVAL_SECONDS = 0.01
SHAPES = ("uniform", "hot", "long")
PYTHON_JOIN = """
from pyspark import SparkContext

with SparkContext() as sc:
    keys, rows = (sc.textFile(name).map(lambda line: tuple(line.split("\\t", 1)))
                  for name in ("keys.tsv", "rows.tsv"))
    keys.join(rows).map(lambda pair: "\\t".join((pair[0], *pair[1]))).saveAsTextFile("out")
"""


@dataclass(frozen=True)
class Input:
    """What generate/shapes.c promises of an input with this many lines."""

    shape: str
    lines: int

    def keys(self) -> int:
        return self.lines // 10 + 1 if self.shape == "hot" else self.lines // 4

    def documents(self) -> int:
        return self.lines // 2 + 1 if self.shape == "hot" else self.lines

    def postings(self) -> int:
        repeats_in_huge_document = self.lines - self.documents()
        return 50 * self.lines - repeats_in_huge_document

    def paired_documents(self) -> int:
        return self.lines // 2 if self.shape == "hot" else self.lines

    def nodes(self) -> int:
        by_shape = {"uniform": self.lines // 20, "hot": self.lines // 2 + 1, "long": self.lines}
        return by_shape[self.shape]


@dataclass(frozen=True)
class Job:
    name: str
    reads: str
    command: str
    output_lines: Callable[[Input], int]
    output: str = "out"

    def uses_s3(self) -> bool:
        return "s3://" in self.command

    def budget(self) -> int:
        return BUDGET_WITH_URLS if self.uses_s3() else BUDGET

    def arguments(self) -> list[str]:
        command, *rest = shlex.split(self.command)
        work = "s3://bench/work" if self.uses_s3() else "work"
        options = ["--memory", f"{self.budget() // MIB}M", "--workers", "2", "--work-dir", work]
        output = [] if command == "submit" else ["-o", self.output]
        return [command, *options, *output, *rest]


def every_line(data: Input) -> int:
    return data.lines


PREPARATIONS = {
    "packed.gz": "gzip -1 <rows.tsv >packed.gz",
    "packed.d": "mkdir packed.d && split -n l/8 --filter 'zstd -q >$FILE.tsv.zst' rows.tsv packed.d/",
    "pieces.d": "mkdir pieces.d && split -a 5 -l 40 rows.tsv pieces.d/",
    "packed.bz2": "bzip2 -1 <rows.tsv >packed.bz2",
    "rows.parquet": '"$0" convert --no-header rows.tsv -o rows.parquet',
}
GROUPBY = "groupby --no-header --by 1 --agg median:2,distinct:3 rows.tsv"
STREAM = "stream -input rows.tsv -mapper cat -combiner cat -reducer 'cut -f 2' -numReduceTasks 2"
# A long key would be in its record twice, and so over the limit, were it the partition itself.
QUERY = (
    """sql --no-header "WITH r(key, amount, text) AS (FROM 'rows.tsv') """
    """SELECT key, text, rank() OVER (PARTITION BY md5(key) ORDER BY amount) FROM r" """
)

JOBS = (
    Job("sort", "rows", "sort rows.tsv", every_line),
    Job("sort-keys", "rows", "sort -s -k2,2nr -k1.1,1.8f rows.tsv", every_line),
    Job("wordcount", "rows", "wordcount rows.tsv", lambda data: data.keys() + data.lines),
    Job("dedup", "rows", "dedup rows.tsv", lambda data: data.lines // 2),
    Job("shuffle", "rows", "shuffle rows.tsv", every_line),
    Job("groupby", "rows", GROUPBY, lambda data: 1 + data.keys()),
    Job("join", "rows", "join --no-header --on 1 keys.tsv rows.tsv", lambda data: 1 + data.lines),
    Job("stream", "rows", STREAM, every_line),
    Job("submit", "rows", "submit join.py", every_line),
    Job("sort-gzip", "rows", "sort packed.gz", every_line),
    Job("wordcount-zstd", "rows", "wordcount packed.d", lambda data: data.keys() + data.lines),
    Job("dedup-bzip2", "rows", "dedup packed.bz2", lambda data: data.lines // 2),
    Job("sort-files", "rows", "sort pieces.d", every_line),
    Job("sql", "rows", QUERY, lambda data: 1 + data.lines),
    Job("to-parquet", "rows", "convert --no-header rows.tsv", every_line, "out.parquet"),
    Job("from-parquet", "rows", "convert rows.parquet", lambda data: 1 + data.lines, "out.tsv"),
    Job("incremental", "rows", "sort --incremental packed.d", every_line),
    Job("sort-s3", "rows", "sort s3://bench/rows.tsv", every_line),
    Job("index", "texts", "index --lines texts.tsv", Input.postings),
    Job("tfidf", "texts", "tfidf --lines texts.tsv", Input.postings),
    Job("similar", "texts", "similar --lines --max-df 2 texts.tsv", Input.paired_documents),
    Job("kmeans", "texts", "kmeans --lines -k 4 --iterations 1 texts.tsv", Input.documents),
    Job("pagerank", "edges", "pagerank --iterations 2 edges.tsv", Input.nodes),
    Job("reverse-links", "edges", "reverse-links edges.tsv", every_line),
    Job("logstats", "log", "logstats log.tsv", Input.keys),
)


def count_lines(path: Path) -> int:
    """Count the lines of a file, or of a directory's parts."""
    lines = 0
    for part in path.glob("part-*") if path.is_dir() else [path]:
        with part.open("rb", buffering=0) as file:
            while block := file.read(MIB):
                lines += block.count(b"\n")
    return lines


class Trial:
    """Runs jobs on the inputs in one directory."""

    def __init__(self, options: argparse.Namespace, directory: Path) -> None:
        self.options = options
        self.directory = directory

    def generate(self, shape: str, kind: str, scale: float) -> Input:
        for name in ("rows", "keys") if kind == "rows" else (kind,):
            command = [self.options.generate, f"{shape}-{name}", f"{scale:g}", "1"]
            with (self.directory / f"{name}.tsv").open("wb") as file:
                subprocess.run(command, stdout=file, check=True)
        (self.directory / "join.py").write_text(PYTHON_JOIN)
        path = self.directory / f"{kind}.tsv"
        if scale >= 1 and path.stat().st_size < LEAST_INPUT:
            raise OSError(f"{shape}-{kind} has fewer than {LEAST_INPUT} bytes")
        return Input(shape, count_lines(path))

    @contextlib.contextmanager
    def served_by_s3(self, folder: Path) -> Iterator[None]:
        if find_minio() is None:
            raise CommandError("it needs the program minio on the PATH")
        with contextlib.ExitStack() as stack:
            store = Minio(folder)
            stack.callback(store.stop)
            proxy = Proxy(store.port)
            stack.callback(proxy.stop)
            stack.enter_context(mock.patch.dict(os.environ, variables_for(proxy.endpoint)))
            store.call("PUT", "bench")
            store.call("PUT", "bench/rows.tsv", body=self.directory / "rows.tsv")
            yield

    def count_rows(self, output: Path) -> int:
        if output.suffix != ".parquet":
            return count_lines(output)
        command = [self.options.spillway, "sql", f"SELECT count(*) FROM '{output.name}'"]
        return int(subprocess.check_output(command, cwd=output.parent).split()[-1])

    def peak_of(self, job: Job, data: Input) -> int:
        """Raise CommandError unless the job succeeds and its output has the right length."""
        for name in PREPARATIONS.keys() & job.arguments():
            if (self.directory / name).exists():
                continue
            subprocess.run(
                ["sh", "-c", PREPARATIONS[name], self.options.spillway],
                cwd=self.directory,
                check=True,
            )
        with tempfile.TemporaryDirectory(dir=self.directory) as own:
            for path in self.directory.glob("*.*"):
                Path(own, path.name).symlink_to(path)
            command = ["env", "-C", own, str(self.options.spillway), *job.arguments()]
            with self.served_by_s3(Path(own)) if job.uses_s3() else contextlib.nullcontext():
                usage = measure.run_measured(command, SAMPLE_INTERVAL_SECONDS)
            lines = self.count_rows(Path(own, job.output))
        if lines != job.output_lines(data):
            raise CommandError(f"it wrote {lines} lines, and not {job.output_lines(data)}")
        if usage.peak_memory_bytes is None:
            raise CommandError("it ended before the first sample")
        print(f"{job.name}, {data.shape}: {usage.wall_seconds:.1f} s", file=sys.stderr)
        return usage.peak_memory_bytes


def measure_interpreter(options: argparse.Namespace, job: Job) -> int:
    """What a script takes with next to no data, which is outside the budget."""
    with tempfile.TemporaryDirectory(dir=options.dir, prefix="memory-") as directory:
        trial = Trial(options, Path(directory))
        return trial.peak_of(job, trial.generate("uniform", job.reads, 1e-4))


def check(trial: Trial, job: Job, data: Input, problems: list[str]) -> str:
    """Return the table's cell."""
    try:
        outside = measure_interpreter(trial.options, job) if job.name == "submit" else 0
        inside = trial.peak_of(job, data) - outside
    except CommandError as error:
        problems.append(f"{job.name}, {data.shape}: {error}")
        return "failed"
    if inside > job.budget():
        problems.append(f"{job.name}, {data.shape}: {inside - job.budget()} bytes over the budget")
    return f"{inside / MIB:.1f}" + (f" + {outside / MIB:.1f}" if outside else "")


def check_all(options: argparse.Namespace) -> int:
    jobs = [job for job in JOBS if job.name in options.jobs]
    cells: dict[str, list[str]] = {job.name: [] for job in jobs}
    problems: list[str] = []
    options.dir.mkdir(parents=True, exist_ok=True)
    for shape in options.shapes:
        for kind in dict.fromkeys(job.reads for job in jobs):
            with tempfile.TemporaryDirectory(dir=options.dir, prefix="memory-") as directory:
                trial = Trial(options, Path(directory))
                data = trial.generate(shape, kind, options.scale)
                for job in jobs:
                    if job.reads == kind:
                        cells[job.name].append(check(trial, job, data, problems))

    print(f"| Job | {' | '.join(options.shapes)} |\n|---|{'--:|' * len(options.shapes)}")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row)} |")
    print(f"\n- Peaks in MiB, of {BUDGET // MIB}, or of {BUDGET_WITH_URLS // MIB} with S3.")
    print(f"- Scale {options.scale:g}.")
    print(f"- Processor: {measure.describe_processor()}")
    for problem in problems:
        print(f"- **{problem}**")
    return 1 if problems else 0


def absolute(text: str) -> Path:
    return Path(text).absolute()


def main() -> int:
    names = [job.name for job in JOBS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spillway", type=absolute, required=True, metavar="PATH")
    parser.add_argument("--generate", type=absolute, required=True, metavar="PATH")
    parser.add_argument("--dir", type=absolute, required=True, help="scratch space; 8 GB")
    parser.add_argument("--jobs", nargs="+", choices=names, default=names)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the inputs' sizes")
    try:
        return check_all(parser.parse_args())
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"memory.py: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
