"""Scripts that are moved, or that run again on more files."""

import os
import random
import shutil
import signal

from python_support import ScriptTest  # isort: skip (it makes the next two importable)

from history import History, ReadWatch
from support import files_under, joined, run_tool

DAILY = """
import sys
from operator import add
from pyspark import SparkContext

def weigh(word):
    with open("weight") as file:
        return word, int(file.read())

sc = SparkContext()
days, output = sys.argv[1:]
lines = sc.textFile(days)
counts = lines.flatMap(str.split).map(weigh).reduceByKey(add)
counts.saveAsTextFile(output + "/counts")
lines.map(str.upper).saveAsTextFile(output + "/upper")
print(lines.count(), lines.mapPartitions(lambda part: [max(part)]).collect())
print(lines.map(lambda line: (line[:2], line)).groupByKey().mapValues(list).collect())
print(lines.map(lambda line: (line.split()[0], line)).join(counts).collect())
print(lines.map(len).cache().distinct().collect())
"""
BY_NUMBER = """
import sys
from pyspark import SparkContext

lines = SparkContext().textFile(sys.argv[1])
print(lines.zipWithUniqueId().collect(), lines.sample(False, 0.5, 1).collect())
"""
MOVED = """
import os, sys
from operator import add
from pyspark import SparkContext, SparkFiles

def weigh(word):
    open("weigh.ran", "w").close()
    return word, int(open("weight").read()) + int(open(SparkFiles.get("bonus")).read())

sc = SparkContext()
sc.addFile("bonus")
counts = sc.textFile(sys.argv[1]).flatMap(str.split).map(weigh).reduceByKey(add)
counts.saveAsTextFile("counts", "org.apache.hadoop.io.compress.GzipCodec")
if os.path.exists("crash"):
    os.kill(os.getpid(), 9)
print(sorted(counts.collect()))
"""


def words(generator):
    pairs = ((generator.randrange(12), generator.randrange(30)) for _ in range(30))
    return joined(b"w%d v%d" % pair for pair in pairs)


def tree(folder):
    return {path.relative_to(folder): path.read_bytes() for path in files_under(folder, "")}


class Incremental(ScriptTest):
    def setUp(self):
        super().setUp()
        self.days = History(self.scratch / "days", random.Random(1), words, ".txt", files=6)
        (self.folder / "weight").write_text("1")

    def again(self, source):
        """Compares it with a fresh run, and returns the names of the files that it read."""
        command = (self.script(source), self.days.folder)
        watch = ReadWatch(self.days.folder)
        printed = self.submit("--incremental", *command, "daily").stdout
        read = watch.finish()
        self.assertEqual(printed, self.submit(*command, "fresh").stdout)
        self.assertEqual(tree(self.folder / "daily"), tree(self.folder / "fresh"))
        shutil.rmtree(self.folder / "fresh", ignore_errors=True)
        return read

    def test_only_what_changed_is_mapped(self):
        self.again(DAILY)
        for changed in self.days.changes():
            self.assertEqual(self.again(DAILY), changed)
        self.assertEqual(self.again(DAILY), set())

    def test_a_file_that_a_function_reads_changes(self):
        kept = []
        for weight in "1231":
            (self.folder / "weight").write_text(weight)
            self.again(DAILY)
            kept.append(len(files_under(self.temporary, "")))
        self.assertEqual(max(kept), min(kept))

    def test_functions_that_see_the_partitions_number(self):
        self.again(BY_NUMBER)
        self.days.files()[2].unlink()
        self.again(BY_NUMBER)


class Moved(ScriptTest):
    def crash_and_copy(self, *options):
        for name, text in {"job.py": MOVED, "in": "a b a", "weight": "1", "bonus": "0"}.items():
            (self.folder / name).write_text(text)
        (self.folder / "crash").touch()
        self.submit(*options, "job.py", self.folder / "in", status=-signal.SIGKILL)
        for name in ("crash", "weigh.ran"):
            os.unlink(self.folder / name)
        run_tool("cp", "-r", self.folder, self.root / "copy")
        return self.root / "copy"

    def test_it_resumes_and_knows_its_output(self):
        for options in ((), ("--work-dir", "work")):
            with self.subTest(options=options):
                self.setUp()
                copy = self.crash_and_copy(*options)
                shutil.rmtree(self.folder)
                printed = self.submit(*options, "job.py", copy / "in", cwd=copy).stdout
                self.assertEqual(printed, b"[('a', 2), ('b', 1)]\n")
                self.assertFalse((copy / "weigh.ran").exists())
                self.assertEqual(list(self.temporary.glob("*.spillway")), [])

    def test_it_checks_the_copys_files_and_not_the_originals(self):
        copy = self.crash_and_copy("--work-dir", "work")
        (copy / "weight").write_text("2")
        printed = self.submit("--work-dir", "work", "job.py", copy / "in", cwd=copy).stdout
        self.assertEqual(printed, b"[('a', 4), ('b', 2)]\n")
