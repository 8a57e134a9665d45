"""Reading JSON Lines, and writing Parquet."""

import os
import subprocess
import sys
from pathlib import Path

from model import Files, Input, Row, job
from peers import duckdb, sql_string
from suites import TPCH

EVENT_FILES = 8
GREATEST_SIZE_RATIO = 1.1


def events_sql(files: Files) -> str:
    """DuckDB is told the three fields and their types, so it builds no others."""
    columns = {"type": "VARCHAR", "user": "STRUCT(country VARCHAR)", "ms": "BIGINT"}
    paths = ", ".join(map(sql_string, files.inputs))
    query = (
        'SELECT "user".country AS "user.country", type, count(*) AS count, sum(ms) AS sum_ms '
        f"FROM read_json([{paths}], format='newline_delimited', columns={columns}) "
        "GROUP BY ALL ORDER BY 1, 2"
    )
    return f"COPY ({query}) TO {sql_string(files.output)} (format csv, header true)"


def events_row(name: str, suffix: str) -> Row:
    return Row(
        name,
        tuple(Input("events", suffix, seed=seed + 1) for seed in range(EVENT_FILES)),
        job("groupby", "--by", "user.country,type", "--agg", "count,sum:ms"),
        (duckdb(events_sql),),
        target=2,
        output_name="output.csv",
    )


def convert_sql(files: Files) -> str:
    """Both programs infer the types."""
    options = "format parquet, compression zstd"
    return f"COPY (FROM {sql_string(files.input)}) TO {sql_string(files.output)} ({options})"


def digest_of_rows(path: Path) -> bytes:
    """DuckDB takes decimals for doubles, so they are compared as such."""
    cells = (
        "* REPLACE (l_quantity::DOUBLE AS l_quantity, l_extendedprice::DOUBLE AS l_extendedprice, "
        "l_discount::DOUBLE AS l_discount, l_tax::DOUBLE AS l_tax)"
    )
    query = f"SELECT count(*), sum(hash(t)) FROM (SELECT {cells} FROM {sql_string(path)}) AS t"
    return subprocess.check_output(["duckdb", "-init", os.devnull, "-csv", "-c", query])


def same_table(ours: Path, theirs: Path) -> str | None:
    ratio = ours.stat().st_size / theirs.stat().st_size
    print(f"  {ratio:.3f} times the peer's size", file=sys.stderr)
    if ratio > GREATEST_SIZE_RATIO:
        return f"in size, by a factor of {ratio:.2f}"
    return None if digest_of_rows(ours) == digest_of_rows(theirs) else "in which rows it holds"


ROWS = (
    events_row("groupby-json", ".jsonl"),
    events_row("groupby-json-gz", ".jsonl.gz"),
    Row(
        "csv-to-parquet",
        (Input("lineitem", ".csv", generator=TPCH),),
        job("convert"),
        (duckdb(convert_sql),),
        target=1.2,
        output_name="output.parquet",
        compare=same_table,
    ),
)
