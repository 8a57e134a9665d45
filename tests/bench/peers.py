"""The peers that several rows use, with their best settings."""

import os
from collections.abc import Callable
from pathlib import Path

from model import THREADS, Files, Peer

# With quoting off, a cell is written byte for byte.
PLAIN_TSV = r"format csv, header false, delim '\t', quote '', escape ''"


def sort_limits(files: Files) -> list[str]:
    return ["-S", f"{files.memory_mib}M", f"--parallel={THREADS}", "-T", str(files.directory)]


def gnu_sort(*flags: str) -> Peer:
    def command(files: Files) -> list[str]:
        return ["sort", *flags, *sort_limits(files), str(files.input), "-o", str(files.output)]

    return Peer("GNU sort", "sort", command, version_marker="GNU coreutils")


def sql_string(path: Path) -> str:
    escaped = str(path).replace("'", "''")
    return f"'{escaped}'"


def duckdb(sql: Callable[[Files], str], *, limit_memory: bool = True) -> Peer:
    def command(files: Files) -> list[str]:
        statements = [
            f"SET threads={THREADS}",
            "SET preserve_insertion_order=false",
            f"SET temp_directory={sql_string(files.directory / 'spill')}",
        ]
        if limit_memory:
            statements.append(f"SET memory_limit='{files.memory_mib}MiB'")
        # An empty -init keeps the user's ~/.duckdbrc from changing the settings.
        return ["duckdb", "-init", os.devnull, "-bail", "-c", "; ".join([*statements, sql(files)])]

    return Peer("DuckDB" if limit_memory else "DuckDB, unlimited", "duckdb", command)


def over_lines(query: str) -> Callable[[Files], str]:
    """Return SQL that writes the result of `query`, which reads the view `lines`."""

    def sql(files: Files) -> str:
        # The input holds no tab, so each line is one cell.
        source = (
            f"read_csv({sql_string(files.input)}, columns={{'line': 'VARCHAR'}}, "
            r"auto_detect=false, header=false, delim='\t', quote='', escape='')"
        )
        return (
            f"CREATE VIEW lines AS FROM {source}; "
            f"COPY ({query}) TO {sql_string(files.output)} ({PLAIN_TSV})"
        )

    return sql
