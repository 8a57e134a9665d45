"""What the engine tells the driver: progress, notices, messages from tasks, and failures."""

import contextlib
import gc
import os
import pickle
import re
import sys
import time
from collections.abc import Callable

from ._task import flush_streams
from .errors import JobError, PythonException

BAR_WIDTH = 24
LONG_ACTION_SECONDS = 0.5
SECONDS_BETWEEN_LOG_LINES = 2.0
# A task makes containers by the million, and few of them are in cycles.
WORKER_COLLECTION_THRESHOLD = 100_000

_RECORDED_FAILURE = re.compile(r"(.*): see (failure-\w+\.scratch)")


class Listener:
    def __init__(self, quiet: bool, always_progress: bool, receive: Callable[[bytes], None]):
        self.quiet = quiet
        self.directory = ""
        self.message = receive
        self._always_progress = always_progress
        self._due = 0.0
        self._drawn = 0

    def begin_action(self) -> None:
        self._due = 0 if self._always_progress else time.monotonic() + LONG_ACTION_SECONDS

    def erase(self) -> None:
        if self._drawn:
            print("\r" + " " * self._drawn, end="\r", file=sys.stderr, flush=True)
        self._drawn = 0

    def say(self, text: str) -> None:
        self.erase()
        print(f"spillway: {text}", file=sys.stderr, flush=True)

    def notice(self, text: bytes) -> None:
        if not self.quiet:
            self.say(os.fsdecode(text))

    def progress(
        self, activity: str, stage: int, stages: int, fraction: float, seconds_left: float
    ) -> None:
        if time.monotonic() < self._due or (self.quiet and not self._always_progress):
            return
        text = f"stage {stage}/{stages}, {activity} {int(100 * fraction)}%"
        if seconds_left >= 0:
            text += f", {seconds_left:.0f}s left"
        if "ipykernel" in sys.modules or sys.stderr.isatty():
            line = f"[{'#' * int(BAR_WIDTH * fraction):{BAR_WIDTH}}] {text}"
            print(f"\r{line:{self._drawn}}", end="", file=sys.stderr, flush=True)
            self._drawn = len(line)
        elif self._always_progress:
            self._due = time.monotonic() + SECONDS_BETWEEN_LOG_LINES
            self.say(text)

    def failure(self, message: bytes) -> BaseException:
        """Return what the failed call should raise."""
        text = os.fsdecode(message)
        recorded = _RECORDED_FAILURE.match(text)
        if recorded is None:
            return JobError(text)
        with open(os.path.join(self.directory, recorded[2]), "rb") as file:
            report, original = pickle.load(file)
        error = PythonException(f"a function failed on {recorded[1]}:\n\n{report}")
        with contextlib.suppress(Exception):
            error.original = pickle.loads(original)
        # Without workers, Ctrl-C lands in the user's function.
        return error.original if isinstance(error.original, KeyboardInterrupt) else error

    def before_fork(self) -> None:
        flush_streams()

    def in_worker(self) -> None:
        # A collection that visited the driver's objects would copy all their pages.
        gc.freeze()
        gc.set_threshold(WORKER_COLLECTION_THRESHOLD)
