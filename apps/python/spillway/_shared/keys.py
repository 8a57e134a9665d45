"""The keys that the extension leaves to Python. Each is reduced to a simpler one, its stand-in.

Equal keys must get equal stand-ins in every worker. For sorting, stand-ins must also be ordered
as the keys are.
"""

import datetime
import enum
import functools
import numbers
import types
from typing import Any

from .._native import hash_of
from .values import dumps

# How much a stand-in says about its key. `enum fidelity` in the extension explains each.
EQUAL, SHARED, UNSTABLE, RATIO = 1, 2, 3, 4

StandIn = tuple[int, Any]

# Whether all workers were forked from one process, so that an object's own hash means the same.
own_hashes_agree = True

# Each gives the plain copy of an instance of a subclass.
_PLAIN_COPIES: dict[type, Any] = {
    tuple: lambda key: tuple.__getitem__(key, slice(None)),
    str: str.__str__,
    bytes: lambda key: bytes(memoryview(key)),
    int: int.__index__,
    float: float.__float__,
}


def _number(key: Any) -> StandIn:
    if key.imag != 0:
        return SHARED, (float(key.real), float(key.imag))
    key = key.real
    try:
        numerator, denominator = key.as_integer_ratio()
    except (OverflowError, ValueError):
        return EQUAL, float(key)
    if denominator == 1:
        return EQUAL, numerator
    nearest = numerator / denominator
    near_numerator, near_denominator = nearest.as_integer_ratio()
    rest = numerator * near_denominator - near_numerator * denominator
    if rest == 0:
        return EQUAL, nearest
    return RATIO, (numerator // denominator, nearest, rest / (denominator * near_denominator))


def _moment(key: datetime.date | datetime.timedelta) -> StandIn:
    if isinstance(key, datetime.datetime):
        aware = key.utcoffset() is not None
        key = key - datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc if aware else None)
    if isinstance(key, datetime.timedelta):
        return SHARED, (key.days, key.seconds, key.microseconds)
    return SHARED, key.toordinal()


def _is_generated(key: object, method: str) -> bool:
    """Whether the dataclass decorator wrote this method, so that it compares the fields."""
    code = getattr(getattr(type(key), method), "__code__", None)
    is_dataclass = hasattr(type(key), "__dataclass_fields__")
    return is_dataclass and code is not None and code.co_filename == "<string>"


def _fields(key: Any) -> tuple[Any, ...]:
    import dataclasses

    return tuple(getattr(key, field.name) for field in dataclasses.fields(key) if field.compare)


def _is_numpy_scalar(key: object) -> bool:
    return any(
        f"{base.__module__}.{base.__name__}" == "numpy.generic" for base in type(key).__mro__
    )


class _Hashed:
    """Takes an object's place in a tuple that is to be hashed."""

    def __init__(self, value: int) -> None:
        self._value = value

    def __hash__(self) -> int:
        return self._value


@functools.lru_cache(maxsize=256)
def _with_portable_hash(method: types.FunctionType) -> types.FunctionType:
    namespace = {"hash": _hash_without_addresses, **method.__globals__}
    return types.FunctionType(
        method.__code__, namespace, None, method.__defaults__, method.__closure__
    )


def _hash_without_addresses(value: Any) -> int:
    """hash(), but a class counts by its name, and None as 0.

    Many a __hash__() includes type(self), which lies at another address in each worker.
    """
    method: Any = type(value).__hash__
    if value is None:
        return 0
    if isinstance(value, (type, types.FunctionType)):
        return hash(value.__qualname__)
    if method is tuple.__hash__:
        return hash(tuple(_Hashed(_hash_without_addresses(item)) for item in value))
    if isinstance(method, types.FunctionType):
        return hash(_Hashed(_with_portable_hash(method)(value)))
    return hash(value)


def _by_own_hash(key: Any) -> StandIn:
    if not own_hashes_agree:
        raise TypeError(
            f"on a cluster a key cannot be a {type(key).__name__}, whose hash may differ between "
            "nodes; make it a frozen dataclass, or use a tuple of its fields"
        )
    return UNSTABLE, _hash_without_addresses(key)


def _by_hash(key: Any) -> StandIn:
    hash(key)  # Raises for a key that Python would refuse.
    if isinstance(key, frozenset):
        # Its own hash varies between starts. A sum does not, and ignores the order too.
        return SHARED, sum(map(hash_of, key))
    kind: Any = type(key)
    if kind.__eq__ is object.__eq__:
        return SHARED, key.name if isinstance(key, enum.Enum) else dumps(key)
    return _by_own_hash(key)


def stand_in(key: Any, ordering: bool) -> StandIn:
    """Return a simpler key that equal keys share, and how much it says about this one."""
    kind = type(key)
    comparison = "__lt__" if ordering else "__eq__"
    for base, plain_copy in _PLAIN_COPIES.items():
        if isinstance(key, base) and getattr(kind, comparison) is getattr(base, comparison):
            return EQUAL, plain_copy(key)
    if isinstance(key, numbers.Number) and hasattr(key.real, "as_integer_ratio"):  # type: ignore
        return _number(key)
    if isinstance(key, (datetime.date, datetime.timedelta)):
        return _moment(key)
    if _is_numpy_scalar(key) and type(key.item()) is not kind:
        return EQUAL, key.item()
    if ordering and isinstance(key, list):
        return EQUAL, tuple(key)
    if _is_generated(key, comparison) and (ordering or _is_generated(key, "__hash__")):
        return SHARED, _fields(key)
    if not ordering:
        return _by_hash(key)
    if isinstance(key, datetime.time) and key.utcoffset() is None:
        return SHARED, (key.hour, key.minute, key.second, key.microsecond)
    raise TypeError(
        f"cannot sort by an object of type {kind.__name__} here; give a key function that returns "
        "numbers, strings, bytes, dates, or tuples or lists of these"
    )


def has_encoded_order(key: object) -> bool:
    if key is None or type(key) in (str, bytes, int, float, bool):
        return True
    if type(key) is tuple:
        return all(map(has_encoded_order, key))
    try:
        fidelity, simpler = stand_in(key, ordering=True)
    except TypeError:
        return False
    return fidelity == RATIO or has_encoded_order(simpler)
