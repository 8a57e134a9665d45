"""Workers inherit nothing from the driver, but get all that their functions need."""

import importlib.util
import os
import shutil
import subprocess
import sys
import textwrap
import unittest
from unittest import mock

from python_support import ScriptTest

PREAMBLE = """
import os, sys, time
from pyspark import SparkConf, SparkContext
"""
USES_OPENMP = b"""
int count_threads(void)
{
	int count = 0;
#pragma omp parallel num_threads(3) reduction(+ : count)
	count++;
	return count;
}
"""
# Runs the command here, whichever node it is meant for.
SRUN = b"""#!/bin/sh
while [ "${1#--}" != "$1" ]; do shift; done
exec "$@"
"""


class WorkerTest(ScriptTest):
    def printed(self, body, *options):
        script = self.script(PREAMBLE + textwrap.dedent(body))
        return self.submit("--workers", "2", *options, script).stdout.decode().strip()


class CleanWorkers(WorkerTest):
    def check_draws_differ(self, setup, draw):
        body = f"""
            {setup}
            numbers = SparkContext().range(4, numSlices=4)
            print(len({{n for _ in range(4) for n in numbers.map(lambda _: {draw}).collect()}}))
        """
        self.assertEqual(self.printed(body), "16")

    @unittest.skipUnless(importlib.util.find_spec("numpy"), "numpy is not installed")
    def test_numpy_draws_other_numbers_in_each_task(self):
        self.check_draws_differ("import numpy.random, numpy as np", "np.random.rand()")
        self.check_draws_differ("from numpy.random import rand", "rand()")

    def test_workers_do_without_the_drivers_modules(self):
        body = """
            def loaded(values):
                return [name for name in sys.modules if name.startswith("spillway._driver")]
            numbers = SparkContext().range(4).map(lambda n: n % 2).distinct().repartition(2)
            print(numbers.count(), numbers.sample(False, 1, 0).map(loaded).reduce(max))
        """
        self.assertEqual(self.printed(body), "2 []")

    def test_other_generators_draw_other_numbers_too(self):
        self.script("import random\ngenerator = random.Random()\n", "dice.py")
        self.check_draws_differ("import dice", "dice.generator.random()")
        self.check_draws_differ("from random import random", "random()")

    @unittest.skipUnless(shutil.which("cc"), "there is no C compiler")
    def test_the_driver_has_used_openmp(self):
        library = self.scratch / "threads.so"
        source = self.write("threads.c", USES_OPENMP)
        compiler = ["cc", "-fopenmp", "-shared", "-fPIC", source, "-o", library]
        if subprocess.run(compiler, check=False).returncode != 0:
            self.skipTest("the compiler lacks OpenMP")
        body = f"""
            import ctypes
            def count_threads(_):
                return ctypes.CDLL({str(library)!r}).count_threads()
            print(count_threads(0), SparkContext().range(2).map(count_threads).collect())
        """
        self.assertEqual(self.printed(body), "3 [3, 3]")

    def test_every_start_of_a_plain_program_has_the_same_hashes(self):
        script = self.script("""
            from spillway import SparkContext
            print(set(SparkContext().range(4, numSlices=4).map(lambda _: hash("a")).collect()))
        """)
        printed = {self.spillway(script, program=sys.executable).stdout for _ in range(2)}
        self.assertEqual(len(printed), 1)
        self.assertNotIn(b",", printed.pop())

    def test_the_nodes_of_a_cluster_have_the_same_hashes(self):
        for name, text in [("srun", SRUN), ("scontrol", b"#!/bin/sh\necho one; echo two\n")]:
            self.write(f"bin/{name}", text).chmod(0o755)
        script = self.script("""
            import os, time
            from operator import add
            from spillway import SparkConf, SparkContext

            def once_both_nodes_work(number):
                open(f"node-{os.getppid()}", "w").close()
                while len(os.listdir()) < 2:
                    time.sleep(0.01)
                return [((letter, 0), 1) for letter in "abcdefgh"]

            conf = SparkConf().setMaster("slurm").set("spark.spillway.workers", 1)
            pairs = SparkContext(conf=conf).range(2, numSlices=2).flatMap(once_both_nodes_work)
            print(pairs.reduceByKey(add, 16, lambda key: hash(key[0])).values().collect())
        """)
        slurm = {"PATH": f"{self.scratch}/bin:{os.environ['PATH']}", "SLURM_JOB_NUM_NODES": "2"}
        with mock.patch.dict(os.environ, slurm, SLURM_JOB_NODELIST="one,two"):
            printed = self.spillway(script, program=sys.executable).stdout
        self.assertEqual(printed, b"[2, 2, 2, 2, 2, 2, 2, 2]\n")


