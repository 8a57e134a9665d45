"""Scripts: their options, their start and their end."""

import signal

from python_support import ScriptTest
from support import WRONG_USAGE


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
            spark.readStream
        """)
        data = self.write("input", b"a\nb\n")
        outcome = self.submit(
            "--master", "local[3]", "--conf", "a=b=c", script, data, "--quiet", "--", status=1
        )
        self.assertEqual(outcome.stdout, b"['aa', 'bb'] ['--quiet', '--']\n3 b=c\n")
        self.assertIn("SparkSession.readStream needs", outcome.stderr)

    def test_wrong_usage(self):
        self.assert_error(self.submit(status=WRONG_USAGE), "name a script")
        self.assert_error(self.submit("--memory", "1K", "a.py", status=WRONG_USAGE), "32M")
        self.assert_error(self.submit("missing.py", status=1), "missing.py")

    def test_the_advice_on_a_bad_row_can_be_followed(self):
        script = self.script("""
            import sys
            from pyspark.sql import SparkSession

            print(SparkSession.builder.getOrCreate().read.json(sys.argv[1]).count())
        """)
        data = self.write("a.jsonl", b'{"a": 1}\n{"a": \n{"a": 3}\n')
        self.assertIn(
            "--conf spark.spillway.skip-bad=N", self.submit(script, data, status=1).stderr
        )
        outcome = self.submit("--conf", "spark.spillway.skip-bad=1", script, data)
        self.assertEqual(outcome.stdout, b"2\n")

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

    def test_the_options_of_spark_submit(self):
        script = self.script("""
            import pyspark, pyspark.version
            conf = pyspark.SparkContext().getConf()
            print(pyspark.__version__, pyspark.version.__version__)
            print(*map(conf.get, ["spark.executor.memory", "spark.executor.instances", "a", "b"]))
        """)
        properties = self.write("defaults.conf", b"# a comment\na  one two\r\nb=file\n")
        options = "--executor-memory 4g --num-executors 3 --deploy-mode client --driver-cores 2"
        outcome = self.submit(
            *options.split(), "--properties-file", properties, "--conf", "b=line", script
        )
        self.assertEqual(outcome.stdout, b"4.1.2 4.1.2\n4g 3 one two line\n")
        refused = self.submit("--deploy-mode", "cluster", script, status=WRONG_USAGE)
        self.assertIn("client", refused.stderr)
