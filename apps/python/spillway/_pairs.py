"""The methods of RDD that bring equal keys together, or put keys in order."""

from __future__ import annotations

import bisect
import copy
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native, _steps
from ._objects import has_encoded_order
from ._plan import Plan, Reading, placed_by
from ._steps import Step
from ._task import PAIRS, Sink
from .resultiterable import ResultIterable

if TYPE_CHECKING:
    from .rdd import RDD

T = TypeVar("T")
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")

PartitionFunction = Callable[[Any], int]

# How many parts a sort by Python's own comparisons has. Each must fit in memory.
SPLITTERS = 4096


def portable_hash(key: object) -> int:
    """The default partition function: an int's own value, else a hash that no start changes."""
    return key if isinstance(key, int) else _native.partition_of(key, 2**32 - 1)


def _identity(value: T) -> T:
    return value


def _width(rdd: RDD[Any], asked: int | None) -> int:
    if asked is not None:
        return rdd.context._check_partitions(asked)
    if rdd.context._conf.contains("spark.default.parallelism"):
        return rdd.context.defaultParallelism
    return rdd.getNumPartitions()


def _joint_width(rdds: list[RDD[Any]], asked: int | None) -> int:
    """That of the widest input which is partitioned already, to spare it a shuffle."""
    widths = [rdd.getNumPartitions() for rdd in rdds if rdd._plan.hashed]
    if asked is None and widths:
        return max(widths)
    if asked is None and not rdds[0].context._conf.contains("spark.default.parallelism"):
        return sum(rdd.getNumPartitions() for rdd in rdds)
    return _width(rdds[0], asked)


def _shuffled(
    rdd: RDD[Any],
    reading: Reading,
    partitions: int | None,
    partition: PartitionFunction,
    sink: Sink = PAIRS,
    merge: _steps.Function | None = None,
) -> RDD[Any]:
    count = _width(rdd, partitions)
    hashed = partition is portable_hash
    keyed = rdd._plan.keyed(
        count, sink if hashed else sink._replace(place=placed_by(partition, count))
    )
    return rdd._with(
        rdd._plan.derive("ShuffledRDD", reading, keyed, count, hashed=hashed, merge=merge)
    )


def _cogrouped(left: RDD[Any], right: RDD[Any], reading: Reading, asked: int | None) -> RDD[Any]:
    count = _joint_width([left, right], asked)
    first, second = left._plan.keyed(count), right._plan.keyed(count)
    return left._with(
        left._plan.derive("CoGroupedRDD", reading, first, count, other=second, hashed=True)
    )


def partitionBy(
    self: RDD[tuple[K, V]],
    numPartitions: int | None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, V]]:
    """Send each pair to the partition that its key chooses."""
    return _shuffled(self, Reading.PAIRS, numPartitions, partitionFunc)


def combineByKey(
    self: RDD[tuple[K, V]],
    createCombiner: Callable[[V], U],
    mergeValue: Callable[[U, V], U],
    mergeCombiners: Callable[[U, U], U],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, U]]:
    """Make a total of each key's values. The functions may change their first argument."""
    create = None if createCombiner is _identity else createCombiner
    sink = Sink("pairs", create=create, merge=mergeValue)
    return _shuffled(self, Reading.COMBINED, numPartitions, partitionFunc, sink, mergeCombiners)


def reduceByKey(
    self: RDD[tuple[K, V]],
    func: Callable[[V, V], V],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, V]]:
    """Merge each key's values, in their order, with an associative function."""
    return combineByKey(self, _identity, func, func, numPartitions, partitionFunc)


def aggregateByKey(
    self: RDD[tuple[K, V]],
    zeroValue: U,
    seqFunc: Callable[[U, V], U],
    combFunc: Callable[[U, U], U],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, U]]:
    """Fold each key's values into copies of a neutral value, and merge those."""
    is_immutable = copy.deepcopy(zeroValue) is zeroValue

    def create(value: V) -> U:
        return seqFunc(zeroValue if is_immutable else copy.deepcopy(zeroValue), value)

    return combineByKey(self, create, seqFunc, combFunc, numPartitions, partitionFunc)


def foldByKey(
    self: RDD[tuple[K, V]],
    zeroValue: V,
    func: Callable[[V, V], V],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, V]]:
    """aggregateByKey() with one function for both purposes."""
    return aggregateByKey(self, zeroValue, func, func, numPartitions, partitionFunc)


def groupByKey(
    self: RDD[tuple[K, V]],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, ResultIterable[V]]]:
    """Pair each key with all its values, in their order. They may exceed memory."""
    return _shuffled(self, Reading.GROUPS, numPartitions, partitionFunc)


def groupBy(
    self: RDD[T],
    f: Callable[[T], K],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, ResultIterable[T]]]:
    """Group the elements by what `f` makes of them."""
    return groupByKey(self.keyBy(f), numPartitions, partitionFunc)


def _as_keys(rdd: RDD[T]) -> RDD[tuple[T, None]]:
    return rdd.map(lambda element: (element, None))


def _distinct_keys(rdd: RDD[T], partitions: int | None) -> RDD[tuple[T, None]]:
    return reduceByKey(_as_keys(rdd), lambda first, second: None, partitions)


def distinct(self: RDD[T], numPartitions: int | None = None) -> RDD[T]:
    """Keep the first of each set of equal elements."""
    return _distinct_keys(self, numPartitions).keys()


