"""The expressions in expressions.txt, here and in Spark."""

import csv
import io
import re
import unittest
from pathlib import Path

from spark import SPARK_HOME, start_spark
from support import CommandTest

ROWS = "VALUES (1, 1.50, 'b'), (2, NULL, 'a'), (7, -4.25, 'c'), (3, 1.50, NULL) AS t(n, x, s)"
# Random, a time, or tested by whole queries.
TESTED_ELSEWHERE = {
    "product",
    "trim_leading",
    "trim_trailing",
    "rand",
    "now",
    "current_date",
    "typeof",
    "assert_true",
    "like",
    "ilike",
    "rlike",
    "<=>",
}


def queries():
    source = ""
    for line in Path(__file__).with_name("expressions.txt").read_text().splitlines():
        if line.startswith("#"):
            source = f" FROM {ROWS}" if "rows of" in line else ""
            continue
        for expression in line.split(" ;; "):
            yield (
                expression,
                f"SELECT typeof({expression}), coalesce(string({expression}), '<null>'){source}",
            )


def in_our_quotes(query):
    return re.sub(
        r"""('(?:[^'\\]|\\.)*')|"([^"]*)\"""",
        lambda m: m[1] or "'" + m[2].replace("'", "''") + "'",
        query,
    )


class Functions(CommandTest):
    def ours(self, query):
        outcome = self.spillway("sql", in_our_quotes(query), status=None)
        if outcome.status != 0:
            self.assertRegex(outcome.stderr, r"\Aspillway: ")
            self.assertNotIn("expected", outcome.stderr)
            return "fails"
        kind, value = list(csv.reader(io.StringIO(outcome.stdout.decode(), newline="")))[-1]
        return re.sub(r" not null|[ `]", "", kind), value

    @unittest.skipUnless(SPARK_HOME, "SPARK_HOME names no PySpark")
    def test_against_spark(self):
        spark = start_spark(self)
        spark.conf.set("spark.sql.session.timeZone", "UTC")
        from pyspark.errors import PySparkException

        failures = 0
        for expression, query in queries():
            try:
                expected = tuple(spark.sql(query).first())
            except PySparkException:
                expected = "fails"
                failures += 1
            with self.subTest(expression):
                self.assertEqual(self.ours(query), expected)
        self.assertLess(failures, len(list(queries())) // 10)

    def test_every_function_is_tried(self):
        text = " ".join(query for _, query in queries()).lower()
        for family in self.spillway("sql", "--functions").stdout.decode().split("## ")[1:]:
            for line in re.findall(r"(?m)^\| `.*", "" if family.startswith("Windows") else family):
                names = set(re.findall(r"(?:^\| |Also |, )`([\w<=>]+)", line))
                if not names & TESTED_ELSEWHERE and "| rows |" not in line:
                    self.assertTrue(
                        any(f"{name}(" in text or f"::{name}" in text for name in names), line
                    )
