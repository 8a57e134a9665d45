"""The Column class: an expression, whose names mean nothing until a DataFrame is given it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from .._frames import structs, terms
from .._frames.terms import DESCENDING, NULLS_LAST, Term, call, form, value_term
from .types import DataType, _as_type
from .window import WindowSpec


def _operator(name: str, *, is_reflected: bool = False) -> Callable[[Column, Any], Column]:
    def apply(self: Column, other: Any) -> Column:
        pair = [self._term, value_term(other)][:: -1 if is_reflected else 1]
        return Column(terms.connect(name, pair) if name in ("and", "or") else call(name, *pair))

    return apply


def _function(name: str) -> Callable[[Column], Column]:
    return lambda self: Column(call(name, self._term))


def _order(flags: int) -> Callable[[Column], Column]:
    def apply(self: Column) -> Column:
        value = self._term.parts[0] if self._term.form == "sort" else self._term
        return Column(form("sort", value, number=flags))

    return apply


class Column:
    """Made by df.name, col("name"), lit(1), functions and operators."""

    def __init__(self, term: Term) -> None:
        self._term = term

    __add__ = __radd__ = _operator("+")
    __sub__, __rsub__ = _operator("-"), _operator("-", is_reflected=True)
    __mul__ = __rmul__ = _operator("*")
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", is_reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", is_reflected=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", is_reflected=True)
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __lt__ = _operator("<")
    __le__ = _operator("<=")
    __gt__ = _operator(">")
    __ge__ = _operator(">=")
    __invert__ = _function("not")

    def __neg__(self) -> Column:
        return Column(terms.titled(call("negative", self._term), "negative({0})"))

    def __eq__(self, other: object) -> Column:  # type: ignore[override]
        return Column(call("=", self._term, value_term(other)))

    def __ne__(self, other: object) -> Column:  # type: ignore[override]
        return Column(call("<>", self._term, value_term(other)))

    __hash__ = object.__hash__
    # Makes numpy leave its side of an operator to this class.
    __array_ufunc__ = None

    eqNullSafe = _operator("<=>")
    bitwiseOR = _operator("|")
    bitwiseAND = _operator("&")
    bitwiseXOR = _operator("^")
    contains = _operator("contains")
    startswith = _operator("startswith")
    endswith = _operator("endswith")
    like = _operator("like")
    rlike = _operator("rlike")
    ilike = _operator("ilike")
    isNull = _function("isnull")
    isNotNull = _function("isnotnull")
    isNaN = _function("isnan")

    asc = asc_nulls_first = _order(0)
    asc_nulls_last = _order(NULLS_LAST)
    desc = desc_nulls_last = _order(DESCENDING | NULLS_LAST)
    desc_nulls_first = _order(DESCENDING)

    def __bool__(self) -> NoReturn:
        raise ValueError("a Column is not true or false; use &, | and ~ for and, or and not")

    def __contains__(self, item: object) -> NoReturn:
        raise ValueError("`in` cannot look into a Column; use contains() or array_contains()")

    def __iter__(self) -> NoReturn:
        raise TypeError("Column is not iterable")

    def __repr__(self) -> str:
        return f"Column<'{terms.sketch(self._term)}'>"

    def getItem(self, key: Any) -> Column:
        """An item of an array, from 0, the value of a map's key, or a struct's field."""
        if isinstance(key, str):
            return Column(structs.member(self._term, key))
        return Column(call("[]", self._term, value_term(key)))

    getField = getItem

    def __getitem__(self, key: Any) -> Column:
        if not isinstance(key, slice):
            return self.getItem(key)
        if key.step is not None:
            raise ValueError("a slice of a Column takes no step")
        return self.substr(key.start, key.stop)

    def __getattr__(self, name: str) -> Column:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.getItem(name)

    def withField(self, fieldName: str, col: Column) -> Column:
        """The struct with a field replaced or added. "a.b" is one inside another."""
        return Column(structs.changed(self._term, fieldName, col._term))

    def dropFields(self, *fieldNames: str) -> Column:
        """The struct without these fields."""
        term = self._term
        for name in fieldNames:
            term = structs.changed(term, name, None)
        return Column(term)

    def substr(self, startPos: int | Column, length: int | Column) -> Column:
        """So many characters, from a position that counts from 1."""
        return Column(call("substr", self._term, value_term(startPos), value_term(length)))

    def between(self, lowerBound: Any, upperBound: Any) -> Column:
        """Both bounds are included."""
        tests = (
            call(">=", self._term, value_term(lowerBound)),
            call("<=", self._term, value_term(upperBound)),
        )
        return Column(call("and", *tests))

    def isin(self, *cols: Any) -> Column:
        """Whether it equals one of these values, or a row of a DataFrame."""
        if len(cols) == 1 and (node := vars(type(cols[0])).get("_as_subquery")):
            is_row = self._term[:2] == ("call", "struct")
            return Column(
                form("in", node(cols[0]), *(self._term.parts if is_row else [self._term]))
            )
        values = cols[0] if len(cols) == 1 and isinstance(cols[0], list | set | tuple) else cols
        # A set's order would change from start to start, and with it the identity of the work.
        values = sorted(values, key=repr) if isinstance(values, set) else values
        if not values:
            return Column(terms.literal(False))
        return Column(call("in", self._term, *map(value_term, values)))

    def alias(self, *alias: str, metadata: dict[str, Any] | None = None) -> Column:
        """Name it. A function like posexplode() takes a name for each of its columns."""
        term = terms.aliased(self._term, *alias)
        return Column(term if metadata is None else form("metadata", term, subject=metadata))

    name = alias

    def cast(self, dataType: DataType | str) -> Column:
        """Convert it. A value that does not fit is an error."""
        return Column(terms.cast(self._term, _as_type(dataType)))

    astype = cast

    def try_cast(self, dataType: DataType | str) -> Column:
        """Convert it. A value that does not fit gives null."""
        return Column(terms.cast(self._term, _as_type(dataType), lenient=True))

    def _with_branch(self, *parts: Term) -> Column:
        if self._term.form != "case" or len(self._term.parts) % 2:
            raise ValueError("when() and otherwise() can follow only when()")
        return Column(form("case", *self._term.parts, *parts))

    def when(self, condition: Column, value: Any) -> Column:
        """Add a case to functions.when()."""
        return self._with_branch(terms.column_term(condition), value_term(value))

    def otherwise(self, value: Any) -> Column:
        """The value where no case of when() holds. Without this, it is null."""
        return self._with_branch(value_term(value))

    def over(self, window: WindowSpec) -> Column:
        """Apply an aggregate or a window function to a window."""
        return Column(terms.with_aggregate(self._term, window._over))

    def transform(self, f: Callable[[Column], Column]) -> Column:
        """Return f(self), so that calls can be chained."""
        return f(self)

    def outer(self) -> Column:
        """In a subquery: a column of the query around it."""
        return Column(form("outer", self._term))
