"""Jobs on Slurm."""

import collections
import gzip
import os
import random
import subprocess
import unittest
from pathlib import Path
from unittest import mock

from cases import ClusterTest, CommonCases, ObjectStoreCases
from support import FAILED, SPILLWAY, count_table, has_runs, random_text, wait_for
from systems import Slurm, output_of

BATCH_SCRIPT = Path(__file__).resolve().parents[2] / "apps/examples/requeue.sbatch"

slurm = Slurm()


def setUpModule():
    unittest.addModuleCleanup(slurm.stop)
    slurm.start()


class AllocationTest(CommonCases, ObjectStoreCases, ClusterTest):
    system = slurm

    @classmethod
    def setUpClass(cls):
        job, variables = slurm.allocate()
        cls.addClassCleanup(subprocess.run, ["scancel", job], check=True)
        patch = mock.patch.dict(os.environ, variables)
        patch.start()
        cls.addClassCleanup(patch.stop)

    def test_unseen_executable(self):
        self.check_unseen_executable()

    def test_workers_follow_the_allocation(self):
        outcome = self.assert_same_as_local("wordcount", self.write("input", b"a b a\n"))
        self.assertEqual(outcome.stats["workers"], 2)

    def test_variables_of_the_users_tasks_are_ignored(self):
        arguments = self.on_cluster("wordcount", self.write("input", b"a\n"))
        inherited = {"SRUN_CPUS_PER_TASK": "64", "SLURM_CPU_BIND": "mask_cpu:0x100"}
        outcome = self.spillway(*arguments, variables=inherited)
        self.assertEqual((outcome.stdout, outcome.stderr), (b"a\t1\n", ""))

    def test_standard_input(self):
        with self.write("input", b"b\na\n").open("rb") as file:
            self.assertEqual(self.spillway(*self.on_cluster("sort"), stdin=file).stdout, b"a\nb\n")

    def test_every_command(self):
        generator = random.Random(1)
        pairs = [(generator.randrange(500), generator.randrange(500)) for _ in range(20000)]
        edges = self.write("edges.csv", b"".join(b"%d,%d\n" % pair for pair in pairs))
        table = self.write("table.csv", b"a,b\n" + edges.read_bytes())
        text = random_text(200000, seed=1)
        archive = self.write("text.gz", gzip.compress(text))
        numbered = (b"%d\t%s\n" % row for row in enumerate(text.splitlines()[:500]))
        documents = ("--lines", self.write("documents", b"".join(numbered)))
        log = b'h - - [10/Oct/2000:13:55:36 -0700] "GET /a HTTP/1.0" 200 23\n'
        for command in (
            ("wordcount", "--top", "50", "--ngram", "2", archive),
            ("sort", "-t,", "-k2,2n", edges),
            ("dedup", edges),
            ("shuffle", edges),
            ("groupby", "--by", "a", "--agg", "count,median:b", table),
            ("join", table, table, "--on", "a=b"),
            ("index", *documents),
            ("tfidf", *documents),
            ("similar", *documents),
            ("kmeans", "-k", "3", *documents),
            ("pagerank", "--iterations", "3", edges),
            ("reverse-links", edges),
            ("logstats", self.write("log", log * 3)),
        ):
            with self.subTest(command[0]):
                self.assert_same_as_local(*command)

    def test_c_program(self):
        self.spillway("slurm", self.output, program=os.environ["SPILLWAY_SQUARES"])
        sums = collections.Counter()
        for number in range(1000):
            sums[b"%d" % (number**2 % 10)] += number**2
        self.assert_same(self.output, count_table(sorted(sums.items())))

    def test_straggler_of_a_streaming_job_gets_a_backup(self):
        for name in "abc":
            self.write(f"input/{name}", name.encode() + b"\n")
        mark = self.scratch / "straggled"
        mapper = self.write("map", f"#!/bin/sh\nmkdir {mark} && sleep 600\nexec cat\n".encode())
        mapper.chmod(0o755)
        arguments = ("-input", self.scratch / "input", "-output", self.output, "-reducer", "cat")
        outcome = self.run_job(
            *self.on_cluster("stream", *arguments, "-mapper", "map", "-file", mapper)
        )
        self.assertGreater(outcome.stats["backup_attempts"], 0)
        self.assertEqual(outcome.stats["tasks_retried"], 0)
        self.assert_same(self.output / "part-00000", b"a\t\nb\t\nc\t\n")

    def test_a_backup_that_fails_leaves_the_first_attempt_running(self):
        for name in "abc":
            self.write(f"input/{name}", name.encode() + b"\n")
        first, backup = self.scratch / "first", self.scratch / "backup"
        script = f"""#!/bin/sh
            read -r line
            if [ "$line" = a ]; then
                mkdir {first} || {{ touch {backup}; exit 1; }}
                until [ -e {backup} ]; do sleep 0.1; done
                sleep 1
            fi
            echo "$line"
            """
        mapper = self.write("map", script.encode())
        mapper.chmod(0o755)
        arguments = ("-input", self.scratch / "input", "-output", self.output, "-reducer", "cat")
        self.run_job(*self.on_cluster("stream", *arguments, "-mapper", "map", "-file", mapper))
        self.assert_same(self.output / "part-00000", b"a\t\nb\t\nc\t\n")

    def test_bad_input_names_its_line(self):
        arguments = self.on_cluster("pagerank", self.write("edges", b"a b\nc\n"))
        self.assert_error(self.spillway(*arguments, status=FAILED), "edges", "2")


class OutsideTest(ClusterTest):
    system = slurm

    def test_no_allocation(self):
        arguments = self.on_cluster("wordcount", self.write("input", b"a\n"))
        self.assert_error(self.spillway(*arguments, status=FAILED), "sbatch")

    def test_batch_script_requeues_at_the_time_limit(self):
        log = self.scratch / "log"
        options = ("--parsable", "--nodes=2", f"--chdir={self.folder}", f"--output={log}")
        with mock.patch.dict(os.environ, PATH=f"{SPILLWAY.parent}:{os.environ['PATH']}"):
            job = output_of("sbatch", *options, BATCH_SCRIPT, *self.large_sort()).strip()

        def is_in(state):
            return output_of("squeue", "-h", "--states=all", "-j", job, "-o", "%t").strip() == state

        wait_for(has_runs(self.work), "the job to spill")
        subprocess.run(["scancel", "--batch", "--signal=USR1", job], check=True)
        wait_for(lambda: is_in("PD"), "the job to be requeued", pause=0.1)
        wait_for(lambda: is_in("CD"), "the job to be completed", pause=0.5)
        self.assertRegex(log.read_text(), r"(?s)stopped;.*resuming")
        self.assert_large_sort_done()
