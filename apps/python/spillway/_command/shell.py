"""Python's prompt, with a context ready."""

import code
import contextlib
import os
import signal
import sys
from typing import Any

from .._native import VERSION
from ..conf import SparkConf
from ..context import SparkContext
from ..errors import JobError, PySparkException
from ..sql import SparkSession
from .launch import new_main_module, report, run_to_the_end

HISTORY_FILE = "~/.spillway_history"
HISTORY_LENGTH = 10_000


class Console(code.InteractiveConsole):
    def showtraceback(self) -> None:
        error = sys.exc_info()[1]
        assert error is not None
        if isinstance(error, JobError | PySparkException):
            report(error.with_traceback(None))
        elif isinstance(error, KeyboardInterrupt):
            self.write("\nKeyboardInterrupt\n")
        else:
            super().showtraceback()


def enable_editing(namespace: dict[str, Any], cleanup: contextlib.ExitStack) -> None:
    import readline
    import rlcompleter

    def save_history() -> None:
        with contextlib.suppress(OSError):
            readline.write_history_file(history)

    history = os.path.expanduser(HISTORY_FILE)
    with contextlib.suppress(OSError):
        readline.read_history_file(history)
    readline.set_history_length(HISTORY_LENGTH)
    readline.set_completer(rlcompleter.Completer(namespace).complete)
    is_libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")
    cleanup.callback(save_history)


def shell() -> int:
    sys.argv = [""]
    sys.path[0] = ""
    namespace = new_main_module()

    def interact() -> None:
        context = SparkContext(conf=SparkConf().setIfMissing("spark.app.name", "shell"))
        namespace.update(sc=context, spark=SparkSession(context))
        banner = ""
        with contextlib.ExitStack() as cleanup:
            if sys.stdin.isatty():
                enable_editing(namespace, cleanup)
                banner = f"spillway {VERSION}: sc and spark are ready. Ctrl-C cancels a job."
            else:
                sys.ps1 = sys.ps2 = ""
            # The prompt would take this signal for Ctrl-C.
            signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
            Console(namespace).interact(banner, exitmsg="")

    return run_to_the_end(interact)
