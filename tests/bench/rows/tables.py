"""Grouping and joining CSV."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from model import Files, Input, Row, job
from peers import duckdb, sql_string

ORDERS = Input("orders", ".csv")
CUSTOMERS = Input("customers", ".csv")


def table(path: Path, **columns: str) -> str:
    return f"read_csv({sql_string(path)}, header=true, auto_detect=false, columns={columns})"


def orders(files: Files) -> str:
    # A decimal makes the sums exact, as spillway's are.
    return table(
        files.input, day="INTEGER", customer="VARCHAR", amount="DECIMAL(9,2)", product="VARCHAR"
    )


def group_sql(files: Files) -> str:
    query = (
        f"SELECT customer, count(*) AS count, sum(amount) AS sum_amount FROM {orders(files)} "
        "GROUP BY customer ORDER BY customer"
    )
    return f"COPY ({query}) TO {sql_string(files.output)} (format csv, header true)"


def join_sql(files: Files) -> str:
    customers = table(files.inputs[1], customer="VARCHAR", name="VARCHAR")
    query = (
        f"SELECT * FROM {orders(files)} AS orders JOIN {customers} AS customers "
        "USING (customer) ORDER BY customer"
    )
    return f"COPY ({query}) TO {sql_string(files.output)} (format csv, header true)"


def rows_by_customer(path: Path) -> Iterator[list[bytes]]:
    with path.open("rb") as lines:
        for _, rows in itertools.groupby(lines, key=lambda line: line.split(b",", 2)[1]):
            yield sorted(rows)


def same_groups(ours: Path, theirs: Path) -> str | None:
    """SQL leaves open the order of rows that have the same key."""
    for left, right in itertools.zip_longest(rows_by_customer(ours), rows_by_customer(theirs)):
        if left != right:
            return f"at {(left or right)[0]!r}"
    return None


ROWS = (
    Row(
        "groupby",
        (ORDERS,),
        job("groupby", "--by", "customer", "--agg", "count,sum:amount"),
        (duckdb(group_sql),),
        target=3,
        output_name="output.csv",
    ),
    Row(
        "join",
        (ORDERS, CUSTOMERS),
        job("join", "--on", "customer"),
        (duckdb(join_sql),),
        target=2.5,
        output_name="output.csv",
        compare=same_groups,
    ),
)
