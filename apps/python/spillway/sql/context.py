"""SQLContext, with which programs from before SparkSession begin."""

from typing import Any

from ..context import SparkContext
from ..errors import needs_jvm
from .dataframe import DataFrame
from .session import SparkSession

HiveContext = needs_jvm("A Hive catalogue: HiveContext")


class SQLContext:
    """It has all the members of its session."""

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkSession = SparkSession._of(sparkContext)

    @classmethod
    def getOrCreate(cls, sc: SparkContext) -> "SQLContext":
        return cls(sc)

    def registerDataFrameAsTable(self, df: DataFrame, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.sparkSession, name)
