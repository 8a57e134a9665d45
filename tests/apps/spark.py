"""A local Spark, for the tests that compare with it."""

import os
import sys
from pathlib import Path

SPARK_HOME = os.environ.get("SPARK_HOME")


def start_spark(test):
    sys.path[:0] = map(str, (Path(SPARK_HOME) / "python" / "lib").glob("*.zip"))
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {"ui.enabled": "false", "driver.host": "127.0.0.1", "log.level": "OFF"}
    settings["ui.showConsoleProgress"] = "false"
    builder = SparkSession.builder.master("local[1]")
    spark = builder.config(map={f"spark.{k}": v for k, v in settings.items()}).getOrCreate()
    test.addCleanup(spark.stop)
    return spark
