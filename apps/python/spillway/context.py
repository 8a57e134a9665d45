"""The SparkContext class: where a program's RDDs come from."""

from __future__ import annotations

import atexit
import builtins
import itertools
import os
import sys
import time
from _thread import RLock  # type: ignore[attr-defined]

from ._driver.start import start_job
from ._shared.deferred import TYPE_CHECKING, DeferredModule
from ._shared.secrets import JavaContext
from ._shared.stand_in import SPARK_VERSION
from .conf import Settings, SparkConf
from .errors import needs_jvm
from .files import SparkFiles

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, ClassVar, NoReturn, TypeVar

    from . import accumulators
    from . import broadcast as broadcasts
    from . import rdd as rdd_module
    from ._driver import engine
    from ._plans import actions, collection, inputs, paths, plan
    from ._plans import partitions as partitioning
    from ._plans.paths import StrPath
    from ._shared import values
    from .accumulators import Accumulator, AccumulatorParam
    from .broadcast import Broadcast
    from .rdd import RDD
    from .status import StatusTracker

    T = TypeVar("T")
    U = TypeVar("U")
else:
    accumulators = DeferredModule("accumulators")
    actions = DeferredModule("_plans.actions")
    broadcasts = DeferredModule("broadcast")
    collection = DeferredModule("_plans.collection")
    engine = DeferredModule("_driver.engine")
    inputs = DeferredModule("_plans.inputs")
    partitioning = DeferredModule("_plans.partitions")
    paths = DeferredModule("_plans.paths")
    plan = DeferredModule("_plans.plan")
    rdd_module = DeferredModule("rdd")
    values = DeferredModule("_shared.values")

LOG_LEVELS = ("ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF")


def _is_failing() -> bool:
    """Whether an exception is on its way up, as when stop() is called by `finally`."""
    error = sys.exc_info()[1]
    return error.code not in (None, 0) if isinstance(error, SystemExit) else error is not None


