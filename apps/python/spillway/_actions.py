"""The methods of RDD that run a job and return or save its result."""

from __future__ import annotations

import builtins
import collections
import copy
import functools
import heapq
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

from . import _steps
from ._paths import StrPath, local_path
from ._steps import Scope, Step
from ._task import Sink
from .errors import UnsupportedError

if TYPE_CHECKING:
    from .rdd import RDD

T = TypeVar("T")
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")

CODEC_SUFFIXES = {"GzipCodec": ".gz", "ZStandardCodec": ".zst"}


def summaries(
    rdd: RDD[T], summarize: Callable[[Iterator[T]], U], scope: Scope = Scope.SLICE
) -> Iterator[U]:
    """Return what the function makes of each slice of the RDD, or each partition, in order."""
    return rdd._plan.then(Step(_steps.summarize, summarize, scope)).results()


def collect(self: RDD[T]) -> list[T]:
    """Return all the elements."""
    return list(self._plan.results())


def toLocalIterator(self: RDD[T], prefetchPartitions: bool = False) -> Iterator[T]:
    """Iterate over the elements, with only a few in memory at a time."""
    return self._plan.results()


def collectAsMap(self: RDD[tuple[K, V]]) -> dict[K, V]:
    """Return the pairs as a dict. A key's last value counts."""
    return dict(self._plan.results())


def length(elements: Iterable[object]) -> int:
    return builtins.sum(1 for _ in elements)


def count(self: RDD[T]) -> int:
    """Return the number of elements."""
    return builtins.sum(summaries(self, length))


def countByValue(self: RDD[T]) -> dict[T, int]:
    """Return how often each element occurs."""
    totals: dict[T, int] = collections.defaultdict(int)
    for counts in summaries(self, lambda elements: dict(collections.Counter(elements))):
        for element, occurrences in counts.items():
            totals[element] += occurrences
    return totals


def countByKey(self: RDD[tuple[K, V]]) -> dict[K, int]:
    """Return how often each key occurs."""
    return countByValue(self.keys())


def take(self: RDD[T], num: int) -> list[T]:
    """Return the first elements, and compute few others."""
    if num <= 0:
        return []
    wanted = builtins.min(num, sys.maxsize // 2)
    limit = Step(_steps.map_all, lambda elements: islice(elements, wanted), Scope.SLICE)
    return self._plan.then(limit).first_results(wanted)


def first(self: RDD[T]) -> T:
    """Return the first element."""
    for element in take(self, 1):
        return element
    raise ValueError("RDD is empty")


def isEmpty(self: RDD[T]) -> bool:
    """Tell whether there is no element."""
    return not take(self.map(lambda element: None), 1)


def _extremes(rdd: RDD[T], choose: Callable[[Iterable[T]], list[T]]) -> list[T]:
    return choose(chain.from_iterable(summaries(rdd, choose)))


def takeOrdered(self: RDD[T], num: int, key: Callable[[T], Any] | None = None) -> list[T]:
    """Return the least elements, in ascending order."""
    if num < 0:
        raise ValueError("top N cannot be negative.")
    return _extremes(self, functools.partial(heapq.nsmallest, num, key=key))


def top(self: RDD[T], num: int, key: Callable[[T], Any] | None = None) -> list[T]:
    """Return the greatest elements, in descending order."""
    return _extremes(self, functools.partial(heapq.nlargest, num, key=key))


def lookup(self: RDD[tuple[K, V]], key: K) -> list[V]:
    """Return the values of one key."""
    return collect(self.filter(lambda pair: pair[0] == key).values())


def foreach(self: RDD[T], f: Callable[[T], object]) -> None:
    """Call `f` at least once for each element, in the workers."""
    count(self.map(f))


def foreachPartition(self: RDD[T], f: Callable[[Iterator[T]], object]) -> None:
    """Call `f` at least once for each partition, in the workers."""

    def visit(elements: Iterator[T]) -> None:
        outcome = f(elements)
        # A generator does nothing until it is read.
        if isinstance(outcome, Iterator):
            length(outcome)

    length(summaries(self, visit, Scope.PARTITION))


def _reduce(rdd: RDD[T], function: Callable[[T, T], T], complaint: str) -> T:
    def reduce_if_any(elements: Iterator[T]) -> list[T]:
        return [functools.reduce(function, elements, start) for start in islice(elements, 1)]

    for total in reduce_if_any(chain.from_iterable(summaries(rdd, reduce_if_any))):
        return total
    raise ValueError(complaint)


def reduce(self: RDD[T], f: Callable[[T, T], T]) -> T:
    """Merge all the elements, in their order, with an associative function."""
    return _reduce(self, f, "Can not reduce() empty RDD")


def _check_depth(depth: int) -> None:
    if depth < 1:
        raise ValueError(f"Depth cannot be smaller than 1 but got {depth}.")


def treeReduce(self: RDD[T], f: Callable[[T, T], T], depth: int = 2) -> T:
    """reduce(). The driver holds one partial result at a time, so no depth needs a tree."""
    _check_depth(depth)
    return _reduce(self, f, "Cannot reduce empty RDD.")


def reduceByKeyLocally(self: RDD[tuple[K, V]], func: Callable[[V, V], V]) -> dict[K, V]:
    """Return the result of reduceByKey() as a dict."""
    return collectAsMap(self.reduceByKey(func))


def _fold_partitions(rdd: RDD[T], zero: U, function: Callable[[U, T], U]) -> Iterator[U]:
    # Each task unpickles a zero of its own.
    return summaries(
        rdd, lambda elements: functools.reduce(function, elements, zero), Scope.PARTITION
    )


def aggregate(
    self: RDD[T], zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]
) -> U:
    """Fold each partition into the zero with `seqOp`, and the results into it with `combOp`."""
    totals = _fold_partitions(self, zeroValue, seqOp)
    return functools.reduce(combOp, totals, copy.deepcopy(zeroValue))


