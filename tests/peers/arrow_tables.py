"""Seeded random tables for pyarrow, and a comparison that sees every bit of their values."""

import decimal
import math
import os
import struct

import pyarrow as pa
import pyarrow.parquet as pq
from support import CommandTest

SEED = int(os.environ.get("PEER_SEED", "1"))
ROUNDS = int(os.environ.get("PEER_ROUNDS", "12"))
LETTERS = ["a", "b", "7", " ", ",", '"', "\\", "\\x41", "\n", "é", "語", "😀", "0" * 40]
DAY_SECONDS = 86400
UNITS = {"ms": 10**3, "us": 10**6, "ns": 10**9}

# The types that Spark and DuckDB both write as they read them.
COMMON = [
    *(pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64()),
    *(pa.string(), pa.binary(), pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")),
    *(pa.decimal128(4, 1), pa.decimal128(9, 9), pa.decimal128(18, 2), pa.decimal128(38, 10)),
]
UNSIGNED = [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
ARROW_ONLY = [
    *(pa.float16(), pa.binary(5), pa.large_string(), pa.null(), pa.duration("us"), pa.uuid()),
    *(pa.time32("ms"), pa.time64("us"), pa.time64("ns"), pa.timestamp("ms"), pa.timestamp("ns")),
    *(pa.timestamp("ns", "Asia/Tokyo"), pa.decimal128(22, 0)),
]


def random_type(dice, scalars, depth=0):
    shape = dice.randrange(8 + 3 * depth)
    if shape == 0:
        return pa.list_(pa.field("element", random_type(dice, scalars, depth + 1)))
    if shape == 1:
        key = dice.choice([pa.string(), pa.int32()])
        return pa.map_(key, random_type(dice, scalars, depth + 1))
    if shape == 2:
        count = dice.randint(1, 3)
        return pa.struct([(f"f{i}", random_type(dice, scalars, depth + 1)) for i in range(count)])
    kind = dice.choice(scalars)
    # pyarrow cannot build these from Python values below the top.
    return pa.int32() if depth > 0 and kind in (pa.uuid(), pa.null()) else kind


def random_integer(dice, least, greatest):
    near = min(greatest, max(least, dice.randint(-50, 300)))
    return dice.choice([least, greatest, near, near, near, dice.randint(least, greatest)])


def random_float(dice, kind):
    code = {16: "e", 32: "f", 64: "d"}[kind.bit_width]
    any_bits = struct.unpack(code, dice.randbytes(kind.bit_width // 8))[0]
    number = dice.choice([any_bits, round(dice.uniform(-99, 99), 2), dice.random(), -0.0, math.inf])
    return math.nan if math.isnan(number) else struct.unpack(code, struct.pack(code, number))[0]


def random_time(dice, kind):
    if pa.types.is_date(kind):
        return random_integer(dice, -100000, 2932896)
    if pa.types.is_time(kind):
        return random_integer(dice, 0, DAY_SECONDS * UNITS[kind.unit] - 1)
    return random_integer(dice, -(2**31) * UNITS[kind.unit], 2**33 * UNITS[kind.unit])


def random_scalar(dice, kind):
    types = pa.types
    if types.is_integer(kind):
        least = -(2 ** (kind.bit_width - 1)) if types.is_signed_integer(kind) else 0
        return random_integer(dice, least, least + 2**kind.bit_width - 1)
    if types.is_decimal(kind):
        digits = random_integer(dice, 1 - 10**kind.precision, 10**kind.precision - 1)
        return decimal.Decimal(f"{digits}e-{kind.scale}")
    if types.is_floating(kind) or types.is_temporal(kind):
        return (random_float if types.is_floating(kind) else random_time)(dice, kind)
    if kind == pa.uuid() or types.is_fixed_size_binary(kind):
        return dice.randbytes(kind.byte_width)
    text = "".join(dice.choices(LETTERS, k=dice.choice([0, 1, 1, 3, 12])))
    if types.is_binary(kind):
        return text.encode() + dice.randbytes(dice.randrange(3))
    return dice.random() < 0.5 if types.is_boolean(kind) else text


def random_value(dice, kind, nulls):
    if dice.random() < nulls or kind == pa.null():
        return None
    count = dice.choice([0, 1, 2, 5])
    if pa.types.is_map(kind):
        keys = {random_scalar(dice, kind.key_type): None for _ in range(count)}
        return [(key, random_value(dice, kind.item_type, nulls)) for key in keys]
    if pa.types.is_list(kind):
        return [random_value(dice, kind.value_type, nulls) for _ in range(count)]
    if pa.types.is_struct(kind):
        return {field.name: random_value(dice, field.type, nulls) for field in kind}
    return random_scalar(dice, kind)


def random_table(dice, scalars):
    """Its first column, id, numbers the rows."""
    rows = dice.choice([0, 1, 9, 700, 3000, 40000])
    fields, arrays = [pa.field("id", pa.int64(), nullable=False)], [pa.array(range(rows), "int64")]
    for number in range(dice.randint(1, 7)):
        kind = random_type(dice, scalars)
        nulls = dice.choice([0, 0, 0.02, 0.5, 1])
        pool = [random_value(dice, kind, nulls) for _ in range(dice.choice([1, 30, 3000]))]
        values = dice.choices(pool, k=rows) if len(pool) < rows else pool[:rows]
        arrays.append(pa.array(values, kind))
        nullable = nulls > 0 or kind == pa.null() or dice.random() < 0.5
        fields.append(pa.field(dice.choice(["c", "é ", "a`b:"]) + str(number), kind, nullable))
    return pa.table(arrays, schema=pa.schema(fields))


def comparable(kind):
    """Python has no nanoseconds, so times are compared as their integers."""
    if pa.types.is_map(kind):
        return pa.map_(comparable(kind.key_type), comparable(kind.item_type))
    if pa.types.is_list(kind):
        return pa.list_(comparable(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(comparable(field.type)) for field in kind])
    if pa.types.is_temporal(kind):
        return pa.int32() if kind.bit_width == 32 else pa.int64()
    return kind


def values_of(column):
    """As text, in which NaN equals NaN, and -0.0 differs from 0.0."""
    return [repr(value) for value in column.cast(comparable(column.type)).to_pylist()]


class PeerTest(CommandTest):
    def assert_same_table(self, actual, expected, check_schema=True):
        self.assertEqual(actual.column_names, expected.column_names)
        if check_schema:
            self.assertEqual(actual.schema, expected.schema)
        self.assertEqual(actual.num_rows, expected.num_rows)
        for name, got, wanted in zip(actual.column_names, actual, expected, strict=True):
            if got.equals(wanted) and not pa.types.is_floating(got.type):
                continue
            for row, pair in enumerate(zip(values_of(got), values_of(wanted), strict=True)):
                self.assertEqual(*pair, f"column {name}, row {row}")

    def table_from(self, *arguments):
        output = self.folder / "out.parquet"
        self.spillway(*arguments, "-o", output)
        return pq.ParquetFile(output, page_checksum_verification=True).read()
