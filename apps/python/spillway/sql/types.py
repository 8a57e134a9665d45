"""The types of columns, and Row."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from .._frames.row import Row
from ..errors import ParseException

__all__ = [
    "ArrayType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "CharType",
    "DataType",
    "DateType",
    "DayTimeIntervalType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "IntegerType",
    "LongType",
    "MapType",
    "NullType",
    "Row",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimestampNTZType",
    "TimestampType",
    "VarcharType",
]


class DataType:
    # Where they differ from the class's name: the names in JSON, and in SQL.
    _name: ClassVar[str] = ""
    _sql_name: ClassVar[str] = ""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.simpleString())

    @classmethod
    def typeName(cls) -> str:
        return cls._name or cls.__name__.removesuffix("Type").lower()

    def simpleString(self) -> str:
        """Return the type as SQL has it."""
        return self._sql_name or self.typeName()

    def jsonValue(self) -> Any:
        return self.simpleString() if vars(self) else self.typeName()

    def json(self) -> str:
        import json

        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    @classmethod
    def fromDDL(cls, ddl: str) -> DataType:
        """Read a type like "array<int>", or fields like "a int, b string"."""
        return _parse_datatype_string(ddl)


class NullType(DataType):
    _name = "void"


class AtomicType(DataType):
    """Any type but the nested ones and NullType."""


class NumericType(AtomicType):
    pass


class IntegralType(NumericType):
    pass


class FractionalType(NumericType):
    pass


class BooleanType(AtomicType):
    pass


class ByteType(IntegralType):
    _sql_name = "tinyint"


class ShortType(IntegralType):
    _sql_name = "smallint"


class IntegerType(IntegralType):
    _sql_name = "int"


class LongType(IntegralType):
    _sql_name = "bigint"


class FloatType(FractionalType):
    pass


class DoubleType(FractionalType):
    pass


class DecimalType(FractionalType):
    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision = precision
        self.scale = scale

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class StringType(AtomicType):
    pass


class VarcharType(AtomicType):
    """A string. As in Spark's casts, the length is not enforced."""

    def __init__(self, length: int) -> None:
        self.length = length

    def simpleString(self) -> str:
        return f"{self.typeName()}({self.length})"


class CharType(VarcharType):
    pass


class BinaryType(AtomicType):
    pass


class DateType(AtomicType):
    pass


class TimestampType(AtomicType):
    pass


class TimestampNTZType(AtomicType):
    _name = "timestamp_ntz"


class DayTimeIntervalType(AtomicType):
    """The one type of interval. Python cannot hold a value that has months."""

    _name = "interval day to second"

    def __repr__(self) -> str:
        return "DayTimeIntervalType(0, 3)"


class ArrayType(DataType):
    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType = _checked(elementType)
        self.containsNull = containsNull

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "array", **_members_as_json(self)}


class MapType(DataType):
    def __init__(
        self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True
    ) -> None:
        self.keyType = _checked(keyType)
        self.valueType = _checked(valueType)
        self.valueContainsNull = valueContainsNull

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "map", **_members_as_json(self)}


class StructField(DataType):
    def __init__(
        self,
        name: str,
        dataType: DataType,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.name = name
        self.dataType = _checked(dataType)
        self.nullable = nullable
        self.metadata = metadata or {}

    def __repr__(self) -> str:
        return f"StructField({self.name!r}, {self.dataType!r}, {self.nullable})"

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> dict[str, Any]:
        members = {"name": self.name, "type": self.dataType.jsonValue()}
        return {**members, "nullable": self.nullable, "metadata": self.metadata}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructField:
        kind = _from_json(json["type"])
        return cls(json["name"], kind, json.get("nullable", True), json.get("metadata"))


class StructType(DataType):
    """The type of a row, or of a column that has fields."""

    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or ())
        if not all(isinstance(field, StructField) for field in self.fields):
            raise TypeError("a StructType takes a list of StructField")

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def fieldNames(self) -> list[str]:
        return self.names

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        """Append a field, and return this type."""
        if isinstance(field, str):
            if data_type is None:
                raise ValueError(f"the field {field} needs a type")
            field = StructField(field, _as_type(data_type), nullable, metadata)
        self.fields.append(field)
        return self

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, slice):
            return StructType(self.fields[key])
        if isinstance(key, str) and key not in self.names:
            raise KeyError(f"there is no field {key}")
        return self.fields[self.names.index(key) if isinstance(key, str) else key]

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self)}>"

    def treeString(self, maxDepth: int = 2**31 - 1) -> str:
        """Return what printSchema() prints."""
        return "".join(f"{line}\n" for line in ["root", *_tree_lines(self, " |", maxDepth)])

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "struct", "fields": [field.jsonValue() for field in self]}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return cls([StructField.fromJson(field) for field in json["fields"]])


def _checked(kind: DataType) -> DataType:
    if not isinstance(kind, DataType):
        raise TypeError(f"expected a type such as StringType(), but got {kind!r}")
    return kind


