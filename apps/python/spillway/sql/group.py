"""GroupedData: a DataFrame and the keys that it is to be aggregated by."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from .._frames import hosted, relations, reshaping, terms
from .._frames.nodes import Node
from .._frames.runners import Calling
from .._frames.scope import Scope
from .._frames.terms import Term, call
from ..errors import AnalysisException, needs_jvm
from .column import Column
from .types import NumericType, StructType, _as_struct
from .udf import UserDefinedFunction

# A DataFrame. Its module imports this one, so its type cannot be named here.
Frame = TypeVar("Frame")

_SYNONYMS = {"mean": "avg", "average": "avg", "std": "stddev", "size": "count"}


class GroupedData(Generic[Frame]):
    def __init__(
        self,
        node: Node,
        wrap: Callable[[Node], Frame],
        context: Any,
        keys: list[Term],
        sets: Term | None = None,
    ) -> None:
        self._node, self._keys = relations.with_generated_keys(node, keys)
        self._wrap = wrap
        self._context = context
        self._sets = sets
        self._pivot: tuple[Term, Sequence[Any]] | None = None

    def __repr__(self) -> str:
        keys = ", ".join(map(terms.sketch, self._keys))
        columns = ", ".join(f"{f.name}: {f.dataType.simpleString()}" for f in self._node.schema)
        kind = "GroupBy" if self._sets is None else "GroupingSets"
        return f"GroupedData[grouping expressions: [{keys}], value: [{columns}], type: {kind}]"

    def _aggregate(self, items: list[Term]) -> Frame:
        if self._pivot is not None:
            return self._wrap(reshaping.pivot(self._node, self._keys, *self._pivot, items))
        keys = self._keys if self._sets is None else [self._sets]
        return self._wrap(relations.group(self._node, keys, self._keys + items))

    def agg(self, *exprs: Column | dict[str, str]) -> Frame:
        """Compute aggregates, given as columns or like {"age": "max"}. The keys come first."""
        if len(exprs) == 1 and isinstance(exprs[0], dict):
            pairs = ((_SYNONYMS.get(f.lower(), f), name) for name, f in exprs[0].items())
            return self._aggregate([call(function, Term("path", name)) for function, name in pairs])
        if not exprs or not all(isinstance(each, Column) for each in exprs):
            raise TypeError("agg() takes columns, or one dict")
        return self._aggregate(terms.named_terms(exprs))

    def count(self) -> Frame:
        """Count the rows of each group."""
        return self._aggregate([terms.aliased(terms.COUNT_ALL, "count")])

    def _of_numbers(self, function: str, names: tuple[str, ...]) -> Frame:
        scope = Scope(self._node)
        columns = terms.named_terms(names) or relations.columns_of(self._node)
        numbers = [each for each in columns if isinstance(scope.type_of(each), NumericType)]
        if names and len(numbers) < len(columns):
            raise AnalysisException(
                f"{function}() of a group takes only columns of numbers; use agg()"
            )
        return self._aggregate([call(function, each) for each in numbers])

    def avg(self, *cols: str) -> Frame:
        """The mean of these columns, or of all that hold numbers."""
        return self._of_numbers("avg", cols)

    mean = avg

    def max(self, *cols: str) -> Frame:
        """The greatest value of these columns, or of all that hold numbers."""
        return self._of_numbers("max", cols)

    def min(self, *cols: str) -> Frame:
        """The least value of these columns, or of all that hold numbers."""
        return self._of_numbers("min", cols)

    def sum(self, *cols: str) -> Frame:
        """The sum of these columns, or of all that hold numbers."""
        return self._of_numbers("sum", cols)

    def pivot(self, pivot_col: str, values: Sequence[Any] | None = None) -> GroupedData[Frame]:
        """Aggregate once for each value of a column. Without `values`, this runs a query for them."""
        if self._sets is not None or self._pivot is not None:
            raise AnalysisException("pivot() can follow only groupBy()")
        column = terms.named_term(pivot_col)
        pivoted = GroupedData(self._node, self._wrap, self._context, self._keys)
        pivoted._pivot = (
            column,
            reshaping.distinct_values(self._node, column) if values is None else values,
        )
        return pivoted

    def _apply(
        self,
        others: list[GroupedData[Frame]],
        function: Callable[..., Any],
        schema: StructType | str,
        uses_pandas: bool,
    ) -> Frame:
        sides = [(each._node, each._keys) for each in (self, *others)]
        return self._wrap(
            hosted.map_groups(self._context, sides, function, _as_struct(schema), uses_pandas)
        )

    def applyInPandas(self, func: Callable[..., Any], schema: StructType | str) -> Frame:
        """Call func(frame) or func(key, frame) for each group, which must fit in memory."""
        return self._apply([], func, schema, True)

    def applyInArrow(self, func: Callable[..., Any], schema: StructType | str) -> Frame:
        """The same with tables of pyarrow."""
        return self._apply([], func, schema, False)

    def apply(self, udf: UserDefinedFunction) -> Frame:
        """applyInPandas() for a pandas_udf() of the type GROUPED_MAP."""
        if getattr(udf, "_calling", None) is not Calling.FRAMES:
            raise TypeError("apply() takes a pandas_udf() of the type GROUPED_MAP")
        return self.applyInPandas(udf.func, _as_struct(udf.returnType))

    def cogroup(self, other: GroupedData[Frame]) -> PandasCogroupedOps[Frame]:
        """Pair each group with the other's that has the same key."""
        return PandasCogroupedOps(self, other)

    applyInPandasWithState = needs_jvm("Streaming: GroupedData.applyInPandasWithState")
    transformWithState = needs_jvm("Streaming: GroupedData.transformWithState")
    transformWithStateInPandas = needs_jvm("Streaming: GroupedData.transformWithStateInPandas")


class PandasCogroupedOps(Generic[Frame]):
    def __init__(self, left: GroupedData[Frame], right: GroupedData[Frame]) -> None:
        self._left = left
        self._right = right

    def applyInPandas(self, func: Callable[..., Any], schema: StructType | str) -> Frame:
        """Call func(left, right) or func(key, left, right) for each key."""
        return self._left._apply([self._right], func, schema, True)

    def applyInArrow(self, func: Callable[..., Any], schema: StructType | str) -> Frame:
        """The same with tables of pyarrow."""
        return self._left._apply([self._right], func, schema, False)
