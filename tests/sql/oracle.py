"""Running a query in spillway and in DuckDB, and comparing the rows."""

import datetime
import decimal
import math
import os

import duckdb
from support import CommandTest

SEED = int(os.environ.get("PEER_SEED", "1"))


def connect():
    database = duckdb.connect()
    for setting in (
        "enable_progress_bar=false",
        "default_null_order='nulls_first_on_asc_last_on_desc'",
        "TimeZone='UTC'",
    ):
        database.execute(f"SET {setting}")
    return database


def plain(value):
    """The two programs give numbers and times different types."""
    if isinstance(value, (decimal.Decimal, int)):
        return float(value)
    if isinstance(value, datetime.date):
        return str(value).removesuffix(" 00:00:00")
    return value


def is_close(ours, theirs):
    """A quotient of decimals has six decimals in Spark's rules, and is a double in DuckDB."""
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-5) or str(ours) == str(theirs)
    return ours == theirs


def sort_key(row):
    return [f"{cell + 0.0:.3f}" if isinstance(cell, float) else repr(cell) for cell in row]


class OracleTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.database = self.enter(connect())

    def rows_in(self, path):
        return self.database.execute(f"FROM '{path}'").fetchall()

    def assert_rows(self, ours, theirs, in_order=False):
        ours, theirs = ([[plain(cell) for cell in row] for row in rows] for rows in (ours, theirs))
        if not in_order:
            ours.sort(key=sort_key)
            theirs.sort(key=sort_key)
        for number, (a, b) in enumerate(zip(ours, theirs, strict=False)):
            if len(a) != len(b) or not all(map(is_close, a, b)):
                self.fail(f"row {number} is {a}, and DuckDB has {b}")
        self.assertEqual(len(ours), len(theirs))
