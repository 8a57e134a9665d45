"""What the benchmark compares: each row's input, target, and peers with their best settings."""

import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MEMORY_MIB = 256
THREADS = 2


@dataclass(frozen=True)
class Files:
    """One run's input, and an empty directory for everything that it writes."""

    input: Path
    directory: Path

    @property
    def output(self) -> Path:
        return self.directory / "output.txt"

    @property
    def stats(self) -> Path:
        return self.directory / "stats.json"


@dataclass(frozen=True)
class Peer:
    name: str
    program: str
    arguments: Callable[[Files], list[str]]
    # Tells the peer from a namesake, such as BusyBox's sort.
    version_marker: str = ""

    def version(self) -> str | None:
        """Return the first line of --version, or None if the peer is not on PATH."""
        if shutil.which(self.program) is None:
            return None
        answer = subprocess.run(
            [self.program, "--version"], capture_output=True, text=True, check=False
        )
        if answer.returncode != 0 or self.version_marker not in answer.stdout:
            return None
        return answer.stdout.partition("\n")[0]


@dataclass(frozen=True)
class Row:
    name: str
    input_kind: str
    job: tuple[str, ...]
    peers: tuple[Peer, ...]
    # The fastest peer's wall time over spillway's must reach this.
    target: float

    def spillway_arguments(self, files: Files) -> list[str]:
        options = ["--memory", f"{MEMORY_MIB}M", "--stats", str(files.stats)]
        return [*self.job, *options, str(files.input), "-o", str(files.output)]


def gnu_sort_arguments(files: Files) -> list[str]:
    limits = ["-S", f"{MEMORY_MIB}M", f"--parallel={THREADS}"]
    return [*limits, "-T", str(files.directory), str(files.input), "-o", str(files.output)]


def sql_string(path: Path) -> str:
    escaped = str(path).replace("'", "''")
    return f"'{escaped}'"


def duckdb(query: str, *, limit_memory: bool = True) -> Peer:
    """Return a peer that writes the result of `query`, which reads the view `lines`."""

    def arguments(files: Files) -> list[str]:
        # No input holds a tab, so with quoting off each line is one cell, byte for byte.
        dialect = r"header false, delim '\t', quote '', escape ''"
        source = (
            f"read_csv({sql_string(files.input)}, columns={{'line': 'VARCHAR'}}, "
            r"auto_detect=false, header=false, delim='\t', quote='', escape='')"
        )
        statements = [
            f"SET threads={THREADS}",
            "SET preserve_insertion_order=false",
            f"SET temp_directory={sql_string(files.directory / 'spill')}",
        ]
        if limit_memory:
            statements.append(f"SET memory_limit='{MEMORY_MIB}MiB'")
        statements.append(f"CREATE VIEW lines AS FROM {source}")
        statements.append(f"COPY ({query}) TO {sql_string(files.output)} (format csv, {dialect})")
        # An empty -init keeps the user's ~/.duckdbrc from changing the settings.
        return ["-init", os.devnull, "-bail", "-c", "; ".join(statements)]

    return Peer("DuckDB" if limit_memory else "DuckDB, unlimited", "duckdb", arguments)


SORT_QUERY = "SELECT line FROM lines ORDER BY line"

# Splitting at one space is enough for these inputs. A regular expression, or
# unnest() as a lateral join, is much slower.
WORDCOUNT_QUERY = (
    "SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM lines) "
    "GROUP BY word ORDER BY word"
)

GNU_SORT = Peer("GNU sort", "sort", gnu_sort_arguments, version_marker="GNU coreutils")

ROWS = (
    Row(
        name="sort-records",
        input_kind="records",
        job=("sort",),
        peers=(duckdb(SORT_QUERY), GNU_SORT),
        target=3,
    ),
    Row(
        name="sort-urls",
        input_kind="urls",
        job=("sort",),
        peers=(duckdb(SORT_QUERY), GNU_SORT),
        target=3,
    ),
    Row(
        name="wordcount-few",
        input_kind="few-words",
        job=("wordcount",),
        peers=(duckdb(WORDCOUNT_QUERY),),
        target=6,
    ),
    Row(
        name="wordcount-many",
        input_kind="many-words",
        job=("wordcount",),
        # Within spillway's budget DuckDB runs out of memory here.
        peers=(duckdb(WORDCOUNT_QUERY, limit_memory=False),),
        target=2.5,
    ),
)
