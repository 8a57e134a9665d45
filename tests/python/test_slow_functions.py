"""A task commits every few seconds, however slow its function is."""

from python_support import ScriptTest

SIZE = 2000
# While "slow" exists, the function takes 20 ms. It counts its calls in the size of a file.
SCRIPT = f"""
import os, sys, time
from pyspark import SparkContext

def visit(element):
    with open(source, "a") as calls:
        calls.write(".")
    if os.path.exists("slow"):
        time.sleep(0.02)
    return int(element)

source = sys.argv[1]
sc = SparkContext()
sources = {{
    "lines": lambda: sc.textFile("input"),
    "list": lambda: sc.parallelize(list(range({SIZE})), 1),
    "range": lambda: sc.range({SIZE}, numSlices=1),
    "dealt": lambda: sc.range({SIZE}).repartition(2),
    "totals": lambda: sc.range({SIZE}).distinct(),
}}
print(sources[source]().map(visit).sum())
"""
SOURCES = ("lines", "list", "range", "dealt", "totals")
# These take at least 4 s, in which a task has to end.
CALLS_BEFORE_THE_KILL = 200


class SlowFunctions(ScriptTest):
    def calls(self, source):
        path = self.folder / source
        return path.stat().st_size if path.exists() else 0

    def test_a_killed_job_has_committed_some_work(self):
        (self.folder / "input").write_text("".join(f"{n}\n" for n in range(SIZE)))
        (self.folder / "slow").touch()
        command = ("--workers", "1", self.script(SCRIPT))
        jobs = {source: self.start("submit", *command, source) for source in SOURCES}
        for source, job in jobs.items():
            job.kill_at(lambda source=source: self.calls(source) >= CALLS_BEFORE_THE_KILL)
        (self.folder / "slow").unlink()
        for source in SOURCES:
            with self.subTest(source):
                (self.folder / source).unlink()
                self.assertEqual(int(self.submit(*command, source).stdout), sum(range(SIZE)))
                self.assertLess(self.calls(source), SIZE)
