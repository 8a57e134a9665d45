"""Weighs the terms of documents: spillway submit tfidf.py DOCUMENTS OUTPUT

Each input line is `id<TAB>text`. Each output line is `id<TAB>term<TAB>weight`, where the weight
is the term's count in the document times ln(documents / documents with the term).
"""

import math
import sys
from collections import Counter
from operator import add

from pyspark import SparkContext


def postings_of(line: str) -> list[tuple[str, tuple[str, int]]]:
    document, _, text = line.partition("\t")
    return [(term, (document, count)) for term, count in Counter(text.lower().split()).items()]


def format_weight(joined: tuple[str, tuple[tuple[str, int], float]]) -> str:
    term, ((document, count), rarity) = joined
    return f"{document}\t{term}\t{count * rarity}"


with SparkContext(appName="TF-IDF") as sc:
    documents = sc.textFile(sys.argv[1])
    total = documents.count()
    postings = documents.flatMap(postings_of)
    frequencies = postings.mapValues(lambda posting: 1).reduceByKey(add)
    rarities = frequencies.mapValues(lambda frequency: math.log(total / frequency))
    postings.join(rarities).map(format_weight).saveAsTextFile(sys.argv[2])
