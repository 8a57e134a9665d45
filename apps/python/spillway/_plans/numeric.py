"""Actions that describe numbers."""

import bisect
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from ..statcounter import StatCounter
from .actions import summaries
from .plan import Plan


class BoundedFloat(float):
    """An estimate with its interval, which here is a point."""

    def __init__(self, value: float) -> None:
        self.confidence = 1.0
        self.low = self.high = float(value)


def stats(plan: Plan) -> StatCounter:
    return functools.reduce(StatCounter.mergeStats, summaries(plan, StatCounter), StatCounter())


def _is_comparable(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def _even_edges(values: Plan, buckets: int) -> list[Any]:
    if buckets < 1:
        raise ValueError("number of buckets must be >= 1")

    def extremes(elements: Iterator[Any]) -> list[Any]:
        found: list[Any] = []
        for element in elements:
            found = [min(found[0], element), max(found[1], element)] if found else [element] * 2
        return found

    ends = extremes(end for found in summaries(values, extremes) for end in found)
    if not ends:
        raise ValueError("can not generate buckets from empty RDD")
    least, greatest = ends
    if least == greatest or buckets == 1:
        return ends
    try:
        width = (greatest - least) / buckets
    except TypeError:
        raise TypeError("Can not generate buckets with non-number in RDD") from None
    if math.isinf(width):
        raise ValueError("Can not generate buckets with infinite value")
    if width == int(width):
        width = int(width)
    return [least + index * width for index in range(buckets)] + [greatest]


def _check_edges(edges: Sequence[Any]) -> None:
    if not isinstance(edges, (list, tuple)):
        raise TypeError("buckets should be a list or tuple or number(int or long)")
    if len(edges) < 2:
        raise ValueError("buckets should have more than one value")
    if not all(map(_is_comparable, edges)):
        raise ValueError("can not have None or NaN in buckets")
    if sorted(edges) != list(edges):
        raise ValueError("buckets should be sorted")
    if len(set(edges)) != len(edges):
        raise ValueError("buckets should not contain duplicated values")


def histogram(plan: Plan, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
    values = plan.filter(_is_comparable)
    edges: Sequence[Any]
    if isinstance(buckets, int):
        edges = _even_edges(values, buckets)
    else:
        _check_edges(buckets)
        edges = buckets

    def tally(elements: Iterator[Any]) -> list[int]:
        counts = [0] * (len(edges) - 1)
        for element in elements:
            if edges[0] <= element <= edges[-1]:
                counts[bisect.bisect_right(edges, element, hi=len(counts)) - 1] += 1
        return counts

    return edges, [sum(column) for column in zip(*summaries(values, tally), strict=True)]
