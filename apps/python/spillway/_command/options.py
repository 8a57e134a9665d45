"""The options of `submit` and `shell`. Each sets a key of the configuration."""

import argparse
import re
from typing import NamedTuple

from ..conf import OWN_PREFIX

OWN_OPTIONS = (
    "memory",
    "workers",
    "work-dir",
    "work-group",
    "compress",
    "cluster",
    "report",
    "stats",
)
VALUED_OPTIONS = {
    **{name: OWN_PREFIX + name for name in OWN_OPTIONS},
    "master": "spark.master",
    "name": "spark.app.name",
    "driver-memory": "spark.driver.memory",
    "files": "spark.files",
    "py-files": "spark.submit.pyFiles",
    # These size or equip Spark's JVMs, so they cannot change a result. getConf() shows them.
    "deploy-mode": "spark.submit.deployMode",
    "driver-cores": "spark.driver.cores",
    "driver-java-options": "spark.driver.extraJavaOptions",
    "executor-cores": "spark.executor.cores",
    "executor-memory": "spark.executor.memory",
    "jars": "spark.jars",
    "num-executors": "spark.executor.instances",
    "packages": "spark.jars.packages",
    "queue": "spark.yarn.queue",
    "total-executor-cores": "spark.cores.max",
}
SWITCHES = {name: OWN_PREFIX + name for name in ("restart", "incremental", "quiet", "progress")}

_PROPERTY = re.compile(r"\s*([^#!\s=:][^\s=:]*)\s*[=:]?\s*(.*?)\s*")


class Invocation(NamedTuple):
    settings: dict[str, str]
    script: list[str]  # with its arguments; empty for the shell


def _parse_setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError("expected KEY=VALUE")
    return key, value


def _read_properties(path: str) -> dict[str, str]:
    """Read a file like spark-defaults.conf: a key and a value on each line."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = file.read().replace("\\\n", "").splitlines()
    except (OSError, UnicodeError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return {found[1]: found[2] for found in map(_PROPERTY.fullmatch, lines) if found}


def _add_options(command: argparse.ArgumentParser) -> None:
    for name, key in VALUED_OPTIONS.items():
        choices = ["client"] if name == "deploy-mode" else None
        command.add_argument(
            f"--{name}", dest=key, metavar="VALUE", choices=choices, help=f"sets {key}"
        )
    for name, key in SWITCHES.items():
        command.add_argument(f"--{name}", dest=key, action="store_const", const="yes")
    command.add_argument("--conf", type=_parse_setting, action="append", default=[])
    command.add_argument("--properties-file", type=_read_properties, default={}, metavar="FILE")


def parse_arguments() -> Invocation:
    parser = argparse.ArgumentParser(prog="spillway")
    commands = parser.add_subparsers(dest="command", required=True)
    submit = commands.add_parser("submit", help="run a PySpark RDD script")
    _add_options(submit)
    _add_options(commands.add_parser("shell", help="Python's prompt, with sc ready"))
    submit.add_argument("script", nargs=argparse.REMAINDER, help="and its arguments")
    options = parser.parse_args()

    script = getattr(options, "script", [])
    if script[:1] == ["--"]:
        del script[0]
    if options.command == "submit" and not script:
        submit.error("name a script")
    settings = {**options.properties_file, **dict(options.conf)}
    for key in (*VALUED_OPTIONS.values(), *SWITCHES.values()):
        if getattr(options, key) is not None:
            settings[key] = getattr(options, key)
    return Invocation(settings, script)
