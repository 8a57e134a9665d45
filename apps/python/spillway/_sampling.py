"""The methods of RDD that choose at random. A seed and the partitions fix the choice."""

from __future__ import annotations

import heapq
import itertools
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import itemgetter
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from .rdd import RDD

T = TypeVar("T")
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")

LARGEST_SAMPLE = sys.maxsize // 2


def _draw(
    rdd: RDD[T], seed: int | None, choose: Callable[[random.Random, Iterator[T]], Iterable[U]]
) -> RDD[U]:
    fixed = random.getrandbits(64) if seed is None else seed
    return rdd.mapPartitionsWithIndex(
        lambda index, elements: choose(random.Random(f"{fixed}:{index}"), elements)
    )


def _sample(
    rdd: RDD[T], replaces: bool, fraction: Callable[[T], float], seed: int | None
) -> RDD[T]:
    def without_replacement(generator: random.Random, elements: Iterator[T]) -> Iterator[T]:
        return (element for element in elements if generator.random() < fraction(element))

    def with_replacement(generator: random.Random, elements: Iterator[T]) -> Iterator[T]:
        for element in elements:
            # The arrivals of a Poisson process in this much time.
            time_left = fraction(element)
            while (time_left := time_left - generator.expovariate(1)) > 0:
                yield element

    return _draw(rdd, seed, with_replacement if replaces else without_replacement)


def _check_fraction(fraction: float) -> None:
    if not fraction >= 0:
        raise ValueError("Fraction must be nonnegative.")


def sample(self: RDD[T], withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T]:
    """Keep each element `fraction` times on average."""
    _check_fraction(fraction)
    return _sample(self, withReplacement, lambda element: fraction, seed)


def sampleByKey(
    self: RDD[tuple[K, V]],
    withReplacement: bool,
    fractions: Mapping[K, float],
    seed: int | None = None,
) -> RDD[tuple[K, V]]:
    """sample() with a fraction for each key."""
    for fraction in fractions.values():
        _check_fraction(fraction)
    return _sample(self, withReplacement, lambda pair: fractions[pair[0]], seed)


def randomSplit(self: RDD[T], weights: Iterable[float], seed: int | None = None) -> list[RDD[T]]:
    """Deal the elements out to an RDD for each weight."""
    shares = list(weights)
    if not all(share >= 0 for share in shares) or not sum(shares) > 0:
        raise ValueError("Weights must be nonnegative, and their sum positive")
    edges = [0, *itertools.accumulate(shares)]
    fixed = random.getrandbits(64) if seed is None else seed

    def between(low: float, high: float) -> RDD[T]:
        def choose(generator: random.Random, elements: Iterator[T]) -> Iterator[T]:
            return (element for element in elements if low <= generator.random() < high)

        return _draw(self, fixed, choose)

    return [between(low / edges[-1], high / edges[-1]) for low, high in itertools.pairwise(edges)]


def takeSample(self: RDD[T], withReplacement: bool, num: int, seed: int | None = None) -> list[T]:
    """Return `num` elements in random order; without replacement, at most all of them."""
    if num < 0:
        raise ValueError("Sample size cannot be negative.")
    if num > LARGEST_SAMPLE:
        raise ValueError(f"Sample size cannot be greater than {LARGEST_SAMPLE}.")

    def luckiest(generator: random.Random, elements: Iterator[T]) -> list[tuple[float, T]]:
        tickets = ((generator.random(), element) for element in elements)
        return heapq.nsmallest(num, tickets, key=itemgetter(0))

    winners = _draw(self, seed, luckiest).toLocalIterator()
    chosen = [element for _, element in heapq.nsmallest(num, winners, key=itemgetter(0))]
    if not withReplacement or not chosen:
        return chosen
    # Draw positions, and let the sample above stand for those that come up.
    generator = random.Random(seed)
    total = self.count()
    stand_ins: dict[int, int] = {}
    positions = (generator.randrange(total) for _ in range(num))
    return [chosen[stand_ins.setdefault(position, len(stand_ins))] for position in positions]
