"""DataFrames, against answers worked out in plain Python. tests/frames compares with PySpark."""

import collections
import datetime
import decimal
import gzip
import json
import os
import pickle
import random
import time
from unittest import mock

from python_support import ContextTest
from spillway import JobError, PythonException, UnsupportedError
from spillway._frames import nodes
from spillway.errors import AnalysisException, ParseException
from spillway.sql import Row, SparkSession, Window
from spillway.sql import functions as F


class FrameTest(ContextTest):
    def setUp(self):
        super().setUp()
        self.spark = SparkSession(self.sc)

    def assert_rows(self, frame, expected):
        self.assertCountEqual(map(tuple, frame.collect()), expected)


class Queries(FrameTest):
    def test_a_join_a_group_and_a_window_that_spill(self):
        count = 600_000
        facts = self.spark.range(count).select("id", (F.col("id") * 7919 % 200_000).alias("key"))
        names = self.spark.range(0, 200_000, 2).select(
            F.col("id").alias("key"), F.lpad(F.col("id") % 1000, 100, "x").alias("name")
        )
        totals = facts.join(names, "key").groupBy("name").agg(F.sum("id").alias("total"))
        best = totals.withColumn("rank", F.rank().over(Window.orderBy(F.desc("total"), "name")))

        expected = collections.Counter()
        for number in range(count):
            if (key := number * 7919 % 200_000) % 2 == 0:
                expected[str(key % 1000).rjust(100, "x")] += number
        ordered = sorted(expected.items(), key=lambda item: (-item[1], item[0]))
        self.assert_rows(best, [(*item, rank) for rank, item in enumerate(ordered, 1)])

    def test_every_type_survives_the_engine_a_udf_an_rdd_and_parquet(self):
        schema = (
            "a tinyint, b float, c decimal(5,2), d decimal(38,4), e string, f binary, g boolean, "
            "h date, i timestamp, j array<map<string,struct<x:long>>>"
        )
        values = (-128, 0.5, decimal.Decimal("-1.50"), decimal.Decimal("9" * 34 + ".0001"), "é\0")
        moment = datetime.datetime(1969, 7, 20, 20, 17, 40, 1)  # noqa: DTZ001
        values += (b"\xff", False, moment.date(), moment, [{"k": (-(2**63),)}, None])
        rows = [values, (None,) * 10] * 500
        frame = self.spark.createDataFrame(rows, schema)
        same = [F.udf(lambda x: x, field.dataType)(field.name) for field in frame.schema]
        frame.select(*same).rdd.toDF(schema).write.parquet(self.folder / "out")
        self.assertEqual(self.spark.read.parquet(self.folder / "out").collect(), rows)

    def test_a_self_join_tells_its_sides_apart_or_refuses(self):
        frame = self.spark.createDataFrame([(1, None), (2, 1), (3, 1)], "id int, boss int")
        bosses = frame.where("boss is null")
        joined = frame.join(bosses, frame.boss == bosses.id)
        self.assert_rows(joined.select(frame.id, bosses.id), [(2, 1), (3, 1)])
        with self.assertRaisesRegex(AnalysisException, "AMBIGUOUS"):
            frame.join(frame, frame.boss == frame.id)

    def test_a_lateral_side_gets_the_types_of_the_outer_columns(self):
        frame = self.spark.createDataFrame([(2**40, [1, 2])], "n long, items array<int>")
        joined = frame.lateralJoin(self.spark.range(1).select(F.col("n").outer() + 1))
        self.assertEqual(joined.first()[-1], 2**40 + 1)
        items = frame.lateralJoin(self.spark.tvf.explode(F.col("items").outer()).alias("t"))
        self.assert_rows(items.select("t.col"), [(1,), (2,)])

    def test_a_union_by_name_matches_fields_at_every_level(self):
        left = self.spark.sql(
            "SELECT named_struct('a', 1, 'b', 2) s, array(named_struct('x', 3, 'y', 4)) l"
        )
        right = self.spark.sql(
            "SELECT array(named_struct('y', 5, 'x', 6)) l, named_struct('a', 7, 'c', 8) s"
        )
        self.assert_rows(
            left.unionByName(right, allowMissingColumns=True),
            [((1, 2, None), [(3, 4)]), ((7, None, 8), [(6, 5)])],
        )
        with self.assertRaisesRegex(AnalysisException, "only one side"):
            left.unionByName(right)

    def test_rows_stay_in_their_partitions_when_the_key_is_dropped_or_replaced(self):
        divided = self.spark.range(20).withColumn("k", F.col("id") % 5).repartition(3, "k")

        def parts(frame):
            return frame.rdd.map(lambda row: row.id).glom().map(sorted).collect()

        expected = parts(divided)
        for later in (divided.drop("k"), divided.withColumn("k", F.lit(0))):
            self.assertEqual(parts(later), expected)
            self.assert_rows(
                later.select("id", F.spark_partition_id()),
                [(number, index) for index, part in enumerate(expected) for number in part],
            )

    def test_a_parameter_may_hold_a_nul_before_digits(self):
        self.assert_rows(self.spark.sql("SELECT ?", ["\x0012"]), [("\x0012",)])

    def test_an_unseeded_sample_is_the_same_in_every_action(self):
        sample = self.spark.range(10_000).sample(0.3)
        self.assertEqual(sample.collect(), sample.collect())
        self.assertAlmostEqual(sample.count(), 3000, delta=400)
        self.assertAlmostEqual(
            self.spark.range(5000).sample(True, 2.0, 1).count(), 10_000, delta=600
        )
        parts = self.spark.range(1000).randomSplit([1, 3])
        self.assertCountEqual([row.id for part in parts for row in part.collect()], range(1000))

    def test_errors_come_at_the_call_and_name_their_cause(self):
        frame = self.spark.range(3).withColumn("name", F.lit("x"))
        for error, text, action in [
            (AnalysisException, "did you mean name", lambda: frame.select("nmae")),
            (AnalysisException, "must be boolean|condition", lambda: frame.where(frame.id)),
            (
                AnalysisException,
                "ordered",
                lambda: frame.select(F.rank().over(Window.partitionBy("id"))),
            ),
            (AnalysisException, "2 columns", lambda: frame.union(frame.select("id"))),
            (ParseException, "expected", lambda: frame.where("id >")),
            (TypeError, "LongType", lambda: self.spark.createDataFrame([("1",)], "n long")),
            (ValueError, "range", lambda: self.spark.createDataFrame([(128,)], "n byte")),
            (
                ValueError,
                "nullable",
                lambda: self.spark.createDataFrame([(None,)], "n int not null"),
            ),
            (
                UnsupportedError,
                "timeZone",
                lambda: self.spark.conf.set("spark.sql.session.timeZone", "CET"),
            ),
            (UnsupportedError, "nanvalue", lambda: self.spark.read.csv("x", nanValue="?")),
            (UnsupportedError, "JDBC", lambda: self.spark.read.jdbc("url", "table")),
            (UnsupportedError, "Hive", lambda: self.spark.sql("insert into t values (1)")),
            (JobError, "'x'", lambda: frame.select(frame.name.cast("int")).collect()),
            (
                PythonException,
                "ZeroDivisionError",
                frame.select(F.udf(lambda n: 1 // n)("id")).collect,
            ),
        ]:
            with self.subTest(text), self.assertRaisesRegex(error, text):
                action()
        self.assertEqual(frame.count(), 3)

    def test_a_time_keeps_its_hour_in_any_zone_of_the_machine(self):
        noon = datetime.datetime(2024, 3, 1, 12)  # noqa: DTZ001
        self.addCleanup(time.tzset)
        with mock.patch.dict(os.environ, TZ="XXX-9"):
            time.tzset()
            frame = self.spark.createDataFrame([(noon, "2024-03-01 12:00:00")], ["a", "b"])
            self.assert_rows(frame.select(F.hour("a"), F.to_timestamp("b")), [(12, noon)])

    def test_changing_a_schema_leaves_its_frame_alone(self):
        frame = self.spark.range(1)
        frame.schema[0].name = "other"
        self.assertEqual(frame.first().asDict(), {"id": 0})

    def test_a_line_that_an_earlier_release_pickled_has_its_value(self):
        row = pickle.loads(b"\x80\x02cspillway.sql\nRow\nX\x01\x00\x00\x00a\x85\x81.")
        self.assertEqual((row.value, row["value"], row[0]), ("a", "a", "a"))

    def test_another_session_sees_only_the_global_views(self):
        self.spark.range(1).createGlobalTempView("shared")
        self.spark.range(1).createTempView("own")
        other = self.spark.newSession()
        self.assert_rows(other.sql("select * from global_temp.shared"), [(0,)])
        self.assertFalse(other.catalog.tableExists("own"))

    def test_a_row_can_be_pickled_and_be_a_key(self):
        row = Row(name="a", inner=Row(n=1))
        self.assertEqual(pickle.loads(pickle.dumps(row)).inner.n, 1)
        counts = self.sc.parallelize([row, row]).countByValue()
        self.assertEqual([(key.name, count) for key, count in counts.items()], [("a", 2)])


class Lineage(FrameTest):
    settings = (("spark.spillway.workers", "0"),)

    def test_a_cache_is_computed_once_until_it_is_given_up(self):
        calls = self.sc.accumulator(0)
        frame = self.spark.range(5).select(F.udf(lambda n: calls.add(1))("id").alias("x")).cache()
        for _ in range(2):
            frame.where("x is null").collect()
        self.assertEqual(calls.value, 5)
        frame.unpersist().collect()
        self.assertEqual(calls.value, 10)

    def test_a_udf_whose_column_is_not_used_is_not_called(self):
        frame = self.spark.range(3).withColumn("x", F.udf(lambda n: 1 // n)("id"))
        self.assertEqual(frame.count(), 3)
        self.assert_rows(frame.where("id > 0"), [(1, "1"), (2, "0")])

    def test_the_query_of_a_loop_that_doubles_its_plan_stays_small(self):
        frame = self.spark.range(4).withColumn("n", F.lit(0))
        for _ in range(100):
            frame = frame.join(frame.groupBy("id").agg(F.max("n").alias("m")), "id")
            frame = frame.select("id", (F.col("m") + 1).alias("n"))
        self.assert_rows(frame, [(number, 100) for number in range(4)])
        self.assertLess(len(nodes.lineage(frame._node, lambda node: False)), nodes.HEAVIEST_QUERY)

    def test_a_long_chain_of_columns_and_of_conditions(self):
        frame = self.spark.range(3).withColumn("n", F.lit(0))
        wanted = F.lit(False)
        for number in range(1500):
            frame = frame.withColumn("n", F.col("n") + 1)
            wanted |= F.col("id") == 2 * number
        self.assert_rows(frame.where(wanted), [(0, 1500), (2, 1500)])


class Files(FrameTest):
    def test_csv_as_people_save_it(self):
        text = 'name,n\r\n"Köln, ""alt""\nneu",1\r\n\r\nb,\r\n'
        for name, data in {
            "plain.csv": text.encode(),
            "marked.csv": text.encode("utf-8-sig"),
            "packed.csv.gz": gzip.compress(text.encode()),
        }.items():
            with self.subTest(name):
                frame = self.spark.read.csv(self.write(name, data), header=True, inferSchema=True)
                self.assertEqual(frame.dtypes, [("name", "string"), ("n", "int")])
                self.assert_rows(frame, [('Köln, "alt"\nneu', 1), ("b", None)])

    def test_another_encoding_is_named(self):
        with self.assertRaisesRegex(AnalysisException, "UTF-16"):
            self.spark.read.csv(self.write("wide.csv", "a,b".encode("utf-16")))
        with self.assertRaisesRegex(UnsupportedError, "spark.spillway.encoding"):
            self.spark.read.csv(self.write("a.csv", b"\xe9"), encoding="latin1")

    def test_the_modes_for_cells_that_do_not_fit(self):
        path = self.write("a.csv", b"1\nx\n")
        self.assert_rows(self.spark.read.csv(path, "n int"), [(1,), (None,)])
        self.assert_rows(self.spark.read.csv(path, "n int", mode="DROPMALFORMED"), [(1,)])
        with self.assertRaisesRegex(JobError, "a cell of n is no int: x"):
            self.spark.read.csv(path, "n int", mode="FAILFAST").collect()

    def test_a_file_keeps_a_column_that_a_folder_above_the_path_also_names(self):
        (self.folder / "day=1").mkdir()
        self.write("day=1/a.json", b'{"day":"own"}')
        self.assert_rows(self.spark.read.json(self.folder / "day=1"), [("own",)])

    def test_a_broken_line_of_json_is_named(self):
        path = self.write("a.json", b'{"a":1}\n{"a":\n')
        with self.assertRaisesRegex((JobError, AnalysisException), "a.json.*2"):
            self.spark.read.json(path).collect()

    def test_strings_of_any_bytes_come_back_from_csv_and_json(self):
        generator = random.Random(1)
        rows = [(n, "a" + "".join(generator.choices('\\",\né', k=5)) + "z") for n in range(500)]
        frame = self.spark.createDataFrame(rows, "n long, s string")
        for format in ("csv", "json"):
            frame.repartition(3).write.save(self.folder / format, format, compression="gzip")
            self.assertEqual(len(list((self.folder / format).glob("part-*.gz"))), 3)
            self.assert_rows(self.spark.read.load(self.folder / format, format, frame.schema), rows)

    def test_the_modes_of_writing(self):
        path = self.folder / "deep" / "out"

        def write(mode, *numbers):
            self.spark.createDataFrame(numbers, "long").write.json(path, mode)
            lines = (line for part in path.glob("part-*") for line in part.read_text().split())
            return sorted(json.loads(line)["value"] for line in lines)

        self.assertEqual(write("append", 1), [1])
        self.assertEqual(write("append", 2), [1, 2])
        self.assertEqual(write("ignore", 3), [1, 2])
        with self.assertRaisesRegex(AnalysisException, "already exists"):
            write("error", 4)
        self.assertEqual(write("overwrite", 5), [5])

    def test_overwriting_spares_and_refuses_other_files(self):
        frame = self.spark.createDataFrame([("a", 1)], "s string, n int")
        dynamic = frame.write.partitionBy("n").option("partitionOverwriteMode", "dynamic")
        for format, writer, folder in (
            ("text", frame.select("s").write, ""),
            ("json", dynamic, "n=1"),
        ):
            path = self.folder / format
            writer.save(path, format)
            (path / folder / "old.txt").write_text("b\n")
            before = sorted(path.rglob("*"))
            with self.assertRaisesRegex(AnalysisException, "old.txt, which is not a part"):
                writer.save(path, format, "overwrite")
            self.assertEqual(sorted(path.rglob("*")), before)
            (path / folder / "old.txt").unlink()
            writer.save(path, format, "overwrite")
            self.assertEqual(len(list(path.rglob("part-*"))), 1)

    def test_appending_syncs_the_folders(self):
        path = self.folder / "out"
        synced = set()
        with mock.patch("os.fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino)):
            self.spark.sql("select 1 a, 2 b, 3 c").write.partitionBy("a", "b").json(path, "append")
        for folder in (self.folder, path, path / "a=1", path / "a=1" / "b=2"):
            self.assertIn(folder.stat().st_ino, synced)

    def test_an_empty_frame_keeps_its_schema_in_parquet(self):
        self.spark.range(0).write.parquet(self.folder / "out")
        frame = self.spark.read.parquet(self.folder / "out")
        self.assertEqual((frame.dtypes, frame.count()), ([("id", "bigint")], 0))

    def test_a_table_lasts_until_it_is_dropped(self):
        self.spark.conf.set("spark.sql.warehouse.dir", self.folder)
        for _ in range(2):
            self.spark.range(2).write.mode("append").saveAsTable("numbers")
        self.assert_rows(self.spark.sql("select sum(id) from numbers"), [(2,)])
        self.spark.sql("drop table numbers")
        self.assertEqual(list(self.folder.iterdir()), [])
