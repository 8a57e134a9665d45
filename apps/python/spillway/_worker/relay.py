"""Lets a function pull from an iterator while the engine pushes batches.

The function runs in a thread of its own, which takes turns with the engine's: one of the two is
always waiting for the other. Only the engine's thread writes, even if the function pulls its
input from a third.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from queue import SimpleQueue
from typing import Any

from .._native import gather

# The function's output waits in batches, which are bounded in elements, bytes and time.
LARGEST_BATCH = 2048
BYTES_PER_BATCH = 512 << 10
SECONDS_PER_BATCH = 0.004

_WANTS_INPUT = object()
_ENDED = object()


class _Abandoned(BaseException):
    """Unwinds the function of a task that has failed."""


class Relay:
    def __init__(
        self,
        function: Callable[[Iterable[Any]], Iterable[Any]],
        write: Callable[[Iterable[Any]], bool],
    ) -> None:
        self._write = write
        # To the engine's thread: a list of output, an exception, _WANTS_INPUT or _ENDED.
        self._events: SimpleQueue[object] = SimpleQueue()
        # To the function's thread: a batch, _ENDED after the last, or None if the task has failed.
        self._batches: SimpleQueue[Any] = SimpleQueue()
        # The answer to a list of output: whether more is wanted.
        self._wanted: SimpleQueue[bool] = SimpleQueue()
        self._ended = False
        threading.Thread(target=self._run, args=(function,), daemon=True).start()
        self._serve()

    def feed(self, batch: object) -> bool:
        """Return whether the function wants more."""
        if not self._ended:
            self._batches.put(batch)
            self._serve()
        return not self._ended

    def finish(self) -> None:
        self.feed(_ENDED)

    def close(self) -> None:
        self._batches.put(None)
        self._wanted.put(False)

    def _serve(self) -> None:
        while (event := self._events.get()) is not _WANTS_INPUT:
            if isinstance(event, list):
                self._wanted.put(self._write(event))
                continue
            self._ended = True
            if isinstance(event, BaseException):
                raise event
            return

    def _input(self) -> Iterator[Iterator[Any]]:
        while True:
            self._events.put(_WANTS_INPUT)
            batch = self._batches.get()
            if batch is None:
                raise _Abandoned
            if batch is _ENDED:
                return
            yield batch

    def _pass_on(self, elements: Iterator[Any]) -> None:
        size = 1
        while True:
            started = time.monotonic()
            batch = gather(elements, size, BYTES_PER_BATCH)
            is_quick = time.monotonic() - started < SECONDS_PER_BATCH
            size = min(2 * size, LARGEST_BATCH) if is_quick else max(size // 2, 1)
            if not batch:
                return
            self._events.put(batch)
            if not self._wanted.get():
                return

    def _run(self, function: Callable[[Iterable[Any]], Iterable[Any]]) -> None:
        try:
            self._pass_on(iter(function(chain.from_iterable(self._input()))))
        except BaseException as error:  # noqa: BLE001
            self._events.put(error)
        else:
            self._events.put(_ENDED)
