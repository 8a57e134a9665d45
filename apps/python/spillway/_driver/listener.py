"""What the engine tells the driver: progress, notices, messages from tasks, and failures."""

import contextlib
import os
import pickle
import re
import sys
import time

from .._shared.program import NOTICE_MARK
from ..accumulators import Ledger
from ..conf import Settings
from ..errors import JobError, PythonException
from ..status import StatusTracker

BAR_WIDTH = 24
LONG_ACTION_SECONDS = 0.5
SECONDS_BETWEEN_LOG_LINES = 2.0

_RECORDED_FAILURE = re.compile(r"(.*): see (failure-\w+\.scratch)")


class Listener:
    def __init__(self, settings: Settings, ledger: Ledger, tracker: StatusTracker):
        self.quiet = settings.quiet
        self.directory = ""
        self._always_progress = settings.progress
        self._resumable = settings.script is not None
        self._ledger = ledger
        self._tracker = tracker
        self._said: set[str] = set()
        self._title = ""
        # When progress is next shown, and the width of the bar that is on the screen.
        self._due = 0.0
        self._drawn = 0

    def begin_action(self, description: str | None) -> None:
        self._title = f"{description}: " if description else ""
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

    def notice_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.notice(os.fsencode(text))

    def cannot_resume(self, reason: str) -> None:
        if self._resumable:
            self.notice_once(f"{reason}, so that work is redone if the script is run again")

    def message(self, text: bytes) -> None:
        """Take what a committed task has sent."""
        if text.startswith(NOTICE_MARK.encode()):
            self.cannot_resume(text.decode().removeprefix(NOTICE_MARK))
        else:
            self._ledger.receive(text)

    def progress(
        self, activity: str, stage: int, stages: int, fraction: float, seconds_left: float
    ) -> None:
        self._tracker._advance((stage - 1 + fraction) / max(stages, 1))
        if time.monotonic() < self._due or (self.quiet and not self._always_progress):
            return
        text = f"{self._title}stage {stage}/{stages}, {activity} {int(100 * fraction)}%"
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