def intersection(self: RDD[T], other: RDD[T]) -> RDD[T]:
    """Keep one of each element that both RDDs have."""
    count = _joint_width([_as_keys(self), _as_keys(other)], None)
    return join(_distinct_keys(self, count), _distinct_keys(other, count)).keys()


def subtractByKey(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, Any]], numPartitions: int | None = None
) -> RDD[tuple[K, V]]:
    """Keep the pairs whose keys the other RDD lacks."""
    return _cogrouped(self, other.mapValues(lambda value: None), Reading.UNMATCHED, numPartitions)


def subtract(self: RDD[T], other: RDD[T], numPartitions: int | None = None) -> RDD[T]:
    """Keep the elements that the other RDD lacks."""
    return _cogrouped(_as_keys(self), _as_keys(other), Reading.UNMATCHED, numPartitions).keys()


def join(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V, U]]]:
    """Pair each value with each of the other RDD's that has the same key."""
    return _cogrouped(self, other, Reading.INNER_JOIN, numPartitions)


def leftOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V, U | None]]]:
    """join(), with None for a key that the other RDD lacks."""
    return _cogrouped(self, other, Reading.LEFT_JOIN, numPartitions)


def rightOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V | None, U]]]:
    """join(), with None for a key that this RDD lacks."""
    return _cogrouped(self, other, Reading.RIGHT_JOIN, numPartitions)


def fullOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V | None, U | None]]]:
    """join(), with None for a key that either RDD lacks."""
    return _cogrouped(self, other, Reading.FULL_JOIN, numPartitions)


def cogroup(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[ResultIterable[V], ResultIterable[U]]]]:
    """Pair each key of either RDD with its values in both."""
    return _cogrouped(self, other, Reading.COGROUPS, numPartitions)


class _ValuesFrom:
    """Those of a key's numbered values that have one number, without a copy of them."""

    def __init__(self, numbered: Iterable[tuple[int, Any]], number: int) -> None:
        self._numbered = numbered
        self._number = number

    def __iter__(self) -> Iterator[Any]:
        return (value for number, value in self._numbered if number == self._number)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def groupWith(
    self: RDD[tuple[K, Any]], other: RDD[tuple[K, Any]], *others: RDD[tuple[K, Any]]
) -> RDD[tuple[K, tuple[ResultIterable[Any], ...]]]:
    """cogroup() for any number of RDDs."""
    rdds = [self, other, *others]
    numbers = range(len(rdds))

    def numbered(number: int) -> RDD[tuple[K, tuple[int, Any]]]:
        return rdds[number].mapValues(lambda value: (number, value))

    def separate(values: Iterable[tuple[int, Any]]) -> tuple[ResultIterable[Any], ...]:
        return tuple(ResultIterable(_ValuesFrom(values, number)) for number in numbers)

    together = self.context.union([numbered(number) for number in numbers])
    return groupByKey(together, _joint_width(rdds, None)).mapValues(separate)


def _sorted(plan: Plan, key: _steps.Function, sink: Sink, partitions: int) -> _native.Dataset:
    with plan.engine.lock:
        return plan.then(Step(_steps.key_by, key)).write(sink).shuffle(partitions)


def _sorted_by_comparing(rdd: RDD[T], key: Callable[[T], Any], ascending: bool) -> RDD[T]:
    """For keys that only their own `<` can order. The engine sorts by rank among a sample."""
    splitters = sorted(rdd.takeSample(False, SPLITTERS, seed=0), key=key)

    def rank(element: T) -> int:
        below = bisect.bisect_left(splitters, key(element), key=key)
        return below if ascending else -below

    parts = groupBy(rdd, rank, 1).values()
    return parts.flatMap(lambda part: sorted(part, key=key, reverse=not ascending))


def sortBy(
    self: RDD[T],
    keyfunc: Callable[[T], Any],
    ascending: bool = True,
    numPartitions: int | None = None,
) -> RDD[T]:
    """Sort the elements by what `keyfunc` makes of them. Ties keep their order.

    This computes the first element at once, to see what kind of key it has.
    """
    count = _width(self, numPartitions)
    if not all(self.map(lambda element: has_encoded_order(keyfunc(element))).take(1)):
        return _sorted_by_comparing(self, keyfunc, ascending).repartition(count)
    dataset = _sorted(self._plan, keyfunc, Sink("sorted", descending=not ascending), 1)
    return self._with(
        self._plan.derive("SortedRDD", Reading.VALUES, dataset, count, unsplit=count > 1)
    )


def _of_key(function: Callable[[Any], T]) -> Callable[[Any], T]:
    if function is _identity:
        return itemgetter(0)
    return lambda pair: function(pair[0])


def sortByKey(
    self: RDD[tuple[K, V]],
    ascending: bool = True,
    numPartitions: int | None = None,
    keyfunc: Callable[[K], Any] = _identity,
) -> RDD[tuple[K, V]]:
    """Sort the pairs by their keys, or by what `keyfunc` makes of those."""
    return sortBy(self, _of_key(keyfunc), ascending, numPartitions)


def repartitionAndSortWithinPartitions(
    self: RDD[tuple[K, V]],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
    ascending: bool = True,
    keyfunc: Callable[[K], Any] = _identity,
) -> RDD[tuple[K, V]]:
    """partitionBy(), with each partition as sortByKey() would leave it."""
    count = _width(self, numPartitions)
    sink = Sink("sorted", _of_key(placed_by(partitionFunc, count)), descending=not ascending)
    dataset = _sorted(self._plan, _of_key(keyfunc), sink, count)
    return self._with(self._plan.derive("ShuffledRDD", Reading.VALUES, dataset, count))
