"""Reading from S3 and writing to it."""

import gzip
import os
import shutil
import signal

from object_store import Proxy
from remote_support import (
    SNUG,
    S3Test,
    certificate,
    delay,
    files_in,
    one_in_ten,
    random_lines,
    require_minio,
    sales,
)
from support import MIB, SORT_TROUBLE, count_table, count_words, random_text, sorted_copy

require_minio()

ODD_NAMES = ("a b", "c+d", "e=f", "100%", "%41", "größe", "日本", "x&y<z>", "q?#", "it's")
EDGES = b"".join(b"%d %d\n" % (node, node * 7 % 50) for node in range(50))
LOG = b'10.0.0.1 - - [10/Oct/2026:13:55:36 +0000] "GET /a HTTP/1.1" 200 2326\n' * 9


class CommandsTest(S3Test):
    def assert_as_local(self, *words, output="out"):
        """IN in a word stands for the folder or prefix of the input."""
        local = [word.replace("IN", f"{self.scratch}/in") for word in words]
        self.spillway(*local, "-o", self.scratch / output)
        remote = [word.replace("IN", f"{self.top}/in") for word in words]
        self.spillway(*remote, "-o", f"{self.top}/{output}", "--work-dir", f"{self.top}/work")
        if (self.scratch / output).is_dir():
            expected = files_in(self.scratch / output)
            self.assertGreater(len(expected), 1)
            self.assertEqual(self.objects(f"{output}/"), expected)
        else:
            expected = (self.scratch / output).read_bytes()
            self.assertTrue(expected)
            self.assert_same(self.get(output), expected)

    def put_both(self, name, data):
        self.write(f"in/{name}", data)
        self.put(f"in/{name}", data)

    def test_every_command(self):
        self.put_both("text/a", random_text(30_000, seed=1))
        self.put_both("text/b.gz", gzip.compress(random_text(30_000, seed=2)))
        self.put_both("text/empty", b"")
        self.put_both("text/_hidden", b"no data\n")
        self.put_both("sales.csv", sales(2000))
        lines = random_text(30_000, seed=3).splitlines()
        self.put_both("documents", b"".join(b"%d\t%s\n" % each for each in enumerate(lines)))
        self.put_both("edges", EDGES)
        self.put_both("log", LOG)
        for number, words in enumerate(
            (
                "wordcount IN/text",
                "sort IN/text/{a,*.gz} --parts 3 --suffix .gz",
                "dedup IN/text",
                "shuffle --seed 3 IN/text",
                "groupby --by city --agg sum:amount IN/sales.csv",
                "join --on id IN/sales.csv IN/sales.csv",
                "convert IN/sales.csv --partition-by city --suffix .parquet",
                "index --lines IN/documents",
                "tfidf --lines IN/documents",
                "similar --lines IN/documents",
                "kmeans --lines -k 3 IN/documents",
                "pagerank --iterations 3 IN/edges",
                "reverse-links IN/edges",
                "logstats IN/log",
                "stream -input IN/text -mapper cat -reducer uniq -numReduceTasks 2",
            )
        ):
            with self.subTest(words):
                self.assert_as_local(*words.split(), output=f"out{number}")
        query = "SELECT city, sum(amount) FROM 'IN/sales.csv' GROUP BY 1 ORDER BY 1"
        self.assert_as_local("sql", query, output="out.parquet")
        self.assert_as_local(
            "sql", "--tables", "IN/", "SELECT max(id) FROM sales", output="most.csv"
        )
        self.assert_tidy()
        self.assertTrue(all("x-amz-content-sha256" in each.headers for each in self.proxy.requests))

    def test_odd_keys(self):
        for name in ODD_NAMES:
            self.put_both(f"{name}/{name}", f"{name}\n".encode())
        self.put("in/marker/", b"")
        self.assert_as_local("sort", "IN")
        self.assert_as_local("sort", "IN/*/*", "--parts", "2", output=" ".join(ODD_NAMES))
        for name in ODD_NAMES:
            self.spillway(
                "sort", f"s3a://{self.bucket}/in/{name}/{name}", "-o", f"{self.top}/{name}"
            )
            self.assertEqual(self.get(name), f"{name}\n".encode())
        self.assert_tidy()

    def test_twenty_thousand_objects(self):
        # Uploading them would take a minute. MinIO keeps a small object in one file.
        self.put("many/0", b"word\n")
        folder = self.store.objects / self.bucket / "many"
        for number in range(1, 20_000):
            (folder / str(number)).mkdir()
            os.link(folder / "0/xl.meta", folder / f"{number}/xl.meta")
        direct = {"AWS_ENDPOINT_URL": self.store.endpoint}
        outcome = self.run_within(
            48 * MIB, "wordcount", f"{self.top}/many", "--memory", "48M", variables=direct
        )
        self.assertEqual(outcome.stdout, b"word\t20000\n")

    def test_a_listing_spares_a_request_for_each_object(self):
        for number in range(30):
            self.put(f"in/{number}", b"word\n")
        self.put("in/another.spillway/manifest", b"no data\n")
        self.assertEqual(self.spillway("wordcount", f"{self.top}/in/").stdout, b"word\t30\n")
        self.assertLess(len(self.proxy.requests), 40)
        self.put("out/part-00000", b"old\n")
        self.spillway("wordcount", f"{self.top}/in/", "-o", f"{self.top}/out", "--parts", 1)
        self.assertLess(len(self.requests("HEAD", "in")), 5)

    def test_memory_over_tls(self):
        secure = self.serve(Proxy(self.store.port, certificate()))
        variables = {"AWS_ENDPOINT_URL": secure.endpoint, "AWS_CA_BUNDLE": str(certificate())}
        source = self.put("in", random_lines())
        for memory in (48, 64):
            words = ("sort", source, "-o", f"{self.top}/out", "--work-dir", f"{self.top}/work")
            outcome = self.run_within(
                memory * MIB, *words, "--memory", f"{memory}M", variables=variables
            )
            self.assert_spilled(outcome)
            self.assert_same(self.get("out"), sorted_copy(random_lines()))
        self.assert_tidy()

    def test_parquet_fetches_only_its_columns(self):
        table, two = self.scratch / "sales.parquet", self.scratch / "two.parquet"
        columns = "id, id * id % 999983 AS amount, md5(string(id)) AS note"
        self.spillway("sql", f"SELECT {columns} FROM range(3000000)", "-o", table)
        self.spillway("sql", f"SELECT id, amount FROM '{table}'", "-o", two)
        query = "SELECT sum(id), sum(amount) FROM '{}'"
        expected = self.spillway("sql", query.format(table)).stdout
        source = self.put("sales.parquet", table)
        self.assertGreater(table.stat().st_size, 50 * two.stat().st_size)
        # Two workers that share a row group both fetch some of its pages.
        for workers, most in ((1, 1.2), (2, 2)):
            self.proxy.requests.clear()
            self.assertEqual(
                self.spillway("sql", query.format(source), "--workers", workers).stdout, expected
            )
            self.assertLess(self.fetched("sales"), most * two.stat().st_size)

    def test_incremental_fetches_only_new_objects(self):
        days = {f"in/{day:02}": random_text(50_000, seed=day) for day in range(20)}
        new = ("in/07", "in/08", "in/09", "in/19")
        words = ("wordcount", f"{self.top}/in", "-o", f"{self.top}/out", "--incremental")
        words += ("--work-dir", f"{self.top}/work")
        for key in days.keys() - new:
            self.put(key, days[key])
        self.spillway(*words)
        for key in new:
            self.put(key, days[key])
        for expected in (new, ()):
            shutil.rmtree(self.temporary)
            self.temporary.mkdir()
            self.proxy.requests.clear()
            self.spillway(*words)
            fetched = {each.path.split("/", 2)[2] for each in self.requests("GET", "in/")}
            self.assertCountEqual(fetched, expected)
            self.assertEqual(self.get("out"), count_table(count_words(b"".join(days.values()))))
        self.assertEqual(self.parts_sent(), [])
        self.spillway("clean", f"{self.top}/work")
        self.assert_tidy()

    def test_report(self):
        self.spillway("sort", self.put("in", b"a\n"), "--report", f"{self.top}/page.html")
        self.assertIn(f"{self.top}/in".encode(), self.get("page.html"))


