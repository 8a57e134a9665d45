"""Scripts stay inside the budget, apart from their interpreters."""

import unittest

from python_support import ScriptTest
from support import MIB, SANITIZED, TIGHT

# Holds 50 KB in each of SIZE elements, in the place that its first argument names.
HEAVY = """
import collections, sys
from pyspark import SparkContext

class Box:
    def __init__(self, *items):
        self.items = items

def text(n):
    return str(n).rjust(50_000)

def nested(value, depth):
    return nested([0, value], depth - 1) if depth else value

def enrich(total, value):
    total[99] = text(value)
    return total

def first(total, value):
    return total

place, size = sys.argv[1], int(sys.argv[2])
numbers = SparkContext().range(size, numSlices=2)
values = {
    "fifth field": lambda n: {"a": 1, "b": 2, "c": 3, "d": 4, "e": text(n)},
    "a dict's key": lambda n: collections.Counter(["a", "b", "c", "d", text(n)]),
    "deep in an object": lambda n: Box(1, 2, 3, 4, nested(text(n), 9)),
    "hidden from the collector": lambda n: range(1 << 400_000 + n, 0),
}
if place == "made by the merge":
    pairs = numbers.flatMap(lambda n: [(n, n)] * 4)
    result = pairs.combineByKey(lambda n: dict.fromkeys(range(100)), enrich, first)
elif place == "a partition's output":
    one = text(0).encode()
    result = numbers.mapPartitions(lambda it: ((n, bytearray(one)) for n in it)).partitionBy(2)
else:
    value = values[place]
    result = numbers.map(lambda n: (n, value(n))).reduceByKey(first)
assert result.count() == size
"""
PLACES = (
    "fifth field",
    "a dict's key",
    "deep in an object",
    "hidden from the collector",
    "made by the merge",
    "a partition's output",
)


@unittest.skipIf(SANITIZED, "a sanitizer has memory of its own")
class Memory(ScriptTest):
    def test_the_weight_may_lie_anywhere(self):
        script = self.script(HEAVY)
        interpreters = self.submit_with_stats(*TIGHT, script, PLACES[0], 10)["peak_memory_bytes"]
        for place in PLACES:
            with self.subTest(place):
                stats = self.submit_with_stats(*TIGHT, script, place, 3000)
                self.assertLess(stats["peak_memory_bytes"], interpreters + 32 * MIB)

    def test_combining_and_grouping_stay_inside_the_budget(self):
        script = self.script("""
            import sys
            from pyspark import SparkContext

            size = int(sys.argv[1])
            texts = SparkContext().range(size).map(lambda n: (n % 5000, f"{n:0500}"))
            lists = texts.aggregateByKey([], lambda a, b: a.append(b) or a, lambda a, b: a + b)
            assert lists.mapValues(len).values().sum() == size
            assert texts.groupBy(lambda pair: 0).values().map(lambda v: sum(1 for _ in v)).sum() == size
        """)
        interpreters = self.submit_with_stats(*TIGHT, script, 10_000)["peak_memory_bytes"]
        stats = self.submit_with_stats(*TIGHT, script, 300_000)
        self.assertGreater(stats["spill_bytes_raw"], 256 * MIB)
        self.assertLess(stats["peak_memory_bytes"], interpreters + 32 * MIB)
