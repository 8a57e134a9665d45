"""The user's own functions, as columns and in SQL."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from .._driver.engine import Engine
from .._frames import hosted, terms
from .._frames.runners import Calling
from .._frames.scope import Scope
from .._frames.terms import Term, call, form
from ..errors import UnsupportedError, needs_jvm
from .column import Column
from .types import DataType, _as_type


class PandasUDFType:
    """For pandas_udf(), where the function has no annotations to tell."""

    SCALAR = Calling.SERIES
    SCALAR_ITER = Calling.SERIES_IN_TURN
    GROUPED_AGG = Calling.GROUPS
    GROUPED_MAP = Calling.FRAMES


def calling_of(function: Callable[..., Any]) -> Calling:
    """What a pandas UDF's annotations ask for."""
    result = inspect.signature(function).return_annotation
    if result is inspect.Signature.empty:
        return Calling.SERIES
    if any(name in str(result) for name in ("Iterator", "Iterable", "Generator")):
        return Calling.SERIES_IN_TURN
    is_column = any(name in str(result) for name in ("Series", "DataFrame"))
    return Calling.SERIES if is_column else Calling.GROUPS


class UserDefinedFunction:
    """Called with columns, it gives a column."""

    def __init__(
        self,
        func: Callable[..., Any],
        returnType: DataType | str = "string",
        name: str | None = None,
        calling: Calling = Calling.ROWS,
    ) -> None:
        if not callable(func):
            raise TypeError(f"a UDF needs a function, but got {func!r}")
        functools.update_wrapper(self, func, updated=())
        self.func = func
        self.returnType = _as_type(returnType)
        self._name = name or getattr(func, "__name__", type(func).__name__)
        self._calling = calling

    def _function_term(self, engine: Engine, name: str, keywords: tuple[str, ...] = ()) -> Term:
        return hosted.Udf(engine, self.func, self._calling, keywords, self.returnType).term(name)

    def __call__(self, *cols: Any, **named: Any) -> Column:
        if self._calling is Calling.FRAMES:
            raise TypeError("a GROUPED_MAP function is for GroupedData.apply()")
        arguments = list(map(terms.named_term, [*cols, *named.values()]))
        title = f"{self._name}({', '.join(map(terms.sketch, arguments))})"
        if self._calling is Calling.GROUPS:
            arguments = [call("collect_list", call("struct", *arguments))]
        else:
            title = f"{self._name}({'{0*}' if arguments else ''})"

        # SQL cannot spell this name, so the function hides none of the same name there.
        def function(scope: Scope) -> Term:
            return self._function_term(scope.node.engine, f"{self._name}()", tuple(named))

        return Column(terms.titled(form("apply", Term("late", function), *arguments), title))

    def asNondeterministic(self) -> UserDefinedFunction:
        """Return this function. No query calls one twice for a row where it is written once."""
        return self


class UDFRegistration:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def register(
        self, name: str, f: Any, returnType: DataType | str | None = None
    ) -> UserDefinedFunction:
        """Let sql() and expr() call a function by this name."""
        if not isinstance(f, UserDefinedFunction):
            f = UserDefinedFunction(f, returnType or "string")
        elif returnType is not None:
            raise TypeError("a UDF has its type already, so register() takes none")
        if f._calling in (Calling.GROUPS, Calling.FRAMES):
            raise UnsupportedError("a pandas UDF over groups cannot be registered")
        self._engine.sql_functions[name.lower()] = f._function_term(self._engine, name)
        return UserDefinedFunction(f.func, f.returnType, name, f._calling)

    registerJavaFunction = needs_jvm("UDFRegistration.registerJavaFunction")
    registerJavaUDAF = needs_jvm("UDFRegistration.registerJavaUDAF")
