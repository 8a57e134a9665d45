"""The DataFrame class: PySpark's names, signatures and types for the functions in _frames/.

This file has the methods that make other DataFrames. Those that give results are in _actions.py.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, overload

from .._frames import (
    division,
    hosted,
    joins,
    missing,
    nodes,
    relations,
    reshaping,
    semantics,
    terms,
    unions,
)
from .._frames.missing import Subset
from .._frames.nodes import Node
from .._frames.notation import quoted
from .._frames.scope import Scope, same_name
from .._frames.terms import Term, form, named_term, named_terms
from ..errors import AnalysisException, needs_jvm, refusal
from ..storagelevel import StorageLevel
from ._actions import Actions
from .catalog import GLOBAL_PREFIX
from .column import Column
from .group import GroupedData
from .readwriter import DataFrameWriter
from .types import StructField, StructType, _as_struct
from .udtf import TableArg

ColumnOrName = Column | str
# A column, its name or its number from 1; or one list of those.
Key = ColumnOrName | int | Sequence[ColumnOrName | int]
_NO_VALUE: Any = object()


def _condition(condition: ColumnOrName) -> Term:
    return (
        Term("expression", condition)
        if isinstance(condition, str)
        else terms.column_term(condition)
    )


class DataFrame(Actions):
    """An immutable table. Each call is checked at once, and only an action computes anything."""

    isStreaming = False

    def _derive(self, node: Node) -> DataFrame:
        return DataFrame(self.sparkSession, node)

    # Its columns

    @overload
    def __getitem__(self, item: str | int) -> Column: ...
    @overload
    def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> DataFrame: ...
    def __getitem__(self, item: Any) -> Column | DataFrame:
        """A column by its name or index, the rows that meet a condition, or a list's columns."""
        if isinstance(item, Column):
            return self.filter(item)
        if isinstance(item, list | tuple):
            return self.select(*item)
        return Column(relations.named_column(self._node, item))

    def __getattr__(self, name: str) -> Column:
        if "_node" not in vars(self) or name not in self.columns:
            raise AttributeError(f"the DataFrame has no column or method {name!r}")
        return self[quoted(name)]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *filter(str.isidentifier, self.columns)})

    def _ipython_key_completions_(self) -> list[str]:
        return self.columns

    def colRegex(self, colName: str) -> Column:
        """For select(): the columns whose names match a pattern in backquotes."""
        pattern = re.compile(colName.strip("`"), re.IGNORECASE)
        chosen = (each for each in self._node.visible if pattern.fullmatch(each.name))
        return Column(form("list", *(relations.reference(self._node, each) for each in chosen)))

    def select(self, *cols: ColumnOrName | Sequence[ColumnOrName]) -> DataFrame:
        """Keep or compute these columns."""
        return self._derive(relations.select(self._node, named_terms(cols)))

    def selectExpr(self, *expr: str | list[str]) -> DataFrame:
        """select() with expressions in SQL."""
        return self.select([Column(Term("expression", text)) for text in terms.flattened(expr)])

    def withColumn(self, colName: str, col: Column) -> DataFrame:
        """Add a column, or replace the one of this name."""
        return self.withColumns({colName: col})

    def withColumns(self, colsMap: Mapping[str, Column]) -> DataFrame:
        """The same for several at once."""
        changes = {name: terms.column_term(column) for name, column in colsMap.items()}
        return self._derive(relations.with_columns(self._node, changes))

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        """Rename a column, if there is one of that name."""
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> DataFrame:
        """The same for several, one after another."""
        names = self.columns
        for old, new in colsMap.items():
            names = [new if same_name(name, old) else name for name in names]
        return self.toDF(*names)

    def withMetadata(self, columnName: str, metadata: dict[str, Any]) -> DataFrame:
        """Set a column's metadata in the schema."""
        return self.withColumn(columnName, self[columnName].alias(columnName, metadata=metadata))

    def toDF(self, *cols: str) -> DataFrame:
        """Rename all the columns."""
        if len(cols) != len(self.columns):
            raise AnalysisException(f"there are {len(cols)} names for {len(self.columns)} columns")
        return self._derive(relations.with_names(self._node, list(cols)))

    def to(self, schema: StructType) -> DataFrame:
        """Choose, order and cast the columns by name. A missing one is null."""
        scope = Scope(self._node)

        def column(field: StructField) -> Column:
            is_there = scope.named(field.name) or not field.nullable
            value = self[quoted(field.name)] if is_there else Column(terms.NULL)
            return value.cast(field.dataType).alias(field.name)

        return self.select([column(field) for field in schema])

    def drop(self, *cols: ColumnOrName) -> DataFrame:
        """Leave these columns out. Names that no column has are ignored."""
        names = [each for each in cols if isinstance(each, str)]
        columns = [terms.column_term(each) for each in cols if not isinstance(each, str)]
        return self._derive(relations.drop(self._node, names, columns))

    def alias(self, alias: str) -> DataFrame:
        """Name it, so that "alias.column" tells its columns from another's."""
        return self._derive(relations.with_table_name(self._node, alias))

    def transform(self, func: Callable[..., DataFrame], *args: Any, **kwargs: Any) -> DataFrame:
        """Return func(self, ...), so that calls can be chained."""
        return func(self, *args, **kwargs)

    # Its rows

    def filter(self, condition: ColumnOrName) -> DataFrame:
        """Keep the rows that meet a condition, which may be in SQL."""
        return self._derive(relations.where(self._node, _condition(condition)))

    where = filter

    def _key(self, key: ColumnOrName | int) -> Term:
        if not isinstance(key, int):
            return named_term(key)
        if key == 0:
            raise IndexError("columns are numbered from 1")
        column = self[abs(key) - 1]
        return (column if key > 0 else column.desc())._term

    def _keys(self, cols: Sequence[Key]) -> list[Term]:
        return [self._key(key) for key in terms.flattened(cols)]

    def sort(self, *cols: Key, ascending: bool | Sequence[bool] = True) -> DataFrame:
        """Order the rows. A negative number is a column in descending order."""
        keys = self._keys(cols)
        rising = [ascending] * len(keys) if isinstance(ascending, int) else list(ascending)
        if not keys or len(rising) != len(keys):
            raise ValueError("sorting needs columns, and `ascending` one value or one for each")
        keys = [key if up else Column(key).desc()._term for key, up in zip(keys, rising)]
        return self._derive(relations.order(self._node, keys))

    orderBy = sort

    def sortWithinPartitions(
        self, *cols: Key, ascending: bool | Sequence[bool] = True
    ) -> DataFrame:
        """Order the rows of each partition."""
        ordered = self.sort(*cols, ascending=ascending)
        ordered._node.partitioning = self._node.partitioning
        return ordered

    def limit(self, num: int) -> DataFrame:
        """Keep the first rows."""
        return self._derive(relations.limit(self._node, num))

    def offset(self, num: int) -> DataFrame:
        """Leave the first rows out."""
        return self._derive(relations.limit(self._node, num, "offset"))

    def distinct(self) -> DataFrame:
        """Keep one of each row."""
        return self._derive(relations.distinct(self._node))

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> DataFrame:
        """Keep the first row for each value of these columns, or of all."""
        if isinstance(subset, str):
            raise TypeError("the subset must be a list of names")
        return self._derive(
            relations.distinct(self._node, [named_term(quoted(n)) for n in subset or ()])
        )

    drop_duplicates = dropDuplicates

    def sample(
        self, withReplacement: Any = None, fraction: float | None = None, seed: int | None = None
    ) -> DataFrame:
        """Keep each row with a probability. The first argument may be left out."""
        if withReplacement is not None and not isinstance(withReplacement, bool):
            seed = seed if fraction is None else int(fraction)
            withReplacement, fraction = False, withReplacement
        if fraction is None:
            raise TypeError("sample() needs a fraction")
        draw = division.sample_with_replacement if withReplacement else division.sample
        return self._derive(draw(self._node, fraction, seed))

    def sampleBy(
        self, col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None
    ) -> DataFrame:
        """The same with a probability for each value of a column. Others have none."""
        return self._derive(division.sample_by(self._node, named_term(col), fractions, seed))

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[DataFrame]:
        """Deal each row to one of several DataFrames, by chance."""
        return list(map(self._derive, division.split(self._node, weights, seed)))

    # With another DataFrame

    def join(
        self,
        other: DataFrame,
        on: ColumnOrName | Sequence[ColumnOrName] | None = None,
        how: str | None = None,
    ) -> DataFrame:
        """Join on conditions, or on the names of columns that both have."""
        kind = joins.kind_of(how)
        given = [] if on is None else list(terms.flattened([on]))
        if given and isinstance(given[0], str):
            return self._derive(joins.join_using(self._node, other._node, kind, given))
        condition = terms.connect("and", list(map(terms.column_term, given))) if given else None
        return self._derive(joins.join_on(self._node, other._node, kind, condition))

    def crossJoin(self, other: DataFrame) -> DataFrame:
        """Pair each row with each of the other's."""
        return self.join(other)

    def lateralJoin(
        self, other: DataFrame, on: Column | None = None, how: str | None = None
    ) -> DataFrame:
        """Join a DataFrame that uses this one's columns, through Column.outer()."""
        condition = None if on is None else on._term
        return self._derive(
            joins.join_laterally(self._node, other._node, joins.kind_of(how), condition)
        )

    def _joinAsOf(
        self,
        other: DataFrame,
        leftAsOfColumn: ColumnOrName,
        rightAsOfColumn: ColumnOrName,
        on: Column | None = None,
        how: str | None = None,
        *,
        tolerance: Column | None = None,
        allowExactMatches: bool = True,
        direction: str = "backward",
    ) -> DataFrame:
        """Pair each row with the other's that is nearest in a column. PySpark keeps it private."""
        left, right = (
            (frame[time] if isinstance(time, str) else time)._term
            for frame, time in ((self, leftAsOfColumn), (other, rightAsOfColumn))
        )
        tests = [] if on is None else [terms.column_term(on)]
        reach = None if tolerance is None else tolerance._term, direction, allowExactMatches
        kind = joins.kind_of(how)
        return self._derive(
            joins.join_as_of(self._node, other._node, kind, (left, right), tests, *reach)
        )

    def _combine(self, name: str, other: DataFrame, keeps_repeats: bool) -> DataFrame:
        return self._derive(unions.set_operation(name, self._node, other._node, keeps_repeats))

    def union(self, other: DataFrame) -> DataFrame:
        """The rows of both, with columns matched by their places."""
        return self._combine("union", other, True)

    unionAll = union

    def unionByName(self, other: DataFrame, allowMissingColumns: bool = False) -> DataFrame:
        """The same with columns matched by their names."""
        return self._derive(unions.union_by_name(self._node, other._node, allowMissingColumns))

    def intersect(self, other: DataFrame) -> DataFrame:
        """One of each row that both have."""
        return self._combine("intersect", other, False)

    def intersectAll(self, other: DataFrame) -> DataFrame:
        """Each row as often as both have it."""
        return self._combine("intersect", other, True)

    def subtract(self, other: DataFrame) -> DataFrame:
        """One of each row that the other lacks."""
        return self._combine("except", other, False)

    def exceptAll(self, other: DataFrame) -> DataFrame:
        """Its rows, less one copy for each equal row of the other."""
        return self._combine("except", other, True)

    def _as_subquery(self) -> Node:
        return relations.visible(self._node)

    def scalar(self) -> Column:
        """Its one value, as a subquery."""
        return Column(form("scalar", self._as_subquery()))

    def exists(self) -> Column:
        """Whether it has a row, as a subquery."""
        return Column(form("exists", self._as_subquery()))

    def asTable(self) -> TableArg:
        """Its rows, as the argument of a UDTF."""
        return TableArg(self._node)

    def sameSemantics(self, other: DataFrame) -> bool:
        """Whether both were built in the same way, whatever their columns are called."""
        return semantics.digest(self._node) == semantics.digest(other._node)

    def semanticHash(self) -> int:
        """A number that is equal where sameSemantics() holds."""
        return int.from_bytes(semantics.digest(self._node)[:4], "little", signed=True)

    # Groups

    def _grouped(self, keys: list[Term], sets: Any = None) -> GroupedData[DataFrame]:
        lists = None if sets is None else form("sets", *(form("list", *each) for each in sets))
        return GroupedData(self._node, self._derive, self.sparkSession.sparkContext, keys, lists)

    def groupBy(self, *cols: Key) -> GroupedData[DataFrame]:
        """Group the rows that agree in these columns."""
        return self._grouped(self._keys(cols))

    groupby = groupBy

    def rollup(self, *cols: Key) -> GroupedData[DataFrame]:
        """Group by all these columns, then by all but the last, and so on."""
        keys = self._keys(cols)
        return self._grouped(keys, (keys[:count] for count in range(len(keys), -1, -1)))

    def cube(self, *cols: Key) -> GroupedData[DataFrame]:
        """Group by every subset of these columns."""
        keys = self._keys(cols)
        masks = itertools.product((True, False), repeat=len(keys))
        return self._grouped(keys, (itertools.compress(keys, mask) for mask in masks))

    def groupingSets(
        self, groupingSets: Sequence[Sequence[ColumnOrName]], *cols: Key
    ) -> GroupedData[DataFrame]:
        """Group by each of these subsets of the columns."""
        return self._grouped(self._keys(cols), map(named_terms, groupingSets))

    def agg(self, *exprs: Column | dict[str, str]) -> DataFrame:
        """Aggregate all the rows."""
        return self.groupBy().agg(*exprs)

    def unpivot(
        self, ids: Key, values: Key | None, variableColumnName: str, valueColumnName: str
    ) -> DataFrame:
        """Give a row for each of the `values` columns, or of all but the `ids`."""
        columns = None if values is None else named_terms([values])
        names = variableColumnName, valueColumnName
        return self._derive(reshaping.unpivot(self._node, named_terms([ids]), columns, names))

    melt = unpivot

    def transpose(self, indexColumn: ColumnOrName | None = None) -> DataFrame:
        """Make a column of each row, named by this column or the first. It runs a query now."""
        index = None if indexColumn is None else named_term(indexColumn)
        return self._derive(reshaping.transpose(self._node, index))

    # Missing values

    @property
    def na(self) -> DataFrameNaFunctions:
        return DataFrameNaFunctions(self)

    def dropna(
        self, how: str = "any", thresh: int | None = None, subset: Subset = None
    ) -> DataFrame:
        """Drop the rows in which any or all columns are null or NaN, or under `thresh` are not."""
        return self._derive(missing.drop(self._node, how, thresh, subset))

    def fillna(self, value: Any, subset: Subset = None) -> DataFrame:
        """Replace null and NaN in the columns of the value's type, or by a dict of columns."""
        return self._derive(missing.fill(self._node, value, subset))

    def replace(self, to_replace: Any, value: Any = _NO_VALUE, subset: Subset = None) -> DataFrame:
        """Replace values, given as a dict or as two values or lists."""
        if not isinstance(to_replace, dict):
            if value is _NO_VALUE:
                raise TypeError("replace() needs a value, unless it is given a dict")
            old = list(terms.flattened([to_replace]))
            new = value if isinstance(value, list | tuple) else [value] * len(old)
            to_replace = dict(zip(old, new, strict=True))
        return self._derive(missing.replace(self._node, to_replace, subset))

    # Statistics. Each runs a query now, and is exact.

    @property
    def stat(self) -> DataFrameStatFunctions:
        return DataFrameStatFunctions(self)

    def describe(self, *cols: str | list[str]) -> DataFrame:
        """The count, mean, deviation and bounds of these columns, or of all numbers and strings."""
        return (self.select(*cols) if cols else self).summary(
            "count", "mean", "stddev", "min", "max"
        )

    def summary(self, *statistics: str | list[str]) -> DataFrame:
        """The same with quartiles, or else just these statistics, such as "min" or "90%"."""
        usual = ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")
        return self._derive(reshaping.summary(self._node, terms.flattened(statistics) or usual))

    def approxQuantile(
        self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
    ) -> Any:
        """The quantiles of a column, or a list of them for each of several."""
        found = reshaping.quantiles(self._node, terms.flattened([col]), probabilities)
        return found[0] if isinstance(col, str) else found

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """Pearson's correlation of two columns."""
        if method not in (None, "pearson"):
            raise ValueError("the only method is pearson")
        shared, first, second = reshaping.covariances(self._node, col1, col2)
        return shared / math.sqrt(first * second) if first * second else math.nan

    def cov(self, col1: str, col2: str) -> float:
        """The sample covariance of two columns."""
        return reshaping.covariances(self._node, col1, col2)[0]

    def crosstab(self, col1: str, col2: str) -> DataFrame:
        """Count each pair of values, with a row for each of `col1` and a column for each of `col2`."""
        return self._derive(reshaping.crosstab(self._node, col1, col2))

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> DataFrame:
        """For each column, the values that this share of the rows have. The default is 1%."""
        return self._derive(reshaping.frequent_items(self._node, cols, support or 0.01))

    # Partitions

    def _partition_arguments(self, first: Key, cols: Sequence[Key]) -> tuple[int, list[Term]]:
        if isinstance(first, int):
            return first, named_terms(cols)
        count = self.sparkSession.sparkContext.defaultParallelism
        return count, named_terms([first]) + named_terms(cols)

    def repartition(self, numPartitions: Key, *cols: Key) -> DataFrame:
        """Choose the partitions of its RDD, and the number of its files. Columns are hashed."""
        count, keys = self._partition_arguments(numPartitions, cols)
        node = self._node
        return self._derive(
            division.by_hash(node, count, keys) if keys else division.in_turn(node, count)
        )

    def repartitionByRange(self, numPartitions: Key, *cols: Key) -> DataFrame:
        """The same by ranges of the columns' values."""
        return self._derive(
            division.by_range(self._node, *self._partition_arguments(numPartitions, cols))
        )

    def repartitionById(self, numPartitions: int, partitionIdCol: ColumnOrName) -> DataFrame:
        """The same by a column that holds each row's partition."""
        return self._derive(
            division.by_value(self._node, numPartitions, named_term(partitionIdCol))
        )

    def coalesce(self, numPartitions: int) -> DataFrame:
        """Have at most so many partitions."""
        return self._derive(division.coalesced(self._node, numPartitions))

    def hint(self, name: str, *parameters: object) -> DataFrame:
        """Return this DataFrame. A join's method follows from the true sizes of its sides."""
        return self

    # Keeping it

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER) -> DataFrame:
        """Compute it once, at its next use, and keep it on disk whatever the level."""
        if not self.is_cached:
            self.sparkSession.catalog._set_level(self._node, storageLevel)
        return self

    def cache(self) -> DataFrame:
        """persist() with the usual level."""
        return self.persist()

    def unpersist(self, blocking: bool = False) -> DataFrame:
        """Stop keeping it."""
        self.sparkSession.catalog._set_level(self._node, StorageLevel.NONE)
        return self

    @property
    def storageLevel(self) -> StorageLevel:
        return self._node.level

    @property
    def is_cached(self) -> bool:
        return self._node.level != StorageLevel.NONE

    def checkpoint(self, eager: bool = True) -> DataFrame:
        """Return a copy that is kept in the work directory, and holds on to nothing before it."""
        node = relations.same_rows(self._node)
        node.is_checkpoint = True
        if eager:
            nodes.dataset_of(node)
        return self._derive(node)

    def localCheckpoint(
        self, eager: bool = True, storageLevel: StorageLevel | None = None
    ) -> DataFrame:
        """The same as checkpoint()."""
        return self.checkpoint(eager)

    def createTempView(self, name: str) -> None:
        """Name it for sql() and table(). The name must be new."""
        self.sparkSession.catalog._add(name, self._node, replaces=False)

    def createOrReplaceTempView(self, name: str) -> None:
        """Name it for sql() and table()."""
        self.sparkSession.catalog._add(name, self._node, replaces=True)

    registerTempTable = createOrReplaceTempView

    def createGlobalTempView(self, name: str) -> None:
        """createTempView() as global_temp.name."""
        self.createTempView(GLOBAL_PREFIX + name)

    def createOrReplaceGlobalTempView(self, name: str) -> None:
        """createOrReplaceTempView() as global_temp.name."""
        self.createOrReplaceTempView(GLOBAL_PREFIX + name)

    @property
    def write(self) -> DataFrameWriter:
        return DataFrameWriter(self._node, self.sparkSession.conf, self.sparkSession.catalog)

    # Functions of Python's

    def mapInPandas(
        self, func: Callable[[Iterator[Any]], Any], schema: StructType | str, barrier: bool = False
    ) -> DataFrame:
        """Call a function from an iterator of pandas' frames to another."""
        return self._map_tables(func, schema, barrier, True)

    def mapInArrow(
        self, func: Callable[[Iterator[Any]], Any], schema: StructType | str, barrier: bool = False
    ) -> DataFrame:
        """The same with pyarrow's batches."""
        return self._map_tables(func, schema, barrier, False)

    def _map_tables(
        self,
        function: Callable[..., Any],
        schema: StructType | str,
        barrier: bool,
        uses_pandas: bool,
    ) -> DataFrame:
        # A barrier starts the tasks of all partitions together, which one partition does by itself.
        node = division.coalesced(self._node, 1) if barrier else self._node
        context = self.sparkSession.sparkContext
        return self._derive(
            hosted.map_tables(context, node, function, _as_struct(schema), uses_pandas)
        )

    @property
    def writeStream(self) -> Any:
        raise refusal("Streaming: DataFrame.writeStream")

    withWatermark = needs_jvm("Streaming: DataFrame.withWatermark")
    dropDuplicatesWithinWatermark = needs_jvm("Streaming: DataFrame.dropDuplicatesWithinWatermark")
    observe = needs_jvm("DataFrame.observe")
    writeTo = needs_jvm("A Hive catalogue: DataFrame.writeTo")
    mergeInto = needs_jvm("A Hive catalogue: DataFrame.mergeInto")
    pandas_api = needs_jvm("The pandas API: DataFrame.pandas_api")


class DataFrameNaFunctions:
    """Other names for a DataFrame's dropna(), fillna() and replace()."""

    def __init__(self, df: DataFrame) -> None:
        self.drop = df.dropna
        self.fill = df.fillna
        self.replace = df.replace


class DataFrameStatFunctions:
    """A DataFrame's methods for statistics."""

    def __init__(self, df: DataFrame) -> None:
        self.approxQuantile = df.approxQuantile
        self.corr = df.corr
        self.cov = df.cov
        self.crosstab = df.crosstab
        self.freqItems = df.freqItems
        self.sampleBy = df.sampleBy
