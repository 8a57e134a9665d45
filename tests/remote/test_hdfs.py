"""HDFS paths, against the tests' own WebHDFS server."""

import os
import shutil
import subprocess
import unittest

from object_store import Proxy
from remote_support import SNUG, NetworkTest, certificate, files_in, one_in_ten, sales
from support import FAILED, MIB, count_table, count_words, random_text, run_tool
from webhdfs_server import DataNode, NameNode

TEXT = random_text(MIB, seed=1)
COUNTS = count_table(count_words(TEXT))


class HdfsTest(NetworkTest):
    def setUp(self):
        super().setUp()
        self.disk = self.scratch / "hdfs"
        self.write("hdfs/in/text", TEXT)
        self.data_node = self.serve(DataNode(self.disk))
        self.name_node = self.serve(NameNode(self.disk, self.data_node.endpoint))
        self.top = f"webhdfs://127.0.0.1:{self.name_node.port}"

    def configure(self, properties):
        entries = (
            f"<property><name>{name}</name><value>\n {value}</value></property>"
            if value is not None
            else f"<property><name>{name}</name></property>"
            for name, value in properties.items()
        )
        text = f'<?xml version="1.0"?>\n<!-- a comment --><configuration>{"".join(entries)}</configuration>'
        self.variables["HADOOP_CONF_DIR"] = str(
            self.write("conf/hdfs-site.xml", text.encode()).parent
        )

    def use_default_cluster(self):
        address = f"0.0.0.0:{self.name_node.port}"
        self.configure(
            {
                "fs.defaultFS": "hdfs://127.0.0.1:9000",
                "dfs.namenode.http-address": address,
                "another.policy": "HTTPS_ONLY",
                "dfs.http.policy": None,
            }
        )


class ServerTest(HdfsTest):
    @unittest.skipUnless(
        "SPARK_HOME" in os.environ and shutil.which("java"), "it needs Java and SPARK_HOME"
    )
    def test_hadoops_own_client_accepts_it(self):
        settings = self.write("conf/core-site.xml", b"<configuration/>")

        def shell(*words):
            java = [
                "java",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                f"{settings.parent}:{os.environ['SPARK_HOME']}/jars/*",
            ]
            command = [*java, "org.apache.hadoop.fs.FsShell", *map(str, words)]
            done = subprocess.run(command, capture_output=True, check=False)
            self.assertEqual(done.returncode, 0, done.stderr)
            return done.stdout

        shell("-put", self.write("local", TEXT), f"{self.top}/a=b+c")
        shell("-mv", f"{self.top}/a=b+c", f"{self.top}/in/moved")
        self.spillway("wordcount", f"{self.top}/in/moved", "-o", f"{self.top}/out", "--parts", 4)
        listed = [line.split()[-1] for line in shell("-ls", "-R", f"{self.top}/out").splitlines()]
        self.assertEqual(len(listed), 5)
        self.assertCountEqual(
            shell("-cat", f"{self.top}/out/part-*").splitlines(), COUNTS.splitlines()
        )


