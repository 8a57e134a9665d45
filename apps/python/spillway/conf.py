"""A context's configuration, and what of it the engine understands."""

from __future__ import annotations

import os
import sys

from ._shared.deferred import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import ClassVar, overload

OWN_PREFIX = "spark.spillway."
_DRIVER_SETTINGS = ("resume", "resume-foreach", "quiet", "progress", "stats")


class SparkConf:
    """Pairs of strings. Every setter returns the object, so calls can be chained."""

    # What the command line gave.
    _defaults: ClassVar[dict[str, str]] = {}

    def __init__(self, loadDefaults: bool = True) -> None:
        self._pairs = dict(self._defaults) if loadDefaults else {}

    def set(self, key: str, value: object) -> SparkConf:
        self._pairs[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: object) -> SparkConf:
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> SparkConf:
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> SparkConf:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> SparkConf:
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> SparkConf:
        return self.set("spark.home", value)

    def setExecutorEnv(
        self,
        key: str | None = None,
        value: str | None = None,
        pairs: Iterable[tuple[str, str]] | None = None,
    ) -> SparkConf:
        if (key is None) == (pairs is None):
            raise ValueError("give either a key and a value, or pairs")
        given = [(key, value)] if pairs is None else pairs
        return self.setAll((f"spark.executorEnv.{name}", text) for name, text in given)

    if TYPE_CHECKING:

        @overload
        def get(self, key: str) -> str | None: ...
        @overload
        def get(self, key: str, defaultValue: str) -> str: ...

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._pairs.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._pairs.items())

    def contains(self, key: str) -> bool:
        return key in self._pairs

    def toDebugString(self) -> str:
        return "\n".join(f"{key}={value}" for key, value in self._pairs.items())

    def _under(self, prefix: str) -> dict[str, str]:
        pairs = self._pairs.items()
        return {key.removeprefix(prefix): value for key, value in pairs if key.startswith(prefix)}


def _is_positive(text: str) -> bool:
    return text.isascii() and text.isdigit() and int(text) > 0


def _workers_of(master: str) -> int | None:
    """Of local, local[N] or local[*]. A second number, Spark's retries, is passed over."""
    if master == "local":
        return 1
    count = master.removeprefix("local[").removesuffix("]").partition(",")[0].strip()
    if not master.endswith("]") or not (count == "*" or _is_positive(count)):
        raise ValueError(f"the master cannot be {master!r}; give local, local[N] or local[*]")
    return None if count == "*" else int(count)


def _memory_of(size: str) -> str:
    """Spark's sizes may be in lower case, and are in MiB without a unit."""
    size = size.strip().upper()
    if size.isdigit():
        return size + "M"
    bare = size.removesuffix("B").removesuffix("I")
    return bare if bare.endswith(("K", "M", "G", "T")) else size


def _script_path() -> str | None:
    """None at a prompt or in a notebook."""
    script: str | None = getattr(sys.modules.get("__main__"), "__file__", None)
    if script is None or hasattr(sys, "ps1") or not os.path.isfile(script):
        return None
    return os.path.realpath(script)


def _is_yes(name: str, value: str) -> bool:
    if value.lower() not in ("true", "yes", "false", "no"):
        raise ValueError(f"{OWN_PREFIX}{name} cannot be {value!r}; give true or false")
    return value.lower() in ("true", "yes")


class Settings:
    """What a configuration means here."""

    def __init__(self, conf: SparkConf) -> None:
        own = conf._under(OWN_PREFIX)
        # For spw_job_set().
        self.engine: dict[str, str] = {}
        master = conf.get("spark.master", "local[*]")
        workers = None
        if not master.startswith("local"):
            self.engine["cluster"] = master
        elif workers := _workers_of(master):
            self.engine["workers"] = str(workers)
        if memory := conf.get("spark.driver.memory"):
            self.engine["memory"] = _memory_of(memory)
        if folders := conf.get("spark.local.dir"):
            self.engine["work-dir"] = folders.split(",")[0]
        self.engine.update(item for item in own.items() if item[0] not in _DRIVER_SETTINGS)
        for name in {"restart", "incremental"} & self.engine.keys():
            self.engine[name] = "yes" if _is_yes(name, self.engine[name]) else "no"
        self.incremental = self.engine.get("incremental") == "yes"

        self.hadoop = conf._under("spark.hadoop.") | {
            f"fs.{name}": value for name, value in conf._under("fs.").items()
        }
        self.executor_environment = conf._under("spark.executorEnv.")
        # This shapes the plan. It ignores --workers, so a script may resume with other workers.
        chosen = conf.get("spark.default.parallelism")
        self.parallelism = int(chosen or workers or len(os.sched_getaffinity(0)))
        # Only if the user chose it is it also the default width of a shuffle.
        self.parallelism_is_set = chosen is not None
        # The script that the job resumes as, or None if it does not.
        self.script = _script_path() if _is_yes("resume", own.get("resume", "yes")) else None
        self.arguments = sys.argv[1:]
        self.directory = os.getcwd()
        if self.incremental and self.script is None:
            raise ValueError(f"{OWN_PREFIX}incremental needs a script that resumes")
        self.resume_foreach = _is_yes("resume-foreach", own.get("resume-foreach", "no"))
        self.quiet = _is_yes("quiet", own.get("quiet", "no"))
        self.progress = _is_yes("progress", own.get("progress", "no"))
        self.stats = own.get("stats")
