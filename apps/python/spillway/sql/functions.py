"""The functions of columns.

Most come from the engine's table, at their first use: see _frames/signatures.py. Those that are
written here need more than a plain call of the engine's function.
"""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from .._frames import division, terms, time_windows, wrappers
from .._frames.notation import notation
from .._frames.runners import Calling
from .._frames.terms import Term, call, form, literal, named_term, named_terms, titled
from ..errors import UnsupportedError
from . import types as _types
from .column import Column
from .udf import PandasUDFType, UserDefinedFunction, calling_of
from .udtf import UserDefinedTableFunction

ColumnOrName = Column | str
_T = TypeVar("_T")


def col(col: str) -> Column:
    """The column with this name. "a.b" is a field or a table's column, and "`a.b`" one name."""
    return Column(named_term(col))


column = col


def lit(col: Any) -> Column:
    """A constant. A list gives an array."""
    return Column(terms.value_term(col))


def expr(str: builtins.str) -> Column:
    """An expression in SQL."""
    return Column(Term("expression", str))


def when(condition: Column, value: Any) -> Column:
    """The value where a condition holds. Go on with Column.when() and otherwise()."""
    return Column(form("case", terms.column_term(condition), terms.value_term(value)))


def struct(*cols: Any) -> Column:
    """A struct whose fields are named after these columns."""
    return Column(call("struct", *named_terms(cols)))


def broadcast(df: _T) -> _T:
    """Return the DataFrame. A join's method follows from the true sizes of its sides."""
    return df


def call_function(funcName: str, *cols: ColumnOrName) -> Column:
    """Call a function of SQL, or one that was registered."""
    called = call(funcName, *map(named_term, cols))

    def with_registered(scope: Any) -> Term:
        registered = scope.node.engine.sql_functions.get(funcName.lower())
        return form("apply", registered, *called.parts) if registered else called

    return Column(Term("late", with_registered))


call_udf = call_function


def _order(name: str) -> Callable[[ColumnOrName], Column]:
    return lambda col: getattr(Column(named_term(col)), name)()  # type: ignore[no-any-return]


asc = _order("asc")
asc_nulls_first = _order("asc_nulls_first")
asc_nulls_last = _order("asc_nulls_last")
desc = _order("desc")
desc_nulls_first = _order("desc_nulls_first")
desc_nulls_last = _order("desc_nulls_last")


# Aggregates


def _distinct(name: str) -> Callable[..., Column]:
    return lambda *cols: Column(form("unique", call(name, *map(named_term, cols))))


count_distinct = countDistinct = _distinct("count")
sum_distinct = sumDistinct = _distinct("sum")


def _of_one_row(name: str) -> Callable[..., Column]:
    def function(col: ColumnOrName, ignorenulls: bool = False, ignoreNulls: bool = False) -> Column:
        term = call(name, named_term(col))
        return Column(form("ignore_nulls", term) if ignorenulls or ignoreNulls else term)

    return function


first = _of_one_row("first")
first_value = _of_one_row("first_value")
last = _of_one_row("last")
last_value = _of_one_row("last_value")
any_value = _of_one_row("any_value")


def grouping(col: ColumnOrName) -> Column:
    """In a cube or a rollup: 1 where the row totals over this key, and else 0."""
    return Column(call("grouping", named_term(col)))


def grouping_id(*cols: ColumnOrName) -> Column:
    """The same as a bit for each key."""
    return Column(call("grouping_id", *map(named_term, cols)))


def window(
    timeColumn: ColumnOrName,
    windowDuration: str,
    slideDuration: str | None = None,
    startTime: str | None = None,
) -> Column:
    """The `start` and `end` of each window of time that holds the row, as a key for groupBy()."""
    return Column(
        time_windows.windows(named_term(timeColumn), windowDuration, slideDuration, startTime)
    )


# Rows


def rand(seed: int | None = None) -> Column:
    """A number in [0, 1) for each row. A seed gives other numbers than in Spark."""
    return Column(division.random_term(seed))


