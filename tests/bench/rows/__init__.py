"""The benchmark's rows: each module here has ROWS."""

import importlib
import pkgutil

from model import Row

ROWS: list[Row] = [
    row
    for module in pkgutil.iter_modules(__path__)
    for row in importlib.import_module(f"{__name__}.{module.name}").ROWS
]
