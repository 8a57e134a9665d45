"""Turns a day's events into a table: spillway submit daily_etl.py EVENTS PAGES OUTPUT

EVENTS is JSON Lines like {"id": 7, "ts": "2024-03-01T10:00:00Z", "type": "view",
"user": {"id": 3, "country": "de"}, "page": "/a"}, in which an event may be repeated or incomplete.
PAGES is CSV with the columns page and section. OUTPUT is Parquet with a row for each visit, in a
folder for each day. A visit ends after 30 minutes without an event. Running it for a day again
replaces that day's folder, and leaves the others.
"""

import sys

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

EVENT = "id bigint, ts string, type string, user struct<id: bigint, country: string>, page string"
LONGEST_PAUSE_SECONDS = 30 * 60

with SparkSession.builder.appName("Daily ETL").getOrCreate() as spark:
    events = (
        spark.read.json(sys.argv[1], schema=EVENT)
        .select(
            "id",
            "type",
            "page",
            F.col("ts").try_cast("timestamp").alias("time"),
            F.col("user.id").alias("user"),
            F.upper("user.country").alias("country"),
        )
        .dropna(subset=["id", "time", "user"])
        .dropDuplicates(["id"])
        .withColumn("day", F.to_date("time"))
    )
    pages = spark.read.csv(sys.argv[2], header=True)

    in_order = Window.partitionBy("day", "user").orderBy("time", "id")
    seconds = F.col("time").cast("bigint")
    starts_visit = F.coalesce(
        seconds - F.lag(seconds).over(in_order) > LONGEST_PAUSE_SECONDS, F.lit(True)
    )
    visits = (
        events.join(pages, "page", "left")
        .fillna({"section": "unknown"})
        .withColumn("starts_visit", starts_visit.cast("int"))
        .withColumn("visit", F.sum("starts_visit").over(in_order))
        .groupBy("day", "user", "visit")
        .agg(
            F.min("time").alias("start"),
            F.max("country").alias("country"),
            F.count("*").alias("events"),
            F.count_if(F.col("type") == "purchase").alias("purchases"),
            F.sort_array(F.collect_set("section")).alias("sections"),
        )
    )
    writer = visits.write.partitionBy("day").option("partitionOverwriteMode", "dynamic")
    writer.parquet(sys.argv[3], mode="overwrite")
