"""The RDD class: PySpark's names, signatures and types for the functions in _plans/."""

from __future__ import annotations

import copy
import functools
import heapq
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

from ._plans import actions, numeric, pairs, partitions, sampling, sorting
from ._plans.numeric import BoundedFloat
from ._plans.paths import StrPath
from ._plans.plan import PartitionFunction, Plan, Reading, check_partitions
from ._shared import steps
from ._shared.codec import portable_hash
from ._shared.steps import Scope, Step
from .errors import needs_jvm
from .resultiterable import ResultIterable
from .statcounter import StatCounter
from .storagelevel import StorageLevel

__all__ = ["RDD", "Partitioner", "portable_hash"]

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")


LEAST_RELATIVE_DEVIATION = 0.000017


class Partitioner(NamedTuple):
    """How the keys of an RDD were placed. Called with a key, it returns that key's partition."""

    numPartitions: int
    partitionFunc: PartitionFunction

    def __call__(self, k: Any) -> int:
        return self.partitionFunc(k) % self.numPartitions


def _check_depth(depth: int) -> None:
    if depth < 1:
        raise ValueError(f"Depth cannot be smaller than 1 but got {depth}.")


class RDD(Generic[T_co]):
    """An immutable sequence of elements, divided into partitions. Only an action computes it."""

    def __init__(self, context: Any, plan: Plan) -> None:
        # The SparkContext. Its module imports this one, so its type cannot be named here.
        self.ctx = context
        self.is_checkpointed = False
        self._plan = plan
        self._uncached: Plan | None = None
        self._level = StorageLevel.NONE
        self._id: int = next(context._rdd_ids)
        self._name: str | None = None
        self._checkpoint_is_local = False
        self._actions_before_checkpoint = 0

    def _with(self, plan: Plan) -> RDD[Any]:
        return RDD(self.ctx, plan)

    def _then(self, *step: Any, **details: Any) -> RDD[Any]:
        return self._with(self._plan.then(Step(*step, **details)))

    def __reduce__(self) -> NoReturn:
        raise RuntimeError(
            "an RDD cannot be used inside a function that the workers run; "
            "join with it, or collect() it and pass the result"
        )

    def __repr__(self) -> str:
        title = f"{self._name} " if self._name else ""
        return f"{title}{self._plan.lineage[0].partition(':')[0]}[{self._id}]"

    # Element by element. A claim to preserve partitioning never spares a shuffle, as it may be false.

    def map(self, f: Callable[[T_co], U], preservesPartitioning: bool = False) -> RDD[U]:
        """Replace each element with what `f` makes of it."""
        return self._then(steps.map_each, f, claims_keys=preservesPartitioning)

    def flatMap(
        self, f: Callable[[T_co], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """Replace each element with all that `f` makes of it."""
        return self._then(steps.flat_map, f, claims_keys=preservesPartitioning)

    def filter(self, f: Callable[[T_co], object]) -> RDD[T_co]:
        """Keep the elements for which `f` is true."""
        return self._with(self._plan.filter(f))

    def keyBy(self, f: Callable[[T_co], K]) -> RDD[tuple[K, T_co]]:
        """Pair each element with the key that `f` makes of it."""
        return self._with(self._plan.key_by(f))

    def keys(self: RDD[tuple[K, V]]) -> RDD[K]:
        """Keep the first of each pair."""
        return self._with(self._plan.keys())

    def values(self: RDD[tuple[K, V]]) -> RDD[V]:
        """Keep the second of each pair."""
        return self._with(self._plan.values())

    def mapValues(self: RDD[tuple[K, V]], f: Callable[[V], U]) -> RDD[tuple[K, U]]:
        """map() for the values of pairs, which stay partitioned."""
        return self._with(self._plan.map_values(f))

    def flatMapValues(self: RDD[tuple[K, V]], f: Callable[[V], Iterable[U]]) -> RDD[tuple[K, U]]:
        """flatMap() for the values of pairs, which stay partitioned."""
        return self._then(steps.flat_map_values, f, keeps_keys=True)

    # Partition by partition

    def mapPartitions(
        self, f: Callable[[Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """Replace each partition with what `f` makes of an iterator over it."""
        return self._then(steps.map_all, f, Scope.PARTITION, claims_keys=preservesPartitioning)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """mapPartitions(), with the partition's number as well."""
        return self._then(
            steps.map_all_with_index, f, Scope.PARTITION, claims_keys=preservesPartitioning
        )

    def mapPartitionsWithSplit(
        self, f: Callable[[int, Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """The former name of mapPartitionsWithIndex()."""
        warnings.warn("use mapPartitionsWithIndex instead", FutureWarning, stacklevel=2)
        return self.mapPartitionsWithIndex(f, preservesPartitioning)

    def glom(self) -> RDD[list[T_co]]:
        """Make a list of each partition."""
        return self._then(steps.summarize, list, Scope.PARTITION)

    def pipe(
        self, command: str, env: dict[str, str] | None = None, checkCode: bool = False
    ) -> RDD[str]:
        """Pass each partition through a command, as lines. It gets no shell, and only `env`."""
        from ._worker.pipe import pipe_through

        return self.mapPartitions(functools.partial(pipe_through, command, env or {}, checkCode))

    def zipWithIndex(self) -> RDD[tuple[T_co, int]]:
        """Pair each element with its position. With several partitions, this runs a job."""
        return self._with(partitions.with_positions(self._plan))

    def zipWithUniqueId(self) -> RDD[tuple[T_co, int]]:
        """Pair each element with a number that no other has, without running a job."""
        return self._with(partitions.with_unique_numbers(self._plan))

    def getNumPartitions(self) -> int:
        """Return the number of partitions."""
        return self._plan.partitions

    def repartition(self, numPartitions: int) -> RDD[T_co]:
        """Deal the elements out to partitions of about equal size, which mixes them."""
        return self._with(partitions.dealt(self._plan, check_partitions(numPartitions)))

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> RDD[T_co]:
        """Put the elements, in their order, into fewer partitions; or else repartition()."""
        if shuffle:
            return self.repartition(numPartitions)
        if check_partitions(numPartitions) >= self.getNumPartitions():
            return self._with(self._plan)
        return self._with(partitions.coalesced(self._plan, numPartitions))

    # Two RDDs

    def union(self, other: RDD[U]) -> RDD[T_co | U]:
        """The partitions of this RDD, then those of the other."""
        return self._with(partitions.union([self._plan, other._plan]))

    def __add__(self, other: RDD[U]) -> RDD[T_co | U]:
        if not isinstance(other, RDD):
            return NotImplemented
        return self.union(other)

    def cartesian(self, other: RDD[U]) -> RDD[tuple[T_co, U]]:
        """Pair each element with every element of the other RDD."""
        return self._with(partitions.crossed(self._plan, other._plan))

    def zip(self, other: RDD[U]) -> RDD[tuple[T_co, U]]:
        """Pair elements by position. Both RDDs need as many partitions, of the same sizes."""
        return self._with(partitions.zipped(self._plan, other._plan))

    # Keeping an RDD

    def _keep(self) -> None:
        if self._uncached is None:
            self._uncached, self._plan = self._plan, self._plan.cached()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> RDD[T_co]:
        """Keep the elements once they have been computed."""
        if self.is_cached and storageLevel != self._level:
            raise ValueError("cannot change the storage level of an RDD; unpersist() it first")
        if storageLevel != StorageLevel.NONE:
            self._keep()
        self._level = storageLevel
        return self

    def cache(self) -> RDD[T_co]:
        """persist() at the default level."""
        return self.persist()

    def unpersist(self, blocking: bool = False) -> RDD[T_co]:
        """Let go of the kept elements. They leave the disk once no other RDD is to read them."""
        if self._uncached is not None and not self.is_checkpointed:
            self._plan, self._uncached = self._uncached, None
        self._level = StorageLevel.NONE
        return self

    @property
    def is_cached(self) -> bool:
        return self._level != StorageLevel.NONE

    def getStorageLevel(self) -> StorageLevel:
        """Return the level that persist() was given."""
        return self._level

    def checkpoint(self) -> None:
        """Keep the elements for as long as this RDD lives, in the work directory."""
        self._keep()
        self.is_checkpointed = True
        self._actions_before_checkpoint = self._plan.engine.actions

    def localCheckpoint(self) -> None:
        """The same as checkpoint()."""
        self.checkpoint()
        self._checkpoint_is_local = True

    def isCheckpointed(self) -> bool:
        """Tell whether an action has run since checkpoint()."""
        return self.is_checkpointed and self._plan.engine.actions > self._actions_before_checkpoint

    def isLocallyCheckpointed(self) -> bool:
        """Tell whether localCheckpoint() was called."""
        return self._checkpoint_is_local

    def getCheckpointFile(self) -> str | None:
        """Return the directory that holds the checkpoint, once there is one."""
        is_stored = self.isCheckpointed() and not self._checkpoint_is_local
        return self._plan.engine.open() if is_stored else None

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Let the shuffles behind a kept RDD leave the disk. Others leave it by themselves."""
        if self._uncached is not None:
            self._uncached = self._plan

    # About an RDD

    @property
    def context(self) -> Any:
        return self.ctx

    @property
    def partitioner(self) -> Partitioner | None:
        placement = self._plan.placement
        return None if placement is None else Partitioner(self.getNumPartitions(), placement)

    def id(self) -> int:
        """Return a number that no other RDD of this context has."""
        return self._id

    def name(self) -> str | None:
        """Return what setName() was given."""
        return self._name

    def setName(self, name: str) -> RDD[T_co]:
        """Give the RDD a name."""
        self._name = name
        return self

    def toDebugString(self) -> bytes:
        """Describe the RDD, and then what it was made from."""
        return (f"({self.getNumPartitions()}) " + "\n |  ".join(self._plan.lineage)).encode()

    # Bringing equal keys together

    def partitionBy(
        self: RDD[tuple[K, V]],
        numPartitions: int | None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, V]]:
        """Send each pair to the partition that its key chooses."""
        return self._with(pairs.shuffled(self._plan, Reading.PAIRS, numPartitions, partitionFunc))

    def combineByKey(
        self: RDD[tuple[K, V]],
        createCombiner: Callable[[V], U],
        mergeValue: Callable[[U, V], U],
        mergeCombiners: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, U]]:
        """Make a total of each key's values. The functions may change their first argument."""
        functions = createCombiner, mergeValue, mergeCombiners
        return self._with(pairs.combined(self._plan, *functions, numPartitions, partitionFunc))

    def reduceByKey(
        self: RDD[tuple[K, V]],
        func: Callable[[V, V], V],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, V]]:
        """Merge each key's values, in their order, with an associative function."""
        return self.combineByKey(pairs.identity, func, func, numPartitions, partitionFunc)

    def aggregateByKey(
        self: RDD[tuple[K, V]],
        zeroValue: U,
        seqFunc: Callable[[U, V], U],
        combFunc: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, U]]:
        """Fold each key's values into copies of a neutral value, and merge those."""
        create = pairs.starting_from(zeroValue, seqFunc)
        return self.combineByKey(create, seqFunc, combFunc, numPartitions, partitionFunc)

    def foldByKey(
        self: RDD[tuple[K, V]],
        zeroValue: V,
        func: Callable[[V, V], V],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, V]]:
        """aggregateByKey() with one function for both purposes."""
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def groupByKey(
        self: RDD[tuple[K, V]],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, ResultIterable[V]]]:
        """Pair each key with all its values, in their order. They may exceed memory."""
        return self._with(pairs.shuffled(self._plan, Reading.GROUPS, numPartitions, partitionFunc))

    def groupBy(
        self,
        f: Callable[[T_co], K],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, ResultIterable[T_co]]]:
        """Group the elements by what `f` makes of them."""
        keyed = self._plan.key_by(f)
        return self._with(pairs.shuffled(keyed, Reading.GROUPS, numPartitions, partitionFunc))

    def distinct(self, numPartitions: int | None = None) -> RDD[T_co]:
        """Keep the first of each set of equal elements."""
        return self._with(pairs.distinct(self._plan, numPartitions))

    def intersection(self, other: RDD[T_co]) -> RDD[T_co]:
        """Keep one of each element that both RDDs have."""
        return self._with(pairs.intersection(self._plan, other._plan))

    def subtractByKey(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, Any]], numPartitions: int | None = None
    ) -> RDD[tuple[K, V]]:
        """Keep the pairs whose keys the other RDD lacks."""
        return self._with(pairs.without_keys_of(self._plan, other._plan, numPartitions))

    def subtract(self, other: RDD[T_co], numPartitions: int | None = None) -> RDD[T_co]:
        """Keep the elements that the other RDD lacks."""
        return self._with(pairs.difference(self._plan, other._plan, numPartitions))

    def _cogrouped(self, other: RDD[Any], reading: Reading, count: int | None) -> RDD[Any]:
        return self._with(pairs.cogrouped(self._plan, other._plan, reading, count))

    def join(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V, U]]]:
        """Pair each value with each of the other RDD's that has the same key."""
        return self._cogrouped(other, Reading.INNER_JOIN, numPartitions)

    def leftOuterJoin(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V, U | None]]]:
        """join(), with None for a key that the other RDD lacks."""
        return self._cogrouped(other, Reading.LEFT_JOIN, numPartitions)

    def rightOuterJoin(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V | None, U]]]:
        """join(), with None for a key that this RDD lacks."""
        return self._cogrouped(other, Reading.RIGHT_JOIN, numPartitions)

    def fullOuterJoin(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V | None, U | None]]]:
        """join(), with None for a key that either RDD lacks."""
        return self._cogrouped(other, Reading.FULL_JOIN, numPartitions)

    def cogroup(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[ResultIterable[V], ResultIterable[U]]]]:
        """Pair each key of either RDD with its values in both."""
        return self._cogrouped(other, Reading.COGROUPS, numPartitions)

    def groupWith(
        self: RDD[tuple[K, Any]], other: RDD[tuple[K, Any]], *others: RDD[tuple[K, Any]]
    ) -> RDD[tuple[K, tuple[ResultIterable[Any], ...]]]:
        """cogroup() for any number of RDDs."""
        return self._with(pairs.grouped_together([rdd._plan for rdd in (self, other, *others)]))

    # Sorting

    def sortBy(
        self,
        keyfunc: Callable[[T_co], Any],
        ascending: bool = True,
        numPartitions: int | None = None,
    ) -> RDD[T_co]:
        """Sort the elements by what `keyfunc` makes of them. Ties keep their order.

        This computes the first element at once, to see what kind of key it has.
        """
        return self._with(sorting.sorted_by(self._plan, keyfunc, ascending, numPartitions))

    def sortByKey(
        self: RDD[tuple[K, V]],
        ascending: bool = True,
        numPartitions: int | None = None,
        keyfunc: Callable[[K], Any] = pairs.identity,
    ) -> RDD[tuple[K, V]]:
        """Sort the pairs by their keys, or by what `keyfunc` makes of those."""
        return self.sortBy(sorting.of_key(keyfunc), ascending, numPartitions)

    def repartitionAndSortWithinPartitions(
        self: RDD[tuple[K, V]],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
        ascending: bool = True,
        keyfunc: Callable[[K], Any] = pairs.identity,
    ) -> RDD[tuple[K, V]]:
        """partitionBy(), with each partition as sortByKey() would leave it."""
        return self._with(
            sorting.sorted_within_partitions(
                self._plan, keyfunc, ascending, numPartitions, partitionFunc
            )
        )

    # Samples

    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T_co]:
        """Keep each element `fraction` times on average."""
        return self._with(sampling.sample(self._plan, withReplacement, fraction, seed))

    def sampleByKey(
        self: RDD[tuple[K, V]],
        withReplacement: bool,
        fractions: Mapping[K, float],
        seed: int | None = None,
    ) -> RDD[tuple[K, V]]:
        """sample() with a fraction for each key."""
        return self._with(sampling.sample_by_key(self._plan, withReplacement, fractions, seed))

    def randomSplit(self, weights: Iterable[float], seed: int | None = None) -> list[RDD[T_co]]:
        """Deal the elements out to an RDD for each weight."""
        return [self._with(plan) for plan in sampling.random_split(self._plan, weights, seed)]

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[T_co]:
        """Return `num` elements in random order; without replacement, at most all of them."""
        return sampling.take_sample(self._plan, withReplacement, num, seed)

    # Actions that return elements

    def collect(self) -> list[T_co]:
        """Return all the elements."""
        return list(self._plan.results())

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[T_co]:
        """Iterate over the elements, with only a few in memory at a time."""
        return self._plan.results()

    def collectAsMap(self: RDD[tuple[K, V]]) -> dict[K, V]:
        """Return the pairs as a dict. A key's last value counts."""
        return dict(self._plan.results())

    def take(self, num: int) -> list[T_co]:
        """Return the first elements, and compute few others."""
        return actions.take(self._plan, num)

    def first(self) -> T_co:
        """Return the first element."""
        found = self.take(1)
        if found:
            return found[0]
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        """Tell whether there is no element."""
        return not actions.take(self._plan.map(lambda element: None), 1)

    def takeOrdered(self, num: int, key: Callable[[T_co], Any] | None = None) -> list[T_co]:
        """Return the least elements, in ascending order."""
        if num < 0:
            raise ValueError("top N cannot be negative.")
        return actions.extremes(self._plan, functools.partial(heapq.nsmallest, num, key=key))

    def top(self, num: int, key: Callable[[T_co], Any] | None = None) -> list[T_co]:
        """Return the greatest elements, in descending order."""
        return actions.extremes(self._plan, functools.partial(heapq.nlargest, num, key=key))

    def lookup(self: RDD[tuple[K, V]], key: K) -> list[V]:
        """Return the values of one key."""
        return self.filter(lambda pair: pair[0] == key).values().collect()

    # Actions that count and merge

    def count(self) -> int:
        """Return the number of elements."""
        return actions.count(self._plan)

    def countByValue(self) -> dict[T_co, int]:
        """Return how often each element occurs."""
        return actions.count_by_value(self._plan)

    def countByKey(self: RDD[tuple[K, V]]) -> dict[K, int]:
        """Return how often each key occurs."""
        return self.keys().countByValue()

    def reduce(self, f: Callable[[T_co, T_co], T_co]) -> T_co:
        """Merge all the elements, in their order, with an associative function."""
        return actions.reduce(self._plan, f)

    def treeReduce(self, f: Callable[[T_co, T_co], T_co], depth: int = 2) -> T_co:
        """reduce(). The driver holds one partial result at a time, so no depth needs a tree."""
        _check_depth(depth)
        return actions.reduce(self._plan, f, "Cannot reduce empty RDD.")

    def reduceByKeyLocally(self: RDD[tuple[K, V]], func: Callable[[V, V], V]) -> dict[K, V]:
        """Return the result of reduceByKey() as a dict."""
        return self.reduceByKey(func).collectAsMap()

    def aggregate(
        self, zeroValue: U, seqOp: Callable[[U, T_co], U], combOp: Callable[[U, U], U]
    ) -> U:
        """Fold each partition into the zero with `seqOp`, and the results into it with `combOp`."""
        totals = actions.fold_partitions(self._plan, zeroValue, seqOp)
        return functools.reduce(combOp, totals, copy.deepcopy(zeroValue))

    def treeAggregate(
        self,
        zeroValue: U,
        seqOp: Callable[[U, T_co], U],
        combOp: Callable[[U, U], U],
        depth: int = 2,
    ) -> U:
        """aggregate(), except that only the partitions start from the zero."""
        _check_depth(depth)
        return functools.reduce(combOp, actions.fold_partitions(self._plan, zeroValue, seqOp))

    def fold(self: RDD[U], zeroValue: U, op: Callable[[U, U], U]) -> U:
        """aggregate() with one function for both purposes."""
        return self.aggregate(zeroValue, op, op)

    def sum(self) -> T_co:
        """Add up the elements."""
        total: T_co = actions.total(self._plan)
        return total

    def min(self, key: Callable[[T_co], Any] | None = None) -> T_co:
        """Return the least element."""
        least: T_co = actions.extreme(self._plan, min, key)
        return least

    def max(self, key: Callable[[T_co], Any] | None = None) -> T_co:
        """Return the greatest element."""
        greatest: T_co = actions.extreme(self._plan, max, key)
        return greatest

    # Actions that describe numbers. The approximate ones are exact.

    def stats(self) -> StatCounter:
        """Return the count, mean, spread and extremes."""
        return numeric.stats(self._plan)

    def mean(self) -> float:
        """Return the mean."""
        return self.stats().mean()

    def variance(self) -> float:
        """Return the variance of the elements as a population."""
        return self.stats().variance()

    def stdev(self) -> float:
        """Return the standard deviation of the elements as a population."""
        return self.stats().stdev()

    def sampleVariance(self) -> float:
        """Return the variance of the elements as a sample."""
        return self.stats().sampleVariance()

    def sampleStdev(self) -> float:
        """Return the standard deviation of the elements as a sample."""
        return self.stats().sampleStdev()

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        """Return the edges of the buckets and their counts. Only the last has its upper edge."""
        return numeric.histogram(self._plan, buckets)

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        """count(), however long it takes."""
        return self.count()

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        """sum(), however long it takes."""
        return BoundedFloat(actions.total(self._plan))

    def meanApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        """mean(), however long it takes."""
        return BoundedFloat(self.mean())

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        """Return the number of distinct elements, with no error at all."""
        if relativeSD < LEAST_RELATIVE_DEVIATION:
            raise ValueError(f"relativeSD should be greater than {LEAST_RELATIVE_DEVIATION:f}")
        return self.distinct().count()

    # Actions that are run for their effects

    def foreach(self, f: Callable[[T_co], object]) -> None:
        """Call `f` at least once for each element, in the workers and at every start."""
        actions.visit_each(self._plan, f)

    def foreachPartition(self, f: Callable[[Iterator[T_co]], object]) -> None:
        """Call `f` at least once for each partition, in the workers and at every start."""
        actions.visit_partitions(self._plan, f)

    def saveAsTextFile(self, path: StrPath, compressionCodecClass: str | None = None) -> None:
        """Write a new directory with a file for each partition and a line for each element."""
        actions.save_text(self._plan, path, compressionCodecClass)

    def saveAsPickleFile(self, path: StrPath, batchSize: int = 10) -> None:
        """Write a new file for SparkContext.pickleFile(), in blocks whatever `batchSize`."""
        actions.save_elements(self._plan, path)

    def toDF(self, schema: Any = None, sampleRatio: float | None = None) -> Any:
        """Make a DataFrame of these rows, as SparkSession.createDataFrame() does."""
        if self.ctx._session is None:
            raise RuntimeError("toDF() needs a SparkSession; make one first")
        return self.ctx._session.createDataFrame(self, schema, sampleRatio)

    barrier = needs_jvm("RDD.barrier")
    collectWithJobGroup = needs_jvm("RDD.collectWithJobGroup")
    getResourceProfile = needs_jvm("RDD.getResourceProfile")
    withResources = needs_jvm("RDD.withResources")
    saveAsSequenceFile = needs_jvm("RDD.saveAsSequenceFile")
    saveAsHadoopFile = needs_jvm("RDD.saveAsHadoopFile")
    saveAsHadoopDataset = needs_jvm("RDD.saveAsHadoopDataset")
    saveAsNewAPIHadoopFile = needs_jvm("RDD.saveAsNewAPIHadoopFile")
    saveAsNewAPIHadoopDataset = needs_jvm("RDD.saveAsNewAPIHadoopDataset")
