"""Where buyers spend their time, in each country: top_pages.py OUTPUT EVENTS...

It is the script of the row `dataframes`. It reads JSON without being told a schema, filters, joins,
groups, and ranks in a window.
"""

import sys

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

with SparkSession.builder.getOrCreate() as spark:
    events = spark.read.json(sys.argv[2:])
    buyers = (
        events.where(F.col("type") == "purchase")
        .groupBy(F.col("user.id").alias("buyer"))
        .agg(F.count("*").alias("purchases"))
    )
    views = events.where(F.col("type").isin("view", "click") & F.col("ms").isNotNull())
    totals = (
        views.join(buyers, views["user.id"] == buyers.buyer)
        .groupBy("user.country", "page.url")
        .agg(F.sum("ms").alias("ms"), F.max("purchases").alias("purchases"))
    )
    ranking = Window.partitionBy("country").orderBy(F.desc("ms"), "url")
    ranked = totals.withColumn("rank", F.rank().over(ranking))
    ranked.where(F.col("rank") <= 100).write.csv(sys.argv[1])
