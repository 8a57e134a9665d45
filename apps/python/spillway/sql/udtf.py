"""Functions that give tables: the engine's, as spark.tvf has them, and the user's."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from .._driver.engine import Engine
from .._frames import hosted, relations, terms
from .._frames.nodes import Node
from .._frames.runners import Calling
from .._frames.terms import Term, call, form
from .._shared import steps
from .._shared.steps import Scope, Step
from ..context import SparkContext
from ..errors import UnsupportedError
from .column import Column
from .types import ArrayType, DataType, _as_struct

# A DataFrame. Its module imports this one, so its type cannot be named here.
Frame = TypeVar("Frame")


class TableValuedFunction(Generic[Frame]):
    """Has each function that gives rows, such as explode(), as a method that returns a DataFrame."""

    def __init__(self, engine: Engine, wrap: Callable[[Node], Frame]) -> None:
        self._engine = engine
        self._wrap = wrap

    def __getattr__(self, name: str) -> Callable[..., Frame]:
        if name.startswith("_"):
            raise AttributeError(name)

        def rows(*arguments: Column) -> Frame:
            return self._wrap(
                relations.generated(self._engine, call(name, *map(terms.value_term, arguments)))
            )

        return rows


class TableArg:
    """A DataFrame as the argument of a UDTF. Each partition gets an instance of the class."""

    def __init__(
        self, node: Node, keys: list[Term] | None = None, order: Iterable[Term] = ()
    ) -> None:
        self._node = node
        self._keys = keys
        self._order = list(order)

    def partitionBy(self, *cols: Column | str) -> TableArg:
        """Make a partition of the rows that agree in these columns."""
        return TableArg(self._node, terms.named_terms(cols), self._order)

    def withSinglePartition(self) -> TableArg:
        """Make one partition of all rows."""
        return self.partitionBy()

    def orderBy(self, *cols: Column | str) -> TableArg:
        """Order the rows of each partition."""
        return TableArg(self._node, self._keys or [], terms.named_terms(cols))

    def _keyed(self) -> Node:
        """Its columns are a partition's key, and the row."""
        keys = self._keys or []
        node = (
            relations.order(self._node, keys + self._order) if keys or self._order else self._node
        )
        key = call("struct", terms.literal(0), *keys)
        return relations.select(node, [key, call("struct", *relations.columns_of(node))])


def _evaluate(kind: type, calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    instance = kind()
    for arguments in calls:
        yield from instance.eval(*arguments) or ()
    if hasattr(instance, "terminate"):
        yield from instance.terminate() or ()


class UserDefinedTableFunction:
    """For a class whose eval(), and perhaps terminate(), yield rows. Calling it gives a DataFrame."""

    def __init__(self, cls: type, returnType: DataType | str) -> None:
        self.func = cls
        self.returnType = _as_struct(returnType)

    def _of_table(self, context: SparkContext, table: TableArg) -> Node:
        kind, keyed = self.func, table._keyed()

        def evaluate(pairs: Iterator[tuple[Any, Any]]) -> Iterator[Any]:
            for _, members in itertools.groupby(pairs, lambda pair: repr(pair[0])):
                yield from _evaluate(kind, ((row,) for _, row in members))

        rows = hosted.rdd_of(context, keyed)
        rows = rows if table._keys is None else rows.coalesce(1)
        step = Step(steps.map_all, evaluate, Scope.PARTITION)
        return hosted.of_plan(rows._plan.then(step), self.returnType)

    def _of_values(self, engine: Engine, arguments: list[Term]) -> Node:
        kind = self.func
        if hasattr(kind, "terminate") and any(terms.has_form(each, "outer") for each in arguments):
            raise UnsupportedError(
                "a UDTF with terminate() cannot take outer columns; give it asTable()"
            )

        def evaluate(*values: Any) -> list[Any]:
            return list(_evaluate(kind, [values]))

        udf = hosted.Udf(engine, evaluate, Calling.ROWS, (), ArrayType(self.returnType))
        rows = call("explode", form("apply", udf.term(f"{kind.__name__}()"), *arguments))
        return relations.select(relations.generated(engine, rows), [Term("path", "col.*")])

    def __call__(self, *arguments: Column | TableArg) -> Any:
        context = SparkContext._active_spark_context
        if context is None or context._session is None:
            raise RuntimeError("a UDTF needs a SparkSession")
        if len(arguments) == 1 and isinstance(arguments[0], TableArg):
            node = self._of_table(context, arguments[0])
        else:
            node = self._of_values(context._engine, terms.named_terms(arguments))
        return context._session._frame(node)
