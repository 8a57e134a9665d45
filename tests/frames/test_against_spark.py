"""Runs the same programs here and in PySpark, and compares their rows and schemas.

PEER_SEED and PEER_ROUNDS choose the random ones. The others are the paragraphs of programs.txt.
"""

import contextlib
import datetime
import decimal
import importlib
import io
import os
import sys
import time
import unittest
from pathlib import Path

from python_support import ContextTest
from random_frames import Program
from spark import SPARK_HOME, start_spark
from spillway.sql import SparkSession

SEED = int(os.environ.get("PEER_SEED", "0"))
ROUNDS = int(os.environ.get("PEER_ROUNDS", "100"))
# The first two make it quicker. Its snappy may not load where musl is installed.
SPARK_SETTINGS = {
    "shuffle.partitions": 1,
    "codegen.wholeStage": False,
    "parquet.compression.codec": "gzip",
}
PROGRAMS = Path(__file__).with_name("programs.txt").read_text().split("\n\n")


def comparable(value):
    if isinstance(value, float):
        return f"{value + 0:.12g}"
    if isinstance(value, dict):
        return sorted(map(comparable, value.items()), key=repr)
    if isinstance(value, tuple | list):
        return [*map(comparable, value)]
    return repr(value)


def outcome(package, spark, program, folder):
    """What it printed, and the schema and the sorted rows of its `df`, or that it was refused."""
    modules = {"F": "functions", "T": "types"}
    names = {k: importlib.import_module(f"{package}.sql.{v}") for k, v in modules.items()}
    sql = importlib.import_module(f"{package}.sql")
    names |= {"spark": spark, "Window": sql.Window, "Row": sql.Row, "Decimal": decimal.Decimal}
    names |= {"date": datetime.date, "datetime": datetime.datetime, "folder": folder}
    folder.mkdir()
    try:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(program, names)  # noqa: S102
    except importlib.import_module(f"{package}.errors").AnalysisException:
        if "# refused" not in program:
            raise
        return {"is refused": True, "never null": set()}
    found = {"printed": printed.getvalue(), "never null": set()}
    if df := names.get("df"):
        found["schema"] = df.dtypes
        found["never null"] = {i for i, field in enumerate(df.schema) if not field.nullable}
        rows = df.collect()
        assert all(row[index] is not None for row in rows for index in found["never null"])
        found["rows"] = sorted(map(comparable, rows), key=repr)
    spark.catalog.clearCache()
    return found


@unittest.skipUnless(SPARK_HOME, "SPARK_HOME does not name a PySpark")
class AgainstSpark(ContextTest):
    settings = (("spark.driver.memory", "64m"),)
    maxDiff = None

    def test_programs_give_the_same_rows_and_schemas(self):
        os.environ.update(TZ="UTC", PYSPARK_PYTHON=sys.executable)
        time.tzset()
        sessions = {"spillway": SparkSession(self.sc), "pyspark": start_spark(self)}
        for key, value in SPARK_SETTINGS.items():
            sessions["pyspark"].conf.set(f"spark.sql.{key}", value)
        programs = [f"# seed {n}\n{Program(n).text()}" for n in range(SEED, SEED + ROUNDS)]
        for number, program in enumerate(programs + ([] if SEED else PROGRAMS)):
            with self.subTest(program.partition("\n")[0]):
                ours, theirs = (
                    outcome(package, spark, program, self.folder / f"{package}-{number}")
                    for package, spark in sessions.items()
                )
                # Spark takes some columns for nullable that cannot be, as after fillna().
                self.assertLessEqual(theirs.pop("never null"), ours.pop("never null"), program)
                self.assertEqual(ours, theirs, program)
