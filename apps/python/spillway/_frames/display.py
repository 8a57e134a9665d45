"""What show() prints, to the character as Spark does."""

import datetime
import decimal
import functools
import math
import struct
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from .. import _native
from ..sql import types
from ..sql.types import DataType, StructType
from .codec import INTERVAL, Shape, Style, clock_time, shape_of

NULL = "NULL"
LEAST_WIDTH = 3
_ESCAPES = str.maketrans({char: repr(char)[1:-1] for char in "\n\r\t"} | {"\f": r"\f", "\b": r"\b"})


def _shortest_float(value: float) -> str:
    narrow = struct.Struct("f")
    candidates = (f"{value:.{digits}e}" for digits in range(9))
    return next(text for text in candidates if narrow.unpack(narrow.pack(float(text)))[0] == value)


def real_text(value: float, *, is_narrow: bool = False) -> str:
    """As Java writes it."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    text = repr(float(_shortest_float(value)) if is_narrow else value)
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return text
    mantissa, exponent = f"{decimal.Decimal(text).normalize():E}".split("E")
    return f"{mantissa}{'' if '.' in mantissa else '.0'}E{int(exponent)}"


def _time_text(microseconds: int) -> str:
    text = clock_time(microseconds).isoformat(" ")
    return text.rstrip("0") if "." in text else text


def _interval_text(packed: bytes) -> str:
    months, days, nanoseconds = INTERVAL.unpack(packed)
    length = datetime.timedelta(days, microseconds=nanoseconds // 1000)
    parts = []
    if months:
        years, rest = divmod(abs(months), 12)
        parts.append(f"INTERVAL '{'-' * (months < 0)}{years}-{rest}' YEAR TO MONTH")
    if length or not months:
        clock = _time_text(abs(length) // datetime.timedelta(microseconds=1)).partition(" ")[2]
        sign = "-" * (length.days < 0)
        parts.append(f"INTERVAL '{sign}{abs(length).days} {clock}' DAY TO SECOND")
    return " + ".join(parts)


def _enclosed(before: str, separator: str, after: str) -> Callable[[Iterable[Any]], str]:
    return lambda parts: before + separator.join(NULL if p is None else p for p in parts) + after


def _text_shape(kind: DataType) -> Shape:
    """A shape that loads each value as its text."""
    shape = shape_of(kind, Style.STRICT)
    plain = shape.load or (lambda value: value)
    load: Callable[[Any], str]
    match kind:
        case types.ArrayType():
            item = _text_shape(kind.elementType)
            return shape._replace(children=(item,), load=_enclosed("[", ", ", "]"))
        case types.MapType():
            parts = _text_shape(kind.keyType), _text_shape(kind.valueType)
            entry = shape.children[0]._replace(children=parts, load=_enclosed("", " -> ", ""))
            return shape._replace(children=(entry,), load=_enclosed("{", ", ", "}"))
        case StructType():
            fields = tuple(_text_shape(field.dataType) for field in kind)
            return shape._replace(children=fields, load=_enclosed("{", ", ", "}"))
        case types.FloatType() | types.DoubleType():
            load = functools.partial(real_text, is_narrow=isinstance(kind, types.FloatType))
        case types.TimestampType() | types.TimestampNTZType():
            load = _time_text
        case types.DayTimeIntervalType():
            load = _interval_text
        case types.DecimalType():
            return shape._replace(load=lambda packed: f"{plain(packed):f}")
        case types.BinaryType():
            return shape._replace(load=lambda data: f"[{data.hex(' ').upper()}]")
        case types.BooleanType():
            return shape._replace(load=lambda value: str(value).lower())
        case _:
            return shape._replace(load=lambda value: str(plain(value)))
    return shape._replace(load=load)


def cells_of(schema: StructType, rows: Iterable[bytes]) -> list[list[str]]:
    shape = _text_shape(schema)._replace(load=None)
    cells = (_native.unpack_row(shape, row) for row in rows)
    return [[NULL if cell is None else cell for cell in row] for row in cells]


def _cut(cell: str, longest: int) -> str:
    cell = cell.translate(_ESCAPES)
    if not 0 < longest < len(cell):
        return cell
    return cell[:longest] if longest <= len("...") else cell[: longest - len("...")] + "..."


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    is_wide = (char <= "\uffff" and unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text.encode("utf-16-le", "replace")) // 2 + sum(is_wide)


def _padding(text: str, width: int) -> str:
    return " " * (width - _width(text))


def _grid(rows: list[list[str]], aligns_right: bool) -> list[str]:
    widths = [max(LEAST_WIDTH, *map(_width, column)) for column in zip(*rows)]

    def line(row: list[str]) -> str:
        pairs = ((_padding(cell, width), cell) for cell, width in zip(row, widths))
        return f"|{'|'.join(pad + cell if aligns_right else cell + pad for pad, cell in pairs)}|"

    rule = f"+{'+'.join('-' * width for width in widths)}+"
    return [rule, line(rows[0]), rule, *map(line, rows[1:]), rule]


def _records(names: list[str], rows: list[list[str]]) -> list[str]:
    left = max(LEAST_WIDTH, *map(_width, names))
    right = max([LEAST_WIDTH, *(_width(cell) for row in rows for cell in row)])
    lines = []
    for number, row in enumerate(rows):
        lines.append(f"-RECORD {number}".ljust(left + right + len("  |  "), "-"))
        for name, cell in zip(names, row):
            lines.append(f" {name}{_padding(name, left)} | {cell}{_padding(cell, right)} ")
    return lines


def _footer(most: int) -> str:
    return f"only showing top {most} row{'s' * (most != 1)}"


def table(names: list[str], rows: list[list[str]], most: int, longest: int, vertical: bool) -> str:
    """A row past the first `most` is not shown, but tells that the DataFrame has more."""
    names = [name.translate(_ESCAPES) for name in names]
    shown = [[_cut(cell, longest) for cell in row] for row in rows[:most]]
    lines = _records(names, shown) if vertical else _grid([names, *shown], longest > 0)
    if vertical and not shown:
        return "(0 rows)"
    footer = _footer(most) if len(rows) > most else ""
    return "\n".join([*lines, footer])


def html_table(names: list[str], rows: list[list[str]], most: int, longest: int) -> str:
    import html

    def line(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>\n"

    body = "".join(line("td", [_cut(cell, longest) for cell in row]) for row in rows[:most])
    footer = f"{_footer(most)}\n" if len(rows) > most else ""
    return f"<table border='1'>\n{line('th', names)}{body}</table>\n{footer}"
