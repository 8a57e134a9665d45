"""DataFrame.na: dropping, filling and replacing values."""

import decimal
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..errors import AnalysisException
from ..sql import types
from ..sql.types import DataType
from . import relations, terms
from .nodes import Node
from .scope import Scope
from .terms import Term, call, form, literal

Subset = str | Sequence[str] | None
_REALS = (types.DoubleType, types.FloatType)


def _chosen(node: Node, subset: Subset) -> list[Term]:
    if subset is None:
        return relations.columns_of(node)
    scope = Scope(node)
    columns = [
        scope.resolve(Term("path", n)) for n in ([subset] if isinstance(subset, str) else subset)
    ]
    for column in columns:
        scope.type_of(column)
    return columns


def _suits(value: object, kind: DataType) -> bool:
    if isinstance(value, bool):
        return isinstance(kind, types.BooleanType)
    if isinstance(value, int | float | decimal.Decimal):
        return isinstance(kind, types.NumericType)
    if isinstance(value, str):
        return isinstance(kind, types.StringType)
    raise TypeError(f"expected a number, a string or a bool, but got {value!r}")


def _changed(node: Node, changes: Mapping[int, Callable[[Term, DataType], Term]]) -> Node:
    """The changes are by the columns' positions."""
    items = []
    for column in relations.columns_of(node):
        kind = node.attributes[column.number].field.dataType
        changed = changes[column.number](column, kind) if column.number in changes else column
        items.append(column if changed is column else terms.aliased(changed, column.subject))
    return relations.select(node, items)


def _positions(node: Node, subset: Subset) -> list[int]:
    columns = _chosen(node, subset)
    if any(column.form != "position" for column in columns):
        raise AnalysisException("only whole columns can be changed, and not their fields")
    return [column.number for column in columns]


def drop(node: Node, how: str, least: int | None, subset: Subset) -> Node:
    if how not in ("any", "all"):
        raise ValueError(f"how must be 'any' or 'all', not {how!r}")
    scope = Scope(node)
    tests = []
    for column in _chosen(node, subset):
        tests.append(call("isnotnull", column))
        if isinstance(scope.type_of(column), _REALS):
            tests[-1] = call("and", tests[-1], call("not", call("isnan", column)))
    if least is None:
        condition = terms.connect("and" if how == "any" else "or", tests or [literal(how == "any")])
    else:
        count = literal(0)
        for test in tests:
            count = call("+", count, terms.cast(test, types.IntegerType()))
        condition = call(">=", count, literal(least))
    return relations.where(node, condition)


def fill(node: Node, value: Any, subset: Subset) -> Node:
    def filler(value: Any, only_if_it_suits: bool) -> Callable[[Term, DataType], Term]:
        def change(column: Term, kind: DataType) -> Term:
            if not _suits(value, kind) and only_if_it_suits:
                return column
            if isinstance(kind, _REALS):
                column = form("case", call("not", call("isnan", column)), column)
            return call("coalesce", column, terms.cast(literal(value), kind))

        return change

    if isinstance(value, dict):
        pairs = zip(_positions(node, list(value)), value.values())
        return _changed(node, {index: filler(each, False) for index, each in pairs})
    return _changed(node, dict.fromkeys(_positions(node, subset), filler(value, True)))


def replace(node: Node, replacements: Mapping[Any, Any], subset: Subset) -> Node:
    values = [*replacements, *(value for value in replacements.values() if value is not None)]
    examples = (types.BooleanType(), types.LongType(), types.StringType())
    if len({tuple(_suits(value, kind) for kind in examples) for value in values}) > 1:
        raise ValueError("the values to replace, and their replacements, must be of one type")

    def change(column: Term, kind: DataType) -> Term:
        if not values or not _suits(values[0], kind):
            return column
        branches = []
        for old, new in replacements.items():
            branches += [call("=", column, literal(old)), terms.cast(literal(new), kind)]
        return form("case", *branches, column)

    return _changed(node, dict.fromkeys(_positions(node, subset), change))
