"""As much of pyspark.sql as RDD programs use to get their context and their lines."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from ._plans.paths import StrPath
from .conf import SparkConf
from .context import SparkContext
from .errors import needs_jvm, refusal
from .rdd import RDD


class Row(NamedTuple):
    """A line of text, as row.value, row[0] or row["value"]."""

    value: str

    def __getitem__(self, item: Any) -> Any:
        return tuple.__getitem__(self, 0 if item == "value" else item)


class _WithoutDataFrames:
    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("_"):
            raise AttributeError(name)
        raise refusal(f"{type(self).__name__}.{name}")


class DataFrame(_WithoutDataFrames):
    def __init__(self, rdd: RDD[Row]) -> None:
        self.rdd = rdd


class DataFrameReader(_WithoutDataFrames):
    def __init__(self, context: SparkContext) -> None:
        self._context = context

    def text(self, paths: StrPath | list[StrPath]) -> DataFrame:
        """Read lines, to be used through `.rdd`."""
        each = paths if isinstance(paths, list) else [paths]
        return DataFrame(
            self._context.union([self._context.textFile(path) for path in each]).map(Row)
        )


class Builder:
    def __init__(self) -> None:
        self._conf = SparkConf()

    def config(
        self,
        key: str | None = None,
        value: object = None,
        conf: SparkConf | None = None,
        *,
        map: dict[str, object] | None = None,
    ) -> Builder:
        self._conf.setAll(conf.getAll() if conf else ()).setAll((map or {}).items())
        if key is not None:
            self._conf.set(key, value)
        return self

    def appName(self, name: str) -> Builder:
        return self.config("spark.app.name", name)

    def master(self, master: str) -> Builder:
        return self.config("spark.master", master)

    def getOrCreate(self) -> SparkSession:
        return SparkSession(SparkContext.getOrCreate(self._conf))

    enableHiveSupport = needs_jvm("Builder.enableHiveSupport")
    remote = needs_jvm("Builder.remote")


class _NewBuilder:
    def __get__(self, instance: object, owner: type) -> Builder:
        return Builder()


class SparkSession(_WithoutDataFrames):
    builder = _NewBuilder()

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkContext = sparkContext
        self.read = DataFrameReader(sparkContext)
        self.version = sparkContext.version

    def stop(self) -> None:
        self.sparkContext.stop()

    def __enter__(self) -> SparkSession:  # noqa: PYI034
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