class OutputTest(S3Test):
    def test_replacing_parts(self):
        source = self.write("in", b"a\nb\nc\n")
        self.spillway("sort", source, "-o", f"{self.top}/out", "--parts", 3)
        self.proxy.requests.clear()
        self.spillway("sort", f"{self.top}/out", "-o", f"{self.top}/out/", "--parts", 1)
        self.assertEqual(self.objects("out/"), {"_SUCCESS": b"", "part-00000": b"a\nb\nc\n"})
        changes = [
            (each.method, each.path.rpartition("/")[2])
            for each in self.proxy.requests
            if each.method not in ("GET", "HEAD")
            and not {"uploads", "partNumber"} & set(each.query)
        ]
        self.assertEqual(changes[:2], [("PUT", "_REPLACING"), ("DELETE", "_SUCCESS")])
        self.assertEqual(changes[-1], ("PUT", "_SUCCESS"))

    def test_a_prefix_with_other_objects_is_refused(self):
        self.put("out/notes.txt", b"mine")
        words = ("wordcount", self.write("in", b"a\n"), "-o", f"{self.top}/out", "--parts", 2)
        self.assert_refused(*words, mentions=["notes.txt", "not a part"])
        self.assertEqual(self.objects("out/"), {"notes.txt": b"mine"})

    def test_empty_output(self):
        self.spillway("sort", self.put("in", b""), "-o", f"{self.top}/out")
        self.assertEqual(self.get("out"), b"")

    def interrupt_upload(self):
        self.put("out", b"old\n")
        words = ("sort", random_lines(), "-o", f"{self.top}/out", *SNUG)
        self.proxy.rule = lambda client, request: (
            "stall" if request.query.get("partNumber") in ("4", "5") else None
        )
        job = self.start(*words)
        job.kill_at(lambda: len(self.parts_sent()) >= 5)
        self.proxy.rule = delay(0)
        self.proxy.requests.clear()
        self.assertEqual(self.get("out"), b"old\n")
        return words

    def test_uploaded_parts_are_checkpoints(self):
        self.assert_resumed(self.run_job(*self.interrupt_upload()))
        self.assertNotIn("1", [each.query["partNumber"] for each in self.parts_sent()])
        self.assert_same(self.get("out"), sorted_copy(random_lines()))
        self.assert_tidy()

    def test_an_upload_that_has_expired_is_made_again(self):
        words = self.interrupt_upload()
        ((key, upload),) = self.store.open_uploads(self.bucket)
        self.store.call("DELETE", f"{self.bucket}/{key}", {"uploadId": upload})
        self.spillway(*words)
        self.assert_same(self.get("out"), sorted_copy(random_lines()))

    def test_clean_aborts_only_its_own_uploads(self):
        self.interrupt_upload()
        self.store.call("POST", f"{self.bucket}/out2", {"uploads": ""})
        self.spillway("clean", f"{self.top}/out")
        self.assertEqual([key for key, _ in self.store.open_uploads(self.bucket)], ["out2"])
        self.assert_nothing_left()


