"""Rows that are many queries: TPC-H, whose ratio is the geometric mean over its 22."""

import csv
import json
import math
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import MIB, CommandError, Usage
from model import Files, job_options
from peers import duckdb, sql_string

TPCH = (os.environ.get("TPCH_PYTHON", sys.executable), str(Path(__file__).with_name("tpch.py")))
SUITE_HEADER = (
    "| row | spillway | DuckDB | ratio | target | least | peak memory | DuckDB fails |\n"
    + "|---" * 8
    + "|"
)

Runner = Callable[[list[str], Files], Usage]


def is_close(ours: str, theirs: str) -> bool:
    """DuckDB reads the decimals of CSV as doubles, and divides decimals as doubles."""
    try:
        return math.isclose(float(ours), float(theirs), rel_tol=1e-6, abs_tol=1e-5)
    except ValueError:
        return ours == theirs


def rows_of(path: Path) -> list[list[str]]:
    with path.open(newline="") as file:
        return list(csv.reader(file))[1:]


def same_rows(ours: list[list[str]], theirs: list[list[str]]) -> bool:
    """Rows that ORDER BY leaves tied may come in either order."""

    def agree(a: list[list[str]], b: list[list[str]]) -> bool:
        return all(all(map(is_close, left, right)) for left, right in zip(a, b, strict=True))

    return len(ours) == len(theirs) and (agree(ours, theirs) or agree(sorted(ours), sorted(theirs)))


@dataclass(frozen=True)
class Timing:
    ours: float
    # None if DuckDB runs out of memory.
    theirs: float | None
    peak_bytes: int


@dataclass(frozen=True)
class Suite:
    name: str
    format: str
    scale: float
    target: float

    def prepare(self, directory: Path, scale: float) -> Path:
        tables = directory / f"tpch-{self.format}-scale{self.scale * scale:g}"
        if not tables.exists():
            draft = tables.with_name("draft")
            draft.mkdir(exist_ok=True)
            subprocess.run([*TPCH, self.format, str(self.scale * scale), str(draft)], check=True)
            draft.rename(tables)
        return tables

    def time_query(
        self, query: str, spillway: str, files: Files, run: Runner, repeat: int
    ) -> Timing:
        query = query.strip().removesuffix(";")
        views = "".join(
            f"CREATE VIEW {path.stem} AS FROM {sql_string(path)}; "
            for path in files.inputs
            if path.stem in query
        )
        peer = duckdb(lambda _: f"{views}COPY ({query}) TO {sql_string(files.output)}").command(
            files
        )
        command = [spillway, "sql", "--tables", str(files.input.parent), *job_options(files), query]
        ours, theirs = [], []
        for _ in range(repeat):
            ours.append(run([*command, "-o", str(files.output)], files))
            rows = rows_of(files.output)
            try:
                theirs.append(run(peer, files).wall_seconds)
            except CommandError as error:
                if "memory" not in str(error).lower():
                    raise
                continue
            if not same_rows(rows, rows_of(files.output)):
                raise CommandError(f"the rows differ from DuckDB's for {' '.join(query.split())}")
        return Timing(
            statistics.median(usage.wall_seconds for usage in ours),
            statistics.median(theirs) if theirs else None,
            max(usage.peak_memory_bytes or 0 for usage in ours),
        )

    def summarize(self, timings: list[Timing]) -> str:
        """A query that DuckDB cannot finish counts in neither mean."""
        pairs = [(timing.ours, timing.theirs) for timing in timings if timing.theirs is not None]
        ours, theirs = (statistics.geometric_mean(column) for column in zip(*pairs, strict=True))
        least = min(peer / own for own, peer in pairs)
        peak = max(timing.peak_bytes for timing in timings) / MIB
        failed = [str(number) for number, timing in enumerate(timings, 1) if timing.theirs is None]
        return (
            f"| {self.name} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.2f}x | {self.target:g}x "
            f"| {least:.2f}x | {peak:.0f} MiB | {', '.join(failed) or 'none'} |"
        )


def tpch_queries() -> list[str]:
    queries: list[str] = json.loads(subprocess.check_output([*TPCH, "queries", "0"]))
    return queries


SUITES = (Suite("tpch-parquet", "parquet", 10, 1), Suite("tpch-csv", "csv", 3, 2))
