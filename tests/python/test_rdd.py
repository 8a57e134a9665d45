"""RDDs in the test's own process: Python's semantics and PySpark's corners."""

import collections
import dataclasses
import datetime
import enum
import functools
import gzip
import itertools
import math
import os
import random
import threading
from decimal import Decimal
from fractions import Fraction
from operator import add

from python_support import ContextTest
from spillway import AccumulatorParam, JobError, PythonException, SparkFiles, UnsupportedError

Point = collections.namedtuple("Point", "x y")
Color = enum.Enum("Color", "RED BLUE")


@dataclasses.dataclass(frozen=True, order=True)
class Version:
    major: int
    name: str


class Caseless:
    """Its hash collides all the time."""

    def __init__(self, text):
        self.text = text

    def __eq__(self, other):
        return isinstance(other, Caseless) and self.text.lower() == other.text.lower()

    def __hash__(self):
        return len(self.text)

    def __repr__(self):
        return f"Caseless({self.text})"


class Lists(AccumulatorParam):
    def zero(self, value):
        return []

    def addInPlace(self, first, second):
        return first + second


KEYS = [
    *(1.0, 1, True, Decimal(1), 0, -0.0, -1, 0.5, Fraction(1, 2), Decimal("0.1"), Fraction(1, 10)),
    *(0.1, -2.5, 2**63, float(2**63), -(2**63), -(2**70), math.inf, 1 + 0j, 1j, None),
    *("a", b"a", "", "\0", "\1", "a\0", "é", "\ud800", (), (1, None), (1.0, None), ("a", ("b",))),
    *(Point(1, 2), (1, 2), frozenset([1, 2]), frozenset([2.0, 1]), Color.RED, Color.BLUE, int),
    *(Version(1, "a"), Version(1.0, "a"), datetime.date(2020, 1, 1), datetime.timedelta(1)),
    *(Caseless("ab"), Caseless("AB"), Caseless("cd"), (1, Caseless("x")), (1, Caseless("X"))),
]


