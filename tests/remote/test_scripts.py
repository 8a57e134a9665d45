"""Python scripts with remote paths."""

import gzip
import shutil
import textwrap
import threading

from object_store import KEY_ID, SECRET
from remote_support import S3Test, files_in, require_minio, sales
from support import random_text
from web_server import WebServer
from webhdfs_server import DataNode, NameNode

require_minio()

ROUND_TRIP = """
    source, target = sys.argv[1:]
    lines = sc.textFile(f"{source}/{{packed,plain}}", 4)
    lines.saveAsTextFile(f"{target}/lines")
    counts = lines.flatMap(str.split).map(lambda word: (word, 1)).reduceByKey(int.__add__, 2)
    counts.saveAsPickleFile(f"{target}/counts")
    print(sc.pickleFile(f"{target}/counts").values().sum(), lines.getNumPartitions())
    for files in sc.wholeTextFiles(f"{source}/plain"), sc.binaryFiles(f"{source}/plain"):
        print(files.map(lambda file: (file[0].endswith(f"{source}/plain/a"), len(file[1]))).collect())
    print(sc.binaryRecords(f"{source}/plain", 1000).count())
"""
FILES = {
    "plain/a": random_text(200_000, seed=1),
    "packed/b.gz": gzip.compress(random_text(9000, seed=2)),
}