class SparkContext:
    """A job of the engine. Only one may be active at a time."""

    _active_spark_context: ClassVar[SparkContext | None] = None
    _lock: ClassVar[Any] = RLock()

    version = SPARK_VERSION
    uiWebUrl = None
    _jsc = JavaContext()

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Iterable[str] | None = None,
        environment: dict[str, str] | None = None,
        *,
        conf: SparkConf | None = None,
    ) -> None:
        self._conf = SparkConf().setAll(conf.getAll() if conf else ())
        given = {"spark.master": master, "spark.app.name": appName, "spark.home": sparkHome}
        self._conf.setAll(item for item in given.items() if item[1])
        self._conf.setExecutorEnv(pairs=(environment or {}).items())
        self._conf.setIfMissing("spark.master", "local[*]")
        self._conf.setIfMissing("spark.app.name", os.path.basename(sys.argv[0]) or "spillway")
        settings = Settings(self._conf)

        self.master = self._conf.get("spark.master", "")
        self.appName = self._conf.get("spark.app.name", "")
        self.environment = settings.executor_environment
        self.defaultMinPartitions = min(settings.parallelism, 2)
        self.startTime = int(time.time() * 1000)
        self.applicationId = f"local-{self.startTime}"
        self._rdd_ids = itertools.count()
        self._checkpoint_dir: str | None = None
        # The first SparkSession. Its module imports this one, so its type cannot be named here.
        self._session: Any = None
        self._process = os.getpid()
        with self._lock:
            if SparkContext._active_spark_context is not None:
                raise ValueError("Cannot run multiple SparkContexts at once; stop() the other one")
            job = start_job(settings)
            self.defaultParallelism = plan.check_partitions(settings.parallelism)
            self._engine = engine.Engine(job, settings)
            SparkContext._active_spark_context = self
        for path in filter(None, self._conf.get("spark.files", "").split(",")):
            self.addFile(path)
        listed = self._conf.get("spark.submit.pyFiles", "").split(",")
        for path in filter(None, [*listed, *(pyFiles or ())]):
            self.addPyFile(path)

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        """Return the active context, or else a new one."""
        with cls._lock:
            return cls._active_spark_context or cls(conf=conf)

    def stop(self) -> None:
        """End the job. Its work is removed, unless an exception is ending the script."""
        self._close(succeeded=not _is_failing())

    def _close(self, succeeded: bool) -> None:
        with self._lock:
            if SparkContext._active_spark_context is not self or os.getpid() != self._process:
                return
            SparkContext._active_spark_context = None
        SparkFiles._clear()
        self._engine.close(succeeded)

    def __enter__(self) -> SparkContext:  # noqa: PYI034
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def __reduce__(self) -> NoReturn:
        raise RuntimeError("a SparkContext cannot be used inside a function that the workers run")

    def _rdd(self, source: plan.Plan) -> RDD[Any]:
        return rdd_module.RDD(self, source)

    def _least_partitions(self, asked: int | None) -> int:
        return plan.check_partitions(asked or self.defaultMinPartitions)

    # Sources

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        """Make an RDD of a copy of a collection."""
        count = self.defaultParallelism if numSlices is None else plan.check_partitions(numSlices)
        if isinstance(c, builtins.range):
            return self._rdd(collection.from_range(self._engine, c, count))
        return self._rdd(collection.from_list(self._engine, list(c), count))

    def range(
        self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None
    ) -> RDD[int]:
        """Make an RDD of the numbers of Python's range()."""
        bounds = (0, start) if end is None else (start, end)
        return self.parallelize(builtins.range(*bounds, step), numSlices)

    def emptyRDD(self) -> RDD[Any]:
        """Make an RDD with no elements."""
        return self.range(0, numSlices=1)

    def union(self, rdds: Sequence[RDD[T]]) -> RDD[T]:
        """Put the partitions of these RDDs one after another."""
        if len(rdds) <= 1:
            return rdds[0] if rdds else self.emptyRDD()
        return self._rdd(partitioning.union([rdd._plan for rdd in rdds]))

    def textFile(
        self, name: StrPath, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[str]:
        """Read the lines of files, directories or globs, which commas separate."""
        lines = inputs.lines(self._engine, name, self._least_partitions(minPartitions))
        return self._rdd(lines if use_unicode else lines.map(str.encode))

    def wholeTextFiles(
        self, path: StrPath, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[tuple[str, str]]:
        """Read each file as a pair of its URI and its text."""
        least = self._least_partitions(minPartitions)
        return self._rdd(inputs.whole_texts(self._engine, path, least, use_unicode))

    def binaryFiles(
        self, path: StrPath, minPartitions: int | None = None
    ) -> RDD[tuple[str, bytes]]:
        """Read each file as a pair of its URI and its bytes."""
        least = self._least_partitions(minPartitions)
        return self._rdd(inputs.whole_bytes(self._engine, path, least))

    def binaryRecords(self, path: StrPath, recordLength: int) -> RDD[bytes]:
        """Read files that consist of records of one length."""
        if recordLength < 1:
            raise ValueError("recordLength must be at least 1")
        return self._rdd(inputs.fixed_records(self._engine, path, recordLength))

    def pickleFile(self, name: StrPath, minPartitions: int | None = None) -> RDD[Any]:
        """Read what RDD.saveAsPickleFile() wrote. Like any pickle, it must be trusted."""
        least = self._least_partitions(minPartitions)
        return self._rdd(inputs.saved_elements(self._engine, name, least))

    # Sharing

    def broadcast(self, value: T) -> Broadcast[T]:
        """Store a value once for all the functions that use it."""
        shared: Broadcast[T] = broadcasts.Broadcast(
            self._engine.store(values.dumps(value), unique=True), self._engine.identify(value)
        )
        shared._value = value
        return shared

    def accumulator(
        self, value: T, accum_param: AccumulatorParam[T] | None = None
    ) -> Accumulator[T]:
        """Make a variable that tasks can add to. Any but a number needs `accum_param`."""
        if accum_param is None:
            zero: Any = next(
                (kind() for kind in (int, float, complex) if isinstance(value, kind)), None
            )
            if zero is None:
                raise TypeError(f"No default accumulator param for type {type(value)}")
            accum_param = accumulators.AddingAccumulatorParam(zero)
        return self._engine.ledger.open(value, accum_param)

    def addFile(self, path: StrPath, recursive: bool = False) -> None:
        """Let SparkFiles find a file. All later functions count as depending on it."""
        absolute = os.path.abspath(paths.local_path(path))
        if os.path.isdir(absolute) and not recursive:
            raise IsADirectoryError(f"{absolute} is a directory; pass recursive=True")
        with self._engine.lock:
            self._engine.packer.depend_on(absolute)
        SparkFiles._add(absolute)

    def addPyFile(self, path: StrPath) -> None:
        """Make a .py file, or the modules in a .zip or .egg file, importable everywhere."""
        self.addFile(path)
        absolute = os.path.abspath(paths.local_path(path))
        folder = SparkFiles.getRootDirectory() if absolute.endswith(".py") else absolute
        if folder not in sys.path:
            sys.path.insert(1, folder)
        sys.path_importer_cache.pop(folder, None)

    @property
    def listFiles(self) -> list[str]:
        return [f"file:{path}" for path in SparkFiles._paths.values()]

    @property
    def listArchives(self) -> list[str]:
        """Empty, since addArchive() is refused."""
        return []

    @property
    def resources(self) -> dict[str, Any]:
        """Empty, as in Spark's local mode."""
        return {}

    # Control

    def runJob(
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterator[T]], Iterable[U]],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[U]:
        """Return all that the function makes of these partitions, or of every one."""
        return actions.of_partitions(rdd._plan, partitionFunc, partitions)

    def stats(self) -> dict[str, Any]:
        """Return the engine's figures so far, as --stats writes them. PySpark has no such method."""
        return self._engine.stats()

    def getConf(self) -> SparkConf:
        """Return a copy of the configuration."""
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        """Set a default for the contexts that are made later."""
        SparkConf._defaults[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        """Return such a default."""
        return SparkConf._defaults.get(key)

    def setLogLevel(self, logLevel: str) -> None:
        """ERROR, FATAL and OFF silence the notices and the progress bar."""
        if logLevel.upper() not in LOG_LEVELS:
            raise ValueError(f"the log level must be one of {', '.join(LOG_LEVELS)}")
        self._engine.listener.quiet = LOG_LEVELS.index(logLevel.upper()) > LOG_LEVELS.index("WARN")

    def setCheckpointDir(self, dirName: StrPath) -> None:
        """Note a directory for getCheckpointDir(). Checkpoints go to the work directory."""
        self._checkpoint_dir = os.fspath(dirName)

    def getCheckpointDir(self) -> str | None:
        """Return what setCheckpointDir() was given."""
        return self._checkpoint_dir

    def sparkUser(self) -> str:
        """Return the user's name."""
        import getpass

        return getpass.getuser()

    # Labels for the actions that the calling thread runs

    def statusTracker(self) -> StatusTracker:
        """Return what tells of the running and the recent actions."""
        return self._engine.tracker

    def setLocalProperty(self, key: str, value: str | None) -> None:
        """Set a property that TaskContext can read, or remove it with None."""
        if value is None:
            self._engine.thread.properties.pop(key, None)
        else:
            self._engine.thread.properties[key] = value

    def getLocalProperty(self, key: str) -> str | None:
        """Return what setLocalProperty() was given in this thread."""
        return self._engine.thread.properties.get(key)

    def setJobDescription(self, value: str | None) -> None:
        """Give the progress bar a title."""
        self.setLocalProperty(engine.JOB_DESCRIPTION, value)

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        """Name a group of actions for statusTracker(), and describe them."""
        self.setLocalProperty(engine.JOB_GROUP, groupId)
        self.setJobDescription(description)
        self.setInterruptOnCancel(interruptOnCancel)

    def setInterruptOnCancel(self, interruptOnCancel: bool) -> None:
        """Set Spark's property. Here a job that is interrupted always ends its tasks at once."""
        self.setLocalProperty("spark.job.interruptOnCancel", str(interruptOnCancel).lower())

    def addJobTag(self, tag: str) -> None:
        """Add to what getJobTags() returns."""
        if not tag or "," in tag:
            raise ValueError("a job tag cannot be empty or hold a comma")
        self._engine.thread.tags.add(tag)

    def removeJobTag(self, tag: str) -> None:
        """Remove a tag, if it was added."""
        self._engine.thread.tags.discard(tag)

    def getJobTags(self) -> set[str]:
        """Return this thread's tags."""
        return set(self._engine.thread.tags)

    def clearJobTags(self) -> None:
        """Remove all of this thread's tags."""
        self._engine.thread.tags.clear()

    sequenceFile = needs_jvm("SparkContext.sequenceFile")
    hadoopFile = needs_jvm("SparkContext.hadoopFile")
    hadoopRDD = needs_jvm("SparkContext.hadoopRDD")
    newAPIHadoopFile = needs_jvm("SparkContext.newAPIHadoopFile")
    newAPIHadoopRDD = needs_jvm("SparkContext.newAPIHadoopRDD")
    addArchive = needs_jvm("SparkContext.addArchive")
    cancelJobGroup = needs_jvm("SparkContext.cancelJobGroup")
    cancelJobsWithTag = needs_jvm("SparkContext.cancelJobsWithTag")
    cancelAllJobs = needs_jvm("SparkContext.cancelAllJobs")
    show_profiles = needs_jvm("SparkContext.show_profiles")
    dump_profiles = needs_jvm("SparkContext.dump_profiles")


@atexit.register
def _stop_at_exit() -> None:
    # The interpreter keeps the exception that ended the script.
    if (context := SparkContext._active_spark_context) is not None:
        context._close(succeeded=not hasattr(sys, "last_value"))
