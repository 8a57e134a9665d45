"""The types of Python's values, as createDataFrame() infers them."""

import datetime
import decimal
import functools
import itertools
from collections.abc import Iterable
from typing import Any

from ..sql import types
from ..sql.types import ArrayType, DataType, MapType, NullType, StructField, StructType

_SCALARS: dict[Any, DataType] = {
    type(None): NullType(),
    bool: types.BooleanType(),
    int: types.LongType(),
    float: types.DoubleType(),
    str: types.StringType(),
    bytes: types.BinaryType(),
    bytearray: types.BinaryType(),
    decimal.Decimal: types.DecimalType(38, 18),
    datetime.datetime: types.TimestampType(),
    datetime.date: types.DateType(),
    datetime.timedelta: types.DayTimeIntervalType(),
}


def _common(values: Iterable[Any]) -> DataType:
    return functools.reduce(merge, map(type_of_value, values), _SCALARS[type(None)])


def type_of_value(value: Any) -> DataType:
    for kind in type(value).__mro__:
        if kind in _SCALARS:
            return _SCALARS[kind]
    if isinstance(value, dict):
        return MapType(_common(value), _common(value.values()))
    if isinstance(value, list):
        return ArrayType(_common(value))
    return type_of_row(value)


def _named_values(row: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(row, dict):
        return sorted(row.items())
    if isinstance(row, tuple | list):
        names = getattr(row, "__fields__", None) or getattr(row, "_fields", None)
        return zip(names or (f"_{number}" for number in itertools.count(1)), row)
    if hasattr(row, "__dict__"):
        return sorted(vars(row).items())
    raise TypeError(f"cannot infer a schema from the {type(row).__name__} {row!r:.100}")


def type_of_row(row: Any) -> StructType:
    return StructType(
        [StructField(name, type_of_value(value)) for name, value in _named_values(row)]
    )


def merge(a: DataType, b: DataType) -> DataType:
    if a is b or isinstance(b, NullType):
        return a
    if isinstance(a, NullType):
        return b
    if isinstance(a, ArrayType) and isinstance(b, ArrayType):
        return ArrayType(merge(a.elementType, b.elementType))
    if isinstance(a, MapType) and isinstance(b, MapType):
        return MapType(merge(a.keyType, b.keyType), merge(a.valueType, b.valueType))
    if isinstance(a, StructType) and isinstance(b, StructType):
        merged = {field.name: field.dataType for field in a}
        for field in b:
            merged[field.name] = merge(merged.get(field.name, NullType()), field.dataType)
        return StructType([StructField(*item) for item in merged.items()])
    are_atomic = isinstance(a, types.AtomicType) and isinstance(b, types.AtomicType)
    if are_atomic and types.StringType() in (a, b):
        return types.StringType()
    raise TypeError(f"a column holds both {a.simpleString()} and {b.simpleString()}; give a schema")


def is_settled(kind: DataType) -> bool:
    parts = kind.fields if isinstance(kind, StructType) else vars(kind).values()
    nested = (part for part in parts if isinstance(part, DataType))
    return not isinstance(kind, NullType) and all(map(is_settled, nested))


def _unlike_rows(rows: Iterable[Any]) -> Iterable[Any]:
    """Leave out the flat rows whose values have the classes of an earlier one's."""
    seen = set()
    for row in rows:
        if isinstance(row, tuple | list):
            classes = (type(row), *map(type, row))
            if classes in seen:
                continue
            if all(kind in _SCALARS for kind in classes[1:]):
                seen.add(classes)
        yield row


def schema_of_rows(rows: list[Any]) -> StructType:
    if not rows:
        raise ValueError("cannot infer a schema from no rows; give one")
    schema = functools.reduce(merge, map(type_of_row, _unlike_rows(rows)), _SCALARS[type(None)])
    assert isinstance(schema, StructType)
    for field in schema:
        if not is_settled(field.dataType):
            raise ValueError(f"cannot infer a type for {field.name}, which is always None")
    return schema


def renamed(schema: StructType, names: list[str]) -> StructType:
    """The names replace those of the first columns."""
    if len(names) > len(schema):
        raise ValueError(f"there are {len(names)} names for {len(schema)} columns")
    every = [*names, *schema.names[len(names) :]]
    return StructType([StructField(n, f.dataType, f.nullable) for n, f in zip(every, schema)])
