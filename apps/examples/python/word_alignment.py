"""Learns to translate words: spillway submit word_alignment.py SENTENCES ITERATIONS OUTPUT

This is IBM Model 1, trained by expectation maximization. Each input line is a sentence, a tab
and its translation. Each output line is `source<TAB>target<TAB>probability` of the target word
given the source word. The table is an RDD throughout, so it may be larger than memory.
"""

import sys
from collections.abc import Iterable, Iterator
from operator import add
from typing import TypeVar

from pyspark import SparkContext

# The source of a word that translates nothing.
NO_WORD = "<none>"

K = TypeVar("K")
WordPair = tuple[str, str]
# A sentence's number, and a position in its translation.
Place = tuple[int, int]


def possible_links(numbered: tuple[str, int]) -> Iterator[tuple[WordPair, Place]]:
    line, sentence = numbered
    sources, targets = line.split("\t")
    for position, target in enumerate(targets.split()):
        for source in [NO_WORD, *sources.split()]:
            yield (source, target), (sentence, position)


def by_place(link: tuple[WordPair, tuple[Place, float]]) -> tuple[Place, tuple[WordPair, float]]:
    words, (place, probability) = link
    return place, (words, probability)


def normalized(weighted: Iterable[tuple[K, float]]) -> Iterator[tuple[K, float]]:
    total = sum(weight for _, weight in weighted)
    return ((item, weight / total) for item, weight in weighted)


with SparkContext(appName="word alignment") as sc:
    links = sc.textFile(sys.argv[1]).zipWithUniqueId().flatMap(possible_links)
    partitions = links.getNumPartitions()
    links = links.partitionBy(partitions).cache()
    table = links.keys().distinct().map(lambda pair: (pair, 1.0))
    for _ in range(int(sys.argv[2])):
        # Each target word is shared out among the words that it may translate.
        candidates = links.join(table, partitions).map(by_place).groupByKey()
        counts = candidates.values().flatMap(normalized).reduceByKey(add)
        # Each source word's counts become its probabilities.
        table = counts.groupBy(lambda count: count[0][0]).values().flatMap(normalized)
    table.map(lambda entry: "\t".join([*entry[0], str(entry[1])])).saveAsTextFile(sys.argv[3])
