"""The partitions that users can see, and what a program can ask about its tasks and jobs."""

import gzip
import itertools
import json
import threading
import time
from operator import add

from python_support import ContextTest
from spillway import PythonException, TaskContext
from spillway.rdd import portable_hash


def without_header(lines):
    return itertools.islice(lines, 1, None)


class Partitions(ContextTest):
    def test_no_partition_spans_files(self):
        for name in "abc":
            self.write(name, f"header\n{name}1\n{name}2\n".encode())
        lines = self.sc.textFile(self.folder)
        rows = ["a1", "a2", "b1", "b2", "c1", "c2"]
        self.assertEqual(lines.getNumPartitions(), 3)
        for same in (lines, lines.map(str).cache(), lines.union(self.sc.emptyRDD())):
            self.assertEqual(same.mapPartitions(without_header).collect(), rows)
        self.assertEqual(self.sc.binaryRecords(self.folder, 1).glom().map(len).collect(), [13] * 3)

    def test_an_archive_is_one_partition(self):
        path = self.write("a.gz", gzip.compress(b"line\n" * 100))
        self.assertEqual(self.sc.textFile(path, 4).mapPartitions(without_header).count(), 99)

    def test_a_list_is_cut_where_pyspark_cuts_it(self):
        for length, sizes in [(3, [0, 1, 0, 1, 1]), (11, [2, 4, 2, 3]), (5000, [1024, 2048, 1928])]:
            parts = self.sc.parallelize(list(range(length)), len(sizes)).glom().collect()
            self.assertEqual([*map(len, parts)], sizes)
            self.assertEqual([*itertools.chain(*parts)], list(range(length)))

    def test_repartition_deals_the_elements_out(self):
        hands = self.sc.parallelize(range(40), 1).repartition(2).glom().collect()
        self.assertEqual(hands, [[*range(0, 40, 2)], [*range(1, 40, 2)]])
        hands = self.sc.range(3000, numSlices=3).coalesce(5, shuffle=True).glom().collect()
        self.assertCountEqual(itertools.chain(*hands), range(3000))
        for hand in hands:
            self.assertAlmostEqual(sum(number < 1000 for number in hand), 200, delta=2)

    def test_coalesce_keeps_the_keys_of_a_shuffle_together(self):
        pairs = self.sc.range(14).map(lambda n: (n % 4, n)).partitionBy(4)
        self.assertEqual(pairs.keys().coalesce(3).glom().map(set).collect(), [{0}, {1}, {2, 3}])

    def test_the_partitioner_tells_where_keys_are(self):
        keys = [*"abcdefgh", -1, -2.0, 0.5, 2**70, None, (1, "a")]
        pairs = self.sc.parallelize(keys).map(lambda key: (key, 1))
        for placed in (pairs.reduceByKey(add, 5), pairs.partitionBy(3, lambda key: len(str(key)))):
            for index, part in enumerate(placed.keys().glom().collect()):
                self.assertEqual([*map(placed.partitioner, part)], [index] * len(part))
            self.assertEqual(placed.mapValues(str).cache().partitioner, placed.partitioner)
            self.assertEqual(placed.map(tuple, True).partitioner, placed.partitioner)
            self.assertIsNone(placed.map(tuple).partitioner)
        self.assertIs(pairs.groupByKey().partitioner.partitionFunc, portable_hash)
        self.assertIsNone(pairs.partitioner)

    def test_a_failure_names_its_line(self):
        lines = [b"{}"] * 5000
        lines[3999] = b"{"
        path = self.write("records", b"\r\n".join(lines))
        parsed = self.sc.textFile(path).map(json.loads)
        for action in (
            parsed.collect,
            parsed.count,
            parsed.glom().count,
            parsed.keyBy(len).groupByKey().count,
        ):
            with self.assertRaisesRegex(PythonException, r"failed on \S*records, line 4000:\n"):
                action()


class TasksAndJobs(ContextTest):
    def test_the_task_context(self):
        def describe(number):
            task = TaskContext.get()
            return task.partitionId(), task.attemptNumber(), task.getLocalProperty("color")

        self.sc.setLocalProperty("color", "red")
        groups = self.sc.range(6).map(lambda n: (n, n)).groupByKey(3)
        expected = [(partition, 0, "red") for partition in (0, 0, 1, 1, 2, 2)]
        self.assertEqual(groups.map(describe).collect(), expected)
        self.assertIsNone(TaskContext.get())

    def test_the_status_tracker(self):
        tracker = self.sc.statusTracker()
        flag = self.folder / "flag"

        def wait_for_flag(number):
            while not flag.exists():
                time.sleep(0.01)

        def run():
            self.sc.setJobGroup("group", "waiting")
            self.sc.range(1).foreach(wait_for_flag)

        thread = threading.Thread(target=run)
        thread.start()
        while thread.is_alive() and not tracker.getActiveJobsIds():
            time.sleep(0.01)
        running = tracker.getJobInfo(0)
        flag.touch()
        thread.join()
        self.assertEqual(running.status, "RUNNING")
        self.assertEqual(tracker.getStageInfo(running.stageIds[0]).name, "waiting")
        with self.assertRaises(PythonException):
            self.sc.range(1).foreach(lambda n: 1 / n)
        self.assertEqual([tracker.getJobInfo(n).status for n in (0, 1)], ["SUCCEEDED", "FAILED"])
        self.assertEqual([*map(tracker.getJobIdsForGroup, ("group", None))], [[0], [1]])
