"""Lets a function pull from an iterator while the engine pushes batches."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any

LARGEST_BATCH = 2048
# Elements that are slow to make may be large, so fewer of them are gathered.
SECONDS_PER_BATCH = 0.004

_WANTS_INPUT = object()
_ENDED = object()


class _Abandoned(BaseException):
    """Unwinds the function of a task that has failed."""


class Relay:
    """Runs the function in a thread that takes turns with the engine's.

    Only the engine's thread writes, even if the function pulls its input from a third.
    """

    def __init__(
        self,
        function: Callable[[Iterable[Any]], Iterable[Any]],
        write: Callable[[Iterable[Any]], bool],
    ) -> None:
        self._write = write
        # Output, an exception, or one of the two marks.
        self._events: SimpleQueue[object] = SimpleQueue()
        # An empty batch is the end of the input, and None that of the task.
        self._batches: SimpleQueue[list[Any] | None] = SimpleQueue()
        self._wanted: SimpleQueue[bool] = SimpleQueue()
        self._ended = False
        threading.Thread(target=self._run, args=(function,), daemon=True).start()
        self._serve()

    def feed(self, batch: list[Any]) -> bool:
        """Return whether the function wants more."""
        if not self._ended:
            self._batches.put(batch)
            self._serve()
        return not self._ended

    def finish(self) -> None:
        self.feed([])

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

    def _input(self) -> Iterator[list[Any]]:
        while True:
            self._events.put(_WANTS_INPUT)
            batch = self._batches.get()
            if batch is None:
                raise _Abandoned
            if not batch:
                return
            yield batch

    def _pass_on(self, elements: Iterator[Any]) -> None:
        size = 1
        while True:
            started = time.monotonic()
            batch = list(islice(elements, size))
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
