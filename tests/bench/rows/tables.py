"""Grouping and joining CSV."""

from pathlib import Path

from model import Files, Input, Row, job, same_lines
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
    """A join needs no order, and DuckDB takes twice as long to give spillway's."""
    customers = table(files.inputs[1], customer="VARCHAR", name="VARCHAR")
    query = f"FROM {orders(files)} AS orders JOIN {customers} AS customers USING (customer)"
    return f"COPY ({query}) TO {sql_string(files.output)} (format csv, header true)"


ROWS = (
    Row(
        "groupby",
        (ORDERS,),
        job("groupby", "--by", "customer", "--agg", "count,sum:amount"),
        (duckdb(group_sql),),
        target=4.5,
        output_name="output.csv",
    ),
    Row(
        "join",
        (ORDERS, CUSTOMERS),
        job("join", "--on", "customer"),
        (duckdb(join_sql),),
        target=4,
        output_name="output.csv",
        compare=same_lines,
    ),
)
