"""PySpark's RDDs and DataFrames on the spillway engine: no JVM, bounded memory, and resume after a crash.

Each name is imported at its first use, so the process that forks the workers starts without the
driver's modules.
"""

import importlib

from ._native import VERSION as __version__
from ._shared.deferred import TYPE_CHECKING

if TYPE_CHECKING:
    from .accumulators import Accumulator, AccumulatorParam
    from .broadcast import Broadcast
    from .conf import SparkConf
    from .context import SparkContext
    from .errors import JobError, PythonException, UnsupportedError
    from .files import SparkFiles
    from .rdd import RDD
    from .sql import Row, SQLContext
    from .status import SparkJobInfo, SparkStageInfo, StatusTracker
    from .storagelevel import StorageLevel
    from .taskcontext import TaskContext

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "Broadcast",
    "JobError",
    "PythonException",
    "Row",
    "SQLContext",
    "SparkConf",
    "SparkContext",
    "SparkFiles",
    "SparkJobInfo",
    "SparkStageInfo",
    "StatusTracker",
    "StorageLevel",
    "TaskContext",
    "UnsupportedError",
    "__version__",
]

# The public modules, and the names that this one takes from each.
_MODULES = {
    "accumulators": ("Accumulator", "AccumulatorParam"),
    "broadcast": ("Broadcast",),
    "conf": ("SparkConf",),
    "context": ("SparkContext",),
    "errors": ("JobError", "PythonException", "UnsupportedError"),
    "files": ("SparkFiles",),
    "rdd": ("RDD",),
    "resultiterable": (),
    "sql": ("Row", "SQLContext"),
    "statcounter": (),
    "status": ("SparkJobInfo", "SparkStageInfo", "StatusTracker"),
    "storagelevel": ("StorageLevel",),
    "taskcontext": ("TaskContext",),
}


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(__getattr__(module), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
