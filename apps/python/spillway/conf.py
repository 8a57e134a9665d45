"""A context's configuration, and what of it the engine understands."""

import os
import re
from collections.abc import Iterable
from typing import ClassVar, NamedTuple, overload

OWN_PREFIX = "spark.spillway."
_DRIVER_SETTINGS = ("resume", "resume-foreach", "quiet", "progress", "stats")


class SparkConf:
    """Pairs of strings. Every setter returns the object, so calls can be chained."""

    # What the command line gave.
    _defaults: ClassVar[dict[str, str]] = {}

    def __init__(self, loadDefaults: bool = True) -> None:
        self._pairs = dict(self._defaults) if loadDefaults else {}

    def set(self, key: str, value: object) -> "SparkConf":
        self._pairs[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: object) -> "SparkConf":
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> "SparkConf":
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> "SparkConf":
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> "SparkConf":
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> "SparkConf":
        return self.set("spark.home", value)

    def setExecutorEnv(
        self,
        key: str | None = None,
        value: str | None = None,
        pairs: Iterable[tuple[str, str]] | None = None,
    ) -> "SparkConf":
        if (key is None) == (pairs is None):
            raise ValueError("give either a key and a value, or pairs")
        given = [(key, value)] if pairs is None else pairs
        return self.setAll((f"spark.executorEnv.{name}", text) for name, text in given)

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


class Settings(NamedTuple):
    engine: dict[str, str]  # for spw_job_set()
    executor_environment: dict[str, str]
    parallelism: int
    # Whether the user chose it. Only then is it also the default width of a shuffle.
    parallelism_is_set: bool
    resume: bool
    resume_foreach: bool
    quiet: bool
    progress: bool
    stats: str | None


def _workers_of(master: str) -> int | None:
    local = re.fullmatch(r"local(?:\[\s*([1-9][0-9]*|\*)\s*(?:,\s*[0-9]+\s*)?\])?", master)
    if local is None:
        raise ValueError(f"the master cannot be {master!r}; give local, local[N] or local[*]")
    return None if local[1] == "*" else int(local[1] or 1)


def _memory_of(size: str) -> str:
    """Spark's sizes may be in lower case, and are in MiB without a unit."""
    size = size.strip().upper()
    return size + "M" if size.isdigit() else re.sub(r"(?<=[KMGT])I?B$", "", size)


def _is_yes(name: str, value: str) -> bool:
    if value.lower() not in ("true", "yes", "false", "no"):
        raise ValueError(f"{OWN_PREFIX}{name} cannot be {value!r}; give true or false")
    return value.lower() in ("true", "yes")


def read_settings(conf: SparkConf) -> Settings:
    own = conf._under(OWN_PREFIX)
    engine = {}
    master = conf.get("spark.master", "local[*]")
    workers = None
    if not master.startswith("local"):
        engine["cluster"] = master
    elif workers := _workers_of(master):
        engine["workers"] = str(workers)
    if memory := conf.get("spark.driver.memory"):
        engine["memory"] = _memory_of(memory)
    if folders := conf.get("spark.local.dir"):
        engine["work-dir"] = folders.split(",")[0]
    engine.update(item for item in own.items() if item[0] not in _DRIVER_SETTINGS)
    if "restart" in engine:
        engine["restart"] = "yes" if _is_yes("restart", engine["restart"]) else "no"
    # This shapes the plan. It ignores --workers, so that a script may resume with other workers.
    parallelism = conf.get("spark.default.parallelism") or workers or len(os.sched_getaffinity(0))
    return Settings(
        engine,
        conf._under("spark.executorEnv."),
        int(parallelism),
        parallelism_is_set=conf.contains("spark.default.parallelism"),
        resume_foreach=_is_yes("resume-foreach", own.get("resume-foreach", "no")),
        resume=_is_yes("resume", own.get("resume", "yes")),
        quiet=_is_yes("quiet", own.get("quiet", "no")),
        progress=_is_yes("progress", own.get("progress", "no")),
        stats=own.get("stats"),
    )
