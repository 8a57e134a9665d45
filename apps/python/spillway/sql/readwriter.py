"""spark.read and df.write."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .._driver.engine import Engine
from .._frames import hosted, sinks, sources, terms
from .._frames.nodes import Node
from .._plans.paths import StrPath
from ..errors import IllegalArgumentException, needs_jvm, refusal
from ..rdd import RDD
from .catalog import Catalog
from .conf import RuntimeConfig
from .types import StructType, _as_struct

if TYPE_CHECKING:
    from typing_extensions import Self

# A DataFrame. Its module imports this one, so its type cannot be named here.
Frame = TypeVar("Frame")
Paths = StrPath | Sequence[StrPath]


class _Configurable:
    def __init__(self) -> None:
        self._format = "parquet"
        self._options: dict[str, object] = {}

    def format(self, source: str) -> Self:
        """Choose csv, json, parquet or text, for load() or save()."""
        self._format = source.lower().rpartition(".")[2]
        return self

    def option(self, key: str, value: object) -> Self:
        """Set an option. One that is not supported is refused when the files are used."""
        return self.options(**{key: value})

    def options(self, **options: object) -> Self:
        """Set several options."""
        self._options |= {key.lower(): value for key, value in options.items() if value is not None}
        return self

    jdbc = needs_jvm("JDBC")
    orc = needs_jvm("ORC")
    xml = needs_jvm("XML")


class DataFrameReader(_Configurable, Generic[Frame]):
    def __init__(
        self, engine: Engine, wrap: Callable[[Node], Frame], table: Callable[[str], Frame]
    ) -> None:
        super().__init__()
        self._engine = engine
        self._wrap = wrap
        self._schema: StructType | None = None
        self.table = table

    def schema(self, schema: StructType | str) -> Self:
        """Give the columns, as a StructType or like "id int, name string"."""
        self._schema = _as_struct(schema)
        return self

    def load(
        self,
        path: Paths | RDD[str] | None = None,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: object,
    ) -> Frame:
        """Read files, folders or patterns."""
        self.format(format or self._format).options(**options)
        given = dict(self._options)
        named: Any = given.pop("path", []) if path is None else path
        if isinstance(named, RDD):
            named = hosted.as_scratch_file(named._plan)
        paths = list(named) if isinstance(named, list | tuple) else [named]
        struct = self._schema if schema is None else _as_struct(schema)
        return self._wrap(sources.read(self._engine, self._format, paths, struct, given))

    def csv(
        self,
        path: Paths | RDD[str],
        schema: StructType | str | None = None,
        sep: str | None = None,
        **options: object,
    ) -> Frame:
        """Read CSV. The columns are strings, unless there is a schema or inferSchema=True."""
        return self.load(path, "csv", schema, sep=sep, **options)

    def json(
        self, path: Paths | RDD[str], schema: StructType | str | None = None, **options: object
    ) -> Frame:
        """Read JSON Lines, or an array of objects. Without a schema, this reads all rows for one."""
        return self.load(path, "json", schema, **options)

    def parquet(self, *paths: StrPath, **options: object) -> Frame:
        """Read Parquet."""
        return self.load(paths, "parquet", None, **options)

    def text(self, paths: Paths, wholetext: bool | None = None, **options: object) -> Frame:
        """Read lines, or whole files, into the column `value`."""
        return self.load(paths, "text", None, wholetext=wholetext, **options)


class DataFrameWriter(_Configurable):
    def __init__(self, node: Node, conf: RuntimeConfig, catalog: Catalog) -> None:
        super().__init__()
        self._node = node
        self._mode = "error"
        self._folders: list[str] = []
        self._conf = conf
        self._catalog = catalog
        self.option("partitionOverwriteMode", conf.get("spark.sql.sources.partitionOverwriteMode"))

    def mode(self, saveMode: str | None) -> Self:
        """Say what to do if the path exists: error, overwrite, append or ignore."""
        self._mode = (saveMode or self._mode).lower()
        if self._mode not in sinks.MODES:
            raise IllegalArgumentException(
                f"there is no mode {saveMode}; there are {', '.join(sinks.MODES)}"
            )
        return self

    def partitionBy(self, *cols: str | list[str]) -> Self:
        """Write a folder like day=2024-03-01 for each value of these columns."""
        self._folders = list(terms.flattened(cols))
        return self

    def save(
        self,
        path: StrPath | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | list[str] | None = None,
        **options: object,
    ) -> None:
        """Write a folder of parts."""
        self.format(format or self._format).mode(mode).options(path=path, **options)
        self.partitionBy(partitionBy or self._folders)
        given: dict[str, Any] = dict(self._options)
        if "path" not in given:
            raise IllegalArgumentException("writing needs a path")
        sinks.write(self._node, given.pop("path"), self._format, self._mode, self._folders, given)

    def csv(self, path: StrPath, mode: str | None = None, **options: Any) -> None:
        """Write CSV, which has a header only with header=True."""
        self.save(path, "csv", mode, **options)

    def json(self, path: StrPath, mode: str | None = None, **options: Any) -> None:
        """Write JSON Lines."""
        self.save(path, "json", mode, **options)

    def parquet(
        self,
        path: StrPath,
        mode: str | None = None,
        partitionBy: str | list[str] | None = None,
        compression: str | None = None,
    ) -> None:
        """Write Parquet. It is always compressed with zstd."""
        self.save(path, "parquet", mode, partitionBy, compression=compression)

    def text(
        self, path: StrPath, compression: str | None = None, lineSep: str | None = None
    ) -> None:
        """Write the one column, which is a string, as lines."""
        self.save(path, "text", compression=compression, lineSep=lineSep)

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | list[str] | None = None,
        **options: object,
    ) -> None:
        """Write Parquet into the warehouse folder, and name it for the rest of this session."""
        self.format(format or self._format).options(**options)
        if not name.isidentifier() or self._format != "parquet":
            raise refusal(f"A Hive catalogue: the {self._format} table {name}")
        managed = f"{self._conf.get('spark.sql.warehouse.dir')}/{name.lower()}"
        path = str(self._options.get("path", managed))
        self.save(path, None, mode, partitionBy)
        rows = sources.read(self._node.engine, "parquet", [path], self._node.schema, {})
        self._catalog._add(name, rows, replaces=True, folder=path if path == managed else None)

    bucketBy = needs_jvm("A Hive catalogue: DataFrameWriter.bucketBy")
    sortBy = needs_jvm("A Hive catalogue: DataFrameWriter.sortBy")
    insertInto = needs_jvm("A Hive catalogue: DataFrameWriter.insertInto")
