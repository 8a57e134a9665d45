"""Plans that rearrange partitions, number their elements, or put two plans' together."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from .._shared.program import Sink
from .._shared.steps import Scope
from . import actions
from .plan import Plan, Reading

# Enough slices for the workers to deal side by side, however few partitions they deal to.
USUAL_DEALERS = 64


def sliced(plan: Plan, count: int) -> Plan:
    """Cut the elements, in their order, into partitions of about equal size."""
    with plan.engine.lock:
        dataset = plan.encoded(divided=False).split(count)
    return plan.derive("CoalescedRDD", Reading.VALUES, dataset, count, in_turn=count > 1)


def _placed(name: str, addressed: Plan, count: int) -> Plan:
    """Take pairs of a partition's number and an element, and send each element there."""
    with addressed.engine.lock:
        dataset = addressed.write(Sink("placed")).shuffle(count)
    return addressed.derive(name, Reading.VALUES, dataset, count, in_turn=True)


def coalesced(plan: Plan, count: int) -> Plan:
    """Make fewer partitions. Those of a shuffle stay whole, so that no key is torn apart."""
    if count == 1 or plan.source.placement is None:
        return sliced(plan, count)
    before = plan.partitions

    def address(index: int, elements: Iterator[Any]) -> Iterator[tuple[int, Any]]:
        return zip(itertools.repeat(((index + 1) * count - 1) // before), elements)

    # Stored first, so that the user's functions still run in tasks that can stop anywhere.
    with plan.engine.lock:
        stored = plan.derive("cache", Reading.VALUES, plan.encoded().cache(), before)
    return _placed("CoalescedRDD", stored.map_partitions_with_index(address), count)


def dealt(plan: Plan, count: int) -> Plan:
    """Deal the elements out like cards, so that each partition has some from everywhere.

    The elements are stored and sliced first. So the deal depends on them alone, and not on where
    the engine happened to end the tasks that computed them.
    """
    if count == 1:
        return sliced(plan, 1)

    dealers = sliced(plan, min(plan.partitions, USUAL_DEALERS))
    spacing = max(count // dealers.partitions, 1)

    def deal(dealer: int, elements: Iterator[Any]) -> Iterator[tuple[int, Any]]:
        turns = enumerate(elements, dealer * spacing)
        return ((turn % count, element) for turn, element in turns)

    return _placed("ShuffledRDD", dealers.map_partitions_with_index(deal), count)


def with_positions(plan: Plan) -> Plan:
    starts = [0]
    if plan.partitions > 1:
        starts += itertools.accumulate(actions.summaries(plan, actions.length, Scope.PARTITION))
    return plan.map_partitions_with_index(
        lambda index, elements: zip(elements, itertools.count(starts[index]))
    )


def with_unique_numbers(plan: Plan) -> Plan:
    stride = plan.partitions
    return plan.map_partitions_with_index(
        lambda index, elements: zip(elements, itertools.count(index, stride))
    )


def union(plans: Sequence[Plan]) -> Plan:
    """Build a balanced tree, since the engine descends it by recursion."""
    if len(plans) == 1:
        return plans[0]
    first, second = union(plans[: len(plans) // 2]), union(plans[len(plans) // 2 :])
    with first.engine.lock:
        dataset = first.encoded().union(second.encoded())
    return first.derive("UnionRDD", Reading.VALUES, dataset, first.partitions + second.partitions)


def _paired(name: str, reading: Reading, left: Plan, right: Plan) -> Plan:
    with left.engine.lock:
        first, second = left.encoded(), right.encoded().cache()
    return left.derive(name, reading, first, left.partitions, other=second)


def crossed(left: Plan, right: Plan) -> Plan:
    return _paired("CartesianRDD", Reading.CROSSED, left, right)


def zipped(left: Plan, right: Plan) -> Plan:
    if left.partitions != right.partitions:
        raise ValueError("Can only zip with RDD which has the same number of partitions")
    return _paired("ZippedPartitionsRDD", Reading.ZIPPED, left, right)