class ScriptTest(S3Test):
    def script(self, body, conf=""):
        head = f"import os, sys\nfrom pyspark import SparkConf, SparkContext\nsc = SparkContext(conf=SparkConf(){conf})\n"
        return self.write("script.py", (head + textwrap.dedent(body)).encode())

    def run_locally(self):
        for name, data in FILES.items():
            self.write(f"in/{name}", data)
        script = self.script(ROUND_TRIP)
        return script, self.spillway(
            "submit", script, self.scratch / "in", self.scratch / "out"
        ).stdout

    def test_s3(self):
        script, expected = self.run_locally()
        for name, data in FILES.items():
            self.put(f"in/{name}", data)
        places = (f"s3a://{self.bucket}/in", f"s3a://{self.bucket}/out")
        outcome = self.spillway("submit", "--work-dir", f"{self.top}/work", script, *places)
        self.assertEqual(outcome.stdout, expected)
        self.assertEqual(self.objects("out/"), files_in(self.scratch / "out"))
        self.assert_tidy()
        self.assertIn("already exists", self.spillway("submit", script, *places, status=1).stderr)

    def test_hdfs(self):
        script, expected = self.run_locally()
        name_node = self.serve(NameNode(self.scratch, self.serve(DataNode(self.scratch)).endpoint))
        setting = f"<name>dfs.namenode.http-address</name><value>0.0.0.0:{name_node.port}</value>"
        self.write(
            "hdfs-site.xml",
            f"<configuration><property>{setting}</property></configuration>".encode(),
        )
        places = ("hdfs://127.0.0.1:9000/in", "hdfs://127.0.0.1:9000/copy")
        outcome = self.spillway(
            "submit", script, *places, variables={"HADOOP_CONF_DIR": str(self.scratch)}
        )
        self.assertEqual(outcome.stdout, expected)
        self.assertEqual(files_in(self.scratch / "copy"), files_in(self.scratch / "out"))

    def test_data_frames(self):
        body = """
            from pyspark.sql import SparkSession
            spark = SparkSession(sc)
            spark.conf.set("fs.s3a.endpoint", sys.argv[3])
            sales = spark.read.csv(sys.argv[1], header=True, inferSchema=True)
            sales.write.partitionBy("city").parquet(sys.argv[2])
            print(spark.read.parquet(sys.argv[2]).groupBy("city").sum("amount").sort("city").collect())
        """
        script = self.script(body)
        expected = self.spillway(
            "submit", script, self.write("in.csv", sales(99)), self.scratch / "out", ""
        )
        places = (self.put("in.csv", sales(99)), f"{self.top}/out", self.proxy.endpoint)
        outcome = self.spillway(
            "submit", script, *places, variables={"AWS_ENDPOINT_URL": "http://127.0.0.1:1"}
        )
        self.assertEqual(outcome.stdout, expected.stdout)
        self.assertEqual(self.objects("out/"), files_in(self.scratch / "out"))

    def test_resuming_on_a_new_machine(self):
        body = """
            def note(line):
                print("mapped", flush=True)
                return line + open(sys.argv[2]).read(), 1
            print(sc.textFile(sys.argv[1]).map(note).reduceByKey(max, 1).collect())
            assert os.environ["GO_ON"]
        """
        words = (
            "submit",
            "--work-dir",
            f"{self.top}/work",
            self.script(body),
            self.put("in", b"a\n"),
            self.scratch / "side",
        )
        for side, go_on, expected in (
            (b"1", "", b"mapped\n[('a1', 1)]\n"),
            (b"1", "", b"[('a1', 1)]\n"),
            (b"22", "yes", b"mapped\n[('a22', 1)]\n"),
        ):
            if not (self.scratch / "side").exists() or side != b"1":
                self.write("side", side)
            shutil.rmtree(self.temporary)
            self.temporary.mkdir()
            outcome = self.spillway(*words, status=0 if go_on else 1, variables={"GO_ON": go_on})
            self.assertEqual(outcome.stdout, expected)
        self.assert_tidy()

    def assert_reads_without_storing(self, script, source):
        """The job is searched while a worker waits for its input, and so while its plan is on disk."""
        reading, searched = threading.Event(), threading.Event()

        def hold(request):
            if request.headers.get("range", "bytes=0-0") != "bytes=0-0":
                reading.set()
                searched.wait()

        self.addCleanup(searched.set)
        self.hold = hold
        self.proxy.rule = lambda client, request: hold(request)
        variables = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "GIVEN": SECRET}
        job = self.start(
            "submit", "--report", self.folder / "page.html", script, source, variables=variables
        ).reach(reading.is_set)
        self.assert_not_stored(SECRET)
        searched.set()
        self.assertEqual(job.wait().stdout, b"['A']\n")
        self.assert_not_stored(SECRET)

    def test_ways_to_give_keys(self):
        source = self.put("in", b"a\n")
        read = "print(sc.textFile(sys.argv[1]).map(str.upper).collect())"
        keys = f"[('fs.s3a.access.key', '{KEY_ID}'), ('fs.s3a.secret.key', os.environ['GIVEN'])]"
        variables = f"AWS_ACCESS_KEY_ID='{KEY_ID}', AWS_SECRET_ACCESS_KEY=os.environ['GIVEN']"
        for conf, line in (
            (f".setAll(('spark.hadoop.' + name, value) for name, value in {keys})", ""),
            ("", f"for pair in {keys}: sc._jsc.hadoopConfiguration().set(*pair)"),
            ("", f"os.environ.update({variables})"),
        ):
            with self.subTest(conf + line):
                self.assert_reads_without_storing(self.script(f"{line}\n{read}", conf), source)

    def test_a_url_with_secrets(self):
        server = self.serve(WebServer())
        server.files, server.login = {"/in": b"a\n"}, f"me:{SECRET}"
        server.hook = lambda request: self.hold(request)
        url = f"http://me:{SECRET}@127.0.0.1:{server.port}/in?key={SECRET}"
        body = "print(sc.textFile(sys.argv[1]).filter(lambda _: '?key' in sys.argv[1]).map(str.upper).collect())"
        self.assert_reads_without_storing(self.script(body), url)

    def test_a_setting_that_would_be_ignored_is_refused(self):
        script = self.script(
            "sc.textFile(sys.argv[1]).count()",
            ".set('spark.hadoop.fs.s3a.encryption.algorithm', 'SSE-KMS')",
        )
        self.assertIn(
            "ENCRYPTION_ALGORITHM is not supported",
            self.spillway("submit", script, self.put("in", b""), status=1).stderr,
        )
