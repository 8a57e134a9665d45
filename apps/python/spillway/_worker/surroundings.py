"""Gives a worker the driver's paths and variables, so that functions find what they name."""

import os
import sys
import time
from importlib.machinery import ModuleSpec

from .._shared.program import Surroundings
from .._shared.stand_in import stand_in_for_pyspark
from ..files import SparkFiles


class _OwnModules:
    """The last resort of an import: a module that the driver loaded from a file of its choice."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in self.files:
            return None
        import importlib.util

        return importlib.util.spec_from_file_location(name, self.files[name])


_own_modules = _OwnModules()


def adopt_environment(environment: dict[str, str | None]) -> None:
    for name, value in environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if "TZ" in environment:
        time.tzset()


def adopt(surroundings: Surroundings) -> None:
    os.chdir(surroundings.current_directory)
    adopt_environment(surroundings.environment)
    sys.argv = surroundings.arguments
    sys.path[:] = surroundings.module_path
    sys.setrecursionlimit(surroundings.recursion_limit)
    _own_modules.files = surroundings.own_modules
    if _own_modules not in sys.meta_path:
        sys.meta_path.append(_own_modules)
    if surroundings.stands_in_for_pyspark:
        stand_in_for_pyspark()
    SparkFiles._paths = surroundings.added_files
    SparkFiles._folder = surroundings.added_files_folder
