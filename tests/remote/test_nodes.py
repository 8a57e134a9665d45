"""Nodes whose work directory is in S3. tests/cluster/ has real clusters; here Spark is a fake."""

import gzip
import sys

from remote_support import S3Test, files_in, require_minio, sales
from support import MIB, SOURCE, random_text

require_minio()


class NodesTest(S3Test):
    def setUp(self):
        super().setUp()
        self.write("conf.json", b"{}")
        self.variables |= {
            "FAKE_SPARK": str(self.scratch),
            "PYSPARK_DRIVER_PYTHON": sys.executable,
            "PYTHONPATH": str(SOURCE / "tests/apps/cluster/fakes"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "SPARK_HOME": "",
        }
        self.cluster = (
            "--cluster",
            "spark://fake:1",
            "--work-dir",
            f"{self.top}/work",
            "--memory",
            "48M",
        )

    def assert_as_local(self, *words):
        self.assert_same(self.spillway(*words, *self.cluster).stdout, self.spillway(*words).stdout)
        self.assertEqual(self.keys("work/"), [])
        self.assertEqual([path.name for path in self.temporary.iterdir() if path.is_dir()], [])

    def sent(self, kind):
        return [each for each in self.requests("PUT", "work/") if f"/{kind}-" in each.path]

    def test_a_long_list_of_files(self):
        for number in range(2500):
            self.write(f"in/{'long name ' * 20}/{'of a file ' * 20}{number}", b"%d\n" % number)
        self.assert_as_local("wordcount", self.scratch / "in")
        self.assertTrue(self.sent("array"))

    def test_a_decoded_copy(self):
        source = self.put("in.gz", gzip.compress(random_text(MIB, seed=1), 1))
        words = ("stream", "-input", source, "-mapper", "cat", "-numReduceTasks", 0)
        words += ("-D", "mapreduce.job.maps=3", "-output")
        self.spillway(*words, self.scratch / "out")
        self.spillway(*words, f"{self.top}/out", *self.cluster)
        self.assertTrue(self.objects("out/") == files_in(self.scratch / "out"))
        self.assertTrue(self.sent("decoded"))

    def test_sql(self):
        source = self.put("sales.csv", sales(20_000))
        query = f"SELECT a.city, count(*) FROM '{source}' a JOIN '{source}' b ON a.amount = b.id"
        self.assert_as_local("sql", f"{query} GROUP BY 1 ORDER BY 1")

    def test_refusals(self):
        pipe = {"stdin": self.pipe_from(self.write("in", b"a\n"))}
        self.assert_refused("wordcount", *self.cluster, mentions=["pipe"], **pipe)
        url = f"{self.proxy.endpoint}/in?key=1"
        self.assert_refused("wordcount", url, *self.cluster, mentions=["query", "cluster"])
        self.assertEqual(self.keys("work/"), [])
