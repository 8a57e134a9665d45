"""Arrow's arrays and pandas' frames, to and from rows. Only code that needs pyarrow imports this."""

import array
import datetime
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from ..errors import UnsupportedError
from ..sql import types
from ..sql.types import ArrayType, DataType, MapType, StructField, StructType
from .codec import INTERVAL, SHORT_DECIMAL

_PLAIN: dict[DataType, Any] = {
    types.NullType(): pa.null(),
    types.BooleanType(): pa.bool_(),
    types.ByteType(): pa.int8(),
    types.ShortType(): pa.int16(),
    types.IntegerType(): pa.int32(),
    types.LongType(): pa.int64(),
    types.FloatType(): pa.float32(),
    types.DoubleType(): pa.float64(),
    types.StringType(): pa.string(),
    types.BinaryType(): pa.binary(),
    types.DateType(): pa.date32(),
    types.TimestampType(): pa.timestamp("us", "UTC"),
    types.TimestampNTZType(): pa.timestamp("us"),
    types.DayTimeIntervalType(): pa.duration("us"),
}
# By the start of an Arrow type's name, for those that are none of the above.
_ALIKE: dict[tuple[str, ...], DataType] = {
    ("large_string", "string_view"): types.StringType(),
    ("large_binary", "binary_view", "fixed_size_binary"): types.BinaryType(),
    ("uint8",): types.ShortType(),
    ("uint16",): types.IntegerType(),
    ("uint32", "uint64"): types.LongType(),
    ("date64",): types.DateType(),
    ("duration",): types.DayTimeIntervalType(),
}


def arrow_type(kind: DataType) -> Any:
    if isinstance(kind, ArrayType):
        return pa.list_(pa.field("element", arrow_type(kind.elementType)))
    if isinstance(kind, MapType):
        return pa.map_(arrow_type(kind.keyType), arrow_type(kind.valueType))
    if isinstance(kind, StructType):
        return pa.struct([(field.name, arrow_type(field.dataType)) for field in kind])
    if isinstance(kind, types.DecimalType):
        return pa.decimal128(kind.precision, kind.scale)
    return pa.string() if isinstance(kind, types.VarcharType) else _PLAIN[kind]


def arrow_schema(schema: StructType) -> Any:
    return pa.schema([pa.field(f.name, arrow_type(f.dataType), f.nullable) for f in schema])


def spark_type(kind: Any) -> DataType:
    if pa.types.is_map(kind):
        return MapType(spark_type(kind.key_type), spark_type(kind.item_type))
    if pa.types.is_dictionary(kind):
        return spark_type(kind.value_type)
    if hasattr(kind, "value_type"):
        return ArrayType(spark_type(kind.value_type))
    if pa.types.is_struct(kind):
        return spark_schema(kind)
    if pa.types.is_decimal(kind):
        return types.DecimalType(kind.precision, kind.scale)
    if pa.types.is_timestamp(kind):
        return types.TimestampType()
    known = [ours for ours, theirs in _PLAIN.items() if theirs == kind]
    known += [ours for names, ours in _ALIKE.items() if str(kind).startswith(names)]
    if not known:
        raise UnsupportedError(f"DataFrames have no type for Arrow's {kind}")
    return known[0]


def spark_schema(fields: Iterable[Any]) -> StructType:
    return StructType([StructField(f.name, spark_type(f.type), f.nullable) for f in fields])


# From the engine's vectors


def _widened_decimals(values: bytes) -> bytes:
    low = array.array("q", values)
    both = array.array("q", bytes(2 * len(values)))
    both[::2] = low
    both[1::2] = array.array("q", (digits >> 63 for digits in low))
    return both.tobytes()


