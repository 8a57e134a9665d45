"""Terms: the parts of a query, in the forms that spillway/sql_tree.h lists.

A Column's term may also have these forms, which a Scope replaces before the engine sees it:

    path       a name as users write it: "t.address.city", "`a b`" or "*"
    reference  a Reference to one column of one DataFrame
    late       a function that makes a term once it has the Scope, and so the types
    outer      its part may mean a column of the query around this one
    file       the name of the file that a row was read from
    partition  the number of the row's partition
    metadata   of the column that its part makes
"""

from __future__ import annotations

import decimal
from collections.abc import Callable, Iterator, KeysView, Sequence
from typing import Any, NamedTuple

from ..sql import types
from ..sql.types import DataType
from .codec import Codec, row_of, without_numpy
from .inference import type_of_value
from .notation import notation

DESCENDING = 1
NULLS_LAST = 2


class Term(NamedTuple):
    form: str
    subject: Any = ""
    number: int = 0
    parts: tuple[Any, ...] = ()


class Reference(NamedTuple):
    attribute: int
    node: int  # through which it was named. This tells the two sides of a self-join apart.
    name: str


def form(name: str, *parts: Any, subject: Any = "", number: int = 0) -> Term:
    return Term(name, subject, number, parts)


def call(name: str, *arguments: Term) -> Term:
    return Term("call", name, 0, arguments)


def connect(name: str, tests: list[Term]) -> Term:
    """For "and" and "or". A long chain stays flat, so that nothing has to recurse along it."""
    first = tests[0]
    start = first.parts if first[:2] == ("call", name) else (first,)
    return call(name, *start, *tests[1:]) if len(tests) > 1 else first


def type_term(kind: DataType) -> Term:
    return Term("type", notation(kind))


def cast(term: Term, kind: DataType, *, lenient: bool = False) -> Term:
    return form("cast", type_term(kind), term, number=lenient)


def titled(term: Term, pattern: str) -> Term:
    return form("title", term, subject=pattern)


def unaliased(term: Term) -> Term:
    while term.form in ("alias", "metadata"):
        term = term.parts[0]
    return term


def aliased(term: Term, *names: str) -> Term:
    term = unaliased(term)
    for name in names:
        term = form("alias", term, subject=name)
    return term


def sort_key(term: Term) -> Term:
    return term if term.form == "sort" else form("sort", term)


def _type_of_literal(value: Any) -> DataType:
    if type(value) is int:
        if value.bit_length() >= 64 and value != -(2**63):
            raise ValueError(f"{value} is too large for a literal; give it as a Decimal")
        return types.IntegerType() if -(2**31) <= value < 2**31 else types.LongType()
    if isinstance(value, decimal.Decimal):
        _, digits, exponent = value.as_tuple()
        scale = max(-int(exponent), 0)
        return types.DecimalType(max(len(digits) + max(int(exponent), 0), scale), scale)
    kind = None if isinstance(value, tuple | dict | set) else type_of_value(value)
    if not isinstance(kind, types.AtomicType | types.NullType):
        raise TypeError(f"a {type(value).__name__} cannot be a literal")
    return kind


def literal(value: Any) -> Term:
    value = without_numpy(value)
    if isinstance(value, list):
        return call("array", *map(literal, value))
    kind = _type_of_literal(value)
    return form("value", type_term(kind), subject=Codec(row_of(kind)).pack((value,)))


def null(kind: DataType) -> Term:
    return form("value", type_term(kind), subject=b"\0")


# What users give for a column. Column cannot be imported here, so it is recognised by its `_term`.


def value_term(value: Any) -> Term:
    """For a Column or a literal."""
    if isinstance(value, list):
        return call("array", *map(value_term, value))
    term = vars(value).get("_term") if hasattr(value, "__dict__") else None
    return term if isinstance(term, Term) else literal(value)


def named_term(value: Any) -> Term:
    """The same, but a string is a column's name."""
    return Term("path", value) if isinstance(value, str) else value_term(value)


def flattened(values: Sequence[Any]) -> Sequence[Any]:
    """Several arguments may also be given as one list."""
    is_one_list = len(values) == 1 and isinstance(
        values[0], list | tuple | set | Iterator | KeysView
    )
    return list(values[0]) if is_one_list else values


def named_terms(values: Sequence[Any]) -> list[Term]:
    return [Term("path", v) if isinstance(v, str) else column_term(v) for v in flattened(values)]


def column_term(column: Any) -> Term:
    if not isinstance(term := getattr(column, "_term", None), Term):
        raise TypeError(f"expected a Column, but got the {type(column).__name__} {column!r:.60}")
    return term


def has_form(part: Any, name: str) -> bool:
    return isinstance(part, Term) and (
        part.form == name or any(has_form(p, name) for p in part.parts)
    )


def with_aggregate(term: Term, change: Callable[[Term], Term]) -> Term:
    """Change the aggregate in a term. For a pandas UDF, that is the one which collects its group."""
    if term.form in ("alias", "title", "apply"):
        return term._replace(parts=(*term.parts[:-1], with_aggregate(term.parts[-1], change)))
    return change(term)


def sketch(term: Any) -> str:
    """Roughly as it was written, for repr()."""
    if not isinstance(term, Term):
        return "subquery"
    match term.form:
        case "path" | "name" | "expression" | "position" | "type":
            return str(term.subject)
        case "reference":
            return str(term.subject.name)
        case "value":
            kind = types._as_type(
                term.parts[0].subject.replace("interval", "interval day to second")
            )
            return str(Codec(row_of(kind)).unpack(term.subject)[0])
        case "alias":
            return f"{sketch(term.parts[0])} AS {term.subject}"
        case "cast":
            return f"CAST({sketch(term.parts[1])} AS {sketch(term.parts[0]).upper()})"
        case "sort":
            return f"{sketch(term.parts[0])} {'DESC' if term.number & DESCENDING else 'ASC'}"
        case "title" | "metadata":
            return sketch(term.parts[0])
    name = term.subject if term.form == "call" else term.form
    return f"{name}({', '.join(map(sketch, term.parts))})"


NULL = null(types.NullType())
PARTITION = form("partition")
COUNT_ALL = call("count", form("star"))
_ROWS_SO_FAR = form("frame", form("edge", number=-1), form("edge"), subject="rows")
# From 0, in the order in which the rows come.
ROW_INDEX = call("-", form("over", COUNT_ALL, form("list"), form("list"), _ROWS_SO_FAR), literal(1))
