"""Pivots, their reverse, and the summaries of DataFrame.stat."""

from collections.abc import Sequence
from typing import Any

from ..errors import AnalysisException, IllegalArgumentException
from ..sql import types
from ..sql.types import StringType, StructField, StructType
from . import hosted, relations, terms
from .display import real_text
from .nodes import Node, rows_of
from .scope import Scope
from .terms import COUNT_ALL, Term, call, form, literal

MOST_PIVOT_VALUES = 10_000
MOST_TRANSPOSED_ROWS = 500
STRING = StringType()
_STATISTICS = {"count": "count", "mean": "avg", "stddev": "stddev", "min": "min", "max": "max"}
_STATISTICS |= {"approx_count_distinct": "approx_count_distinct"}


def _as_text(term: Term) -> Term:
    return terms.cast(term, STRING)


def distinct_values(node: Node, column: Term) -> list[Any]:
    values = relations.distinct(relations.select(node, [column]))
    ordered = relations.order(values, relations.columns_of(values))
    rows = list(rows_of(relations.limit(ordered, MOST_PIVOT_VALUES + 1)))
    if len(rows) > MOST_PIVOT_VALUES:
        raise AnalysisException(
            f"the pivot has over {MOST_PIVOT_VALUES} values; list those you want"
        )
    return [row[0] for row in rows]