def _durations(values: bytes) -> bytes:
    parts = list(INTERVAL.iter_unpack(values))
    if any(months for months, _, _ in parts):
        raise UnsupportedError("an interval of months is no duration; cast it to a string")
    day = datetime.timedelta(1) // datetime.timedelta(microseconds=1)
    return array.array("q", (days * day + rest // 1000 for _, days, rest in parts)).tobytes()


def array_of_vector(kind: Any, vector: tuple[Any, ...]) -> Any:
    """For what Batches.read() returns."""
    length, validity, offsets, values, children = vector
    if pa.types.is_null(kind):
        return pa.nulls(length)
    if pa.types.is_decimal(kind) and kind.precision <= SHORT_DECIMAL:
        values = _widened_decimals(values)
    elif pa.types.is_duration(kind):
        values = _durations(values)
    parts = [array_of_vector(kind.field(i).type, child) for i, child in enumerate(children)]
    buffers = [validity, *([] if offsets is None else [offsets]), *([] if parts else [values])]
    wrapped = [None if buffer is None else pa.py_buffer(buffer) for buffer in buffers]
    return pa.Array.from_buffers(kind, length, wrapped, children=parts or None)


def _batch_of_vector(schema: Any, vector: tuple[Any, ...]) -> Any:
    arrays = [array_of_vector(field.type, each) for field, each in zip(schema, vector[-1])]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def reader_of_vectors(schema: StructType, vectors: Iterable[tuple[Any, ...]]) -> Any:
    fields = arrow_schema(schema)
    batches = (_batch_of_vector(fields, vector) for vector in vectors)
    return pa.RecordBatchReader.from_batches(fields, batches)


# From and to the values of Style.ARROW


def arrays_of_rows(schema: StructType, rows: Sequence[Sequence[Any]]) -> list[Any]:
    columns = zip(*rows) if rows else ([] for _ in schema)
    return [pa.array(each, arrow_type(field.dataType)) for field, each in zip(schema, columns)]


def table_of_rows(schema: StructType, rows: Sequence[Sequence[Any]]) -> Any:
    return pa.Table.from_arrays(arrays_of_rows(schema, rows), names=schema.names)


def values_of(column: Any, kind: DataType) -> list[Any]:
    """For an array of Arrow's, or a series. A time without a zone is in UTC, as the session is."""
    wanted = arrow_type(kind)
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        is_plain = column.dtype != object or isinstance(kind, types.AtomicType)
        column = pa.Array.from_pandas(column, type=None if is_plain else wanted)
    if column.type != wanted:
        column = column.cast(wanted, safe=not pa.types.is_timestamp(wanted))
    return list(column.to_pylist())


def rows_of(table: Any, schema: StructType, *, by_name: bool) -> Iterator[tuple[Any, ...]]:
    """For a table, a batch or a frame of pandas. Columns without names go by their places."""
    is_arrow = isinstance(table, pa.Table | pa.RecordBatch)
    if not is_arrow and not hasattr(table, "iloc"):
        raise TypeError(f"expected a table of pandas or pyarrow, but got {type(table).__name__}")
    names = list(table.schema.names if is_arrow else table.columns)
    if len(table) == 0:
        return iter(())
    places = list(range(len(names)))
    if by_name and any(isinstance(name, str) for name in names):
        places = [names.index(name) for name in schema.names if name in names]
    if not len(places) == len(names) == len(schema):
        raise ValueError(f"expected the columns {schema.names}, but got {names}")
    columns = (table.column(place) if is_arrow else table.iloc[:, place] for place in places)
    return zip(*(values_of(column, field.dataType) for column, field in zip(columns, schema)))


def series_of(column: Any) -> Any:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"))
    maps = {"maps_as_pydicts": "lossy"} if "map<" in str(column.type) else {}
    return column.to_pandas(date_as_object=True, coerce_temporal_nanoseconds=True, **maps)


def frame_of(table: Any) -> Any:
    import pandas

    frame = pandas.DataFrame(dict(enumerate(map(series_of, table.columns))))
    frame.columns = table.schema.names
    return frame


def frame_of_struct(column: Any) -> Any:
    return frame_of(
        pa.Table.from_arrays(column.flatten(), names=[each.name for each in column.type])
    )


def read_foreign(
    data: Any, schema: StructType | None
) -> tuple[StructType, Iterator[tuple[Any, ...]]]:
    """The schema and the rows of a frame of pandas, or of anything with an Arrow stream."""
    if hasattr(data, "iloc"):
        tables = [data]
        found = schema or spark_schema(pa.Schema.from_pandas(data, preserve_index=False))
    else:
        tables = reader = pa.RecordBatchReader.from_stream(data)
        found = schema or spark_schema(reader.schema)
    return found, (row for table in tables for row in rows_of(table, found, by_name=False))
