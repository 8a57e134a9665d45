"""Sorting whole lines and counting words."""

from model import Input, Row, job
from peers import duckdb, gnu_sort, over_lines

SORT_PEERS = (duckdb(over_lines("SELECT line FROM lines ORDER BY line")), gnu_sort())

# Splitting at one space is enough for these inputs. A regular expression, or
# unnest() as a lateral join, is much slower.
COUNT_WORDS = over_lines(
    "SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM lines) "
    "GROUP BY word ORDER BY word"
)

ROWS = (
    Row(
        "sort-records",
        (Input("records"),),
        job("sort"),
        SORT_PEERS,
        target=3,
        sorts_lines=True,
        near_floor=1.25,
    ),
    Row("sort-urls", (Input("urls"),), job("sort"), SORT_PEERS, target=4, sorts_lines=True),
    Row("wordcount-few", (Input("few-words"),), job("wordcount"), (duckdb(COUNT_WORDS),), target=7),
    Row(
        "wordcount-many",
        (Input("many-words"),),
        job("wordcount"),
        # Within spillway's budget DuckDB runs out of memory here.
        (duckdb(COUNT_WORDS, limit_memory=False),),
        target=4,
    ),
)
