"""The RDD class. Its shuffles, actions, statistics and samples have modules of their own."""

from __future__ import annotations

import functools
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

from . import _actions, _numeric, _pairs, _sampling, _steps
from ._pairs import portable_hash
from ._plan import Plan, Reading
from ._steps import Scope, Step
from .errors import needs_jvm
from .storagelevel import StorageLevel

if TYPE_CHECKING:
    from .context import SparkContext

__all__ = ["RDD", "portable_hash"]

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")


class RDD(Generic[T_co]):
    """An immutable sequence of elements, divided into partitions. Only an action computes it."""

    def __init__(self, context: SparkContext, plan: Plan) -> None:
        self.ctx = context
        self.is_checkpointed = False
        self._plan = plan
        self._uncached: Plan | None = None
        self._level = StorageLevel.NONE
        self._id = next(context._rdd_ids)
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

    # Element by element. Whether keys are preserved is worked out, not taken on trust.

    def map(self, f: Callable[[T_co], U], preservesPartitioning: bool = False) -> RDD[U]:
        """Replace each element with what `f` makes of it."""
        return self._then(_steps.map_each, f)

    def flatMap(
        self, f: Callable[[T_co], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """Replace each element with all that `f` makes of it."""
        return self._then(_steps.flat_map, f)

    def filter(self, f: Callable[[T_co], object]) -> RDD[T_co]:
        """Keep the elements for which `f` is true."""
        return self._then(_steps.keep_if, f, keeps_keys=True)

    def keyBy(self, f: Callable[[T_co], K]) -> RDD[tuple[K, T_co]]:
        """Pair each element with the key that `f` makes of it."""
        return self._then(_steps.key_by, f)

    def keys(self: RDD[tuple[K, V]]) -> RDD[K]:
        """Keep the first of each pair."""
        return self.map(itemgetter(0))

    def values(self: RDD[tuple[K, V]]) -> RDD[V]:
        """Keep the second of each pair."""
        return self.map(itemgetter(1))

    def mapValues(self: RDD[tuple[K, V]], f: Callable[[V], U]) -> RDD[tuple[K, U]]:
        """map() for the values of pairs, which stay partitioned."""
        return self._then(_steps.map_values, f, keeps_keys=True)

    def flatMapValues(self: RDD[tuple[K, V]], f: Callable[[V], Iterable[U]]) -> RDD[tuple[K, U]]:
        """flatMap() for the values of pairs, which stay partitioned."""
        return self._then(_steps.flat_map_values, f, keeps_keys=True)

    # Partition by partition

    def mapPartitions(
        self, f: Callable[[Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """Replace each partition with what `f` makes of an iterator over it."""
        return self._then(_steps.map_all, f, Scope.PARTITION)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """mapPartitions(), with the partition's number as well."""
        return self._then(_steps.map_all_with_index, f, Scope.PARTITION)

    def mapPartitionsWithSplit(
        self, f: Callable[[int, Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """The former name of mapPartitionsWithIndex()."""
        warnings.warn("use mapPartitionsWithIndex instead", FutureWarning, stacklevel=2)
        return self.mapPartitionsWithIndex(f)

    def glom(self) -> RDD[list[T_co]]:
        """Make a list of each partition."""
        return self._then(_steps.summarize, list, Scope.PARTITION)

    def pipe(
        self, command: str, env: dict[str, str] | None = None, checkCode: bool = False
    ) -> RDD[str]:
        """Pass each partition through a command, as lines. It gets no shell, and only `env`."""
        from ._pipe import pipe_through

        return self.mapPartitions(functools.partial(pipe_through, command, env or {}, checkCode))

    def zipWithIndex(self) -> RDD[tuple[T_co, int]]:
        """Pair each element with its position. With several partitions, this runs a job."""
        starts = [0]
        if self.getNumPartitions() > 1:
            starts += itertools.accumulate(
                _actions.summaries(self, _actions.length, Scope.PARTITION)
            )
        return self.mapPartitionsWithIndex(
            lambda index, elements: zip(elements, itertools.count(starts[index]))
        )

    def zipWithUniqueId(self) -> RDD[tuple[T_co, int]]:
        """Pair each element with a number that no other has, without running a job."""
        stride = self.getNumPartitions()
        return self.mapPartitionsWithIndex(
            lambda index, elements: zip(elements, itertools.count(index, stride))
        )

    def getNumPartitions(self) -> int:
        """Return the number of partitions."""
        return self._plan.partitions

    def repartition(self, numPartitions: int) -> RDD[T_co]:
        """Cut the elements, in their order, into partitions of about equal size."""
        count = self.ctx._check_partitions(numPartitions)
        with self._plan.engine.lock:
            dataset = self._plan.encoded().split(count)
        return self._with(
            self._plan.derive(
                "CoalescedRDD", Reading.VALUES, dataset, count, task_per_partition=count > 1
            )
        )

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> RDD[T_co]:
        """repartition(), but without `shuffle` never into more partitions."""
        if not shuffle and self.ctx._check_partitions(numPartitions) >= self.getNumPartitions():
            return self._with(self._plan)
        return self.repartition(numPartitions)

    # Two RDDs

    def union(self, other: RDD[U]) -> RDD[T_co | U]:
        """The partitions of this RDD, then those of the other."""
        count = self.getNumPartitions() + other.getNumPartitions()
        with self._plan.engine.lock:
            dataset = self._plan.encoded().union(other._plan.encoded())
        return self._with(self._plan.derive("UnionRDD", Reading.VALUES, dataset, count))

    def __add__(self, other: RDD[U]) -> RDD[T_co | U]:
        if not isinstance(other, RDD):
            return NotImplemented
        return self.union(other)

    def _paired(self, other: RDD[U], name: str, reading: Reading) -> RDD[tuple[T_co, U]]:
        left, right = self._plan.encoded(), other._plan.encoded()
        with self._plan.engine.lock:
            stored = right.cache()
        return self._with(
            self._plan.derive(name, reading, left, self.getNumPartitions(), other=stored)
        )

    def cartesian(self, other: RDD[U]) -> RDD[tuple[T_co, U]]:
        """Pair each element with every element of the other RDD."""
        return self._paired(other, "CartesianRDD", Reading.CROSSED)

    def zip(self, other: RDD[U]) -> RDD[tuple[T_co, U]]:
        """Pair elements by position. Both RDDs need as many partitions, of the same sizes."""
        if self.getNumPartitions() != other.getNumPartitions():
            raise ValueError("Can only zip with RDD which has the same number of partitions")
        return self._paired(other, "ZippedPartitionsRDD", Reading.ZIPPED)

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
    def context(self) -> SparkContext:
        return self.ctx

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

    partitionBy = _pairs.partitionBy
    combineByKey = _pairs.combineByKey
    reduceByKey = _pairs.reduceByKey
    aggregateByKey = _pairs.aggregateByKey
    foldByKey = _pairs.foldByKey
    groupByKey = _pairs.groupByKey
    groupBy = _pairs.groupBy
    distinct = _pairs.distinct
    intersection = _pairs.intersection
    subtractByKey = _pairs.subtractByKey
    subtract = _pairs.subtract
    join = _pairs.join
    leftOuterJoin = _pairs.leftOuterJoin
    rightOuterJoin = _pairs.rightOuterJoin
    fullOuterJoin = _pairs.fullOuterJoin
    cogroup = _pairs.cogroup
    groupWith = _pairs.groupWith
    sortBy = _pairs.sortBy
    sortByKey = _pairs.sortByKey
    repartitionAndSortWithinPartitions = _pairs.repartitionAndSortWithinPartitions

    sample = _sampling.sample
    sampleByKey = _sampling.sampleByKey
    randomSplit = _sampling.randomSplit
    takeSample = _sampling.takeSample

    collect = _actions.collect
    toLocalIterator = _actions.toLocalIterator
    collectAsMap = _actions.collectAsMap
    count = _actions.count
    countByValue = _actions.countByValue
    countByKey = _actions.countByKey
    take = _actions.take
    first = _actions.first
    isEmpty = _actions.isEmpty
    takeOrdered = _actions.takeOrdered
    top = _actions.top
    lookup = _actions.lookup
    foreach = _actions.foreach
    foreachPartition = _actions.foreachPartition
    reduce = _actions.reduce
    treeReduce = _actions.treeReduce
    reduceByKeyLocally = _actions.reduceByKeyLocally
    aggregate = _actions.aggregate
    treeAggregate = _actions.treeAggregate
    fold = _actions.fold
    sum = _actions.sum
    min = _actions.min
    max = _actions.max
    saveAsTextFile = _actions.saveAsTextFile
    saveAsPickleFile = _actions.saveAsPickleFile

    stats = _numeric.stats
    mean = _numeric.mean
    variance = _numeric.variance
    stdev = _numeric.stdev
    sampleVariance = _numeric.sampleVariance
    sampleStdev = _numeric.sampleStdev
    histogram = _numeric.histogram
    countApprox = _numeric.countApprox
    sumApprox = _numeric.sumApprox
    meanApprox = _numeric.meanApprox
    countApproxDistinct = _numeric.countApproxDistinct

    barrier = needs_jvm("RDD.barrier")
    collectWithJobGroup = needs_jvm("RDD.collectWithJobGroup")
    getResourceProfile = needs_jvm("RDD.getResourceProfile")
    withResources = needs_jvm("RDD.withResources")
    toDF = needs_jvm("RDD.toDF")
    saveAsSequenceFile = needs_jvm("RDD.saveAsSequenceFile")
    saveAsHadoopFile = needs_jvm("RDD.saveAsHadoopFile")
    saveAsHadoopDataset = needs_jvm("RDD.saveAsHadoopDataset")
    saveAsNewAPIHadoopFile = needs_jvm("RDD.saveAsNewAPIHadoopFile")
    saveAsNewAPIHadoopDataset = needs_jvm("RDD.saveAsNewAPIHadoopDataset")