class JobTest(HdfsTest):
    def test_streaming(self):
        self.use_default_cluster()
        self.write("hdfs/in/a b+c=d%/größe", b"odd\n")
        words = ("stream", "-mapper", "cut -c1-3", "-reducer", "uniq -c", "-numReduceTasks")
        for parts in (5, 2):
            self.spillway(
                *words, parts, "-input", self.disk / "in", "-output", self.scratch / "out"
            )
            self.spillway(
                *words, parts, "-input", "hdfs://127.0.0.1:9000/in", "-output", "hdfs:///out"
            )
            self.assertEqual(files_in(self.disk / "out"), files_in(self.scratch / "out"))
            self.assert_holds(self.disk, "in", "out")
        self.assert_nothing_left()

    def test_tables(self):
        source = self.write("hdfs/sales.csv", sales(500))
        options = ("--partition-by", "city", "--suffix", ".parquet")
        self.spillway("convert", source, "-o", self.scratch / "out", *options)
        self.spillway("convert", f"{self.top}/sales.csv", "-o", f"{self.top}/out", *options)
        self.assertEqual(files_in(self.disk / "out"), files_in(self.scratch / "out"))
        self.assertEqual(
            self.spillway("sql", f"SELECT count(id) n FROM '{self.top}/out'").stdout.split(),
            [b"n", b"500"],
        )

    def test_a_large_output_despite_faults(self):
        data_proxy, name_proxy = (
            self.serve(Proxy(node.port)) for node in (self.data_node, self.name_node)
        )
        self.name_node.data_node = data_proxy.endpoint
        name_proxy.rule, sometimes = one_in_ten(seed=1), one_in_ten(seed=2)
        appends = []

        def spoil_the_first_append(client, request):
            appends.extend([request] * (request.method == "POST"))
            if appends != [request]:
                return sometimes(client, request)
            request.body = request.body[:1000]
            request.headers["content-length"] = "1000"
            return "lost answer"

        data_proxy.rule = spoil_the_first_append
        top = f"webhdfs://127.0.0.1:{name_proxy.port}"
        source = self.write("hdfs/large", TEXT.replace(b"\n", b" ", 10_000) * 70)
        self.spillway(
            "sort",
            f"{top}/large",
            "-o",
            f"{top}/out",
            "--memory",
            "200M",
            variables={"SPILLWAY_NETWORK_TIMEOUT": "1"},
        )
        self.assert_same(self.disk / "out", run_tool("sort", source))
        self.assertGreater(len(appends), 1)
        self.assert_holds(self.disk, "in", "large", "out")

    def test_a_killed_job_leaves_nothing_behind(self):
        proxy = self.serve(Proxy(self.name_node.port))
        top = f"webhdfs://127.0.0.1:{proxy.port}"
        words = ("wordcount", f"{top}/in", "-o", f"{top}/out", "--parts", 3, *SNUG)
        proxy.rule = lambda client, request: (
            "stall" if request.path.endswith("part-00002") else None
        )
        for ending in (("clean", f"{top}/out"), None):
            proxy.requests.clear()
            self.start(*words).kill_at(
                lambda: any(each.path.endswith("part-00002") for each in proxy.requests)
            )
            self.assertFalse((self.disk / "out").exists())
            if ending:
                self.spillway(*ending)
                self.assert_holds(self.disk, "in")
        proxy.rule = lambda client, request: None
        self.assert_resumed(self.run_job(*words))
        self.assertCountEqual(
            b"".join(files_in(self.disk / "out").values()).splitlines(), COUNTS.splitlines()
        )
        self.assert_holds(self.disk, "in", "out")

    def test_failing_over(self):
        standby = self.serve(NameNode(self.disk, self.data_node.endpoint))
        standby.is_active = False
        ports = {"down": 1, "standby": standby.port, "active": self.name_node.port}
        addresses = {
            f"dfs.namenode.http-address.big.{name}": f"127.0.0.1:{port}"
            for name, port in ports.items()
        }
        self.configure({"dfs.ha.namenodes.big": ", ".join(ports)} | addresses)
        self.assert_same(self.spillway("wordcount", "hdfs://big/in").stdout, COUNTS)
        self.assertEqual(len(standby.requests), 1)

    def test_over_tls(self):
        data_node = self.serve(DataNode(self.disk, certificate()))
        name_node = self.serve(NameNode(self.disk, data_node.endpoint, certificate()))
        top = f"swebhdfs://127.0.0.1:{name_node.port}"
        self.spillway(
            "wordcount",
            f"{top}/in",
            "-o",
            f"{top}/out",
            variables={"SSL_CERT_FILE": str(certificate())},
        )
        self.assert_same(self.disk / "out", COUNTS)

    def test_a_replaced_file(self):
        self.data_node.admit = lambda request: os.utime(self.disk / "in/text", (1, 1))
        self.assert_error(self.spillway("wordcount", f"{self.top}/in", status=FAILED), "replaced")

    def test_refusals(self):
        self.name_node.only_user = "ada"
        outcome = self.spillway("wordcount", f"{self.top}/in", status=FAILED)
        self.assert_error(outcome, f"{self.top}/in", "Permission denied")
        self.variables["HADOOP_USER_NAME"] = "ada"
        for words, mention in (
            ([f"{self.top}/absent"], "does not exist"),
            (["hdfs:///in"], "fs.defaultFS"),
            ([f"{self.top}/in", "--work-dir", f"{self.top}/work"], "work-dir"),
        ):
            self.assert_error(self.spillway("wordcount", *words, status=FAILED), mention)
