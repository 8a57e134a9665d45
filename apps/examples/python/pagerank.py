"""Ranks pages by joins: spillway submit pagerank.py EDGES ITERATIONS OUTPUT

Each input line is `source target`. Each output line is `page<TAB>rank`. Ranks start at 1, and
a page's next rank is 0.15 + 0.85 times the shares that it receives.
"""

import sys
from collections.abc import Collection, Iterator
from operator import add

from pyspark import SparkContext

DAMPING = 0.85


def shares(page: tuple[str, tuple[Collection[str], float]]) -> Iterator[tuple[str, float]]:
    name, (targets, rank) = page
    # This keeps a page that nothing links to.
    yield name, 0.0
    share = rank / len(targets)
    for target in targets:
        yield target, share


with SparkContext(appName="PageRank") as sc:
    edges = sc.textFile(sys.argv[1]).map(lambda line: tuple(line.split()))
    links = edges.groupByKey().cache()
    partitions = links.getNumPartitions()
    ranks = links.mapValues(lambda targets: 1.0)
    for _ in range(int(sys.argv[2])):
        received = links.join(ranks, partitions).flatMap(shares).reduceByKey(add, partitions)
        ranks = received.mapValues(lambda total: 1 - DAMPING + DAMPING * total)
    ranks.map(lambda page: f"{page[0]}\t{page[1]}").saveAsTextFile(sys.argv[3])
