"""Plans that bring equal keys together."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from .._shared.codec import portable_hash
from .._shared.program import PAIRS, Sink
from .._shared.steps import Function
from ..resultiterable import ResultIterable
from .partitions import union
from .plan import PartitionFunction, Plan, Reading, check_partitions, placed_by

T = TypeVar("T")


def identity(value: T) -> T:
    return value


def width(plan: Plan, asked: int | None) -> int:
    """The number of partitions of a shuffle."""
    if asked is not None:
        return check_partitions(asked)
    settings = plan.engine.settings
    return settings.parallelism if settings.parallelism_is_set else plan.partitions


def _is_fixed(plan: Plan, asked: int | None) -> bool:
    return asked is not None or plan.engine.settings.parallelism_is_set


def _joint_width(plans: Sequence[Plan], asked: int | None) -> int:
    """That of the widest input which is partitioned already, to spare it a shuffle."""
    widths = [plan.partitions for plan in plans if plan.hashed]
    if asked is None and widths:
        return max(widths)
    if asked is None and not plans[0].engine.settings.parallelism_is_set:
        return sum(plan.partitions for plan in plans)
    return width(plans[0], asked)


def shuffled(
    plan: Plan,
    reading: Reading,
    partitions: int | None,
    placement: PartitionFunction = portable_hash,
    sink: Sink = PAIRS,
    merge: Function | None = None,
) -> Plan:
    count = width(plan, partitions)
    hashed = placement is portable_hash
    if not hashed:
        sink = sink._replace(place=placed_by(placement, count))
    keyed = plan.keyed(count, sink, is_fixed=_is_fixed(plan, partitions))
    return plan.derive(
        "ShuffledRDD", reading, keyed, count, hashed=hashed, placement=placement, merge=merge
    )


def cogrouped(left: Plan, right: Plan, reading: Reading, partitions: int | None) -> Plan:
    count = _joint_width([left, right], partitions)
    is_fixed = _is_fixed(left, partitions)
    first, second = left.keyed(count, is_fixed=is_fixed), right.keyed(count, is_fixed=is_fixed)
    return left.derive("CoGroupedRDD", reading, first, count, other=second, hashed=True)


def combined(
    plan: Plan,
    create: Function,
    add_value: Function,
    add_total: Function,
    partitions: int | None,
    placement: PartitionFunction = portable_hash,
) -> Plan:
    sink = Sink("pairs", create=None if create is identity else create, merge=add_value)
    return shuffled(plan, Reading.COMBINED, partitions, placement, sink, add_total)


def starting_from(zero: object, add_value: Function) -> Function:
    """Return the function that makes a total of a key's first value."""
    is_immutable = copy.deepcopy(zero) is zero
    return lambda value: add_value(zero if is_immutable else copy.deepcopy(zero), value)


def _as_keys(plan: Plan) -> Plan:
    return plan.map(lambda element: (element, None))


def _keep_first(first: T, second: T) -> T:
    return first


def _distinct_keys(plan: Plan, partitions: int | None) -> Plan:
    return combined(_as_keys(plan), identity, _keep_first, _keep_first, partitions)


def distinct(plan: Plan, partitions: int | None) -> Plan:
    return _distinct_keys(plan, partitions).keys()


def intersection(left: Plan, right: Plan) -> Plan:
    count = _joint_width([_as_keys(left), _as_keys(right)], None)
    first, second = _distinct_keys(left, count), _distinct_keys(right, count)
    return cogrouped(first, second, Reading.INNER_JOIN, None).keys()


def without_keys_of(left: Plan, right: Plan, partitions: int | None) -> Plan:
    return cogrouped(left, right.map_values(lambda value: None), Reading.UNMATCHED, partitions)


def difference(left: Plan, right: Plan, partitions: int | None) -> Plan:
    return cogrouped(_as_keys(left), _as_keys(right), Reading.UNMATCHED, partitions).keys()


class _ValuesFrom:
    """Those of a key's numbered values that have one number, without a copy of them."""

    def __init__(self, numbered: Iterable[tuple[int, Any]], number: int) -> None:
        self._numbered = numbered
        self._number = number

    def __iter__(self) -> Iterator[Any]:
        return (value for number, value in self._numbered if number == self._number)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def grouped_together(plans: Sequence[Plan]) -> Plan:
    """Mark each value with the number of its plan, group them all, and part them again."""
    numbers = range(len(plans))

    def numbered(number: int) -> Plan:
        return plans[number].map_values(lambda value: (number, value))

    def separate(values: Iterable[tuple[int, Any]]) -> tuple[ResultIterable[Any], ...]:
        return tuple(ResultIterable(_ValuesFrom(values, number)) for number in numbers)

    together = union([numbered(number) for number in numbers])
    return shuffled(together, Reading.GROUPS, _joint_width(plans, None)).map_values(separate)