def treeAggregate(
    self: RDD[T],
    zeroValue: U,
    seqOp: Callable[[U, T], U],
    combOp: Callable[[U, U], U],
    depth: int = 2,
) -> U:
    """aggregate(), except that only the partitions start from the zero."""
    _check_depth(depth)
    return functools.reduce(combOp, _fold_partitions(self, zeroValue, seqOp))


def fold(self: RDD[T], zeroValue: T, op: Callable[[T, T], T]) -> T:
    """aggregate() with one function for both purposes."""
    return aggregate(self, zeroValue, op, op)


def sum(self: RDD[T]) -> T:
    """Add up the elements."""
    elements: RDD[Any] = self
    return builtins.sum(summaries(elements, builtins.sum))  # type: ignore[return-value]


def min(self: RDD[T], key: Callable[[T], Any] | None = None) -> T:
    """Return the least element."""
    return reduce(self, functools.partial(builtins.min, key=key))


def max(self: RDD[T], key: Callable[[T], Any] | None = None) -> T:
    """Return the greatest element."""
    return reduce(self, functools.partial(builtins.max, key=key))


def _save(rdd: RDD[Any], path: StrPath, sink: Sink, suffix: str | None) -> None:
    destination = local_path(path)
    dataset = rdd._plan.write(sink, exact=True)
    os.makedirs(os.path.dirname(os.path.abspath(destination)), exist_ok=True)
    with rdd._plan.engine.action():
        dataset.save(os.fsencode(destination), suffix)


def saveAsTextFile(self: RDD[T], path: StrPath, compressionCodecClass: str | None = None) -> None:
    """Write a new directory with a file for each partition and a line for each element."""
    suffix = ""
    if compressionCodecClass is not None:
        codec = compressionCodecClass.rpartition(".")[2]
        if codec not in CODEC_SUFFIXES:
            raise UnsupportedError(f"cannot write with {codec}; use {' or '.join(CODEC_SUFFIXES)}")
        suffix = CODEC_SUFFIXES[codec]
    _save(self, path, Sink("lines"), suffix)


def saveAsPickleFile(self: RDD[T], path: StrPath, batchSize: int = 10) -> None:
    """Write a new file for SparkContext.pickleFile(). It is in blocks, whatever `batchSize`."""
    _save(self, path, Sink("values"), None)
