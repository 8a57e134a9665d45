"""The process that forks the workers: an interpreter that has never run the script.

There is one for a job on this machine, and one on each node of a cluster. So a worker inherits
no state from the driver: no generator of random numbers, no pool of threads, no connection.
"""

import gc
import sys

from .. import _native

# Every worker needs `copying` to unpickle a function, so it is imported once, before any fork.
from .._shared import copying, keys  # noqa: F401
from .._shared.tracebacks import flush_streams
from . import preload
from .task import Task

# A task makes containers by the million, and few of them are in cycles.
WORKER_COLLECTION_THRESHOLD = 100_000


class ForkHooks:
    def before_fork(self) -> None:
        preload.import_those_wanted()
        flush_streams()

    def in_worker(self) -> None:
        Task.in_worker = True
        preload.reset_after_fork()
        # A collection that visited the parent's objects would copy all their pages.
        gc.freeze()
        gc.set_threshold(WORKER_COLLECTION_THRESHOLD)


def serve() -> None:
    keys.own_hashes_agree = sys.argv[1] != "cluster"
    _native.Job(ForkHooks()).serve()
