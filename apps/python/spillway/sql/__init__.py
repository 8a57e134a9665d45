"""PySpark's DataFrames. Each name is imported at its first use, as workers need only the types."""

import importlib

from .._shared.deferred import TYPE_CHECKING

if TYPE_CHECKING:
    from .catalog import Catalog
    from .column import Column
    from .context import SQLContext
    from .dataframe import DataFrame, DataFrameNaFunctions, DataFrameStatFunctions
    from .group import GroupedData
    from .readwriter import DataFrameReader, DataFrameWriter
    from .session import Builder, SparkSession
    from .types import Row
    from .udf import UDFRegistration
    from .window import Window, WindowSpec

__all__ = [
    "Builder",
    "Catalog",
    "Column",
    "DataFrame",
    "DataFrameNaFunctions",
    "DataFrameReader",
    "DataFrameStatFunctions",
    "DataFrameWriter",
    "GroupedData",
    "Row",
    "SQLContext",
    "SparkSession",
    "UDFRegistration",
    "Window",
    "WindowSpec",
]

# The public modules, and the names that this one takes from each.
_MODULES = {
    "catalog": ("Catalog",),
    "column": ("Column",),
    "conf": (),
    "context": ("HiveContext", "SQLContext"),
    "dataframe": ("DataFrame", "DataFrameNaFunctions", "DataFrameStatFunctions"),
    "functions": (),
    "group": ("GroupedData",),
    "readwriter": ("DataFrameReader", "DataFrameWriter"),
    "session": ("Builder", "SparkSession"),
    "types": ("Row",),
    "udf": ("UDFRegistration",),
    "udtf": (),
    "utils": (),
    "window": ("Window", "WindowSpec"),
}


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(__getattr__(module), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