class WhatIsShipped(WorkerTest):
    def test_the_scripts_classes_and_functions(self):
        body = """
            import dataclasses, functools, typing

            @dataclasses.dataclass
            class Shape:
                size: int

            class Square(Shape):
                def area(self): return self.size ** 2 * SCALE

            class Key:
                def __init__(self, number): self.number = number
                def __eq__(self, other): return self.number == other.number
                def __hash__(self): return hash((type(self), self.number))

            class Line(typing.NamedTuple):
                text: str

            class Driver:
                def run(self): return sc.range(1).count()

            @functools.cache
            def fibonacci(n):
                return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

            sc = SparkContext()
            squares, shared = sc.parallelize([Square(2)]), sc.broadcast(Line("b"))
            SCALE = 10
            print(squares.map(lambda s: (s.area(), dataclasses.asdict(s), s)).collect())
            print(sc.parallelize([fibonacci]).map(lambda f: (f(50), shared.value.text)).collect())
            keys = sc.range(40, numSlices=8).map(lambda n: Key(n % 2))
            print(keys.union(keys.repartition(2)).distinct().count(), Driver().run())
            sc.range(1).map(Line).saveAsPickleFile("lines")
            print(sc.pickleFile("lines").map(lambda line: line.text).collect())
        """
        self.assertEqual(
            self.printed(body).splitlines(),
            ["[(40, {'size': 2}, Square(size=2))]", "[(12586269025, 'b')]", "2 1", "[0]"],
        )

    def test_paths_and_variables_that_change_after_the_start(self):
        self.script("N = 1", "later/added.py")
        self.script("def get(): return 2", "later/odd name.py")
        body = f"""
            import importlib.util
            sc = SparkContext()
            os.chdir({str(self.scratch / "later")!r})
            sys.path.append(os.getcwd())
            os.environ["LATE"] = "3"
            spec = importlib.util.spec_from_file_location("odd", "odd name.py")
            odd = sys.modules["odd"] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(odd)

            def look(line):
                import added
                print(line, added.N, odd.get(), os.environ["LATE"], os.path.basename(sys.argv[0]))
            sc.textFile("added.py").foreach(look)
        """
        self.assertEqual(self.printed(body), "N = 1 1 2 3 script.py")

    def test_the_executors_environment(self):
        folder = self.script("N = 7", "elsewhere/remote.py").parent
        body = f"""
            variables = [("TZ", "JST-9"), ("PYTHONPATH", {str(folder)!r})]
            sc = SparkContext(conf=SparkConf().setExecutorEnv(pairs=variables))
            def look(_):
                import remote
                return time.localtime(0).tm_hour, remote.N
            print(sc.range(1).map(look).collect())
        """
        self.assertEqual(self.printed(body), "[(9, 7)]")

    def test_a_retry_has_the_next_attempt_number(self):
        body = """
            def die_once(n):
                from pyspark import TaskContext
                return TaskContext.get().attemptNumber() or os._exit(1)
            print(SparkContext().range(1).map(die_once).collect())
        """
        self.assertEqual(self.printed(body), "[1]")
