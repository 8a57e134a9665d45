"""PySpark's RDD API on the spillway engine: no JVM, bounded memory, and resume after a crash."""

from ._native import VERSION as __version__
from .accumulators import Accumulator, AccumulatorParam
from .broadcast import Broadcast
from .conf import SparkConf
from .context import SparkContext
from .errors import JobError, PythonException, UnsupportedError
from .files import SparkFiles
from .rdd import RDD
from .storagelevel import StorageLevel

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "Broadcast",
    "JobError",
    "PythonException",
    "SparkConf",
    "SparkContext",
    "SparkFiles",
    "StorageLevel",
    "UnsupportedError",
    "__version__",
]
