"""The SparkContext class: where a program's RDDs come from."""

from __future__ import annotations

import atexit
import builtins
import functools
import getpass
import itertools
import operator
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NoReturn, TypeVar

from . import _native, _objects, _sources
from ._engine import Engine
from ._paths import StrPath, local_path
from ._plan import Reading
from .accumulators import Accumulator, AccumulatorParam, AddingAccumulatorParam
from .broadcast import Broadcast
from .conf import SparkConf, read_settings
from .errors import needs_jvm
from .files import SparkFiles
from .rdd import RDD

T = TypeVar("T")
U = TypeVar("U")

# The release of PySpark whose behaviour this follows.
SPARK_VERSION = "4.1.2"
MOST_PARTITIONS = 1 << 20
LOG_LEVELS = ("ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF")


def _is_failing() -> bool:
    """Whether an exception is on its way up, as when stop() is called by `finally`."""
    error = sys.exc_info()[1]
    return error.code not in (None, 0) if isinstance(error, SystemExit) else error is not None


def _stamps(path: str) -> list[tuple[str, int, int]]:
    below = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    files = sorted(below) if os.path.isdir(path) else [path]
    return [(file, os.stat(file).st_size, os.stat(file).st_mtime_ns) for file in files]


class SparkContext:
    """A job of the engine. Only one may be active at a time."""

    _active_spark_context: ClassVar[SparkContext | None] = None
    _lock: ClassVar[threading.RLock] = threading.RLock()

    version = SPARK_VERSION
    uiWebUrl = None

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
        settings = read_settings(self._conf)

        self.master = self._conf.get("spark.master", "")
        self.appName = self._conf.get("spark.app.name", "")
        self.environment = self._conf._under("spark.executorEnv.")
        self.defaultParallelism = self._check_partitions(settings.parallelism)
        self.defaultMinPartitions = min(settings.parallelism, 2)
        self.startTime = int(time.time() * 1000)
        self.applicationId = f"local-{self.startTime}"
        self._rdd_ids = itertools.count()
        self._checkpoint_dir: str | None = None
        self._process = os.getpid()
        with self._lock:
            if SparkContext._active_spark_context is not None:
                raise ValueError("Cannot run multiple SparkContexts at once; stop() the other one")
            self._engine = Engine(settings, self.environment)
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

    @staticmethod
    def _check_partitions(count: int) -> int:
        if not 1 <= operator.index(count) <= MOST_PARTITIONS:
            raise ValueError(f"the number of partitions must be from 1 to {MOST_PARTITIONS}")
        return int(count)

    # Sources

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        """Make an RDD of a copy of a collection."""
        count = self.defaultParallelism if numSlices is None else self._check_partitions(numSlices)
        if isinstance(c, builtins.range):
            return RDD(self, _sources.from_range(self._engine, c, count))
        return RDD(self, _sources.from_list(self._engine, list(c), count))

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
        # As a balanced tree, since the engine descends it.
        middle = len(rdds) // 2
        return self.union(rdds[:middle]).union(self.union(rdds[middle:]))

    def _read(self, paths: StrPath, unit: int, reading: Reading, least: int | None) -> RDD[Any]:
        count = self._check_partitions(least or self.defaultMinPartitions)
        return RDD(self, _sources.from_files(self._engine, paths, unit, reading, count))

    def textFile(
        self, name: StrPath, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[str]:
        """Read the lines of files, directories or globs, which commas separate."""
        lines = self._read(name, _native.SPW_LINE_BLOCKS, Reading.LINES, minPartitions)
        return lines if use_unicode else lines.map(str.encode)  # type: ignore[arg-type]

    def wholeTextFiles(
        self, path: StrPath, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[tuple[str, str]]:
        """Read each file as a pair of its URI and its text."""
        files = self._read(path, _native.SPW_WHOLE_FILES, Reading.FILES, minPartitions)
        named: RDD[Any] = files.map(functools.partial(_sources.named_text, use_unicode=use_unicode))
        return named

    def binaryFiles(
        self, path: StrPath, minPartitions: int | None = None
    ) -> RDD[tuple[str, bytes]]:
        """Read each file as a pair of its URI and its bytes."""
        names = self._read(path, _native.SPW_FILE_NAMES, Reading.FILES, minPartitions)
        return names.map(_sources.named_bytes)

    def binaryRecords(self, path: StrPath, recordLength: int) -> RDD[bytes]:
        """Read files that consist of records of one length."""
        if recordLength < 1:
            raise ValueError("recordLength must be at least 1")
        names = self._read(path, _native.SPW_FILE_NAMES, Reading.FILES, None)
        return names.flatMap(functools.partial(_sources.fixed_records, length=recordLength))

    def pickleFile(self, name: StrPath, minPartitions: int | None = None) -> RDD[Any]:
        """Read what RDD.saveAsPickleFile() wrote. Like any pickle, it must be trusted."""
        return self._read(name, _sources.SAVED_ELEMENTS, Reading.VALUES, minPartitions)

    # Sharing

    def broadcast(self, value: T) -> Broadcast[T]:
        """Store a value once for all the functions that use it."""
        shared: Broadcast[T] = Broadcast(
            self._engine.blob(_objects.dumps(value), unique=True), self._engine.identify(value)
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
            accum_param = AddingAccumulatorParam(zero)
        return self._engine.ledger.open(value, accum_param)

    def addFile(self, path: StrPath, recursive: bool = False) -> None:
        """Let SparkFiles find a file. All later functions count as depending on it."""
        absolute = os.path.abspath(local_path(path))
        if os.path.isdir(absolute) and not recursive:
            raise IsADirectoryError(f"{absolute} is a directory; pass recursive=True")
        self._engine.surroundings.append(_stamps(absolute))
        SparkFiles._add(absolute)

    def addPyFile(self, path: StrPath) -> None:
        """Make a .py file, or the modules in a .zip or .egg file, importable everywhere."""
        self.addFile(path)
        absolute = os.path.abspath(local_path(path))
        folder = SparkFiles.getRootDirectory() if absolute.endswith(".py") else absolute
        if folder not in self._engine.module_paths:
            self._engine.module_paths.append(folder)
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
        wanted = builtins.range(rdd.getNumPartitions()) if partitions is None else list(partitions)

        def run(index: int, elements: Iterator[T]) -> list[list[U]]:
            return [list(partitionFunc(elements)) if index in wanted else []]

        results = rdd.mapPartitionsWithIndex(run).collect()
        return [result for index in wanted for result in results[index]]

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
        return getpass.getuser()

    sequenceFile = needs_jvm("SparkContext.sequenceFile")
    hadoopFile = needs_jvm("SparkContext.hadoopFile")
    hadoopRDD = needs_jvm("SparkContext.hadoopRDD")
    newAPIHadoopFile = needs_jvm("SparkContext.newAPIHadoopFile")
    newAPIHadoopRDD = needs_jvm("SparkContext.newAPIHadoopRDD")
    addArchive = needs_jvm("SparkContext.addArchive")
    setJobGroup = needs_jvm("SparkContext.setJobGroup")
    setJobDescription = needs_jvm("SparkContext.setJobDescription")
    setLocalProperty = needs_jvm("SparkContext.setLocalProperty")
    getLocalProperty = needs_jvm("SparkContext.getLocalProperty")
    setInterruptOnCancel = needs_jvm("SparkContext.setInterruptOnCancel")
    addJobTag = needs_jvm("SparkContext.addJobTag")
    removeJobTag = needs_jvm("SparkContext.removeJobTag")
    getJobTags = needs_jvm("SparkContext.getJobTags")
    clearJobTags = needs_jvm("SparkContext.clearJobTags")
    cancelJobGroup = needs_jvm("SparkContext.cancelJobGroup")
    cancelJobsWithTag = needs_jvm("SparkContext.cancelJobsWithTag")
    cancelAllJobs = needs_jvm("SparkContext.cancelAllJobs")
    statusTracker = needs_jvm("SparkContext.statusTracker")
    show_profiles = needs_jvm("SparkContext.show_profiles")
    dump_profiles = needs_jvm("SparkContext.dump_profiles")


@atexit.register
def _stop_at_exit() -> None:
    # The interpreter keeps the exception that ended the script.
    if (context := SparkContext._active_spark_context) is not None:
        context._close(succeeded=not hasattr(sys, "last_value"))
