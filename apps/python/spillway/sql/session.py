"""The SparkSession class: where a program's DataFrames come from."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._shared.deferred import DeferredModule
from ..conf import SparkConf
from ..context import SparkContext
from ..errors import needs_jvm, refusal
from .conf import RuntimeConfig

if TYPE_CHECKING:
    from .._frames import creation, statements
    from .._frames.nodes import Node
    from . import catalog, dataframe, readwriter, udf, udtf
    from .dataframe import DataFrame
    from .types import DataType
else:
    # These load while the process that forks the workers starts: see _shared/deferred.py.
    creation = DeferredModule("_frames.creation")
    statements = DeferredModule("_frames.statements")
    catalog = DeferredModule("sql.catalog")
    dataframe = DeferredModule("sql.dataframe")
    readwriter = DeferredModule("sql.readwriter")
    udf = DeferredModule("sql.udf")
    udtf = DeferredModule("sql.udtf")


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
        session = SparkSession._of(SparkContext.getOrCreate(self._conf))
        for key, value in self._conf.getAll():
            session.conf.set(key, value)
        return session

    enableHiveSupport = needs_jvm("Builder.enableHiveSupport")
    remote = needs_jvm("Builder.remote")


class _NewBuilder:
    def __get__(self, instance: object, owner: type) -> Builder:
        return Builder()


class SparkSession:
    """The DataFrames, views and settings of a context."""

    builder = _NewBuilder()
    Builder = Builder

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkContext = sparkContext
        self.version = sparkContext.version
        self.conf = RuntimeConfig(sparkContext.getConf().getAll())
        self._engine = sparkContext._engine
        sparkContext._session = sparkContext._session or self

    @classmethod
    def _of(cls, context: SparkContext) -> SparkSession:
        return context._session or cls(context)

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        """Return the session of the active context, if there is one."""
        context = SparkContext._active_spark_context
        return context._session if context is not None else None

    @classmethod
    def active(cls) -> SparkSession:
        """The same, but there must be one."""
        if (session := cls.getActiveSession()) is None:
            raise RuntimeError("there is no active SparkSession")
        return session

    def newSession(self) -> SparkSession:
        """Make a session with views and settings of its own."""
        return SparkSession(self.sparkContext)

    def stop(self) -> None:
        """Stop the context."""
        self.sparkContext.stop()

    def __enter__(self) -> SparkSession:  # noqa: PYI034
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _frame(self, node: Node) -> DataFrame:
        return dataframe.DataFrame(self, node)

    @functools.cached_property
    def catalog(self) -> catalog.Catalog:
        first = self.sparkContext._session
        return catalog.Catalog(None if first is self else first.catalog)

    @property
    def udf(self) -> udf.UDFRegistration:
        return udf.UDFRegistration(self._engine)

    @property
    def tvf(self) -> udtf.TableValuedFunction[DataFrame]:
        return udtf.TableValuedFunction(self._engine, self._frame)

    @property
    def read(self) -> readwriter.DataFrameReader[DataFrame]:
        return readwriter.DataFrameReader(self._engine, self._frame, self.table)

    def createDataFrame(
        self,
        data: Iterable[Any] | Any,
        schema: DataType | str | Sequence[str] | None = None,
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> DataFrame:
        """Make a DataFrame of rows, an RDD, a frame of pandas, or anything with an Arrow stream.

        The schema may be just the columns' names. Values are always verified.
        """
        return self._frame(creation.of_data(self._engine, data, schema, samplingRatio))

    def range(
        self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None
    ) -> DataFrame:
        """Make a DataFrame whose column `id` has the numbers of Python's range()."""
        first, last = (0, start) if end is None else (start, end)
        numbers = builtins.range(int(first), int(last), int(step))
        return self._frame(creation.of_range(self._engine, numbers, numPartitions))

    def sql(
        self, sqlQuery: str, args: Mapping[str, Any] | Sequence[Any] | None = None, **kwargs: Any
    ) -> DataFrame:
        """Run SQL over the views. `args` fill in :name or ?, and the keywords {name}."""
        formatter = statements.Formatter()
        text = formatter.format(sqlQuery, **kwargs) if kwargs else sqlQuery
        text = statements.with_parameters(text, args) if args else text
        runner = statements.Statements(self._engine, self.catalog, self.conf)
        return self._frame(runner.run(text, formatter.views))

    def table(self, tableName: str) -> DataFrame:
        """Return a view."""
        return self._frame(self.catalog._find(tableName)).alias(tableName.rpartition(".")[2])

    @property
    def readStream(self) -> Any:
        raise refusal("Streaming: SparkSession.readStream")

    @property
    def streams(self) -> Any:
        raise refusal("Streaming: SparkSession.streams")
