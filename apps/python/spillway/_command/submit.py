"""Runs a script as `python SCRIPT` would."""

import os
import sys

from ..conf import SparkConf
from .launch import EXIT_FAILURE, new_main_module, run_to_the_end


def submit(arguments: list[str]) -> int:
    path = os.path.abspath(arguments[0])
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        print(f"spillway: reading {arguments[0]}: {error.strerror}", file=sys.stderr)
        return EXIT_FAILURE
    sys.argv = arguments
    sys.path[0] = os.path.dirname(os.path.realpath(path))
    # A script may import these before it makes its context.
    for added in filter(None, SparkConf().get("spark.submit.pyFiles", "").split(",")):
        added = os.path.abspath(added)
        sys.path.insert(1, os.path.dirname(added) if added.endswith(".py") else added)
    namespace = new_main_module(__file__=path)
    return run_to_the_end(lambda: exec(compile(source, path, "exec"), namespace))  # noqa: S102