class FaultTest(S3Test):
    def test_one_request_in_ten_fails(self):
        lines = random_lines().read_bytes()[: 20 * MIB].rpartition(b"\n")[0] + b"\n"
        self.put("in/large", lines)
        for number in range(40):
            self.put(f"in/small/{number}", b"%d\n" % number)
        small = self.write("small", b"".join(b"%d\n" % number for number in range(40)))
        self.proxy.rule = rule = one_in_ten(seed=1)
        for name, options in (("file", ()), ("parts", ("--parts", 30))):
            self.spillway(
                "sort", self.write("in", lines), small, "-o", self.scratch / name, *options
            )
            words = ("sort", f"{self.top}/in", "-o", f"{self.top}/{name}", *options, *SNUG)
            self.spillway(
                *words,
                "--work-dir",
                f"{self.top}/work",
                variables={"SPILLWAY_NETWORK_TIMEOUT": "1"},
            )
        self.assert_same(self.get("file"), self.scratch / "file")
        self.assertTrue(self.objects("parts/") == files_in(self.scratch / "parts"))
        self.assertGreater(len(rule.faults), 2 * len(Proxy.FAULTS))
        self.assert_tidy()

    def test_each_fault_at_each_kind_of_write(self):
        source = self.write("in", b"b\na\n")
        for fault in ("lost answer", "cut short", "late error"):
            spoiled = set()

            def rule(client, request, fault=fault, spoiled=spoiled):
                kind = (request.method, request.path.rpartition(".")[2], *sorted(request.query))
                is_first = kind not in spoiled
                spoiled.add(kind)
                return fault if is_first else None

            self.proxy.rule = rule
            self.spillway(
                "sort", source, "-o", f"{self.top}/{fault}", "--work-dir", f"{self.top}/work"
            )
            self.assertEqual(self.get(fault), b"a\nb\n")
            self.assert_tidy()

    def test_a_replaced_object(self):
        text = random_text(8 * MIB, seed=1)
        # Before the first read, and after it.
        for reads_before in (0, 3):
            source = self.put("in", text)
            self.proxy.requests.clear()

            def rule(client, request, reads_before=reads_before):
                if request.method == "GET" and len(self.requests("GET")) > reads_before:
                    self.put("in", text[::-1])

            self.proxy.rule = rule
            self.assert_refused(
                "wordcount", source, "--memory", "48M", "--restart", mentions=[source, "replaced"]
            )
        self.assertTrue(any("if-match" in each.headers for each in self.requests("GET")))

    def test_refusals(self):
        source = self.put("in", b"a\n")
        for words, mentions in (
            ([f"{self.top}/absent"], [f"{self.top}/absent", "no such object"]),
            ([f"{self.top}/*.csv"], [f"{self.top}/*.csv"]),
            (["s3://no-such-bucket/in"], ["NoSuchBucket"]),
            ([source, "-o", "s3://no-such-bucket/out"], ["NoSuchBucket"]),
            ([source, "--work-dir", "s3://no-such-bucket/work"], ["NoSuchBucket"]),
            ([source, "--memory", "32M"], ["48M"]),
            ([source, "--stats", f"{self.top}/stats"], ["local file"]),
        ):
            with self.subTest(words):
                self.proxy.requests.clear()
                self.assert_refused("wordcount", *words, mentions=mentions)
                self.assertLess(len(self.proxy.requests), 5)
        self.assert_nothing_left()

    def test_a_server_that_stays_down(self):
        self.proxy.rule = lambda client, request: "busy"
        outcome = self.spillway(
            "sort", f"{self.top}/in", status=SORT_TROUBLE, variables={"AWS_MAX_ATTEMPTS": "3"}
        )
        self.assert_error(outcome, f"{self.top}/in", "503", "tried 3 times")

    def test_a_signal_ends_a_stalled_job(self):
        self.proxy.rule = lambda client, request: "stall"
        job = self.start("sort", f"{self.top}/in", variables={"SPILLWAY_NETWORK_TIMEOUT": "600"})
        job.kill_at(lambda: self.proxy.requests, signal.SIGTERM)
