"""From the text of CSV's cells to values, and inferSchema, both by Spark's rules."""

import itertools

from ..sql import types
from ..sql.types import DataType, StructField
from . import relations, terms
from .nodes import Node, rows_of
from .options import Options
from .terms import Term, call, form, literal

# What inferSchema tries, in this order.
_TYPES: tuple[DataType, ...] = (
    types.IntegerType(),
    types.LongType(),
    types.DecimalType(38, 0),
    types.DoubleType(),
    types.DateType(),
    types.TimestampType(),
    types.BooleanType(),
)
_PATTERNS: dict[type, str] = {
    types.IntegerType: r"^[+-]?\d+$",
    types.LongType: r"^[+-]?\d+$",
    types.DecimalType: r"^[+-]?\d+$",
    types.DateType: r"^\d{4}-\d\d-\d\d$",
    types.TimestampType: r"^\d{4}-\d\d",
    types.BooleanType: "(?i)^(true|false)$",
}
_SAMPLED_ROWS = 1000


class Cells:
    """Makes values of the text of cells. A cell that does not fit gives null."""

    def __init__(self, options: Options) -> None:
        self._formats: dict[type, str] = {
            types.DateType: options.text("dateFormat"),
            types.TimestampType: options.text("timestampFormat"),
        }
        self._trims = [
            name
            for name, side in (("ltrim", "Leading"), ("rtrim", "Trailing"))
            if options.flag(f"ignore{side}WhiteSpace")
        ]

    def text(self, name: str) -> Term:
        cell = Term("name", name)
        for trim in self._trims:
            cell = call("nullif", call(trim, cell), literal(""))
        return cell

    def value(self, text: Term, kind: DataType) -> Term:
        if pattern := self._formats.get(type(kind)):
            return terms.cast(call("try_to_timestamp", text, literal(pattern)), kind)
        value = terms.cast(text, kind, lenient=True)
        if isinstance(kind, types.BooleanType):
            return form("case", self.fits(text, kind), value)
        if isinstance(kind, types.IntegralType):
            # A cast passes over blanks, and Spark's reader does not.
            return form("case", call("=", text, call("btrim", text)), value)
        return value

    def fits(self, text: Term, kind: DataType) -> Term:
        pattern = None if self._formats.get(type(kind)) else _PATTERNS.get(type(kind))
        tests = [call("rlike", text, literal(pattern))] if pattern else []
        if not isinstance(kind, types.BooleanType):
            tests.append(call("isnotnull", self.value(text, kind)))
        return terms.connect("and", tests)


def _fitting(texts: Node, cells: Cells, tried: list[tuple[int, DataType]]) -> list[bool]:
    """For each index of a column and a type, whether all the column's cells fit that type."""
    columns = relations.columns_of(texts)
    counts = []
    for index, kind in tried:
        counts += [
            call("count", columns[index]),
            call("count_if", cells.fits(columns[index], kind)),
        ]
    (row,) = rows_of(relations.select(texts, counts))
    return [total == fitting for total, fitting in zip(row[::2], row[1::2])]


def infer(texts: Node, cells: Cells) -> list[DataType]:
    """A sample rules most types out. Each column's first remaining type is then tried on all rows."""
    width = len(texts.attributes)
    tried = list(itertools.product(range(width), _TYPES))
    left: list[list[DataType]] = [[] for _ in range(width)]
    for (index, kind), fits in zip(
        tried, _fitting(relations.limit(texts, _SAMPLED_ROWS), cells, tried)
    ):
        left[index] += [kind] * fits
    # Only a column without cells fits every type.
    empty = [index for index in range(width) if len(left[index]) == len(_TYPES)]
    tried = [(index, kinds[0]) for index, kinds in enumerate(left) if kinds]
    while tried:
        failed = [
            index for (index, _), fits in zip(tried, _fitting(texts, cells, tried)) if not fits
        ]
        for index in failed:
            del left[index][0]
        tried = [(index, left[index][0]) for index in failed if left[index]]
    columns = relations.columns_of(texts)
    if empty:
        (counts,) = rows_of(relations.select(texts, [call("count", columns[i]) for i in empty]))
        for index in itertools.compress(empty, (count == 0 for count in counts)):
            left[index] = []
    return [kinds[0] if kinds else types.StringType() for kinds in left]


def typed(texts: Node, cells: Cells, fields: list[StructField], mode: str) -> Node:
    columns = relations.columns_of(texts)
    values = [cells.value(text, field.dataType) for text, field in zip(columns, fields)]
    bad = [call("and", call("isnotnull", t), call("isnull", v)) for t, v in zip(columns, values)]
    if mode == "dropmalformed":
        texts = relations.where(texts, call("not", terms.connect("or", bad)))
    if mode == "failfast":
        for index, field in enumerate(fields):
            problem = literal(f"a cell of {field.name} is no {field.dataType.simpleString()}: ")
            failure = call("raise_error", call("concat", problem, columns[index]))
            values[index] = form("case", bad[index], failure, values[index])
    named = [terms.aliased(value, field.name) for value, field in zip(values, fields)]
    return relations.select(texts, named + columns[len(fields) :])