def randn(seed: int | None = None) -> Column:
    """A number from the standard normal distribution for each row."""
    uniform, angle = rand(seed), rand(None if seed is None else ~seed)
    radius = call("sqrt", (-2 * Column(call("ln", (1 - uniform)._term)))._term)
    normal = call("*", radius, call("cos", (2 * Column(call("pi")) * angle)._term))
    return Column(titled(normal, f"randn({'' if seed is None else seed})"))


def monotonically_increasing_id() -> Column:
    """A number for each row, rising from 0."""
    return Column(titled(terms.ROW_INDEX, "monotonically_increasing_id()"))


def input_file_name() -> Column:
    """The URL of the file that the row was read from."""
    return Column(form("file"))


def spark_partition_id() -> Column:
    """The row's partition, as repartition() or its like has left it. Otherwise 0."""
    return Column(terms.PARTITION)


# Times and JSON


def unix_timestamp(
    timestamp: ColumnOrName | None = None, format: str = "yyyy-MM-dd HH:mm:ss"
) -> Column:
    """The seconds since 1970 of a time, of a text in this format, or of now."""
    time = call("current_timestamp") if timestamp is None else named_term(timestamp)

    def make(scope: Any) -> Term:
        if scope.type_of(time) == _types.StringType():
            return call("unix_timestamp", time, literal(format))
        return titled(call("unix_seconds", time), f"unix_timestamp({{0}}, {format})")

    return Column(Term("late", make))


def _refuse_options(name: str, options: dict[str, str] | None) -> None:
    if options:
        raise UnsupportedError(f"{name}() supports no options, such as {next(iter(options))}")


def from_json(
    col: ColumnOrName, schema: _types.DataType | Column | str, options: dict[str, str] | None = None
) -> Column:
    """The value that a text of JSON holds, with this type."""
    _refuse_options("from_json", options)
    kind = (
        schema._term if isinstance(schema, Column) else literal(notation(_types._as_type(schema)))
    )
    return Column(titled(call("from_json", named_term(col), kind), "from_json({0})"))


def to_json(col: ColumnOrName, options: dict[str, str] | None = None) -> Column:
    """A struct, an array or a map as a text of JSON."""
    _refuse_options("to_json", options)
    return Column(call("to_json", named_term(col)))


# The user's functions


def udf(
    f: Any = None, returnType: _types.DataType | str = "string", *, useArrow: Any = None
) -> Any:
    """Make a function of values into one of columns. It also serves as a decorator."""
    if f is None or isinstance(f, str | _types.DataType):
        return functools.partial(UserDefinedFunction, returnType=returnType if f is None else f)
    return UserDefinedFunction(f, returnType)


def pandas_udf(f: Any = None, returnType: Any = None, functionType: Calling | None = None) -> Any:
    """The same for a function of pandas' series. Its annotations tell how it is called."""
    if f is None or isinstance(f, str | _types.DataType):
        if f is not None and returnType is not None:
            returnType, functionType = f, returnType
        kind = f if returnType is None else returnType
        return functools.partial(pandas_udf, returnType=kind, functionType=functionType)
    return UserDefinedFunction(f, returnType, calling=functionType or calling_of(f))


def udtf(cls: type | None = None, *, returnType: _types.DataType | str) -> Any:
    """Make a class whose eval() yields rows into a function that gives a DataFrame."""
    if cls is None:
        return functools.partial(UserDefinedTableFunction, returnType=returnType)
    return UserDefinedTableFunction(cls, returnType)


def __getattr__(name: str) -> Callable[..., Column]:
    if name not in wrappers.names():
        raise AttributeError(f"pyspark.sql.functions.{name} does not exist, or is not supported")
    return globals().setdefault(name, wrappers.wrapper(name))  # type: ignore[no-any-return]


def __dir__() -> list[str]:
    return __all__


_WRITTEN_HERE = {
    name
    for name, value in globals().items()
    if getattr(value, "__module__", None) == __name__ and not name.startswith("_")
}
__all__ = sorted({*_WRITTEN_HERE, *wrappers.names(), Column.__name__, PandasUDFType.__name__})  # noqa: PLE0605
