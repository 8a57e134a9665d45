"""Samples and partitions.

The engine divides its work as it sees fit. So a DataFrame's partitions are only a number, for its
RDD and its files, and a term that tells each row's partition to a program that asks.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from .._plans.plan import check_partitions
from ..sql import types
from . import relations, terms
from .nodes import Node, Partitioning
from .scope import Scope
from .terms import ROW_INDEX, Term, call, form, literal

# With replacement, more copies of a row than this beyond the mean are too rare to count.
_RARE_COPIES = 30


def random_term(seed: int | None, name: str = "rand") -> Term:
    """Without a seed, one is drawn at the first use, and every action then sees the same values."""
    drawn = [] if seed is None else [seed]

    def seeded(scope: Scope) -> Term:
        if not drawn:
            drawn.append(scope.node.engine.draw_seed())
        return call(name, literal(drawn[0]))

    return Term("late", seeded)


def sample(node: Node, fraction: float, seed: int | None) -> Node:
    if not 0 <= fraction <= 1:
        raise ValueError(f"the fraction must be from 0 to 1, not {fraction}")
    return relations.where(node, call("<", random_term(seed), literal(float(fraction))))


def sample_with_replacement(node: Node, mean: float, seed: int | None) -> Node:
    """The number of a row's copies has Poisson's distribution."""
    if mean <= 0:
        return sample(node, mean, seed)
    most = int(2 * mean) + _RARE_COPIES
    chances = (math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(most))
    drawn = relations.select(node, [*relations.columns_of(node), random_term(seed)])
    *columns, number = relations.columns_of(drawn)
    branches = []
    for copies, bound in enumerate(itertools.accumulate(chances)):
        items = call("sequence", literal(1), literal(copies)) if copies else terms.NULL
        branches += [call("<", number, literal(bound)), items]
    copied = relations.select(drawn, [*columns, call("explode", form("case", *branches))])
    return relations.select(copied, relations.columns_of(copied)[:-1])


def sample_by(node: Node, key: Term, fractions: Mapping[Any, float], seed: int | None) -> Node:
    branches = []
    for value, fraction in fractions.items():
        branches += [call("<=>", key, literal(value)), literal(float(fraction))]
    share = form("case", *branches, literal(0.0)) if branches else literal(0.0)
    return relations.where(node, call("<", random_term(seed), share))


def split(node: Node, weights: Sequence[float], seed: int | None) -> list[Node]:
    if min(weights) < 0 or sum(weights) <= 0:
        raise ValueError("the weights must not be negative, nor all be zero")
    # Each part numbers the rows anew, so they must be in one order for all.
    stored = relations.same_rows(node)
    stored.is_checkpoint = True
    number = random_term(seed)
    bounds = [literal(total / sum(weights)) for total in itertools.accumulate(weights, initial=0)]
    tests = (
        call("and", call(">=", number, a), call("<", number, b))
        for a, b in itertools.pairwise(bounds)
    )
    return [relations.where(stored, test) for test in tests]


def partitioned(node: Node, count: int, index: Term, is_binding: bool = False) -> Node:
    result = relations.same_rows(node)
    result.partitioning = Partitioning(
        check_partitions(count), relations.pinned(node, index), is_binding
    )
    return result


def in_turn(node: Node, count: int) -> Node:
    return partitioned(node, count, call("%", ROW_INDEX, literal(count)))


def by_value(node: Node, count: int, value: Term) -> Node:
    return partitioned(node, count, call("pmod", value, literal(count)), True)


def by_hash(node: Node, count: int, keys: list[Term]) -> Node:
    relations.select(node, keys)  # Refuses bad keys now, and not at the action.
    return by_value(node, count, call("hash", *keys))


def by_range(node: Node, count: int, keys: list[Term]) -> Node:
    order = form("list", *map(terms.sort_key, keys))
    rank = call("-", form("over", call("rank"), form("list"), order), literal(1))
    rows = form("over", terms.COUNT_ALL, form("list"), form("list"))
    index = call("div", call("*", terms.cast(rank, types.LongType()), literal(count)), rows)
    return partitioned(relations.order(node, keys), count, index, True)


def coalesced(node: Node, count: int) -> Node:
    old = node.partitioning
    if old is None or old.number <= count:
        return partitioned(node, old.number if old else 1, old.place if old else literal(0))
    return partitioned(
        node, count, call("div", call("*", old.place, literal(count)), literal(old.number))
    )


def of_range(node: Node, start: int, step: int, length: int, count: int) -> Node:
    """Divide the rows of a range as Spark does, into runs of nearly equal length."""
    column = relations.reference(node, node.attributes[0])
    place = call("+", call("div", call("-", column, literal(start)), literal(step)), literal(1))
    last = call("-", call("*", place, literal(count)), literal(1))
    return partitioned(node, count, call("div", last, literal(max(length, 1))))
