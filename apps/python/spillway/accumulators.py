"""Variables that tasks add to and the driver reads.

Only committed tasks count. Sums of numbers travel in the engine's counters, so they are exact
and outlive a crash. Other updates are sent as messages, and their stages are never reused.
"""

import binascii
import collections
import contextlib
import math
import numbers
import pickle
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from ._native import Output
from ._shared.values import dumps
from .errors import NotResumable

T = TypeVar("T")

COUNTER_PREFIX = "accumulator:"
# A number is cut into fixed-point digits, each with a counter that has room for its carries.
DIGIT_BITS = 32
FRACTION_BITS = 1088  # enough for the least float

# The accumulators of the program that this process last unpickled.
_copies: list["Accumulator[Any]"] = []


class AccumulatorParam(Generic[T]):
    """Says how to accumulate values of some type."""

    def zero(self, value: T) -> T:
        """Return the zero that goes with `value`."""
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        """Return the sum of both. It may be `value1`, changed."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[T]):
    """Accumulates with +=."""

    def __init__(self, zero_value: T) -> None:
        self.zero_value = zero_value

    def zero(self, value: T) -> T:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: T) -> T:
        value1 += value2
        return value1  # type: ignore[no-any-return]


class Accumulator(Generic[T]):
    """Made by SparkContext.accumulator()."""

    def __init__(self, aid: int, value: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid = aid
        self.accum_param = accum_param
        self._value = value
        self._in_task = False
        self._is_sum = type(accum_param) is AddingAccumulatorParam and type(value) in (int, float)

    @property
    def value(self) -> T:
        self._check_in_driver()
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._check_in_driver()
        self._value = value

    def add(self, term: T) -> None:
        self._value = self.accum_param.addInPlace(self._value, term)

    def __iadd__(self, term: T) -> "Accumulator[T]":
        self.add(term)
        return self

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"

    def __reduce__(self) -> tuple[Any, ...]:
        zero = self.accum_param.zero(self._value)
        return _copy_for_task, (self.aid, zero, self.accum_param, self._is_sum)

    def _check_in_driver(self) -> None:
        if self._in_task:
            raise RuntimeError("Accumulator.value cannot be accessed inside tasks")

    def _identity_for_resume(self) -> int:
        if not self._is_sum:
            raise NotResumable("an accumulator holds something other than an int or a float")
        return self.aid

    def _report(self, output: Output) -> None:
        if not self._is_sum:
            output.send(binascii.b2a_base64(dumps((self.aid, self._value))).decode())
            return
        for part, amount in _split_number(self._value):
            output.count(f"{COUNTER_PREFIX}{self.aid}:{part}", amount)


def _copy_for_task(aid: int, zero: T, param: AccumulatorParam[T], is_sum: bool) -> Accumulator[T]:
    copy = Accumulator(aid, zero, param)
    copy._in_task = True
    copy._is_sum = is_sum
    _copies.append(copy)
    return copy


@contextlib.contextmanager
def gather_copies() -> Iterator[list[Accumulator[Any]]]:
    """Give a list that ends up with the accumulators which were unpickled meanwhile."""
    gathered: list[Accumulator[Any]] = []
    _copies.clear()
    yield gathered
    gathered += _copies


def _split_number(number: Any) -> Iterator[tuple[str, int]]:
    if isinstance(number, numbers.Integral):
        numerator, denominator = int(number), 1
    elif math.isfinite(number):
        yield "float", 1
        numerator, denominator = float(number).as_integer_ratio()
    else:
        yield str(float(number)), 1
        return
    magnitude = (abs(numerator) << FRACTION_BITS) // denominator
    for shift in range(0, magnitude.bit_length(), DIGIT_BITS):
        if digit := (magnitude >> shift) % 2**DIGIT_BITS:
            yield str(shift), digit if numerator > 0 else -digit


def _join_number(parts: dict[str, int]) -> float:
    scaled = sum(amount << int(part) for part, amount in parts.items() if part.isdigit())
    number = scaled / 2**FRACTION_BITS if "float" in parts else scaled >> FRACTION_BITS
    return sum((float(part) for part in ("inf", "-inf", "nan") if part in parts), number)


class Ledger:
    """The driver's accumulators, and what they have been given so far."""

    def __init__(self) -> None:
        self._accumulators: list[Accumulator[Any]] = []
        self._absorbed: dict[str, int] = {}

    def open(self, value: T, param: AccumulatorParam[T]) -> Accumulator[T]:
        self._accumulators.append(Accumulator(len(self._accumulators), value, param))
        return self._accumulators[-1]

    def receive(self, message: bytes) -> None:
        aid, update = pickle.loads(binascii.a2b_base64(message))
        self._accumulators[aid].add(update)

    def absorb(self, counters: list[tuple[str, int]]) -> None:
        news: dict[int, dict[str, int]] = collections.defaultdict(dict)
        for name, total in counters:
            if name.startswith(COUNTER_PREFIX) and total != self._absorbed.get(name, 0):
                _, aid, part = name.split(":")
                news[int(aid)][part] = total - self._absorbed.get(name, 0)
                self._absorbed[name] = total
        for number, parts in news.items():
            self._accumulators[number].add(_join_number(parts))
