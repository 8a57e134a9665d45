"""`python -m spillway submit` and `python -m spillway shell`, which the command runs too."""

import argparse
import os
import sys

from ._launch import EXIT_FAILURE, new_main_module, run_to_the_end, stand_in_for_pyspark
from ._shell import shell
from .conf import OWN_PREFIX, SparkConf

OWN_OPTIONS = ("memory", "workers", "work-dir", "compress", "cluster", "report", "stats")
# Each option sets a key of the configuration.
VALUED_OPTIONS = {
    **{name: OWN_PREFIX + name for name in OWN_OPTIONS},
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