def _pivot_title(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, float):
        return real_text(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def pivot(
    node: Node, keys: list[Term], column: Term, values: Sequence[Any], items: list[Term]
) -> Node:
    """Where no row has a value, its cells are null, even those of a count."""
    titles = relations.group(node, [], items).schema.names
    kind = Scope(node).type_of(column)
    cells = []
    for value in values:
        test = call("<=>", column, terms.cast(literal(value), kind))
        has_rows = call(">", form("filter", COUNT_ALL, test), literal(0))
        for item, title in zip(items, titles):
            name = _pivot_title(value) + (f"_{title}" if len(items) > 1 else "")
            cells.append(terms.aliased(form("case", has_rows, form("filter", item, test)), name))
    return relations.group(node, keys, keys + cells)


def unpivot(node: Node, ids: list[Term], values: list[Term] | None, names: tuple[str, str]) -> Node:
    scope = Scope(node)
    kept = [resolved for _, resolved in scope.items(ids)]
    if values is None:
        taken = {each.number for each in kept if each.form == "position"}
        values = [each for each in relations.columns_of(node) if each.number not in taken]
    if not values:
        raise AnalysisException("an unpivot needs at least one column of values")
    fields = relations.select(node, values).schema
    if len({isinstance(field.dataType, StringType) for field in fields}) > 1:
        raise AnalysisException("the values of an unpivot mix strings with other types; cast them")
    pairs = [
        call("named_struct", literal("name"), literal(field.name), literal("value"), value)
        for field, value in zip(fields, values)
    ]
    exploded = relations.select(node, [*kept, call("explode", call("array", *pairs))])
    *columns, pair = relations.columns_of(exploded)
    parts = [form("field", pair, subject=name) for name in ("name", "value")]
    result = relations.select(exploded, columns + list(map(terms.aliased, parts, names)))
    result.attributes[-2].field.nullable = False
    return result


def transpose(node: Node, index: Term | None) -> Node:
    columns = relations.columns_of(node)
    index = columns[0] if index is None else Scope(node).resolve(index)
    others = [
        column for column in columns if (column.form, column.number) != (index.form, index.number)
    ]
    ordered = relations.order(relations.where(node, call("isnotnull", index)), [index])
    table = relations.select(ordered, [_as_text(index), call("array", *others)])
    rows = list(rows_of(relations.limit(table, MOST_TRANSPOSED_ROWS + 1)))
    if len(rows) > MOST_TRANSPOSED_ROWS:
        raise AnalysisException(f"at most {MOST_TRANSPOSED_ROWS} rows can be transposed")
    kind = table.schema[1].dataType.elementType
    schema = StructType(
        [StructField("key", STRING, False), *(StructField(n, kind) for n, _ in rows)]
    )
    cells = zip((column.subject for column in others), *(values for _, values in rows))
    return hosted.of_rows(node.engine, cells, schema)


def _statistic(name: str, column: Term, kind: types.DataType) -> Term:
    number = terms.cast(column, types.DoubleType(), lenient=True) if kind == STRING else column
    if name.endswith("%"):
        return call("percentile_approx", number, literal(float(name[:-1]) / 100))
    if name == "count_distinct":
        return form("unique", call("count", column))
    if name not in _STATISTICS:
        raise IllegalArgumentException(f"there is no statistic {name}")
    return call(_STATISTICS[name], number if name in ("mean", "stddev") else column)


def summary(node: Node, statistics: Sequence[str]) -> Node:
    pairs = zip(relations.columns_of(node), node.schema)
    chosen = [
        pair for pair in pairs if isinstance(pair[1].dataType, types.NumericType | StringType)
    ]
    cells = [_as_text(_statistic(name, c, f.dataType)) for name in statistics for c, f in chosen]
    (row,) = rows_of(relations.group(node, [], cells)) if cells else [()]
    width = len(chosen)
    rows = [(name, *row[i * width : (i + 1) * width]) for i, name in enumerate(statistics)]
    names = ["summary", *(field.name for _, field in chosen)]
    return hosted.of_rows(node.engine, rows, StructType([StructField(n, STRING) for n in names]))


def quantiles(node: Node, names: Sequence[str], fractions: Sequence[float]) -> list[list[float]]:
    numbers = [terms.cast(Term("path", name), types.DoubleType()) for name in names]
    numbers = [form("case", call("not", call("isnan", each)), each) for each in numbers]
    cells = [call("percentile_approx", n, literal(float(f))) for n in numbers for f in fractions]
    (row,) = rows_of(relations.group(node, [], cells))
    each = len(fractions)
    found = (row[start : start + each] for start in range(0, len(row), each))
    return [[value for value in values if value is not None] for values in found]


def covariances(node: Node, first: str, second: str) -> tuple[float, float, float]:
    """The covariance of two columns, and the variance of each. As in Spark, a null counts as 0."""
    numbers = (terms.cast(Term("path", name), types.DoubleType()) for name in (first, second))
    x, y = (call("coalesce", number, literal(0.0)) for number in numbers)
    moments = [call("covar_samp", *pair) for pair in ((x, y), (x, x), (y, y))]
    (row,) = rows_of(relations.group(node, [], moments))
    shared, of_x, of_y = (value or 0.0 for value in row)
    return shared, of_x, of_y


def crosstab(node: Node, first: str, second: str) -> Node:
    row, column = (
        call("coalesce", _as_text(Term("path", n)), literal("null")) for n in (first, second)
    )
    counts = [
        terms.aliased(form("filter", COUNT_ALL, call("=", column, literal(value))), value)
        for value in distinct_values(node, column)
    ]
    return relations.group(node, [row], [terms.aliased(row, f"{first}_{second}"), *counts])


def frequent_items(node: Node, names: Sequence[str], support: float) -> Node:
    """Exactly those values that have at least this share of the rows."""
    ((total,),) = rows_of(relations.group(node, [], [COUNT_ALL]))
    fields, found = [], []
    for name in names:
        counts = relations.group(node, [Term("path", name)], [Term("path", name), COUNT_ALL])
        is_frequent = call(">=", relations.columns_of(counts)[1], literal(support * total))
        found.append([row[0] for row in rows_of(relations.where(counts, is_frequent))])
        kind = types.ArrayType(counts.schema[0].dataType)
        fields.append(StructField(f"{name}_freqItems", kind, False))
    return hosted.of_rows(node.engine, [found], StructType(fields))
