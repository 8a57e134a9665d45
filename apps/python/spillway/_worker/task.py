"""Runs a program on the batches that the extension decodes.

The extension makes a Task, and calls start(), then feed() for each batch, then finish(). Whatever
fails on the way, it calls close() last. All that a task knows of the script is in its Config.
"""

import contextlib
import io
import operator
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any

from .. import _native, accumulators
from .._shared.program import NOTICE_MARK, Config, Program
from .._shared.steps import Scope
from .._shared.tracebacks import flush_streams, users_traceback
from ..taskcontext import TaskContext
from . import preload, reads, surroundings
from .relay import Relay
from .spilled import SpilledValues


def _load_program(pickles: bytes, in_worker: bool) -> Program:
    unpickler = pickle.Unpickler(io.BytesIO(pickles))
    program: Program = unpickler.load()
    if in_worker:
        # Elements name the script's classes as members of this module.
        vars(sys.modules["__main__"]).update(unpickler.load())
    return program


def _only_adds(function: object) -> bool:
    """Tell `lambda a, b: a + b`, by whatever names, from any other function."""
    if not isinstance(function, FunctionType):
        return function is operator.add
    code, model = function.__code__, (lambda a, b: a + b).__code__
    is_plain = code.co_argcount == code.co_nlocals == 2
    return is_plain and code.co_code == model.co_code


class Task:
    # False while tasks run in the driver, which is in its own surroundings already.
    in_worker = False

    def __init__(self, pickled_config: bytes, output: _native.Output) -> None:
        self._config: Config = pickle.loads(pickled_config)
        self._output = output
        self._cleanup = contextlib.ExitStack()
        self._reads: reads.Reads | None = None
        self._relay: Relay | None = None

    def start(self, partition: int | None) -> tuple[Callable[..., Any] | None, bool]:
        """Return the function that merges the totals to be read, and whether it only adds.

        A slice has no `partition`.
        """
        self._enter(partition)
        with accumulators.gather_copies() as self._accumulators:
            merge, self._steps, sink = _load_program(self._config.program.read(), self.in_worker)
        assert partition is not None or all(step.scope < Scope.PARTITION for step in self._steps)
        self._partition = partition or 0
        self._output.arrange(sink.place, sink.descending)
        if sink.merge is not None:
            self._output.combine(sink.create, sink.merge, _only_adds(sink.merge))
        self._write: Callable[[Iterable[Any]], bool] = getattr(self._output, sink.method)
        if any(step.scope > Scope.BATCH for step in self._steps):
            self._relay = Relay(self._transform, self._write)
        return merge, _only_adds(merge)

    def _enter(self, partition: int | None) -> None:
        """Prepare the process. Loading the program may already run the user's modules."""
        config = self._config
        if self.in_worker:
            surroundings.adopt(config.surroundings)
        else:
            surroundings.adopt_environment(config.surroundings.environment)
        if config.notes_prefix is not None:
            self._reads = self._cleanup.enter_context(reads.watch(config, config.notes_prefix))
        self._context = TaskContext(
            config.work_directory, config.number, partition, config.local_properties
        )
        self._cleanup.callback(setattr, TaskContext, "_current", None)
        TaskContext._current = self._context

    def _transform(self, elements: Iterable[Any]) -> Iterable[Any]:
        for step in self._steps:
            elements = step.apply(step.function, elements, self._partition)
        return elements

    @contextlib.contextmanager
    def _as_current(self) -> Iterator[None]:
        """After a union, one program writes straight into another, whose partitions differ."""
        outer, TaskContext._current = TaskContext._current, self._context
        try:
            yield
        finally:
            TaskContext._current = outer

    def feed(self, batch: Iterator[Any]) -> bool:
        """Return whether more is wanted."""
        with self._as_current():
            if self._relay is not None:
                return self._relay.feed(batch)
            return self._write(self._transform(batch))

    def spill(self) -> SpilledValues:
        return SpilledValues(self._config.work_directory)

    def finish(self) -> None:
        with self._as_current():
            if self._relay is not None:
                self._relay.finish()
            self._output.flush()
        for accumulator in self._accumulators:
            accumulator._report(self._output)
        if self._output.has_unstable_keys():
            self._output.send(f"{NOTICE_MARK}a shuffle has keys with a __hash__() of their own")
        if self._reads is not None:
            self._reads.commit()
        if self.in_worker:
            preload.ask_for_those_in_use(self._config.library_folders)

    def record_failure(self, error: BaseException) -> str:
        """Leave the exception in a file, as the engine carries one line. Return that line."""
        original = None
        with contextlib.suppress(Exception):
            original = pickle.dumps(error)
        name = f"failure-{os.urandom(8).hex()}.scratch"
        with open(os.path.join(self._config.work_directory, name), "wb") as file:
            pickle.dump((users_traceback(error), original), file)
        return f"see {name}"

    def close(self) -> None:
        if self._relay is not None:
            self._relay.close()
        # The cycle through the relay would keep the user's closure until the next collection.
        self._relay = None
        self._cleanup.close()
        flush_streams()


_native.bind(task_type=Task)
