"""One job of the engine, as the driver uses it.

The engine takes one thread at a time, so every call on the job or on one of its datasets is made
under `Engine.lock`. The work directory is opened at its first use, and named after the script.
"""

import contextlib
import functools
import itertools
import os
import threading
from collections.abc import Iterator
from typing import Any

from .. import _native
from .._shared.blob import Blob
from .._shared.program import Program
from .._shared.tracebacks import flush_streams
from ..accumulators import COUNTER_PREFIX, Ledger
from ..conf import Settings
from ..status import StatusTracker
from .listener import Listener
from .packer import Packed, Packer

JOB_GROUP = "spark.jobGroup.id"
JOB_DESCRIPTION = "spark.job.description"


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.properties: dict[str, str] = {}
        self.tags: set[str] = set()


def _names(settings: Settings) -> tuple[str, str, str]:
    """What tells this run of a script from others, the same without folders, and its folder."""
    if settings.script is None:
        return "a session that does not resume", "", "/"
    words = [settings.script, *settings.arguments]
    last_names = [os.path.basename(word.rstrip("/")) for word in words]
    return repr((words, settings.directory)), repr(last_names), os.path.dirname(settings.script)


class Engine:
    def __init__(self, job: _native.Job, settings: Settings) -> None:
        self.settings = settings
        self.resumable = settings.script is not None
        self.ledger = Ledger()
        self.tracker = StatusTracker()
        self.listener = Listener(settings, self.ledger, self.tracker)
        self.job = job
        job.report_to(self.listener)
        self.lock = threading.RLock()
        self.thread = _ThreadState()
        self.actions = 0
        # For DataFrames: the terms of registered functions, and the marks of appended files.
        self.sql_functions: dict[str, Any] = {}
        self.additions: list[str] = []
        self._seeds = itertools.count()
        self._stats_path = settings.stats and os.path.abspath(settings.stats)
        self._first_environment = dict(os.environ)

    def open(self) -> str:
        """Return the work directory, which the first call makes."""
        with self.lock:
            if not self.listener.directory:
                self.listener.directory = self.job.open(*map(os.fsencode, _names(self.settings)))
        return self.listener.directory

    @functools.cached_property
    def packer(self) -> Packer:
        if self.settings.engine.get("workers") == "0":
            from .._worker import task  # noqa: F401
        self.open()
        return Packer(self.settings, self.listener, self._first_environment)

    @functools.cached_property
    def token(self) -> str:
        """Random digits that stay the same until the script has run to its end, or is restarted."""
        fresh = os.urandom(8).hex()
        if not self.resumable:
            return fresh
        with self.lock:
            return self.packer.first_of_all_starts("token", fresh)

    def draw_seed(self) -> int:
        """Return another seed each time, and the same ones when the script resumes."""
        return int(self.token, 16) // 4 + next(self._seeds)

    def store(self, data: bytes, unique: bool = False) -> Blob:
        """Keep encoded or pickled data where the workers can read it."""
        with self.lock:
            self.packer.shipper.expect_names_in(data)
            return Blob(data, self.open(), unique)

    def identify(self, data: object) -> bytes:
        with self.lock:
            return self.packer.identify(data) if self.resumable else os.urandom(32)

    def pack(self, program: Program, has_side_effects: bool) -> Packed:
        may_resume = self.resumable and (self.settings.resume_foreach or not has_side_effects)
        with self.lock:
            return self.packer.pack(program, self.thread.properties, may_resume)

    @contextlib.contextmanager
    def action(self) -> Iterator[None]:
        properties = self.thread.properties
        with self.lock:
            # This also opens the work directory, or the action would choose one of its own.
            self.packer.check_before_action()
            # Workers print to the same streams, and what the script printed comes first.
            flush_streams()
            self.listener.begin_action(properties.get(JOB_DESCRIPTION))
            self.tracker._begin(properties.get(JOB_GROUP), properties.get(JOB_DESCRIPTION, ""))
            succeeded = False
            try:
                yield
                succeeded = True
            finally:
                self.listener.erase()
                self.tracker._end(succeeded)
            self.actions += 1
            self.ledger.absorb(self.job.counters())

    def collect(self, dataset: _native.Dataset) -> _native.Results:
        with self.action():
            return dataset.collect()

    def read(self, results: _native.Results, as_keys: bool = False) -> Iterator[Any]:
        while True:
            with self.lock:
                batch = results.read(as_keys)
            if not batch:
                return
            yield from batch

    def stats(self) -> dict[str, Any]:
        with self.lock:
            counters = [item for item in self.job.counters() if COUNTER_PREFIX not in item[0]]
            return {**dict(self.job.stats()), "counters": dict(counters)}

    def close(self, succeeded: bool) -> None:
        with self.lock:
            stats = self.stats()
            keeps_work = self.resumable and not succeeded
            checkpoint = self.job.checkpoint() if keeps_work else None
            self.job.close(not keeps_work)
            if succeeded and self.settings.incremental and "packer" in vars(self):
                self.packer.keep_for_next_run()
        if checkpoint is not None:
            self.listener.notice_once(
                f"run the script again to resume, or 'spillway clean {checkpoint}' to give up"
            )
        if succeeded and self._stats_path:
            _write_stats(stats, self._stats_path)


def _write_stats(stats: dict[str, Any], path: str) -> None:
    import json

    # Opening /dev/stdout for writing would truncate what was redirected there.
    with open(path, "a" if path.startswith("/dev/") else "w", encoding="utf-8") as file:
        print(json.dumps(stats, indent=2), file=file)
