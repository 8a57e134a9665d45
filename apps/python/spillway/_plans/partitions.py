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
    return plan.derive("CoalescedRDD", Reading.VALUES, dataset, count, task_per_partition=count > 1)


def dealt(plan: Plan, count: int) -> Plan:
    """Deal the elements out like cards, so that each partition has some from everywhere.

    The elements are stored and sliced first. So the deal depends on them alone, and not on where
    the engine happened to end the tasks that computed them.
    """
    if count == 1:
        return sliced(plan, 1)

    def deal(dealer: int, elements: Iterator[Any]) -> Iterator[tuple[int, Any]]:
        return ((turn % count, element) for turn, element in enumerate(elements, dealer))

    dealers = sliced(plan, min(plan.partitions, USUAL_DEALERS))
    with plan.engine.lock:
        hands = dealers.map_partitions_with_index(deal).write(Sink("sorted")).shuffle(1)
        dataset = hands.split(count)
    return plan.derive("ShuffledRDD", Reading.VALUES, dataset, count, task_per_partition=True)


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
