"""Python's values to and from the engine's packed rows. The extension does the common cases."""

from __future__ import annotations

import datetime
import decimal
import enum
import functools
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _native
from ..errors import UnsupportedError
from ..sql import types
from ..sql.types import ArrayType, DataType, MapType, StructField, StructType
from .row import row_class

UTC = datetime.timezone.utc
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = datetime.timedelta(microseconds=1)
SHORT_DECIMAL = 18
INTERVAL = struct.Struct("<iiq")
_EXACT = decimal.Context(prec=80, rounding=decimal.ROUND_HALF_UP)
_INTEGER_WIDTHS = {types.ByteType: 1, types.ShortType: 2, types.IntegerType: 4, types.LongType: 8}


class Code(enum.IntEnum):
    """It mirrors `enum code` in the extension."""

    VOID = 0
    BOOLEAN = enum.auto()
    INTEGER = enum.auto()
    REAL = enum.auto()
    STRING = enum.auto()
    BYTES = enum.auto()
    ARRAY = enum.auto()
    STRUCT = enum.auto()


class Shape(NamedTuple):
    """How the extension packs a type.

    `load` follows its unpacking, and `store` gets the values that it cannot pack as they are.
    """

    code: Code
    width: int = 0
    children: tuple[Shape, ...] = ()
    load: Callable[[Any], Any] | None = None
    store: Callable[[Any], Any] | None = None


class Style(enum.Enum):
    STRICT = enum.auto()  # a value of another type is an error, as in createDataFrame()
    LENIENT = enum.auto()  # it is null, as the result of a UDF is
    ARROW = enum.auto()  # values are those that pyarrow takes and gives


def without_numpy(value: Any) -> Any:
    """Python's number or list for numpy's, and any other value as it is."""
    is_numpy = type(value).__module__ == "numpy" and hasattr(value, "tolist")
    return value.tolist() if is_numpy else value


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _days(value: datetime.date) -> int:
    return value.toordinal() - EPOCH.toordinal()


def _date(days: int) -> datetime.date:
    return datetime.date.fromordinal(days + EPOCH.toordinal())


def instant(value: datetime.datetime) -> int:
    """A time without a zone is in UTC, as the session is. So it keeps its hour on any machine."""
    return (value.replace(tzinfo=value.tzinfo or UTC) - EPOCH) // MICROSECOND


def _clock_reading(value: datetime.datetime) -> int:
    return (value.replace(tzinfo=UTC) - EPOCH) // MICROSECOND


def clock_time(microseconds: int) -> datetime.datetime:
    return (EPOCH + microseconds * MICROSECOND).replace(tzinfo=None)


