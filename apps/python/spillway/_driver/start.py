"""Makes a job and launches the process that forks its workers. See _shared/deferred.py."""

import os
import sys

from .. import _native
from .._shared import secrets
from ..conf import Settings
from ..errors import JobError

# The collector would find nothing to free among the imports.
_SERVE = (
    "import gc, sys; gc.disable(); sys.path[:] = sys.argv[2:]; "
    "from spillway._worker.server import serve; gc.enable(); serve()"
)


def hash_seed(executor_environment: dict[str, str]) -> str:
    """All workers need the same one, or hash() would send equal keys to different partitions."""
    seed = executor_environment.get("PYTHONHASHSEED") or os.environ.get("PYTHONHASHSEED")
    return seed if seed and seed.isdigit() else "0"


def _is_read_at_start(variable: str) -> bool:
    """Others reach the workers with a task, and so stay off a command line that anyone can read."""
    is_known = variable.startswith(("PYTHON", "LD_", "LC_", "LANG", "MALLOC_"))
    is_valid = variable.isascii() and variable.isidentifier()
    return is_valid and (is_known or variable.endswith("_NUM_THREADS"))


def _interpreter_options() -> list[str]:
    """Those of the driver's that change what a function does, or what a worker leaves behind."""
    options = ["-O"] * sys.flags.optimize
    if sys.dont_write_bytecode:
        options.append("-B")
    if sys.flags.utf8_mode:
        options += ["-X", "utf8"]
    return options


def _quoted(words: list[str]) -> str:
    return " ".join("'" + word.replace("'", "'\\''") + "'" for word in words)


def _server_command(executor_environment: dict[str, str], where: str) -> bytes:
    variables = {**executor_environment, "PYTHONHASHSEED": hash_seed(executor_environment)}
    exported = [f"{name}={value}" for name, value in variables.items() if _is_read_at_start(name)]
    words = [sys.executable, *_interpreter_options(), "-c", _SERVE, where, *map(str, sys.path)]
    return os.fsencode(f"export {_quoted(exported)}; exec {_quoted(words)}")


class _FirstListener:
    def failure(self, message: bytes) -> JobError:
        return JobError(os.fsdecode(message))


def start_job(settings: Settings) -> _native.Job:
    job = _native.Job(_FirstListener())
    secrets.forget_hadoop_properties()
    for name, value in settings.hadoop.items():
        secrets.set_hadoop_property(name, value)
    restart = {} if settings.script else {"restart": "yes"}
    for name, value in {**settings.engine, **restart, "overwrite": "no"}.items():
        job.set(name.encode(), os.fsencode(value))
    if "cluster" in settings.engine:
        job.set(b"node-command", _server_command(settings.executor_environment, "cluster"))
    else:
        job.use_fork_server(_server_command(settings.executor_environment, "local"))
    return job
