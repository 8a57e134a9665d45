"""What workers do with packed rows for the user's functions. Each runner is a step's function."""

import collections
import enum
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from .. import _native
from ..sql.types import ArrayType, DataType, StructType
from .codec import Codec, Style, row_of

NULL_CELL = b"\0"
BATCH_ROWS = 10_000
BATCH_BYTES = 4 << 20


class Calling(enum.Enum):
    """What a UDF is given."""

    ROWS = enum.auto()
    SERIES = enum.auto()
    SERIES_IN_TURN = enum.auto()  # an iterator of them
    GROUPS = enum.auto()  # a series for each argument, and it returns one value
    FRAMES = enum.auto()  # a frame for each group, and it returns another


def _batches(rows: Iterator[bytes]) -> Iterator[list[bytes]]:
    while batch := _native.gather(rows, BATCH_ROWS, BATCH_BYTES):
        yield batch


def _pandas_arguments(schema: StructType, rows: list[Any]) -> list[Any]:
    """A struct comes as a frame."""
    from . import arrow

    def converted(column: Any, kind: DataType) -> Any:
        if not isinstance(kind, StructType):
            return arrow.series_of(column)
        return arrow.frame_of_struct(column)

    columns = arrow.arrays_of_rows(schema, rows)
    return [converted(column, field.dataType) for column, field in zip(columns, schema)]


class UdfRunner(NamedTuple):
    """Replaces the first cells of each row, which are the arguments, with the result."""

    function: Callable[..., Any]
    calling: Calling
    arguments: StructType
    keywords: tuple[str, ...]  # the names of the last arguments
    result: DataType

    def _call(self, *values: Any) -> Any:
        first = len(values) - len(self.keywords)
        return self.function(*values[:first], **dict(zip(self.keywords, values[first:])))

    def _by_rows(self, rows: Iterator[bytes]) -> Iterator[bytes]:
        unpack = Codec(self.arguments).unpack
        pack = Codec(row_of(self.result), Style.LENIENT).pack
        function: Any = self._call if self.keywords else self.function
        count, skip = len(self.arguments), _native.skip_cells
        return (pack((function(*unpack(row)),)) + skip(count, row) for row in rows)

    def _by_groups(self, rows: Iterator[bytes]) -> Iterator[bytes]:
        """The one argument is an array of structs, which hold the function's arguments."""
        import pandas

        from . import arrow

        group = self.arguments[0].dataType
        assert isinstance(group, ArrayType) and isinstance(group.elementType, StructType)
        unpack = Codec(self.arguments, Style.ARROW).unpack
        pack = Codec(row_of(self.result), Style.ARROW).pack
        for row in rows:
            result = self._call(*_pandas_arguments(group.elementType, unpack(row)[0]))
            values = arrow.values_of(pandas.Series([result]), self.result)
            yield pack(values) + _native.skip_cells(1, row)

    def _by_series(self, rows: Iterator[bytes]) -> Iterator[bytes]:
        from . import arrow

        unpack = Codec(self.arguments, Style.ARROW).unpack
        pack = Codec(row_of(self.result), Style.ARROW).pack
        waiting: collections.deque[bytes] = collections.deque()

        def inputs() -> Iterator[list[Any]]:
            for batch in _batches(rows):
                waiting.extend(_native.skip_cells(len(self.arguments), row) for row in batch)
                yield _pandas_arguments(self.arguments, list(map(unpack, batch)))

        is_in_turn = self.calling is Calling.SERIES_IN_TURN
        outputs: Iterable[Any] = itertools.starmap(self._call, inputs())
        if is_in_turn:
            outputs = self.function(each[0] if len(each) == 1 else (*each,) for each in inputs())
        for output in outputs:
            if len(output) > len(waiting) or (len(output) < len(waiting) and not is_in_turn):
                raise ValueError(f"a pandas UDF gave {len(output)} values for {len(waiting)} rows")
            if isinstance(self.result, StructType):
                values: Iterable[Any] = arrow.rows_of(output, self.result, by_name=True)
            else:
                values = arrow.values_of(output, self.result)
            yield from (pack((value,)) + waiting.popleft() for value in values)
        if waiting or next(rows, None) is not None:
            raise ValueError("a pandas UDF gave fewer values than there are rows")

    def run(self, rows: Iterator[bytes]) -> Iterator[bytes]:
        if self.calling is Calling.ROWS:
            return self._by_rows(rows)
        return self._by_groups(rows) if self.calling is Calling.GROUPS else self._by_series(rows)


class TableRunner(NamedTuple):
    """For a function from tables to tables, of pandas or else of pyarrow."""

    function: Callable[..., Any]
    uses_pandas: bool
    inputs: tuple[StructType, ...]
    output: StructType
    keys: StructType | None = None  # None unless the function takes its group's key

    def _table(self, schema: StructType, rows: Iterable[bytes]) -> Any:
        from . import arrow

        table = arrow.table_of_rows(schema, list(map(Codec(schema, Style.ARROW).unpack, rows)))
        return arrow.frame_of(table) if self.uses_pandas else table

    def _packed(self, table: Any) -> Iterator[bytes]:
        from . import arrow

        pack = Codec(self.output, Style.ARROW).pack
        return map(pack, arrow.rows_of(table, self.output, by_name=True))

    def map_batches(self, rows: Iterator[bytes]) -> Iterator[bytes]:
        tables = (self._table(self.inputs[0], batch) for batch in _batches(rows))
        if not self.uses_pandas:
            tables = (batch for table in tables for batch in table.to_batches())
        for table in self.function(tables):
            yield from self._packed(table)

    def map_group(self, group: tuple[bytes, Any]) -> Iterator[bytes]:
        key, members = group
        sides = members if len(self.inputs) > 1 else (members,)
        tables = [self._table(schema, rows) for schema, rows in zip(self.inputs, sides)]
        if self.keys is None:
            return self._packed(self.function(*tables))
        keys = self._table(self.keys, [key])
        columns = (each for _, each in keys.items()) if self.uses_pandas else keys.columns
        return self._packed(self.function(tuple(column[0] for column in columns), *tables))


def split_key(count: int, row: bytes) -> tuple[bytes, bytes]:
    rest = _native.skip_cells(count, row)
    return row[: len(row) - len(rest)], rest


def with_nulls_checked(schema: StructType, rows: Iterable[bytes]) -> Iterator[bytes]:
    required = [(index, field.name) for index, field in enumerate(schema) if not field.nullable]
    for row in rows:
        for index, name in required:
            if _native.skip_cells(index, row).startswith(NULL_CELL):
                raise ValueError(f"the field {name} is not nullable, but got None")
        yield row


def line_of(row: tuple[Any, ...]) -> str:
    return row[0] or ""


def split_partition(row: bytes) -> tuple[int, bytes]:
    """For a row that starts with an int, which is its partition."""
    cell, rest = split_key(1, row)
    return int.from_bytes(cell[1:], "little"), rest


def on_one_line(document: str) -> str:
    """JSON has line breaks only between its tokens, so they can become spaces."""
    return document.lstrip("\ufeff").replace("\n", " ").replace("\r", " ")
