"""The values of one key."""

from collections.abc import Iterator
from typing import Any, Generic, Protocol, TypeVar

T_co = TypeVar("T_co", covariant=True)


class _Values(Protocol[T_co]):
    def __iter__(self) -> Iterator[T_co]: ...
    def __len__(self) -> int: ...


class ResultIterable(Generic[T_co]):
    """Has a length and can be iterated many times. A large one is read from a file."""

    __slots__ = ("data",)

    def __init__(self, data: _Values[T_co]) -> None:
        self.data = data

    def __iter__(self) -> Iterator[T_co]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultIterable, (list(self.data),)

    def __repr__(self) -> str:
        return f"<ResultIterable of {len(self)} values>"
