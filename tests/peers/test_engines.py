"""Tables go from DuckDB and from Spark through spillway, and back into the same engine."""

import os
import random
import shutil
import subprocess
import unittest

import pyarrow as pa
import pyarrow.parquet as pq
from arrow_tables import COMMON, ROUNDS, SEED, UNSIGNED, PeerTest, random_table
from spark import SPARK_HOME, start_spark
from support import TIGHT


class EngineTest(PeerTest):
    def rounds(self, scalars, count):
        """pyarrow only brings the values in: the engine writes them again in its own way."""
        for number in range(count):
            dice = random.Random(f"{SEED} {self.id()} {number}")
            pq.write_table(
                random_table(dice, scalars), self.folder / "seed.parquet", compression="none"
            )
            yield number, dice


@unittest.skipUnless(shutil.which("duckdb"), "duckdb is not on PATH")
class DuckDB(EngineTest):
    def query(self, sql):
        command = ["duckdb", "-init", os.devnull, "-bail", "-csv", "-noheader", "-c", sql]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def test_any_table_comes_back_unchanged(self):
        extras = (
            "to_days(id::INT) + to_months(3) AS span, md5(id::TEXT)::UUID AS u, to_json([id]) AS j"
        )
        for number, dice in self.rounds(
            [*COMMON, *UNSIGNED, pa.time64("us"), pa.timestamp("ns")], ROUNDS
        ):
            with self.subTest(number):
                codec = dice.choice(["uncompressed", "snappy", "gzip", "zstd", "brotli", "lz4_raw"])
                options = (
                    f"compression {codec}, parquet_version {dice.choice(['V1', 'V2'])}, "
                    f"row_group_size {dice.choice([2048, 122880])}"
                )
                self.query(
                    f"COPY (SELECT *, {extras} FROM 'seed.parquet') TO 'in.parquet' ({options})"
                )
                self.spillway("sort", "--by", "id", "in.parquet", "-o", "out.parquet", *TIGHT)
                for sql in (
                    "SELECT column_name, column_type FROM (DESCRIBE FROM '{}')",
                    "SELECT md5(t::TEXT) FROM '{}' AS t",
                ):
                    got, wanted = (
                        self.query(sql.format(name)) for name in ("out.parquet", "in.parquet")
                    )
                    self.assert_same(got.encode(), wanted.encode())

    def test_a_join_and_a_grouping_agree(self):
        self.query(
            "COPY (SELECT i AS id, (i % 97)::INT AS k, (i / 8)::DECIMAL(12,3) AS price, "
            "DATE '2024-01-01' + (i % 400)::INT AS day, {'cc': 'c' || i % 7, 'n': [i]} AS geo "
            "FROM range(200000) t(i)) TO 'left.parquet'; "
            "COPY (SELECT i::INT AS k, 'n' || i AS name FROM range(50, 120) t(i)) TO 'right.parquet'"
        )
        grouping = ["--by", "geo.cc,k", "--agg", "count,sum:price,max:day,min:id"]
        cases = [
            (
                ["join", "left.parquet", "right.parquet", "--on", "k", "--how", "full"],
                "FROM 'left.parquet' FULL JOIN 'right.parquet' USING (k)",
            ),
            (
                ["groupby", "left.parquet", *grouping],
                "SELECT geo.cc, k, count(*), sum(price), max(day), min(id) FROM 'left.parquet' GROUP BY ALL",
            ),
        ]
        for arguments, sql in cases:
            with self.subTest(arguments[0]):
                self.spillway(*arguments, "-o", "out.parquet", *TIGHT)
                for check in ("SELECT column_type FROM (DESCRIBE {})", "FROM ({}) ORDER BY ALL"):
                    got, wanted = (self.query(check.format(q)) for q in ("FROM 'out.parquet'", sql))
                    self.assert_same(got.encode(), wanted.encode())


@unittest.skipUnless(SPARK_HOME, "SPARK_HOME names no PySpark")
class Spark(EngineTest):
    def start_spark(self):
        spark = start_spark(self)
        for setting in ("datetimeRebaseModeInWrite", "int96RebaseModeInWrite"):
            spark.conf.set(f"spark.sql.parquet.{setting}", "CORRECTED")
        return spark

    def test_any_table_comes_back_unchanged(self):
        """Without Snappy, whose Java library does not load where musl is installed too."""
        spark = self.start_spark()
        seed, written, ours = (
            str(self.folder / name) for name in ("seed.parquet", "in", "out.parquet")
        )
        for number, dice in self.rounds(COMMON, ROUNDS // 2):
            with self.subTest(number):
                spark.conf.set(
                    "spark.sql.parquet.writeLegacyFormat", dice.choice(["true", "false"])
                )
                spark.conf.set(
                    "spark.sql.parquet.outputTimestampType",
                    dice.choice(["INT96", "TIMESTAMP_MICROS"]),
                )
                spark.read.parquet(seed).write.mode("overwrite").options(
                    **{
                        "compression": dice.choice(["none", "gzip", "zstd", "lz4", "lz4_raw"]),
                        "parquet.writer.version": dice.choice(["v1", "v2"]),
                        "parquet.page.size": dice.choice([500, 1 << 20]),
                        "parquet.block.size": dice.choice([20000, 1 << 27]),
                    }
                ).parquet(written)
                self.spillway("sort", "--by", "id", written, "-o", ours, *TIGHT)
                got, wanted = spark.read.parquet(ours), spark.read.parquet(written)
                self.assertEqual(got.schema, wanted.schema)
                # Spark's vectorized reader garbles some of the strings that Spark has written.
                digests = []
                for frame, vectorized in ((got, "true"), (wanted, "false")):
                    spark.conf.set("spark.sql.parquet.enableVectorizedReader", vectorized)
                    digests.append(frame.selectExpr("md5(to_json(struct(*)))").collect())
                self.assertEqual(*digests)
