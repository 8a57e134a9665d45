"""TF-IDF of many short documents."""

import itertools
import math
from pathlib import Path

from model import Files, Input, Row, job
from peers import PLAIN_TSV, duckdb, sql_string


def tfidf_sql(files: Files) -> str:
    """Splitting at one space is enough for this input, and a decimal is quickest to write."""
    return f"""
        CREATE VIEW documents AS FROM read_csv(
            {sql_string(files.input)}, columns={{'id': 'VARCHAR', 'text': 'VARCHAR'}},
            auto_detect=false, header=false, delim='\\t', quote='', escape='');
        CREATE TEMP TABLE counts AS
            SELECT id, term, count(*) AS count
            FROM (SELECT id, unnest(string_split(text, ' ')) AS term FROM documents)
            GROUP BY id, term;
        CREATE TEMP TABLE terms AS
            SELECT term, ln((SELECT count(*) FROM documents) / count(*)) AS idf
            FROM counts GROUP BY term;
        COPY (
            SELECT id, term, (count * idf)::DECIMAL(18, 8)
            FROM counts JOIN terms USING (term) ORDER BY id, term
        ) TO {sql_string(files.output)} ({PLAIN_TSV})"""


def same_weights(ours: Path, theirs: Path) -> str | None:
    with ours.open("rb") as left, theirs.open("rb") as right:
        for number, (one, other) in enumerate(itertools.zip_longest(left, right, fillvalue=b""), 1):
            cells, _, weight = one.rpartition(b"\t")
            other_cells, _, other_weight = other.rpartition(b"\t")
            if cells != other_cells or not math.isclose(
                float(weight), float(other_weight), rel_tol=1e-8, abs_tol=2e-8
            ):
                return f"in line {number}"
    return None


ROWS = (
    Row(
        "tfidf",
        (Input("documents"),),
        job("tfidf", "--lines"),
        # Within spillway's budget DuckDB runs out of memory here.
        (duckdb(tfidf_sql, limit_memory=False),),
        target=2,
        compare=same_weights,
    ),
)
