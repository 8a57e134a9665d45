"""DataFrames to and from pyarrow, pandas, Polars and DuckDB."""

import datetime
import decimal
import importlib
import unittest
from collections.abc import Iterator

import pandas
import pyarrow as pa
import pyarrow.parquet
from spillway import PythonException
from spillway.sql import functions as F
from test_dataframes import FrameTest

MOMENT = datetime.datetime(1969, 7, 20, 20, 17, 40, 1, datetime.timezone.utc)
EVERY_TYPE = pa.table(
    {
        "byte": pa.array([-1, None], pa.int8()),
        "real": [0.5, None],
        "flag": [None, True],
        "text": ["é", None],
        "data": [b"\xff", None],
        "short": pa.array([decimal.Decimal("-1.50"), None], pa.decimal128(5, 2)),
        "long": pa.array([decimal.Decimal(-(10**30)), None], pa.decimal128(38, 0)),
        "day": [MOMENT.date(), None],
        "time": pa.array([MOMENT, None], pa.timestamp("us", "UTC")),
        "span": [datetime.timedelta(-3, 5, 7), None],
        "list": pa.array([[1, None], None], pa.list_(pa.field("element", pa.int32()))),
        "map": pa.array([[("k", [1.5])], None], pa.map_(pa.string(), pa.list_(pa.float64()))),
        "struct": [{"a": 1, "b": None}, None],
    }
)


def optional(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        raise unittest.SkipTest(f"{name} is not installed") from None


class Streams(FrameTest):
    def test_every_type_comes_back(self):
        frame = self.spark.createDataFrame(EVERY_TYPE)
        through_batches = frame.mapInArrow(lambda batches: batches, frame.schema)
        for table in (frame.toArrow(), pa.table(through_batches)):
            table.validate(full=True)
            self.assertEqual(table.to_pylist(), EVERY_TYPE.to_pylist())
        again = self.spark.createDataFrame(frame.toPandas(), frame.schema)
        self.assertEqual(again.collect(), frame.collect())

    def test_a_result_larger_than_memory_streams(self):
        frame = self.spark.range(400_000).withColumn("text", F.lpad("id", 200, "x"))
        sizes = [len(batch) for batch in pa.RecordBatchReader.from_stream(frame)]
        self.assertEqual(sum(sizes), 400_000)
        self.assertLess(max(sizes), 10_000)

    def test_no_rows(self):
        self.assertEqual(self.spark.range(0).toPandas().dtypes.to_dict(), {"id": "int64"})

    def test_types_that_spark_lacks_are_widened(self):
        table = pa.table(
            {
                "u": pa.array([2**32 - 1], pa.uint32()),
                "t": pa.array([1000], pa.timestamp("ns", "UTC")),
            }
        )
        pyarrow.parquet.write_table(table, self.folder / "a.parquet")
        read = self.spark.read.parquet(self.folder / "a.parquet")
        self.assertEqual(read.dtypes, [("u", "bigint"), ("t", "timestamp")])
        self.assertEqual(read.collect(), self.spark.createDataFrame(table).collect())

    def test_polars_and_duckdb(self):
        polars, duckdb = optional("polars"), optional("duckdb")
        frame = self.spark.createDataFrame(polars.DataFrame({"k": ["a", "b", "a"], "n": [1, 2, 3]}))
        self.assertEqual(polars.DataFrame(frame).rows(), [("a", 1), ("b", 2), ("a", 3)])
        totals = duckdb.connect().sql("SELECT k, sum(n)::int FROM frame GROUP BY k")
        self.assertCountEqual(totals.fetchall(), [("a", 4), ("b", 2)])


class PandasFunctions(FrameTest):
    def test_series_in_turn_keep_the_other_columns_in_step(self):
        @F.pandas_udf("long")
        def total(pairs: Iterator[tuple[pandas.Series, pandas.Series]]) -> Iterator[pandas.Series]:
            return (a + b for a, b in pairs)

        frame = self.spark.range(50_000).withColumn("twice", total("id", "id"))
        self.assertEqual(frame.where("twice = 2 * id").count(), 50_000)

    def test_a_series_of_another_length_or_type_is_an_error(self):
        for function in (lambda series: series[:-1], lambda series: series + 0.5):
            with self.assertRaises(PythonException):
                self.spark.range(5).select(F.pandas_udf(function, "long")("id")).collect()

    def test_groups_and_cogroups(self):
        left = self.spark.range(30_000).groupBy(F.col("id") % 3)
        right = self.spark.range(2, 5).groupBy("id")
        sums = left.applyInPandas(lambda rows: rows.sum().to_frame().T, "id long")
        self.assert_rows(sums, [(sum(range(start, 30_000, 3)),) for start in range(3)])
        sizes = left.cogroup(right).applyInPandas(
            lambda key, a, b: pandas.DataFrame([(*key, len(a), len(b))]), "k long, a int, b int"
        )
        self.assert_rows(
            sizes, [(0, 10_000, 0), (1, 10_000, 0), (2, 10_000, 1), (3, 0, 1), (4, 0, 1)]
        )
