"""The Row class. Rows with the same fields share a subclass, so each is no more than a tuple."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterable
from typing import Any

# The class of the descriptors by which a named tuple gives its fields.
_FIELD: Any = type(collections.namedtuple("Pair", "first").first)  # type: ignore


class Row(tuple[Any, ...]):
    """Values by name: Row(name="Ann", age=3). Row("name", "age") makes such rows when called."""

    __slots__ = ()
    __module__ = "spillway.sql.types"

    def __new__(cls, *values: Any, **named: Any) -> Row:  # noqa: PYI034
        if values and named:
            raise ValueError("a Row takes values with names or without, but not both")
        if named:
            return make_row(tuple(named), named.values())
        return tuple.__new__(cls, values)

    def __call__(self, *values: Any) -> Row:
        if len(values) > len(self):
            raise ValueError(f"{self!r} has only {len(self)} fields for {len(values)} values")
        return make_row(tuple(self), values)

    def _names(self) -> list[str]:
        return getattr(type(self), "__fields__", [])

    def _is_line(self) -> bool:
        """An earlier release made a line of text as Row(line), and saved files may hold such rows."""
        return len(self) == 1 and not self._names()

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """Return the values by their names, and with `recursive` those of rows inside too."""
        if not hasattr(self, "__fields__"):
            raise TypeError("a Row without names cannot become a dict")
        return dict(zip(self._names(), map(_plain, self) if recursive else self))

    def __contains__(self, item: object) -> bool:
        return item in self._names() if self._names() else super().__contains__(item)

    def __getitem__(self, item: Any) -> Any:
        if not isinstance(item, str):
            return super().__getitem__(item)
        if item == "value" and self._is_line():
            return self[0]
        if item not in self._names():
            raise ValueError(f"the row has no field {item!r}")
        return super().__getitem__(self._names().index(item))

    def __getattr__(self, name: str) -> Any:
        if name == "value" and self._is_line():
            return self[0]
        raise AttributeError(name)

    def __reduce__(self) -> tuple[Any, ...]:
        if hasattr(self, "__fields__"):
            return make_row, (tuple(self._names()), tuple(self))
        return Row, tuple(self)

    def __repr__(self) -> str:
        if not hasattr(self, "__fields__"):
            return f"<Row({', '.join(map(repr, self))})>"
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(self._names(), self))})"


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(True)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [*map(_plain, value)] if isinstance(value, list) else value


@functools.lru_cache(maxsize=1024)
def row_class(names: tuple[str, ...]) -> type[Row]:
    members: dict[str, object] = {"__slots__": (), "__fields__": list(names)}
    members["__module__"] = Row.__module__
    # These are several times as fast as __getattr__(). As in PySpark, a method keeps its name.
    for index, name in enumerate(names):
        if not hasattr(Row, name) and not name.startswith("__"):
            members.setdefault(name, _FIELD(index, None))
    return type("Row", (Row,), members)


def make_row(names: tuple[str, ...], values: Iterable[Any]) -> Row:
    return tuple.__new__(row_class(names), values)
