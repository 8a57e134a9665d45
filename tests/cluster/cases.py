"""What must hold on every kind of cluster."""

import contextlib
import os
import shutil
import signal
import unittest
from pathlib import Path

from object_store import Minio, find_minio, variables_for
from support import (
    SORT_TROUBLE,
    SPILLWAY,
    CommandTest,
    has_runs,
    has_staged,
    large_records,
    random_text,
    run_tool,
    send,
)


def node_processes(work):
    """Maps each node, and each of its workers, of the job in `work` to its parent."""
    mark = f"SPILLWAY_NODE={work}/".encode()
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if mark in Path("/proc", name, "environ").read_bytes():
                fields = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()
                parents[int(name)] = int(fields[1])
    return parents


class ClusterTest(CommandTest):
    system = None

    def on_cluster(self, *arguments):
        return (*arguments, "--cluster", self.system.name)

    def cluster_sort(self):
        return self.on_cluster(*self.large_sort("--memory", "32M", "--workers", "2"))

    def freeze_a_worker(self, job):
        """Stops a worker that is in the middle of the job. Returns it and its node."""
        found = []

        def caught():
            processes = node_processes(self.work)
            found.extend(pair for pair in processes.items() if pair[1] in processes)
            return found

        job.reach(caught)
        send(found[0][:1], signal.SIGSTOP)
        return found[0]

    def assert_same_as_local(self, *arguments, **options):
        expected = self.spillway(*arguments, **options).stdout
        outcome = self.run_job(*self.on_cluster(*arguments), "--memory", "32M", **options)
        self.assertGreater(outcome.stats["tasks_run"], 0)
        self.assertTrue(expected)
        self.assert_same(outcome.stdout, expected)
        self.assert_nothing_left()
        return outcome


PYTHON_JOB = b"""
import collections, sys
from pyspark import SparkContext

Point = collections.namedtuple("Point", "x y")
sc = SparkContext()
seen, scale = sc.accumulator(0), sc.broadcast(10)

def pair(point):
    seen.add(1)
    return Point(point.x % 3, None), point.y * scale.value

sums = sc.parallelize([Point(n, n) for n in range(100)], 4).map(pair).reduceByKey(int.__add__)
print(sorted(sums.collect()), seen.value)
"""
PYTHON_ANSWER = (
    b"[(Point(x=0, y=None), 16830), (Point(x=1, y=None), 16170), (Point(x=2, y=None), 16500)] 100\n"
)
DATAFRAME_JOB = b"""
from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
names = spark.createDataFrame([(1, "b"), (2, "c")], ["k", "name"])
rows = spark.range(1000).select((F.col("id") % 2).alias("k")).join(names, "k")
print(rows.groupBy(F.udf(lambda name: name + "!")("name").alias("name")).count().collect())
"""


class CommonCases:
    def test_python_script(self):
        script = self.write("job.py", PYTHON_JOB)
        outcome = self.spillway(*self.on_cluster("submit"), script)
        self.assertEqual(outcome.stdout, PYTHON_ANSWER)

    def test_dataframes(self):
        script = self.write("job.py", DATAFRAME_JOB)
        outcome = self.spillway(*self.on_cluster("submit"), script)
        self.assertEqual(outcome.stdout, b"[Row(name='b!', count=500)]\n")

    def test_sql(self):
        rows = "".join(f"{n},{n % 977},note {n % 13}\n" for n in range(200_000))
        path = self.write("rows.csv", f"id,parent,note\n{rows}".encode())
        query = (
            "SELECT upper(b.note), count(DISTINCT a.parent), rank() OVER (ORDER BY sum(a.id)) "
            f"FROM '{path}' a JOIN '{path}' b ON a.parent = b.id "
            "WHERE a.id > (SELECT avg(id) FROM range(1000)) AND b.note RLIKE '[2-9]$' "
            "GROUP BY 1 ORDER BY 1"
        )
        self.assert_same_as_local("sql", query)

    def test_compressed_output(self):
        local, remote = self.scratch / "local.zst", self.scratch / "remote.zst"
        path = self.write("text", random_text(12_000_000, seed=4))
        self.spillway("sort", path, "-o", local, "--workers", "0")
        self.spillway(*self.on_cluster("sort", path, "-o", remote), "--memory", "32M")
        self.assert_same(remote, local)

    def test_kills_and_moves_between_host_and_cluster(self):
        self.interrupt(*self.large_sort())

        job = self.start(*self.cluster_sort())
        worker, _ = self.freeze_a_worker(job)
        send([worker], signal.SIGKILL)
        job.reach(lambda: "retrying" in job.stderr())
        outcome = job.kill_at(has_staged(self.work, large_records().stat().st_size // 4))
        self.assert_notice(outcome, "resuming")
        self.assert_notice(outcome, "signal 9")

        outcome = self.run_job(*self.large_sort())
        self.assert_resumed(outcome)
        self.assertEqual(outcome.stats["runs_written"], 0)
        self.assert_large_sort_done()

    def test_node_thought_dead_goes_on_writing(self):
        job = self.start_job(*self.cluster_sort()).reach(has_runs(self.work))
        worker, node = self.freeze_a_worker(job)
        send([node], signal.SIGSTOP)
        job.reach(has_staged(self.work))
        send([worker, node], signal.SIGCONT)
        stats = job.wait().stats
        self.assertGreater(stats["tasks_retried"] + stats["backup_attempts"], 0)
        self.assert_large_sort_done()

    def test_unseen_work_directory(self):
        arguments = self.on_cluster("sort", self.write("input", b"a\n"))
        outcome = self.spillway(*arguments, "--work-dir", self.system.hidden, status=SORT_TROUBLE)
        self.assert_notice(outcome, f"cannot see the work directory {self.system.hidden}")

    def check_unseen_executable(self):
        program = shutil.copy(SPILLWAY, self.system.hidden)
        arguments = self.on_cluster("sort", self.write("input", b"a\n"))
        outcome = self.spillway(*arguments, program=program, status=SORT_TROUBLE)
        self.assert_notice(outcome, "cannot see this executable")


class ObjectStoreCases:
    @unittest.skipUnless(find_minio(), "it needs the program minio on the PATH")
    def test_everything_in_s3(self):
        """The nodes see neither the coordinator's current directory nor its temporary one."""
        store = Minio(self.scratch)
        self.addCleanup(store.stop)
        store.call("PUT", "bucket")
        plain = self.write("in/a", random_text(12_000_000, seed=4))
        packed = self.write("in/b.gz", run_tool("gzip", "-1", data=random_text(12_000_000, seed=5)))
        for path in (plain, packed):
            store.call("PUT", f"bucket/in/{path.name}", body=path)
        self.spillway("sort", plain, packed, "-o", self.scratch / "out.zst")

        private = self.system.hidden / "private"
        private.mkdir()
        self.addCleanup(shutil.rmtree, private)
        words = ("sort", "s3://bucket/in", "-o", "s3://bucket/out.zst", "--memory", "64M")
        words = self.on_cluster(*words, "--work-dir", "s3://bucket/work")
        variables = variables_for(store.endpoint) | {"TMPDIR": str(private)}
        self.assert_spilled(self.run_job(*words, variables=variables, cwd=private))
        self.assert_same(store.call("GET", "bucket/out.zst"), self.scratch / "out.zst")
        self.assertEqual(store.keys("bucket"), ["in/a", "in/b.gz", "out.zst"])
        self.assertEqual(store.open_uploads("bucket"), [])
        self.assertEqual(list(private.glob("*.spillway")), [])