def _interval(value: datetime.timedelta) -> bytes:
    sign = -1 if value.days < 0 else 1
    days, rest = divmod(abs(value), datetime.timedelta(1))
    return INTERVAL.pack(0, sign * days, sign * (rest // MICROSECOND) * 1000)


def _duration(packed: bytes) -> datetime.timedelta:
    months, days, nanoseconds = INTERVAL.unpack(packed)
    if months:
        raise UnsupportedError("an interval of months has no value in Python; cast it to a string")
    return datetime.timedelta(days, microseconds=nanoseconds // 1000)


def _decimal_shape(kind: types.DecimalType) -> tuple[Shape, Any]:
    width = 8 if kind.precision <= SHORT_DECIMAL else 16

    def load(packed: bytes) -> decimal.Decimal:
        digits = int.from_bytes(packed, "little", signed=True)
        return decimal.Decimal(digits).scaleb(-kind.scale, _EXACT)

    def store(value: decimal.Decimal) -> bytes:
        digits = int(_EXACT.to_integral_value(value.scaleb(kind.scale, _EXACT)))
        if abs(digits) >= 10**kind.precision:
            raise ValueError(f"{value} does not fit {kind.simpleString()}")
        return digits.to_bytes(width, "little", signed=True)

    return Shape(Code.BYTES, load=load, store=store), decimal.Decimal


def _struct_shape(kind: StructType, style: Style) -> tuple[Shape, Any]:
    names = tuple(kind.names)

    def store(value: Any) -> tuple[Any, ...] | None:
        if isinstance(value, tuple | list):
            if len(value) != len(names):
                raise ValueError(f"{value!r:.100} has {len(value)} values for {len(names)} fields")
            return tuple(value)
        if isinstance(value, dict) or hasattr(value, "__dict__"):
            return tuple(map((value if isinstance(value, dict) else vars(value)).get, names))
        raise TypeError(f"{kind.simpleString()} cannot hold {value!r:.100}")

    fields = tuple(shape_of(field.dataType, style) for field in kind)
    load = None if style is Style.ARROW else functools.partial(tuple.__new__, row_class(names))
    return Shape(Code.STRUCT, 0, fields, load, store), object


def _entries(value: Any) -> list[Any]:
    entries = list(value.items() if isinstance(value, dict) else value)
    if any(key is None for key, _ in entries):
        raise ValueError("the key of a map cannot be None")
    return entries


def _unchecked_shape(kind: DataType, style: Style) -> tuple[Shape, Any]:
    """Also return the classes of the values that its `store` takes."""
    is_arrow = style is Style.ARROW
    match kind:
        case types.StringType() | types.VarcharType():
            return Shape(Code.STRING, store=_as_text), object
        case types.IntegralType():
            return Shape(Code.INTEGER, _INTEGER_WIDTHS[type(kind)], store=int), int
        case types.DoubleType() | types.FloatType():
            return Shape(
                Code.REAL, 8 if isinstance(kind, types.DoubleType) else 4, store=float
            ), float
        case types.BooleanType():
            return Shape(Code.BOOLEAN, 1), ()
        case types.BinaryType():
            return Shape(Code.BYTES, store=bytes), bytearray
        case types.DecimalType():
            return _decimal_shape(kind)
        case types.DateType():
            return Shape(Code.INTEGER, 4, (), _date, _days), datetime.date
        case types.TimestampType():
            return Shape(Code.INTEGER, 8, (), clock_time, instant), datetime.datetime
        case types.TimestampNTZType():
            return Shape(Code.INTEGER, 8, (), clock_time, _clock_reading), datetime.datetime
        case types.DayTimeIntervalType():
            return Shape(Code.BYTES, 0, (), _duration, _interval), datetime.timedelta
        case ArrayType():
            item = shape_of(kind.elementType, style)
            return Shape(Code.ARRAY, 0, (item,), store=list), (list, tuple)
        case MapType():
            parts = shape_of(kind.keyType, style), shape_of(kind.valueType, style)
            entry = Shape(Code.STRUCT, 0, parts, store=tuple)
            shape = Shape(Code.ARRAY, 0, (entry,), list if is_arrow else dict, _entries)
            return shape, list if is_arrow else dict
        case StructType():
            return _struct_shape(kind, style)
    return Shape(Code.VOID), ()


def shape_of(kind: DataType, style: Style) -> Shape:
    shape, classes = _unchecked_shape(kind, style)

    def store(value: Any) -> Any:
        value = without_numpy(value)
        if shape.code is Code.BOOLEAN and isinstance(value, bool):
            return value
        is_misfit = not isinstance(value, classes) or (classes is int and isinstance(value, bool))
        if shape.store is not None and not is_misfit:
            return shape.store(value)
        if style is Style.LENIENT:
            return None
        raise TypeError(f"{kind!r} cannot hold {value!r:.100}, of the type {type(value).__name__}")

    return shape._replace(store=store)


def row_of(*kinds: DataType) -> StructType:
    return StructType([StructField(f"_{index}", kind) for index, kind in enumerate(kinds)])


class Codec:
    """Packs and unpacks the rows of a schema. It can be sent to a worker."""

    def __init__(self, schema: StructType, style: Style = Style.STRICT) -> None:
        self._arguments = schema, style
        shape = shape_of(schema, style)
        self.pack: Callable[[Any], bytes] = functools.partial(_native.pack_row, shape)
        self.unpack: Callable[[bytes], Any] = functools.partial(_native.unpack_row, shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Codec, self._arguments

    def pack_each(self, rows: Any) -> Any:
        return map(self.pack, rows)

    def unpack_each(self, rows: Any) -> Any:
        return map(self.unpack, rows)
