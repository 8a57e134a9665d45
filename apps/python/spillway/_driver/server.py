"""The command that starts the process from which workers are forked."""

import os
import re
import shlex
import sys

_START = (
    "import sys; sys.path[:] = sys.argv[2:]; from spillway._worker.server import serve; serve()"
)
# These take effect only as a process or a library starts. Other variables are kept off the
# command line, where any user of the machine could read them, and reach the workers with a task.
_READ_AT_START = re.compile(r"(PYTHON|LD_|LC_|MALLOC_)\w+|\w+_NUM_THREADS|LANG", re.ASCII)


def hash_seed(executor_environment: dict[str, str]) -> str:
    """All workers need the same one, or hash() would send equal keys to different partitions."""
    seed = executor_environment.get("PYTHONHASHSEED") or os.environ.get("PYTHONHASHSEED")
    return seed if seed and seed.isdigit() else "0"


def _interpreter_options() -> list[str]:
    """Those of the driver's that change what a function does, or what a worker leaves behind."""
    options = ["-O"] * sys.flags.optimize
    if sys.dont_write_bytecode:
        options.append("-B")
    if sys.flags.utf8_mode:
        options += ["-X", "utf8"]
    return options


def server_command(executor_environment: dict[str, str], on_cluster: bool) -> str:
    variables = {**executor_environment, "PYTHONHASHSEED": hash_seed(executor_environment)}
    assignments = [
        f"{name}={value}" for name, value in variables.items() if _READ_AT_START.fullmatch(name)
    ]
    where = "cluster" if on_cluster else "local"
    words = [sys.executable, *_interpreter_options(), "-c", _START, where, *map(str, sys.path)]
    return f"export {shlex.join(assignments)}; exec {shlex.join(words)}"
