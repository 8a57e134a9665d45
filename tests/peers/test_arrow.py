"""Tables go from pyarrow through spillway and back."""

import datetime
import decimal
import math
import random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq
from arrow_tables import ARROW_ONLY, COMMON, ROUNDS, SEED, UNSIGNED, PeerTest, random_table
from support import FAILED, TIGHT

ENCODINGS = {
    "INT32": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "FLOAT": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "DOUBLE": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
    "BOOLEAN": ["PLAIN", "RLE"],
}


def write_at_random(dice, table, path):
    options = {
        "compression": dice.choice(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
        "data_page_version": dice.choice(["1.0", "2.0"]),
        "data_page_size": dice.choice([50, 4000, 1 << 20]),
        "row_group_size": dice.choice([500, 7000, 1 << 20]),
        "write_batch_size": dice.choice([7, 1024]),
        "dictionary_pagesize_limit": dice.choice([100, 1 << 20]),
        "write_page_checksum": dice.random() < 0.5,
        "write_statistics": dice.random() < 0.7,
        "write_page_index": dice.random() < 0.3,
        "store_decimal_as_integer": dice.random() < 0.5,
        "use_compliant_nested_type": dice.random() < 0.8,
    }
    pq.write_table(table, path, **options)
    if dice.random() < 0.5:
        leaves = pq.ParquetFile(path).schema
        chosen = {leaf.path: dice.choice(ENCODINGS[leaf.physical_type]) for leaf in leaves}
        pq.write_table(table, path, use_dictionary=False, column_encoding=chosen, **options)


def notation(kind):
    """A type as --types takes it."""
    if pa.types.is_map(kind):
        return f"map<{notation(kind.key_type)},{notation(kind.item_type)}>"
    if pa.types.is_list(kind):
        return f"array<{notation(kind.value_type)}>"
    if pa.types.is_struct(kind):
        return "struct<" + ",".join(f"{f.name}:{notation(f.type)}" for f in kind) + ">"
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_timestamp(kind):
        return "timestamp" if kind.tz else "timestamp_ntz"
    names = {"uint8": "utinyint", "uint16": "usmallint", "uint32": "uint", "uint64": "ubigint"}
    return {**names, "date32[day]": "date", "halffloat": "float16"}.get(str(kind), str(kind))


class RoundTrip(PeerTest):
    def rounds(self, scalars):
        for number in range(ROUNDS):
            dice = random.Random(f"{SEED} {self.id()} {number}")
            path = self.folder / "in.parquet"
            write_at_random(dice, random_table(dice, scalars), path)
            yield number, dice, path, pq.ParquetFile(path).read()

    def test_any_table_comes_back_unchanged(self):
        for number, dice, path, table in self.rounds(COMMON + UNSIGNED + ARROW_ONLY):
            with self.subTest(number):
                command = dice.choice(
                    [("convert",), ("dedup", "--by", "id"), ("sort", "--by", "id")]
                )
                self.assert_same_table(self.table_from(*command, path, *TIGHT), table)

    def test_the_text_of_a_value_is_that_value(self):
        for number, _, path, table in self.rounds([*COMMON, *UNSIGNED, pa.float16()]):
            with self.subTest(number):
                types = ",".join(f"{field.name}={notation(field.type)}" for field in table.schema)
                self.spillway("convert", path, "-o", "text.jsonl")
                if table.num_rows > 0:
                    back = self.table_from("convert", "text.jsonl", "--types", types)
                    self.assert_same_table(back, table, check_schema=False)

    def test_statistics_are_those_of_pyarrow(self):
        for number, _, path, table in self.rounds(COMMON + UNSIGNED):
            with self.subTest(number):
                pq.write_table(
                    table,
                    "/".join([str(self.folder), "one.parquet"]),
                    store_decimal_as_integer=True,
                )
                self.table_from("convert", path)
                ours, theirs = (
                    pq.read_metadata(self.folder / name) for name in ("out.parquet", "one.parquet")
                )
                for leaf in range(ours.num_columns if table.num_rows > 0 else 0):
                    got, wanted = (
                        file.row_group(0).column(leaf).statistics for file in (ours, theirs)
                    )
                    # Writers differ on whether an empty list or map counts as a null.
                    if ours.schema.column(leaf).max_repetition_level == 0:
                        self.assertEqual(got.null_count, wanted.null_count)
                    if got.has_min_max:
                        self.assertEqual((got.min, got.max), (wanted.min, wanted.max))
                    elif wanted.has_min_max:
                        self.assertIn(got.physical_type, ["FLOAT", "DOUBLE", "BYTE_ARRAY"])

    def test_doubles_are_printed_as_python_prints_them(self):
        dice = random.Random(SEED)
        numbers = [2.0**power for power in range(-1074, 1024, 3)]
        for _ in range(20000):
            number = dice.random() * 10 ** dice.randint(-8, 18)
            numbers += [number, round(number, dice.randrange(8)), dice.randrange(1 << 53) / 8]
        pq.write_table(pa.table({"x": numbers}), self.folder / "in.parquet")
        printed = self.spillway("convert", "in.parquet").stdout.decode().split()[1:]
        self.assertEqual([float(text) for text in printed], numbers)
        ordinary = [pair for pair in zip(printed, numbers, strict=True) if 1e-4 < pair[1] < 1e16]
        self.assertEqual([text for text, number in ordinary if text != repr(number)], [])


class Conditions(PeerTest):
    def test_conditions_agree_with_pyarrow_whatever_the_statistics_skip(self):
        dice = random.Random(SEED)
        start = datetime.datetime(2024, 3, 1, tzinfo=datetime.timezone.utc)
        makers = {
            "int": lambda n: n - 500,
            "real": lambda n: n / 10,
            "price": lambda n: decimal.Decimal(n) / 100,
            "text": lambda n: f"k{n:04}",
            "day": lambda n: (start + datetime.timedelta(days=n)).date(),
            "time": lambda n: start + datetime.timedelta(seconds=n * 1.5),
        }
        numbers = [n if dice.random() < 0.9 and not 300 < n < 420 else None for n in range(1000)]
        columns = {
            k: [None if n is None else make(n) for n in numbers] for k, make in makers.items()
        }
        table = pa.table({"id": range(1000), **columns})
        pq.write_table(table, self.folder / "in.parquet", row_group_size=50)
        tests = {
            "<": pc.less,
            "<=": pc.less_equal,
            "=": pc.equal,
            ">": pc.greater,
            "!=": pc.not_equal,
        }
        for name, make in makers.items():
            for sign, test in tests.items():
                value = make(dice.choice([0, 49, 50, 99, 350, 777, 999]))
                with self.subTest(f"{name} {sign} {value}"):
                    met = test(table[name], value).fill_null(sign == "!=")
                    got = self.table_from(
                        "convert", "in.parquet", "--where", f"{name}{sign}{value}"
                    )
                    self.assert_same_table(got, table.filter(met))

    def test_nan_is_greater_than_any_number_though_statistics_leave_it_out(self):
        pq.write_table(
            pa.table({"x": [1.0, math.nan, -math.inf, None]}), self.folder / "in.parquet"
        )
        self.assertEqual(
            self.spillway("convert", "in.parquet", "--where", "x > 5").stdout, b"x\nNaN\n"
        )
        ordered = self.spillway("sort", "--by", "x", "in.parquet").stdout
        self.assertEqual(ordered, b'x\n""\n-Infinity\n1.0\nNaN\n')


class Files(PeerTest):
    def test_files_that_differ_are_united_by_name(self):
        tables = [
            {
                "n": pa.array([1], "int8"),
                "s": [{"a": 1}],
                "gone": ["x"],
                "d": [decimal.Decimal("1.5")],
            },
            {
                "s": [{"b": "y", "a": 2}],
                "n": [1 << 40],
                "d": [decimal.Decimal("10.25")],
                "new": [True],
            },
            {"n": pa.nulls(1), "d": pa.array([7], "int16")},
        ]
        (self.folder / "in").mkdir()
        for number, columns in enumerate(tables):
            pq.write_table(pa.table(columns), self.folder / "in" / f"{number}.parquet")
        expected = {
            "n": [1, 1 << 40, None],
            "s": [{"a": 1, "b": None}, {"a": 2, "b": "y"}, None],
            "gone": ["x", None, None],
            "d": pa.array(map(decimal.Decimal, ["1.5", "10.25", "7"]), pa.decimal128(7, 2)),
            "new": [None, True, None],
        }
        self.assert_same_table(self.table_from("convert", "in"), pa.table(expected))

    def test_folders_go_both_ways(self):
        keys = ["plain", "a/b", "50% =", "é 語", "..", None, "x\ny"]
        table = pa.table({"id": range(70), "key": keys * 10, "n": [1, 2] * 35})
        pq.write_to_dataset(table, self.folder / "theirs", partition_cols=["key", "n"])
        self.spillway("convert", "theirs", "--partition-by", "key,n", "-o", "ours")
        schema = pa.schema([("key", "string"), ("n", "int64")])
        partitioning = pyarrow.dataset.partitioning(schema, flavor="hive")
        back = pq.read_table(self.folder / "ours", partitioning=partitioning)
        self.assert_same_table(back.sort_by("id"), table)
        self.assert_same_table(self.table_from("convert", "ours").sort_by("id"), table)

    def test_spark_s_timestamps_stay_as_they_are(self):
        table = pa.table({"t": pa.array([0, -1, 1709294400123456789, None], pa.timestamp("ns"))})
        pq.write_table(table, self.folder / "in.parquet", use_deprecated_int96_timestamps=True)
        self.assert_same_table(
            self.table_from("groupby", "--by", "t", "in.parquet").select([0]).sort_by("t"),
            table.sort_by("t"),
        )
        self.assertIn(
            b"2024-03-01 12:00:00.123456789\n", self.spillway("convert", "in.parquet").stdout
        )

    def test_decimals_past_the_limit_are_refused_only_when_read(self):
        table = pa.table({"id": [1], "huge": pa.array([1], pa.decimal256(50, 0))})
        pq.write_table(table, self.folder / "in.parquet")
        self.assertIn(
            "limit of 38 digits", self.spillway("convert", "in.parquet", status=FAILED).stderr
        )
        self.assertEqual(
            self.spillway("convert", "in.parquet", "--select", "id").stdout, b"id\n1\n"
        )
