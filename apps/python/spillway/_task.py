"""The worker's side: runs a program on the batches that the extension decodes.

A task knows only its configuration, so it can run in a process that never saw the script.
"""

import contextlib
import os
import pickle
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from . import _native, accumulators
from ._blob import Blob
from ._relay import Relay
from ._steps import Function, Scope, Step
from .files import SparkFiles

PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep


class Sink(NamedTuple):
    """How a task writes its elements."""

    method: str  # of _native.Output
    place: Callable[[Any], int] | None = None
    descending: bool = False
    create: Function | None = None
    merge: Function | None = None


PAIRS = Sink("pairs")


class Program(NamedTuple):
    merge: Function | None  # for the totals that it reads
    steps: tuple[Step, ...]
    sink: Sink


class Config(NamedTuple):
    """All that can be unpickled before the user's modules can be found."""

    directory: str
    environment: dict[str, str]
    module_paths: list[str]
    files: dict[str, str]
    files_folder: str | None
    script_classes: Blob | None  # on a cluster
    program: Blob


class SpilledValues:
    """A key's values, as they were stored, in a file that goes with this object."""

    def __init__(self, directory: str) -> None:
        self._descriptor = -1
        self._descriptor, path = tempfile.mkstemp(".scratch", "group-", directory)
        os.unlink(path)
        self._piece_sizes: list[int] = []
        self._count = 0

    def __del__(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)

    def append(self, piece: bytes, count: int) -> None:
        with open(self._descriptor, "ab", closefd=False) as file:
            file.write(piece)
        self._piece_sizes.append(len(piece))
        self._count += count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        offset = 0
        for size in self._piece_sizes:
            yield from _native.decode_all(os.pread(self._descriptor, size, offset))
            offset += size


class Task:
    def __init__(self, pickled_config: bytes, output: _native.Output, partition: int) -> None:
        config: Config = pickle.loads(pickled_config)
        os.environ.update(config.environment)
        sys.path[:0] = [path for path in config.module_paths if path not in sys.path]
        SparkFiles._paths, SparkFiles._folder = config.files, config.files_folder
        if config.script_classes is not None:
            for name, pickled in pickle.loads(config.script_classes.read()).items():
                setattr(sys.modules["__main__"], name, pickle.loads(pickled))
        with accumulators.gather_copies() as self._accumulators:
            self.merge, self._steps, sink = pickle.loads(config.program.read())
        self._directory = config.directory
        self._partition = partition
        self._output = output
        output.arrange(sink.place, sink.descending)
        if sink.merge is not None:
            output.combine(sink.create, sink.merge)
        self._write: Callable[[Iterable[Any]], bool] = getattr(output, sink.method)
        pulls = any(step.scope > Scope.ELEMENT for step in self._steps)
        self._relay = Relay(self._transform, self._write) if pulls else None

    def _transform(self, elements: Iterable[Any]) -> Iterable[Any]:
        for step in self._steps:
            elements = step.apply(step.function, elements, self._partition)
        return elements

    def feed(self, batch: list[Any]) -> bool:
        """Return whether more is wanted."""
        if self._relay is not None:
            return self._relay.feed(batch)
        return self._write(self._transform(batch))

    def spill(self) -> SpilledValues:
        return SpilledValues(self._directory)

    def finish(self) -> None:
        if self._relay is not None:
            self._relay.finish()
        self._output.flush()
        for accumulator in self._accumulators:
            accumulator._report(self._output)

    def close(self) -> None:
        if self._relay is not None:
            self._relay.close()
        # The cycle through the relay would keep the user's closure until the next collection.
        self._relay = None
        flush_streams()


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        # As at exit, a stream may be closed, missing or without a reader.
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


def users_traceback(error: BaseException) -> str:
    """Format the exception without this package's frames."""
    outermost = traceback.TracebackException.from_exception(error)
    pending = [outermost]
    while pending:
        report = pending.pop()
        report.stack[:] = [
            frame for frame in report.stack if not frame.filename.startswith(PACKAGE_FOLDER)
        ]
        pending += [cause for cause in (report.__cause__, report.__context__) if cause is not None]
    return "".join(outermost.format()).rstrip()


def record_failure(pickled_config: bytes, error: BaseException) -> str:
    """Leave the exception in a file, as the engine carries one line. Return that line."""
    config: Config = pickle.loads(pickled_config)
    original = None
    with contextlib.suppress(Exception):
        original = pickle.dumps(error)
    descriptor, path = tempfile.mkstemp(".scratch", "failure-", config.directory)
    with open(descriptor, "wb") as file:
        pickle.dump((users_traceback(error), original), file)
    return f"see {os.path.basename(path)}"
