"""Plans and actions that choose at random. A seed and the partitions fix the choice."""

import heapq
import itertools
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import itemgetter
from typing import Any, TypeVar

from . import actions
from .plan import Plan

T = TypeVar("T")

LARGEST_SAMPLE = sys.maxsize // 2


def _seed_of_plan(plan: Plan, seed: int | None) -> int:
    if seed is not None:
        return seed
    plan.engine.listener.cannot_resume("a sample has no seed")
    return random.getrandbits(64)


def _draw(plan: Plan, seed: int, choose: Callable[[random.Random, Any], Iterable[Any]]) -> Plan:
    return plan.map_partitions_with_index(
        lambda index, elements: choose(random.Random(f"{seed}:{index}"), elements)
    )


def _sample(plan: Plan, replaces: bool, fraction: Callable[[Any], float], seed: int | None) -> Plan:
    def without_replacement(generator: random.Random, elements: Iterator[T]) -> Iterator[T]:
        return (element for element in elements if generator.random() < fraction(element))

    def with_replacement(generator: random.Random, elements: Iterator[T]) -> Iterator[T]:
        for element in elements:
            # The arrivals of a Poisson process in this much time.
            time_left = fraction(element)
            while (time_left := time_left - generator.expovariate(1)) > 0:
                yield element

    choose = with_replacement if replaces else without_replacement
    return _draw(plan, _seed_of_plan(plan, seed), choose)


def _check_fraction(fraction: float) -> None:
    if not fraction >= 0:
        raise ValueError("Fraction must be nonnegative.")


def sample(plan: Plan, replaces: bool, fraction: float, seed: int | None) -> Plan:
    _check_fraction(fraction)
    return _sample(plan, replaces, lambda element: fraction, seed)


def sample_by_key(
    plan: Plan, replaces: bool, fractions: Mapping[Any, float], seed: int | None
) -> Plan:
    for fraction in fractions.values():
        _check_fraction(fraction)
    return _sample(plan, replaces, lambda pair: fractions[pair[0]], seed)


def random_split(plan: Plan, weights: Iterable[float], seed: int | None) -> list[Plan]:
    shares = list(weights)
    if not all(share >= 0 for share in shares) or not sum(shares) > 0:
        raise ValueError("Weights must be nonnegative, and their sum positive")
    edges = [0, *itertools.accumulate(shares)]
    fixed = _seed_of_plan(plan, seed)

    def between(low: float, high: float) -> Plan:
        def choose(generator: random.Random, elements: Iterator[T]) -> Iterator[T]:
            return (element for element in elements if low <= generator.random() < high)

        return _draw(plan, fixed, choose)

    return [between(low / edges[-1], high / edges[-1]) for low, high in itertools.pairwise(edges)]


def take_sample(plan: Plan, replaces: bool, num: int, seed: int | None) -> list[Any]:
    if num < 0:
        raise ValueError("Sample size cannot be negative.")
    if num > LARGEST_SAMPLE:
        raise ValueError(f"Sample size cannot be greater than {LARGEST_SAMPLE}.")

    def luckiest(generator: random.Random, elements: Iterator[T]) -> list[tuple[float, T]]:
        tickets = ((generator.random(), element) for element in elements)
        return heapq.nsmallest(num, tickets, key=itemgetter(0))

    winners = _draw(plan, random.getrandbits(64) if seed is None else seed, luckiest).results()
    chosen = [element for _, element in heapq.nsmallest(num, winners, key=itemgetter(0))]
    if not replaces or not chosen:
        return chosen
    # Draw positions with replacement. Each distinct one gets the next element of the sample above.
    generator = random.Random(seed)
    total = actions.count(plan)
    stand_ins: dict[int, int] = {}
    positions = (generator.randrange(total) for _ in range(num))
    return [chosen[stand_ins.setdefault(position, len(stand_ins))] for position in positions]
