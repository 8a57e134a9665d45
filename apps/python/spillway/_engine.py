"""One job of the engine, as the driver uses it."""

import contextlib
import json
import os
import pickle
import sys
import threading
from collections.abc import Iterator
from typing import Any

import cloudpickle

from . import _native
from ._blob import Blob
from ._fingerprint import file_stamp, fingerprint
from ._listener import Listener
from ._node import node_command, script_classes
from ._task import PACKAGE_FOLDER, Config, Program
from .accumulators import COUNTER_PREFIX, Ledger
from .conf import Settings
from .files import SparkFiles


def _script_name() -> str | None:
    """What tells this run of a script from others, or None at a prompt or in a notebook."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    if script is None or hasattr(sys, "ps1") or not os.path.isfile(script):
        return None
    return repr((os.path.realpath(script), sys.argv[1:], os.getcwd()))


class Engine:
    def __init__(self, settings: Settings, environment: dict[str, str]) -> None:
        script = _script_name() if settings.resume else None
        self.resumable = script is not None
        self.ledger = Ledger()
        self.listener = Listener(settings.quiet, settings.progress, self.ledger.receive)
        self.job = _native.Job(self.listener)
        # The engine takes one thread at a time.
        self.lock = threading.RLock()
        self.actions = 0
        self.module_paths: list[str] = []
        # What every function may depend on.
        self.surroundings: list[object] = [sys.version, environment]
        self._environment = environment
        for name in sorted(os.listdir(PACKAGE_FOLDER)):
            if name.endswith(".py"):
                self.surroundings.append(file_stamp(PACKAGE_FOLDER + name))
        self._name = script or "a session that does not resume"
        self._stats_path = settings.stats and os.path.abspath(settings.stats)
        restart = {} if self.resumable else {"restart": "yes"}
        for name, value in {**settings.engine, **restart, "overwrite": "no"}.items():
            self.job.set(name.encode(), os.fsencode(value))
        self._on_cluster = "cluster" in settings.engine
        if self._on_cluster:
            self.job.set(b"node-command", os.fsencode(node_command()))

    def open(self) -> str:
        """Return the work directory, which the first call makes."""
        with self.lock:
            if not self.listener.directory:
                self.listener.directory = self.job.open(os.fsencode(self._name))
        return self.listener.directory

    def blob(self, data: bytes, unique: bool = False) -> Blob:
        with self.lock:
            return Blob(data, self.open(), unique)

    def identify(self, value: object) -> bytes:
        return fingerprint(value) if self.resumable else os.urandom(32)

    def pack(self, program: Program) -> tuple[bytes, bytes]:
        """Return the configuration of a function that runs the program, and its identity."""
        pickled = self.blob(cloudpickle.dumps(program))
        config = Config(
            self.open(),
            self._environment,
            self.module_paths,
            SparkFiles._paths,
            SparkFiles._folder,
            self.blob(pickle.dumps(script_classes())) if self._on_cluster else None,
            pickled,
        )
        return pickle.dumps(config), self.identify((self.surroundings, program))

    @contextlib.contextmanager
    def action(self) -> Iterator[None]:
        with self.lock:
            # Or the action would choose a work directory of its own.
            self.open()
            self.listener.begin_action()
            try:
                yield
            finally:
                self.listener.erase()
            self.actions += 1
            self.ledger.absorb(self.job.counters())

    def collect(self, dataset: _native.Dataset) -> _native.Results:
        with self.action():
            return dataset.collect()

    def read(self, results: _native.Results) -> Iterator[Any]:
        while True:
            with self.lock:
                batch = results.read()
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
        if checkpoint is not None:
            self.listener.notice(
                os.fsencode(
                    f"run the script again to resume, or 'spillway clean {checkpoint}' to give up"
                )
            )
        if succeeded and self._stats_path:
            # Opening /dev/stdout for writing would truncate what was redirected there.
            mode = "a" if self._stats_path.startswith("/dev/") else "w"
            with open(self._stats_path, mode, encoding="utf-8") as file:
                print(json.dumps(stats, indent=2), file=file)
