"""Spark's types as the engine writes them, and the engine's as Spark has them."""

from typing import Any

from ..errors import UnsupportedError
from ..sql import types
from ..sql.types import ArrayType, DataType, MapType, StructField, StructType

# As the extension describes a type: see type_described() there.
Described = tuple[Any, ...]

# By enum spw_kind. Where Spark lacks a kind, this is the type that it reads that kind as.
_KINDS = (
    *("void", "boolean", "tinyint", "smallint", "int", "bigint"),
    *("smallint", "int", "bigint", "decimal(20,0)", "decimal", "float", "float", "double"),
    *("date", "time", "timestamp", "timestamp", "interval day to second"),
    *("string", "binary", "binary", "string", "string", "array", "map", "struct"),
)
# The unsigned integers, float16, timestamp96, uuid, fixed_binary and json.
_KINDS_THAT_SPARK_LACKS = {6, 7, 8, 9, 11, 17, 19, 20, 23}
_PLAIN = {
    name: types._parse_datatype_string(name)
    for name in {*_KINDS, "timestamp_ntz"} - {"time", "array", "map", "struct"}
}
_MICROSECONDS = 6


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def notation(kind: DataType) -> str:
    if isinstance(kind, ArrayType):
        return f"array<{notation(kind.elementType)}>"
    if isinstance(kind, MapType):
        return f"map<{notation(kind.keyType)},{notation(kind.valueType)}>"
    if isinstance(kind, StructType):
        return f"struct<{','.join(f'{quoted(f.name)}:{notation(f.dataType)}' for f in kind)}>"
    if isinstance(kind, types.VarcharType):
        return "string"
    return "interval" if isinstance(kind, types.DayTimeIntervalType) else kind.simpleString()


def with_nulls(field: StructField) -> str:
    """The notation of a column's type, with `not null` for the column and for an array's items."""
    text = notation(kind := field.dataType)
    if isinstance(kind, ArrayType) and not kind.containsNull:
        text = f"array<{notation(kind.elementType)} not null>"
    return text if field.nullable else f"{text} not null"


def field_of(column: Described) -> StructField:
    """The reverse of with_nulls()."""
    name, *_, is_required, children = column
    if isinstance(kind := type_of(column), ArrayType):
        kind.containsNull = not children[0][-2]
    return StructField(name, kind, not is_required)


def type_of(described: Described) -> DataType:
    name, kind, precision, scale, is_zoned, _, children = described
    match _KINDS[kind]:
        case "array":
            return ArrayType(type_of(children[0]))
        case "map":
            return MapType(*map(type_of, children[0][-1]))  # type: ignore[arg-type]
        case "struct":
            return struct_of(described)
        case "decimal":
            return types.DecimalType(precision, scale)
        case "time":
            raise UnsupportedError(f"{name} holds times of day, which DataFrames do not support")
        case "timestamp" if not is_zoned and kind not in _KINDS_THAT_SPARK_LACKS:
            return _PLAIN["timestamp_ntz"]
    return _PLAIN[_KINDS[kind]]


def struct_of(described: Described) -> StructType:
    return StructType([StructField(child[0], type_of(child)) for child in described[-1]])


def needs_cast(described: Described) -> bool:
    """Whether values are held otherwise than in the type that type_of() gives."""
    _, kind, _, scale, _, _, children = described
    if kind in _KINDS_THAT_SPARK_LACKS or (_KINDS[kind] == "timestamp" and scale != _MICROSECONDS):
        return True
    return any(map(needs_cast, children))
