"""Writes the seeds of the Parquet fuzzer, with pyarrow. They have no checksums to get past."""

import datetime
import decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

NUMBERS = [None if n % 5 == 0 else n * n - 40 for n in range(20)]
WORDS = [None if n is None else "word" + "s" * (n % 4) for n in NUMBERS]
EPOCH = datetime.datetime(2000, 1, 1, tzinfo=datetime.timezone.utc)
PLAIN = {"use_dictionary": False}


def encoded(**encodings):
    return PLAIN | {"column_encoding": encodings, "data_page_version": "2.0"}


def like(make):
    return [None if n is None else make(n) for n in NUMBERS]


SEEDS = {
    "dictionary": ({"n": NUMBERS, "s": WORDS}, {"row_group_size": 12}),
    "plain": ({"b": like(bool), "s": WORDS, "f": like(float)}, PLAIN),
    "pages": ({"s": WORDS}, PLAIN | {"data_page_size": 1, "write_batch_size": 6}),
    "delta": (
        {"n": NUMBERS, "s": WORDS, "t": WORDS},
        encoded(n="DELTA_BINARY_PACKED", s="DELTA_BYTE_ARRAY", t="DELTA_LENGTH_BYTE_ARRAY"),
    ),
    "split": ({"f": like(float), "b": like(bool)}, encoded(f="BYTE_STREAM_SPLIT", b="RLE")),
    "lists": ({"l": like(lambda n: [[n] * (n % 3), None, []])}, {}),
    "structs": ({"r": like(lambda n: {"a": n % 2 or None, "l": [{"s": "x"}] * (n % 3)})}, {}),
    "map": ({"m": pa.array(like(lambda n: {"k": n}), pa.map_(pa.string(), pa.int16()))}, {}),
    "logical": (
        {"d": like(decimal.Decimal), "t": like(lambda n: EPOCH + datetime.timedelta(n))},
        {"use_deprecated_int96_timestamps": True},
    ),
} | {codec: ({"s": WORDS}, {"compression": codec}) for codec in ("snappy", "gzip", "lz4", "brotli")}

for name, (columns, options) in SEEDS.items():
    path = Path(__file__).with_suffix("") / f"{name}.parquet"
    pq.write_table(pa.table(columns), path, store_schema=False, **{"compression": "none"} | options)
