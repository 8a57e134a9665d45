"""What spillway asks of Slurm and Spark, seen by stand-ins. tests/cluster runs the real ones."""

import grp
import json
import os
import shutil
import sys
from pathlib import Path

from support import FAILED, SPILLWAY, CommandTest

FAKES = Path(__file__).resolve().parent / "fakes"

SRUN = """#!/bin/sh
env >"$0.variables"
while test "${1#--}" != "$1"; do echo "$1"; shift; done >"$0.options"
exec $AS_USER "$@"
"""
NOBODY = 65534
AS_NOBODY = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"


class SlurmTest(CommandTest):
    def count_words(self, *options, status=0, program=SPILLWAY, **variables):
        for name, text in (("srun", SRUN), ("scontrol", "#!/bin/sh\necho n1\n")):
            self.write(f"bin/{name}", text.encode()).chmod(0o755)
        variables |= {
            "PATH": f"{self.scratch}/bin:{os.environ['PATH']}",
            "SLURM_JOB_NUM_NODES": "1",
            "SLURM_JOB_NODELIST": "n1",
        }
        arguments = ("wordcount", "--cluster", "slurm", self.write("input", b"a b a\n"), *options)
        return self.spillway(*arguments, status=status, program=program, variables=variables)

    def test_the_step_ignores_what_describes_the_users_tasks(self):
        inherited = {
            "SLURM_CPUS_PER_TASK": "1",
            "SRUN_CPUS_PER_TASK": "1",
            "SLURM_TRES_PER_TASK": "cpu=1",
            "SLURM_CPU_BIND": "quiet,mask_cpu:0x4",
        }
        self.assertEqual(self.count_words(**inherited).stdout, b"a\t2\nb\t1\n")
        lines = (self.scratch / "bin/srun.variables").read_text(errors="replace").splitlines()
        names = {line.partition("=")[0] for line in lines}
        self.assertIn("SLURM_JOB_NODELIST", names)
        self.assertEqual(names & inherited.keys(), set())
        options = (self.scratch / "bin/srun.options").read_text().split()
        self.assertIn("--whole", options)
        self.assertIn("--cpu-bind=none", options)

    def count_as_nobody(self, *options, status, closed=None):
        """The coordinator stays root, and only the node changes its user."""
        if not shutil.which("setpriv"):
            self.skipTest("setpriv is missing")
        program = self.as_another_user()["program"]
        if closed:
            closed.chmod(0o700)
        options = ("-o", self.output, *options)
        return self.count_words(*options, status=status, program=program, AS_USER=AS_NOBODY)

    def test_nodes_of_another_user_are_told_of_the_group(self):
        outcome = self.count_as_nobody(status=FAILED)
        self.assert_error(outcome, "may not write", self.work, "--work-group GROUP")

    def test_nodes_of_another_user_behind_a_closed_folder(self):
        outcome = self.count_as_nobody(status=FAILED, closed=self.root)
        self.assert_error(outcome, "a folder above", self.work)

    def test_nodes_of_another_user_work_through_the_group(self):
        self.count_as_nobody("--work-group", grp.getgrgid(NOBODY).gr_name, status=0)
        self.assert_same(self.output, b"a\t2\nb\t1\n")
        self.assert_only_output_left()


class SparkTest(CommandTest):
    def run_on_spark(self, conf):
        """Runs eight map tasks. Returns the context's settings, and the most tasks it held."""
        self.write("conf.json", json.dumps(conf).encode())
        for number in range(8):
            self.write(f"input/{number}", b"%d\n" % number)
        shutil.rmtree(self.output, ignore_errors=True)
        variables = {
            "FAKE_SPARK": str(self.scratch),
            "PYSPARK_DRIVER_PYTHON": sys.executable,
            "PYTHONPATH": str(FAKES),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        job = ("stream", "-input", self.scratch / "input", "-output", self.output, "-mapper", "cat")
        self.spillway(*job, "--workers", 1, "--cluster", "spark://fake:1", variables=variables)
        self.assert_same(self.output / "part-00000", b"".join(b"%d\t\n" % n for n in range(8)))
        settings = json.loads((self.scratch / "context.json").read_text())
        return settings, int((self.scratch / "most_tasks").read_text())

    def test_the_ui_is_off_unless_asked_for(self):
        self.assertEqual(self.run_on_spark({})[0].get("spark.ui.enabled"), "false")
        settings, _ = self.run_on_spark({"spark.ui.enabled": "true"})
        self.assertEqual(settings["spark.ui.enabled"], "true")

    def test_spark_never_retries(self):
        settings, _ = self.run_on_spark({"spark.task.maxFailures": "4"})
        self.assertEqual(settings["spark.task.maxFailures"], "1")

    def test_tasks_wait_only_under_dynamic_allocation(self):
        dynamic = {"spark.dynamicAllocation.enabled": "true"}
        self.assertEqual(self.run_on_spark({})[1], 1)
        self.assertGreater(self.run_on_spark(dynamic)[1], 1)
        limited = dynamic | {"spark.dynamicAllocation.maxExecutors": "3"}
        self.assertIn(self.run_on_spark(limited)[1], (2, 3))
