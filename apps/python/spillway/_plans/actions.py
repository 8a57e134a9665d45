"""Runs plans, and returns or saves their results."""

import collections
import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from .._shared import steps
from .._shared.program import Sink
from .._shared.steps import Function, Scope, Step
from ..errors import UnsupportedError
from .paths import StrPath, engine_path, is_url
from .plan import Plan, Reading

T = TypeVar("T")

CODEC_SUFFIXES = {"GzipCodec": ".gz", "ZStandardCodec": ".zst"}


def summaries(
    plan: Plan,
    summarize: Callable[[Iterator[Any]], T],
    scope: Scope = Scope.SLICE,
    *,
    has_side_effects: bool = False,
) -> Iterator[T]:
    """Return what the function makes of each batch, slice or partition, in order."""
    summarized = plan.then(Step(steps.summarize, summarize, scope))
    return summarized.results(has_side_effects=has_side_effects)


def length(elements: Iterable[object]) -> int:
    return sum(1 for _ in elements)


def count(plan: Plan) -> int:
    # Each of these records is one element, so the engine can count them without decoding any.
    if not plan.steps and plan.source.reading in (Reading.VALUES, Reading.PAIRS):
        with plan.engine.action():
            return plan.source.dataset.count()
    return sum(summaries(plan, length, Scope.BATCH))


def count_by_value(plan: Plan) -> dict[Any, int]:
    totals: dict[Any, int] = collections.defaultdict(int)
    for counts in summaries(plan, lambda elements: dict(collections.Counter(elements))):
        for element, occurrences in counts.items():
            totals[element] += occurrences
    return totals


def take(plan: Plan, number: int) -> list[Any]:
    if number <= 0:
        return []
    wanted = min(number, sys.maxsize // 2)
    limit = Step(steps.map_all, lambda elements: islice(elements, wanted), Scope.SLICE)
    return plan.then(limit).first_results(wanted)


def extremes(plan: Plan, choose: Callable[[Iterable[Any]], list[Any]]) -> list[Any]:
    """Choose from each slice, and then from all that was chosen."""
    return choose(chain.from_iterable(summaries(plan, choose)))


def visit_each(plan: Plan, function: Function) -> None:
    length(summaries(plan.map(function), length, Scope.BATCH, has_side_effects=True))


def visit_partitions(plan: Plan, function: Function) -> None:
    def visit(elements: Iterator[Any]) -> None:
        outcome = function(elements)
        # A generator does nothing until it is read.
        if isinstance(outcome, Iterator):
            length(outcome)

    length(summaries(plan, visit, Scope.PARTITION, has_side_effects=True))


def reduce(
    plan: Plan, function: Callable[[T, T], T], complaint: str = "Can not reduce() empty RDD"
) -> T:
    def reduce_if_any(elements: Iterator[T]) -> list[T]:
        return [functools.reduce(function, elements, start) for start in islice(elements, 1)]

    for total in reduce_if_any(chain.from_iterable(summaries(plan, reduce_if_any))):
        return total
    raise ValueError(complaint)


def fold_partitions(plan: Plan, zero: T, function: Callable[[T, Any], T]) -> Iterator[T]:
    # The function may change the zero, since each task unpickles a copy of its own.
    return summaries(
        plan, lambda elements: functools.reduce(function, elements, zero), Scope.PARTITION
    )


def extreme(plan: Plan, choose: Function, key: Function | None) -> Any:
    return reduce(plan, functools.partial(choose, key=key))


def total(plan: Plan) -> Any:
    return sum(summaries(plan, sum))


def of_partitions(plan: Plan, function: Function, wanted: Iterable[int] | None) -> list[Any]:
    """Return all that the function makes of these partitions, or of every one."""
    indexes = range(plan.partitions) if wanted is None else list(wanted)

    def run(index: int, elements: Iterator[Any]) -> list[list[Any]]:
        return [list(function(elements)) if index in indexes else []]

    results = list(plan.map_partitions_with_index(run).results())
    return [result for index in indexes for result in results[index]]


def _save(plan: Plan, path: StrPath, sink: Sink, suffix: str | None) -> None:
    destination = engine_path(path)
    dataset = plan.write(sink, divided=suffix is not None)
    if not is_url(destination):
        os.makedirs(os.path.dirname(os.path.abspath(destination)), exist_ok=True)
    with plan.engine.action():
        dataset.save(os.fsencode(destination), suffix)


def save_text(plan: Plan, path: StrPath, codec_class: str | None) -> None:
    suffix = ""
    if codec_class is not None:
        codec = codec_class.rpartition(".")[2]
        if codec not in CODEC_SUFFIXES:
            raise UnsupportedError(f"cannot write with {codec}; use {' or '.join(CODEC_SUFFIXES)}")
        suffix = CODEC_SUFFIXES[codec]
    _save(plan, path, Sink("lines"), suffix)


def save_elements(plan: Plan, path: StrPath) -> None:
    _save(plan, path, Sink("values"), None)
