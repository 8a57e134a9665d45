"""The values of one key."""

from collections.abc import Iterator
from typing import Any, Generic, Protocol, TypeVar

T = TypeVar("T", covariant=True)


class _Values(Protocol[T]):
    def __iter__(self) -> Iterator[T]: ...
    def __len__(self) -> int: ...


class ResultIterable(Generic[T]):
    """Has a length and can be iterated many times. A large one is read from a file."""

    __slots__ = ("data",)

    def __init__(self, data: _Values[T]) -> None:
        self.data = data

    def __iter__(self) -> Iterator[T]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultIterable, (list(self.data),)

    def __repr__(self) -> str:
        return f"<ResultIterable of {len(self)} values>"
