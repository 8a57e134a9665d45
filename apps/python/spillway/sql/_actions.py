"""The half of DataFrame that gives its schema and its rows to the program."""

from __future__ import annotations

import collections
import copy
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, overload

from .._frames import display, hosted, nodes, relations, runners, terms
from .._frames.codec import Codec
from .._frames.nodes import Node
from .._frames.notation import notation
from .._plans.paths import is_url
from ..rdd import RDD
from .types import Row, StructType


class Actions:
    """The methods of DataFrame that return no other DataFrame, and so need not know that class."""

    def __init__(self, session: Any, node: Node) -> None:
        # The SparkSession. Its module imports this one, so its type cannot be named here.
        self.sparkSession = session
        self._node = node

    def __reduce__(self) -> Any:
        raise RuntimeError("a DataFrame cannot be used inside a function that the workers run")

    # Columns

    @functools.cached_property
    def schema(self) -> StructType:
        """A copy, which the program may change."""
        return copy.deepcopy(self._node.schema)

    @property
    def columns(self) -> list[str]:
        return self._node.schema.names

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString()) for field in self._node.schema]

    def printSchema(self, level: int | None = None) -> None:
        """Print the columns as a tree, down to this level."""
        print(self._node.schema.treeString(level) if level else self._node.schema.treeString())

    # Rows

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        """Compute the rows, and read them as they are asked for."""
        return nodes.rows_of(self._node)

    def collect(self) -> list[Row]:
        """Return all the rows."""
        return list(self.toLocalIterator())

    def count(self) -> int:
        """Return the number of rows."""
        ((count,),) = nodes.rows_of(relations.group(self._node, [], [terms.COUNT_ALL]))
        return int(count)

    def take(self, num: int) -> list[Row]:
        """Return the first rows."""
        return list(nodes.rows_of(relations.limit(self._node, num)))

    def tail(self, num: int) -> list[Row]:
        """Return the last rows."""
        last = collections.deque(nodes.packed_rows(self._node), maxlen=num)
        return list(map(Codec(self._node.schema).unpack, last))

    @overload
    def head(self) -> Row | None: ...
    @overload
    def head(self, n: int) -> list[Row]: ...
    def head(self, n: int | None = None) -> Row | list[Row] | None:
        """Return the first row, or a list of the first `n`."""
        return self.first() if n is None else self.take(n)

    def first(self) -> Row | None:
        """Return the first row, if there is one."""
        return next(iter(self.take(1)), None)

    def isEmpty(self) -> bool:
        """Whether it has no row."""
        constants = relations.select(self._node, [terms.literal(1)])
        return not list(nodes.rows_of(relations.limit(constants, 1)))

    def isLocal(self) -> bool:
        """Whether its rows were given by the program."""
        return self._node.is_local

    def inputFiles(self) -> list[str]:
        """The files of tables that it is made from."""
        sources = (node.files for node in nodes.lineage(self._node, lambda node: False))
        names = {name for files in sources if files is not None for name in files()}
        return sorted(name if is_url(name) else f"file://{os.path.abspath(name)}" for name in names)

    # Showing it

    def _cells(self, most: int) -> list[list[str]]:
        return display.cells_of(
            self._node.schema, nodes.packed_rows(relations.limit(self._node, most + 1))
        )

    def _table(self, most: int, longest: int, vertical: bool) -> str:
        return display.table(self.columns, self._cells(most), most, longest, vertical)

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Print the first rows. `truncate` may be the most characters of a cell."""
        if not isinstance(n, int) or isinstance(n, bool):
            raise TypeError("the first argument of show() is a number of rows")
        print(self._table(max(n, 0), 20 if truncate is True else int(truncate), vertical))

    def _eager_limits(self) -> tuple[int, int] | None:
        setting = self.sparkSession.conf.get
        if setting("spark.sql.repl.eagerEval.enabled").lower() != "true":
            return None
        most, longest = (
            setting(f"spark.sql.repl.eagerEval.{n}") for n in ("maxNumRows", "truncate")
        )
        return int(most), int(longest)

    def __repr__(self) -> str:
        if limits := self._eager_limits():
            return self._table(*limits, False)
        return f"DataFrame[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def _repr_html_(self) -> str | None:
        limits = self._eager_limits()
        return limits and display.html_table(self.columns, self._cells(limits[0]), *limits)

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        """Print the engine's plan, which is the same in every mode."""
        print(f"== Physical Plan ==\n{nodes.explanation(self._node)}")

    # Python, Arrow and pandas

    @functools.cached_property
    def rdd(self) -> RDD[Row]:
        """Its rows. Asking for this already runs the subqueries, and one side of each join."""
        return hosted.rdd_of(self.sparkSession.sparkContext, self._node)

    def foreach(self, f: Callable[[Row], object]) -> None:
        """Call a function for each row, in the workers."""
        self.rdd.foreach(f)

    def foreachPartition(self, f: Callable[[Iterator[Row]], object]) -> None:
        """Call a function for the rows of each partition, in the workers."""
        self.rdd.foreachPartition(f)

    def toJSON(self) -> RDD[str]:
        """Each row as a text of JSON."""
        row = terms.call("struct", *relations.columns_of(self._node))
        texts = relations.select(self._node, [terms.call("to_json", row)])
        return hosted.rdd_of(self.sparkSession.sparkContext, texts).map(runners.line_of)

    def _arrow_reader(self) -> Any:
        from .._frames import arrow

        engine = self._node.engine
        dataset = nodes.dataset_of(self._node)
        with engine.action():
            batches = dataset.batches(notation(self._node.schema))

        def read() -> tuple[Any, ...] | None:
            with engine.lock:
                return batches.read()

        return arrow.reader_of_vectors(self._node.schema, iter(read, None))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """For Polars, DuckDB and pyarrow, which then read the rows batch by batch."""
        return self._arrow_reader().__arrow_c_stream__(requested_schema)

    def toArrow(self) -> Any:
        """Return all the rows as a table of pyarrow."""
        return self._arrow_reader().read_all()

    def toPandas(self) -> Any:
        """Return all the rows as a frame of pandas. It needs pyarrow too."""
        from .._frames import arrow

        return arrow.frame_of(self.toArrow())