def _members_as_json(kind: DataType) -> dict[str, Any]:
    members = vars(kind).items()
    return {
        name: part.jsonValue() if isinstance(part, DataType) else part for name, part in members
    }


def _from_json(json: Any) -> DataType:
    if isinstance(json, str):
        return _parse_datatype_string(json)
    if json["type"] == "array":
        return ArrayType(_from_json(json["elementType"]), json["containsNull"])
    if json["type"] == "map":
        parts = _from_json(json["keyType"]), _from_json(json["valueType"])
        return MapType(*parts, json["valueContainsNull"])
    return StructType.fromJson(json)


def _tree_lines(kind: DataType, indent: str, depth: int) -> Iterator[str]:
    parts: list[tuple[str, DataType, str]] = []
    if isinstance(kind, StructType):
        parts = [(each.name, each.dataType, f" (nullable = {each.nullable})") for each in kind]
    elif isinstance(kind, ArrayType):
        parts = [("element", kind.elementType, f" (containsNull = {kind.containsNull})")]
    elif isinstance(kind, MapType):
        note = f" (valueContainsNull = {kind.valueContainsNull})"
        parts = [("key", kind.keyType, ""), ("value", kind.valueType, note)]
    for name, part, note in parts if depth > 0 else ():
        title = part.jsonValue() if isinstance(part, AtomicType) else part.typeName()
        yield f"{indent}-- {name}: {title}{note.replace('True', 'true').replace('False', 'false')}"
        yield from _tree_lines(part, f"{indent}    |", depth - 1)


_PLAIN_TYPES: dict[str, type[DataType]] = {
    **{
        name: kind
        for kind in (NullType, BooleanType, ByteType, ShortType, IntegerType, LongType, FloatType)
        + (DoubleType, StringType, BinaryType, DateType, TimestampType, TimestampNTZType)
        for name in (kind.typeName(), kind().simpleString())
    },
    "real": FloatType,
    "timestamp_ltz": TimestampType,
}
_SIZED_TYPES: dict[str, type[DataType]] = {
    **dict.fromkeys(("decimal", "dec", "numeric"), DecimalType),
    "varchar": VarcharType,
    "char": CharType,
}


class _TypeReader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens: list[str] = re.findall(r"`(?:[^`]|``)*`|'[^']*'|\w+|\S", text)[::-1]

    def _take(self) -> str:
        if not self._tokens:
            raise ParseException(f"{self._text!r} is no type: it ends too soon")
        return self._tokens.pop()

    def _accept(self, word: str) -> bool:
        is_next = bool(self._tokens) and self._tokens[-1].lower() == word
        if is_next:
            self._tokens.pop()
        return is_next

    def _expect(self, word: str) -> None:
        if not self._accept(word):
            raise ParseException(f"{self._text!r} is no type: expected {word}")

    def _field(self) -> StructField:
        name = self._take()
        self._accept(":")
        field = StructField(name[1:-1].replace("``", "`") if name[0] == "`" else name, self._type())
        if self._accept("not"):
            self._expect("null")
            field.nullable = False
        if self._accept("comment"):
            field.metadata["comment"] = self._take().strip("'")
        return field

    def _fields(self) -> StructType:
        fields = [self._field()]
        while self._accept(","):
            fields.append(self._field())
        return StructType(fields)

    def _nested(self, name: str) -> DataType:
        if name == "struct":
            return self._fields()
        first = self._type()
        if name == "array":
            return ArrayType(first)
        self._expect(",")
        return MapType(first, self._type())

    def _sizes(self) -> Iterator[int]:
        if self._accept("("):
            yield int(self._take())
            if self._accept(","):
                yield int(self._take())
            self._expect(")")

    def _type(self) -> DataType:
        name = self._take().lower()
        if name in _PLAIN_TYPES:
            return _PLAIN_TYPES[name]()
        if name in _SIZED_TYPES:
            return _SIZED_TYPES[name](*self._sizes())
        if name == "interval":
            for word in ("day", "to", "second"):
                self._expect(word)
            return DayTimeIntervalType()
        if name not in ("array", "map", "struct"):
            raise ParseException(f"{self._text!r} is no type: {name} is none that is supported")
        self._expect("<")
        kind = self._nested(name)
        self._expect(">")
        return kind

    def whole(self) -> DataType:
        first, second, *_ = [*self._tokens[::-1], "", ""]
        is_interval = (first.lower(), second.lower()) == ("interval", "day")
        kind = self._type() if second in ("", "<", "(") or is_interval else self._fields()
        if self._tokens:
            raise ParseException(f"{self._text!r} is no type: {self._take()} is too much")
        return kind


def _parse_datatype_string(text: str) -> DataType:
    return _TypeReader(text).whole()


def _as_type(kind: DataType | str) -> DataType:
    return _parse_datatype_string(kind) if isinstance(kind, str) else _checked(kind)


def _as_struct(kind: DataType | str) -> StructType:
    if not isinstance(struct := _as_type(kind), StructType):
        raise TypeError(f"expected a schema with fields, but got {struct.simpleString()}")
    return struct