def by_thirds(number):
    return functools.cmp_to_key(lambda a, b: a // 3 - b // 3)(number)


def shown(items):
    """Tells 1 from 1.0, and ignores the order."""
    return sorted(map(ascii, items))


class Pairs(ContextTest):
    def test_worked_examples(self):
        pets = self.sc.parallelize([("cat", 1), ("dog", 1), ("cat", 2)])
        self.assertEqual(pets.reduceByKey(add).collectAsMap(), {"cat": 3, "dog": 1})
        groups = pets.groupByKey().mapValues(list).collectAsMap()
        self.assertEqual(groups, {"cat": [1, 2], "dog": [1]})
        self.assertEqual(pets.sortByKey().collect(), [("cat", 1), ("cat", 2), ("dog", 1)])
        visits = self.sc.parallelize([("index", "1.2"), ("about", "3.4"), ("index", "1.3")])
        names = self.sc.parallelize([("index", "Home"), ("about", "About")])
        self.assertCountEqual(
            visits.join(names).collect(),
            [("index", ("1.2", "Home")), ("index", ("1.3", "Home")), ("about", ("3.4", "About"))],
        )
        self.assertEqual(
            visits.cogroup(names).mapValues(lambda sides: [*map(list, sides)]).collectAsMap(),
            {"index": [["1.2", "1.3"], ["Home"]], "about": [["3.4"], ["About"]]},
        )

    def test_functions_that_add_and_those_that_only_seem_to(self):
        values = {"big": [2**62] * 3, "mixed": [1, 0.5, True], "text": ["a", "b", "c"]}
        pairs = self.sc.parallelize([(key, one) for key in values for one in values[key]], 2)
        for merge in (add, lambda x, y: x + y, lambda a, b: b + a, lambda a, b: a, max):
            expected = {key: functools.reduce(merge, values[key]) for key in values}
            self.assertEqual(pairs.reduceByKey(merge).collectAsMap(), expected)

    def test_hot_keys_keep_their_order_among_more_keys_than_fit(self):
        def pair(number):
            return (f"hot {number % 3000}", (number,)) if number % 50 == 0 else (number, (number,))

        ends = self.sc.range(600_000, numSlices=1).map(pair).reduceByKey(lambda a, b: (a[0], b[-1]))
        hot = ends.filter(lambda end: isinstance(end[0], str)).collectAsMap()
        self.assertEqual(hot, {f"hot {n}": (n, n + 597_000) for n in range(0, 3000, 50)})
        self.assertEqual(ends.count(), 588_000 + 60)

    def test_keys_are_equal_as_in_a_dict(self):
        pairs = [(key, number) for number, key in enumerate(KEYS * 2)]
        groups = collections.defaultdict(list)
        for key, number in pairs:
            groups[key].append(number)
        rdd = self.sc.parallelize(pairs, 3)
        self.assertEqual(shown(rdd.groupByKey().mapValues(list).collect()), shown(groups.items()))
        totals = [(key, sum(numbers)) for key, numbers in groups.items()]
        self.assertEqual(shown(rdd.reduceByKey(add).collect()), shown(totals))
        joined = [(a, b) for numbers in groups.values() for a in numbers for b in numbers]
        self.assertCountEqual(rdd.join(rdd).values().collect(), joined)

    def test_unhashable_keys_are_refused(self):
        with self.assertRaisesRegex(PythonException, "unhashable type: 'list'"):
            self.sc.parallelize([([1], 1)]).groupByKey().count()

    def test_sorting_agrees_with_python(self):
        generator = random.Random(1)
        whole = [generator.randint(-(2**bits), 2**bits) for bits in range(0, 90, 2)]
        numbers = [*whole, *(n / 7 for n in whole), *(Fraction(n, 7) for n in whole), -math.inf]
        texts = ["".join(generator.choices("\0\1\2a\xffé\uffff😀", k=n % 4)) for n in range(200)]
        days = [
            datetime.datetime.fromisoformat("2000-01-01") + datetime.timedelta(n % 999, n % 77)
            for n in whole
        ]
        versions = [Version(n % 3, text) for n, text in enumerate(texts)]
        lists = [[text, *whole[: n % 3]] for n, text in enumerate(texts)]
        for ascending, keys in zip(
            itertools.cycle((True, False)), (numbers, numbers, texts, texts, days, versions, lists)
        ):
            found = self.sc.parallelize(keys).sortBy(lambda key: key, ascending).collect()
            self.assertEqual(ascii(found), ascii(sorted(keys, reverse=not ascending)))

    def test_sorting_by_a_comparison(self):
        numbers = random.Random(2).choices(range(50_000), k=10_000)
        for ascending in (True, False):
            found = self.sc.parallelize(numbers).sortBy(by_thirds, ascending)
            self.assertEqual(found.collect(), sorted(numbers, key=by_thirds, reverse=not ascending))

    def test_a_group_may_exceed_a_task_and_be_read_twice(self):
        groups = self.sc.range(300_000).map(lambda n: (n % 100 == 0, f"{n:020}")).groupByKey()
        measure = groups.cache().mapValues(lambda v: (len(v), sum(map(int, v)), max(v)))
        rare = range(0, 300_000, 100)
        self.assertEqual(
            measure.collectAsMap(),
            {
                True: (3000, sum(rare), f"{rare[-1]:020}"),
                False: (297_000, sum(range(300_000)) - sum(rare), f"{299_999:020}"),
            },
        )
        self.assertEqual(len(groups.first()[1]), 297_000)

    def test_a_partitioned_side_is_not_shuffled_again(self):
        totals = self.sc.range(100).map(lambda n: (n % 10, n)).reduceByKey(add)
        self.assertEqual(totals.join(totals.mapValues(str)).lookup(1), [(460, "460")])
        self.assertEqual(self.sc.stats()["shuffles"], 1)

    def test_a_partition_function(self):
        pairs = self.sc.parallelize([("bb", 1), ("a", 2), ("bb", 3), ("ccc", 4)])
        self.assertEqual(
            pairs.reduceByKey(add, 3, len).glom().collect(), [[("ccc", 4)], [("a", 2)], [("bb", 4)]]
        )


class Elements(ContextTest):
    def test_any_picklable_value(self):
        cycle = []
        cycle.append(cycle)
        values = [*KEYS, {"a": [1, {2: b""}]}, {1}, bytearray(b"x"), cycle, "x" * 200_000]
        found = self.sc.parallelize(values, 4).coalesce(3).collect()
        self.assertEqual(ascii(found[-5:]), ascii(values[-5:]))
        self.assertEqual([(type(v), v) for v in found[:-5]], [(type(v), v) for v in KEYS])
        (function,) = self.sc.parallelize([2]).map(lambda n: lambda m: n * m).collect()
        self.assertEqual(function(3), 6)

    def test_the_zero_counts_once_for_each_partition_and_once_more(self):
        self.assertEqual(self.sc.parallelize([1, 2, 3], 4).fold(10, add), 56)

    def test_partitions_are_read_lazily(self):
        runs = self.sc.range(6, numSlices=1).mapPartitions(
            lambda it: itertools.groupby(it, lambda n: n // 3)
        )
        self.assertEqual(runs.mapValues(list).collect(), [(0, [0, 1, 2]), (1, [3, 4, 5])])
        self.assertEqual(self.sc.range(1).flatMap(itertools.count).take(2), [0, 1])
        self.assertEqual(self.sc.range(10**15).map(lambda n: 1 / (n - 5)).first(), -0.2)

    def test_a_failure_shows_the_users_line_and_spoils_nothing(self):
        def invert(number):
            return 1 / number

        with self.assertRaises(PythonException) as caught:
            self.sc.range(3).map(invert).union(self.sc.range(1)).count()
        self.assertIn("in invert\n    return 1 / number", str(caught.exception))
        self.assertNotIn("_steps.py", str(caught.exception))
        self.assertIsInstance(caught.exception.original, ZeroDivisionError)
        self.assertEqual(self.sc.range(3).sum(), 3)

    def test_stop_iteration_is_an_error(self):
        for method in ("map", "filter", "flatMap", "mapPartitions"):
            with self.assertRaisesRegex(PythonException, "StopIteration"):
                getattr(self.sc.range(3), method)(lambda n: next(iter(()))).collect()

    def test_refusals(self):
        rdd = self.sc.range(4)
        with self.assertRaisesRegex(RuntimeError, "an RDD cannot be used"):
            rdd.map(lambda n: rdd.count()).collect()
        with self.assertRaisesRegex(UnsupportedError, "barrier"):
            rdd.barrier()
        with self.assertRaisesRegex(PythonException, "expected a .key, value. pair"):
            rdd.reduceByKey(add).collect()
        with self.assertRaisesRegex(JobError, "fewer records"):
            rdd.zip(self.sc.range(5)).collect()
        with self.assertRaisesRegex(JobError, "--memory"):
            rdd.map(lambda n: (n, "x" * 2**23)).groupByKey().count()
        self.sc.stop()
        with self.assertRaisesRegex(RuntimeError, "stopped"):
            rdd.count()

    def test_pipe(self):
        numbers = self.sc.range(100_000)
        self.assertEqual(numbers.pipe("cat").map(int).sum(), sum(range(100_000)))
        self.assertEqual(numbers.pipe("head -1").collect(), ["0", "50000"])
        self.assertEqual(numbers.pipe("false").collect(), [])
        with self.assertRaisesRegex(PythonException, "exited with status 1"):
            numbers.pipe("false", checkCode=True).collect()

    def test_accumulators_and_the_cache(self):
        count, total = self.sc.accumulator(0), self.sc.accumulator(0.5)
        seen = self.sc.accumulator([], Lists())

        def note(number):
            count.add(-(2**70))
            total.add(number / 4)
            seen.add([number])

        noted = self.sc.range(10).map(note).cache()
        self.assertEqual((noted.count(), noted.count()), (10, 10))
        self.assertEqual((count.value, total.value), (-10 * 2**70, 11.75))
        self.assertCountEqual(seen.value, range(10))

    def test_a_broadcast_is_a_snapshot(self):
        table = {number: -number for number in range(10_000)}
        shared = self.sc.broadcast(table)
        table.clear()
        self.assertEqual(self.sc.range(3).map(lambda n: shared.value[n]).collect(), [0, -1, -2])

    def test_threads_take_turns(self):
        sums = {}
        threads = [
            threading.Thread(target=lambda n: sums.update({n: self.sc.range(n).sum()}), args=(n,))
            for n in (10, 20, 30)
        ]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
        self.assertEqual(sums, {10: 45, 20: 190, 30: 435})


class WithoutWorkers(ContextTest):
    settings = (("spark.spillway.workers", 0),)

    def test_functions_run_in_this_process(self):
        processes = self.sc.range(9).map(lambda n: os.getpid()).distinct().glom().flatMap(list)
        self.assertEqual(processes.collect(), [os.getpid()])


class Files(ContextTest):
    def test_lines_as_hadoop_reads_them(self):
        plain = self.write("a", b"\xef\xbb\xbfone\r\ntwo\rthree\n\nbad\xff")
        packed = self.write("b.gz", gzip.compress(b"four\n"))
        self.write("_hidden", b"no\n")
        lines = ["one", "two", "three", "", "bad\ufffd", "four"]
        for paths in (self.folder, f"file://{plain},{packed}", f"{self.folder}/{{a,b*,c}}"):
            self.assertEqual(self.sc.textFile(paths).collect(), lines)
        with self.assertRaisesRegex(JobError, "missing"):
            self.sc.textFile(self.folder / "missing").count()

    def test_whole_files(self):
        path = self.write("a", b"abcd")
        self.assertEqual(self.sc.wholeTextFiles(path).collect(), [(f"file:{path}", "abcd")])
        self.assertEqual(self.sc.binaryFiles(path).values().collect(), [b"abcd"])
        self.assertEqual(self.sc.binaryRecords(path, 2).collect(), [b"ab", b"cd"])

    def test_saving_keeps_partitions_and_replaces_nothing(self):
        output = self.folder / "new" / "output"
        self.sc.parallelize([b"a", (1, "b")], 3).saveAsTextFile(output)
        with self.assertRaisesRegex(JobError, "already exists"):
            self.sc.range(1).saveAsTextFile(output)
        self.assertEqual(
            {path.name: path.read_text() for path in output.iterdir()},
            {"part-00000": "", "part-00001": "a\n", "part-00002": "(1, 'b')\n", "_SUCCESS": ""},
        )

    def test_added_files(self):
        self.sc.addFile(self.write("word", b"five"))
        self.sc.addPyFile(self.write("added_module.py", b"FIVE = 5"))

        def read(number):
            with open(SparkFiles.get("word")) as file:
                return file.read(), __import__("added_module").FIVE

        self.assertEqual(self.sc.range(1).map(read).collect(), [("five", 5)])
