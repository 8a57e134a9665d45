"""Runs a user's code as the main program, and ends its context as that code ends."""

import select
import signal
import sys
import types
from collections.abc import Callable
from typing import Any, NoReturn

from .._shared.tracebacks import flush_streams, users_traceback
from ..context import SparkContext
from ..errors import JobError, PythonException

EXIT_FAILURE = 1


def new_main_module(**variables: Any) -> dict[str, Any]:
    """Replace `__main__`, since that is where pickles look for the user's classes."""
    module = types.ModuleType("__main__")
    vars(module).update(variables)
    sys.modules["spillway.__main__"] = sys.modules["__main__"]
    sys.modules["__main__"] = module
    return vars(module)


def report(error: BaseException) -> None:
    if isinstance(error, JobError) and not isinstance(error, PythonException):
        # The engine's advice names an option that a script has only as a setting.
        message = str(error).replace("--skip-bad N", "--conf spark.spillway.skip-bad=N")
        print(f"spillway: {message}", file=sys.stderr)
    else:
        print(users_traceback(error), file=sys.stderr)


def stop(succeeded: bool) -> None:
    if (context := SparkContext._active_spark_context) is not None:
        context._close(succeeded)


def interrupt(number: int, frame: object) -> None:
    raise KeyboardInterrupt(number)


def die_by_signal(number: int) -> NoReturn:
    flush_streams()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    sys.exit(128 + number)


def run_to_the_end(run: Callable[[], None]) -> int:
    signal.signal(signal.SIGTERM, interrupt)
    try:
        run()
    except SystemExit as ending:
        stop(succeeded=ending.code in (None, 0))
        raise
    except KeyboardInterrupt as error:
        stop(succeeded=False)
        die_by_signal(signal.SIGTERM if error.args == (signal.SIGTERM,) else signal.SIGINT)
    except Exception as error:  # noqa: BLE001
        # A reader that leaves has all that it wants, so there is nothing to resume.
        if isinstance(error, BrokenPipeError) and reader_has_left():
            stop(succeeded=True)
            die_by_signal(signal.SIGPIPE)
        report(error)
        stop(succeeded=False)
        return EXIT_FAILURE
    stop(succeeded=True)
    return 0


def reader_has_left() -> bool:
    poll = select.poll()
    poll.register(1, select.POLLERR)
    return bool(poll.poll(0))
