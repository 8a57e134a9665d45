"""Many rounds over little data: small_loop.py OUTPUT"""

import sys

from pyspark import SparkContext

ROUNDS = 100
PAIRS = 1000

with SparkContext(appName="small loop") as sc:
    pairs = sc.parallelize([(key, key) for key in range(PAIRS)], 2)
    for _ in range(ROUNDS):
        moved = pairs.map(lambda pair: ((7 * pair[0] + 1) % PAIRS, pair[1] + 1))
        pairs = moved.reduceByKey(lambda a, b: a + b).cache()
        pairs.count()
    pairs.map(lambda pair: f"{pair[0]}\t{pair[1]}").saveAsTextFile(sys.argv[1])
