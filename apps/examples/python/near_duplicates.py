"""Removes near-duplicates from a corpus: spillway submit near_duplicates.py DOCUMENTS OUTPUT

DOCUMENTS is JSON Lines with an `id` and a `text`. Two documents are alike if they share 80% of
their shingles, which are runs of three words. OUTPUT has one document of each cluster that such
likenesses connect: the one with the least id.

MinHash finds the pairs worth comparing. Each of its values is equal for two documents with the
probability of their likeness, and a pair is compared if it agrees in all the values of some band.
One at 80% is missed once in 4,000 times.
"""

import sys

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

LEAST_LIKENESS = 0.8
BANDS = 16
VALUES_PER_BAND = 4


@F.udf("array<string>")  # type: ignore[misc]
def shingles_of(text: str | None) -> list[str]:
    words = (text or "").lower().split()
    return sorted({" ".join(words[start : start + 3]) for start in range(max(len(words) - 2, 1))})


def candidate_pairs(shingled: DataFrame) -> DataFrame:
    least_hashes = [
        F.min(F.xxhash64("shingle", F.lit(seed))) for seed in range(BANDS * VALUES_PER_BAND)
    ]
    bands = [F.xxhash64(F.lit(band), *least_hashes[band::BANDS]) for band in range(BANDS)]
    buckets = (
        shingled.select("id", F.explode("shingles").alias("shingle"))
        .groupBy("id")
        .agg(F.array(*bands).alias("buckets"))
        .select("id", F.explode("buckets").alias("bucket"))
        .cache()
    )
    pairs = buckets.toDF("a", "bucket").join(buckets.toDF("b", "bucket"), "bucket")
    return pairs.where("a < b").select("a", "b").distinct()


def alike_pairs(shingled: DataFrame) -> DataFrame:
    shared = F.size(F.array_intersect("of_a", "of_b"))
    return (
        candidate_pairs(shingled)
        .join(shingled.toDF("a", "of_a"), "a")
        .join(shingled.toDF("b", "of_b"), "b")
        .where(shared / (F.size("of_a") + F.size("of_b") - shared) >= LEAST_LIKENESS)
        .select("a", "b")
    )


def clusters(pairs: DataFrame) -> DataFrame:
    """Give each document the least id that it is connected to, by passing ids to neighbours."""
    edges = pairs.union(pairs.select("b", "a")).toDF("id", "neighbour").cache()
    labels = edges.groupBy("id").agg(F.least("id", F.min("neighbour")).alias("label"))
    while True:
        heard = edges.join(labels, "id").groupBy(F.col("neighbour").alias("id"))
        compared = labels.join(heard.agg(F.min("label").alias("heard")), "id").localCheckpoint()
        if compared.where("heard < label").isEmpty():
            return compared.select("id", "label")
        labels = compared.select("id", F.least("label", "heard").alias("label"))


with SparkSession.builder.appName("Near-duplicates").getOrCreate() as spark:
    documents = spark.read.json(sys.argv[1])
    shingled = documents.select("id", shingles_of("text").alias("shingles")).cache()
    repeats = clusters(alike_pairs(shingled).localCheckpoint()).where("id <> label")
    documents.join(repeats, "id", "left_anti").write.json(sys.argv[2])
