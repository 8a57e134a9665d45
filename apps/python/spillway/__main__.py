"""`python -m spillway submit` and `python -m spillway shell`, which the command runs too."""

import argparse
import code
import contextlib
import os
import select
import signal
import sys
import types
from collections.abc import Callable
from typing import Any, NoReturn

import spillway

from . import sql
from ._task import flush_streams, users_traceback
from .conf import OWN_PREFIX, SparkConf
from .context import SparkContext
from .errors import JobError, PythonException

EXIT_FAILURE = 1
HISTORY_FILE = "~/.spillway_history"
HISTORY_LENGTH = 10_000

# Each option sets a key of the configuration.
VALUED_OPTIONS = {
    **{name: OWN_PREFIX + name for name in ("memory", "workers", "work-dir", "compress", "stats")},
    "cluster": OWN_PREFIX + "cluster",
    "report": OWN_PREFIX + "report",
    "master": "spark.master",
    "name": "spark.app.name",
    "driver-memory": "spark.driver.memory",
    "files": "spark.files",
    "py-files": "spark.submit.pyFiles",
}
SWITCHES = {name: OWN_PREFIX + name for name in ("restart", "quiet", "progress")}


def parse_setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError("expected KEY=VALUE")
    return key, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="spillway")
    commands = parser.add_subparsers(dest="command", required=True)
    submit = commands.add_parser("submit", help="run a PySpark RDD script")
    for command in (submit, commands.add_parser("shell", help="Python's prompt, with sc ready")):
        for name, key in VALUED_OPTIONS.items():
            command.add_argument(f"--{name}", dest=key, metavar="VALUE", help=f"sets {key}")
        for name, key in SWITCHES.items():
            command.add_argument(f"--{name}", dest=key, action="store_const", const="yes")
        command.add_argument("--conf", type=parse_setting, action="append", default=[])
    submit.add_argument("script", nargs=argparse.REMAINDER, help="and its arguments")
    options = parser.parse_args()
    if options.command == "submit":
        options.script = options.script[options.script[:1] == ["--"] :]
        if not options.script:
            submit.error("name a script")
    return options


def stand_in_for_pyspark() -> None:
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "spillway" and "._" not in name:
            sys.modules["pyspark" + name.removeprefix("spillway")] = module


def new_main_module(**variables: Any) -> dict[str, Any]:
    """Pickles find the user's classes in sys.modules, so this module has to give way."""
    module = types.ModuleType("__main__")
    vars(module).update(variables)
    sys.modules["spillway.__main__"] = sys.modules["__main__"]
    sys.modules["__main__"] = module
    return vars(module)


def report(error: BaseException) -> None:
    if isinstance(error, JobError) and not isinstance(error, PythonException):
        print(f"spillway: {error}", file=sys.stderr)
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


class Console(code.InteractiveConsole):
    def showtraceback(self) -> None:
        error = sys.exc_info()[1]
        assert error is not None
        if isinstance(error, JobError):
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
        namespace.update(sc=context, spark=sql.SparkSession(context))
        banner = ""
        with contextlib.ExitStack() as cleanup:
            if sys.stdin.isatty():
                enable_editing(namespace, cleanup)
                banner = f"spillway {spillway.__version__}: sc is ready. Ctrl-C cancels a job."
            else:
                sys.ps1 = sys.ps2 = ""
            # The prompt would take this signal for Ctrl-C.
            signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
            Console(namespace).interact(banner, exitmsg="")

    return run_to_the_end(interact)


def main() -> int:
    options = parse_arguments()
    SparkConf._defaults.update(options.conf)
    for key in (*VALUED_OPTIONS.values(), *SWITCHES.values()):
        if getattr(options, key) is not None:
            SparkConf._defaults[key] = getattr(options, key)
    stand_in_for_pyspark()
    return submit(options.script) if options.command == "submit" else shell()


if __name__ == "__main__":
    sys.exit(main())
