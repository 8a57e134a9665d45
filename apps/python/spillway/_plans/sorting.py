"""Plans that put elements in order."""

import bisect
import functools
from operator import itemgetter
from typing import Any

from .._native import Dataset
from .._shared.keys import has_encoded_order
from .._shared.program import Sink
from .._shared.steps import Function
from . import actions, pairs, sampling
from .partitions import sliced
from .plan import PartitionFunction, Plan, Reading, placed_by

# How many parts a sort by Python's own comparisons has. Each must fit in memory.
SPLITTERS = 4096


def of_key(function: Function) -> Function:
    """Return the function of a pair that applies this one to its key."""
    if function is pairs.identity:
        return itemgetter(0)
    return lambda pair: function(pair[0])


def _shuffle(plan: Plan, key: Function, sink: Sink, partitions: int) -> Dataset:
    with plan.engine.lock:
        return plan.key_by(key).write(sink).shuffle(partitions)


def _by_comparing(plan: Plan, key: Function, ascending: bool) -> Plan:
    """For keys that only their own `<` can order. The engine sorts by rank among a sample."""
    splitters = sorted(sampling.take_sample(plan, False, SPLITTERS, seed=0), key=key)

    def rank(element: Any) -> int:
        below = bisect.bisect_left(splitters, key(element), key=key)
        return below if ascending else -below

    parts = pairs.shuffled(plan.key_by(rank), Reading.GROUPS, 1).values()
    return parts.flat_map(lambda part: sorted(part, key=key, reverse=not ascending))


def sorted_by(plan: Plan, key: Function, ascending: bool, partitions: int | None) -> Plan:
    count = pairs.width(plan, partitions)
    if not all(actions.take(plan.map(lambda element: has_encoded_order(key(element))), 1)):
        return sliced(_by_comparing(plan, key, ascending), count)
    dataset = _shuffle(plan, key, Sink("sorted", descending=not ascending), 1)
    divide = functools.partial(dataset.split, count) if count > 1 else None
    return plan.derive("SortedRDD", Reading.VALUES, dataset, count, divide=divide)


def sorted_within_partitions(
    plan: Plan, key: Function, ascending: bool, partitions: int | None, placement: PartitionFunction
) -> Plan:
    count = pairs.width(plan, partitions)
    sink = Sink("sorted", of_key(placed_by(placement, count)), descending=not ascending)
    dataset = _shuffle(plan, of_key(key), sink, count)
    return plan.derive("ShuffledRDD", Reading.VALUES, dataset, count, placement=placement)
