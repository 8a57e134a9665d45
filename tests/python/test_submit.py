"""Scripts: their start and end, their memory, and what they reuse after a crash."""

import signal
import sys

from python_support import ScriptTest
from support import MIB, SANITIZED, TIGHT, WRONG_USAGE

# Each function leaves a mark when it runs. The script dies at its end while "crash" exists.
STAGES = """
import os, sys
from operator import add
from pyspark import SparkContext
import helpers

OFFSET = 1
WORDS = {"a", "b", "c", "d"}

def mark(name):
    open(name + ".ran", "w").close()

def first(n):
    mark("first")
    counted.add(1)
    return n % 3, n + len(WORDS)

def make_second(factor):
    def second(pair):
        mark("second")
        return pair[0] % 2, helpers.twice(pair[1]) * factor + OFFSET
    return second

def third(pair):
    mark("third")
    return pair[1]

sc = SparkContext()
counted = sc.accumulator(0)
totals = sc.range(6).map(first).reduceByKey(add)
totals.saveAsTextFile("output")
print(totals.map(make_second(10)).reduceByKey(add).map(third).sum(), counted.value, flush=True)
if os.path.exists("crash"):
    os.kill(os.getpid(), 9)
"""
HELPERS = "def twice(n):\n    return 2 * n\n\n\ndef unused():\n    return 1\n"


class Resume(ScriptTest):
    def crash(self, source=STAGES):
        self.script(HELPERS, "helpers.py")
        (self.folder / "crash").touch()
        self.assertEqual(
            self.run_stages(source, -signal.SIGKILL), (b"783 6\n", "first second third")
        )

    def run_stages(self, source, status=-signal.SIGKILL):
        printed = self.submit(self.script(source), status=status).stdout
        marks = sorted(self.folder.glob("*.ran"))
        for mark in marks:
            mark.unlink()
        return printed, " ".join(mark.stem for mark in marks)

    def test_finished_actions_and_outputs_are_kept(self):
        self.crash()
        (self.folder / "crash").unlink()
        self.assertEqual(self.run_stages("# Every line moves.\n" + STAGES, 0), (b"783 6\n", ""))
        self.assert_only_output_left()
        self.assertIn("output already exists", self.submit(self.script(STAGES), status=1).stderr)

    def test_an_edit_redoes_its_stage_and_those_after_it(self):
        self.crash()
        source = STAGES
        for old, new, printed, redone in [
            ("return pair[1]\n", "return -pair[1]\n", b"-783 6\n", "third"),
            ("OFFSET = 1", "OFFSET = 2", b"-786 6\n", "second third"),
            ("second(10)", "second(1)", b"-84 6\n", "second third"),
        ]:
            source = source.replace(old, new)
            self.assertEqual(self.run_stages(source), (printed, redone))

    def test_an_edit_to_a_module_counts_where_it_is_used(self):
        self.crash()
        self.script(HELPERS.replace("return 1", "return 100"), "helpers.py")
        self.assertEqual(self.run_stages(STAGES), (b"783 6\n", ""))
        self.script(HELPERS.replace("2 * n", "n"), "helpers.py")
        self.assertEqual(self.run_stages(STAGES), (b"393 6\n", "second third"))

    def test_what_has_no_fingerprint_is_never_reused(self):
        source = STAGES.replace("return pair[1]\n", "return eval('pair[1]')\n")
        self.crash(source)
        self.assertEqual(self.run_stages(source), (b"783 6\n", "third"))

    def test_plain_python_resumes_despite_its_random_hashes(self):
        script = self.script("""
            import os
            from spillway import SparkContext

            class Name:
                def __init__(self, text): self.text = text
                def __eq__(self, other): return self.text == other.text
                def __hash__(self): return hash(self.text)

            LETTERS = set("abcdefgh")

            def last(n):
                assert os.path.exists("mended")
                return Name(str(n)), n

            sc = SparkContext()
            print(sc.parallelize("abxy").filter(lambda c: print("ran") or c in LETTERS).count())
            names = sc.range(50).map(lambda n: (Name(str(n)), n))
            print(names.join(sc.range(50).map(last)).count())
        """)
        failed = self.spillway(script, program=sys.executable, status=1)
        self.assertIn("again to resume", failed.stderr)
        (self.folder / "mended").touch()
        self.assertEqual(self.spillway(script, program=sys.executable).stdout, b"2\n50\n")


class Submit(ScriptTest):
    def test_a_session_and_the_scripts_arguments(self):
        script = self.script("""
            import sys
            from pyspark.sql import SparkSession
            from pyspark.sql.session import SparkSession
            from pyspark.storagelevel import StorageLevel

            spark = SparkSession.builder.appName("test").getOrCreate()
            rows = spark.read.text(sys.argv[1]).rdd.persist(StorageLevel.DISK_ONLY)
            print(rows.map(lambda row: row[0] + row.value).collect(), sys.argv[2:])
            print(spark.sparkContext.defaultParallelism, spark.sparkContext.getConf().get("a"))
            spark.sql("select 1")
        """)
        data = self.write("input", b"a\nb\n")
        outcome = self.submit(
            "--master", "local[3]", "--conf", "a=b=c", script, data, "--quiet", "--", status=1
        )
        self.assertEqual(outcome.stdout, b"['aa', 'bb'] ['--quiet', '--']\n3 b=c\n")
        self.assertIn("SparkSession.sql needs", outcome.stderr)

    def test_wrong_usage(self):
        self.assert_error(self.submit(status=WRONG_USAGE), "name a script")
        self.assert_error(self.submit("--memory", "1K", "a.py", status=WRONG_USAGE), "32M")
        self.assert_error(self.submit("missing.py", status=1), "missing.py")

    def test_a_signal_stops_the_job(self):
        script = self.script("""
            import pyspark, time
            pyspark.SparkContext().range(9).foreach(lambda n: open("started", "w") and time.sleep(999))
        """)
        for number in (signal.SIGINT, signal.SIGTERM):
            started = self.folder / "started"
            job = self.start("submit", script)
            job.reach(started.exists)
            job.process.send_signal(number)
            job.wait(-number)
            started.unlink()

    def test_combining_and_grouping_stay_inside_the_budget(self):
        if SANITIZED:
            self.skipTest("a sanitizer has memory of its own")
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
