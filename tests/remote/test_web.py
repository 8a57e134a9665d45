"""Reading http:// and https:// URLs."""

import gzip
import threading
from pathlib import Path

from object_store import Proxy
from remote_support import NetworkTest, certificate, one_in_ten, sales
from support import FAILED, MIB, count_table, count_words, live_processes, random_text
from web_server import WebServer

TEXT = random_text(3 * MIB, seed=1)
COUNTS = count_table(count_words(TEXT))


class WebTest(NetworkTest):
    def setUp(self):
        super().setUp()
        self.server = self.serve(WebServer())
        self.server.files = {"/a b.txt": TEXT, "/text.gz": gzip.compress(TEXT, 1), "/empty": b""}
        self.top = self.server.endpoint

    def count(self, *arguments, **options):
        return self.spillway("wordcount", *arguments, **options).stdout

    def test_with_and_without_ranges(self):
        for self.server.sends_ranges in (True, False):
            for name in ("a b.txt", "a%20b.txt", "text.gz", "text.gz?version=*"):
                self.assert_same(self.count(f"{self.top}/{name}", f"{self.top}/empty"), COUNTS)
        self.assert_nothing_left()

    def test_urls_that_differ_only_in_their_query(self):
        self.server.files |= {"/list1": b"one\n", "/list2": b"two\n", "/list": b"all\n"}
        pages = (f"{self.top}/list?page={page}" for page in (1, 2, 1))
        self.assertEqual(self.count(*pages, f"{self.top}/list"), b"all\t1\none\t2\ntwo\t1\n")

    def test_faults(self):
        proxy = self.serve(Proxy(self.server.port))
        proxy.rule = rule = one_in_ten(seed=3)
        urls = [f"{proxy.endpoint}/text.gz?{number}" for number in range(6)]
        counts = self.count(*urls, variables={"SPILLWAY_NETWORK_TIMEOUT": "0.5"})
        self.assert_same(counts, count_table(count_words(TEXT), times=6))
        self.assertTrue(rule.faults)

    def test_certificates(self):
        secure = self.serve(WebServer(certificate()))
        secure.files, secure.redirects = self.server.files, {"/down": f"{self.top}/text.gz"}
        trust = {"variables": {"SSL_CERT_FILE": str(certificate())}}
        url = f"{secure.endpoint}/text.gz"
        self.assert_same(self.count(url, **trust), COUNTS)
        self.assert_error(self.spillway("wordcount", url, status=FAILED), url, "not trusted")
        self.spillway("wordcount", f"{secure.endpoint}/down", status=FAILED, **trust)
        self.assertEqual(self.server.requests, [])

    def test_the_proxy_variable(self):
        variables = {"http_proxy": self.top, "no_proxy": "", "NO_PROXY": ""}
        self.assert_same(self.count("http://127.0.0.1:1/text.gz", variables=variables), COUNTS)

    def test_a_password_does_not_follow_a_redirect(self):
        front = self.serve(WebServer())
        front.login, front.redirects = "me:planted", {"/text.gz": f"{self.top}/text.gz"}
        self.assert_same(self.count(f"http://me:planted@127.0.0.1:{front.port}/text.gz"), COUNTS)
        self.assertFalse(any("authorization" in each.headers for each in self.server.requests))

    def test_secrets_are_neither_stored_nor_printed(self):
        self.server.login = "me:planted"
        self.server.files["/sales.csv"] = sales(1000)
        url = f"http://me:planted@127.0.0.1:{self.server.port}/sales.csv?signature=planted"
        stalled = threading.Event()
        page = ("--report", self.folder / "page.html")
        for words in (
            ("dedup", url),
            ("sql", f"SELECT count(*) FROM '{url}'"),
            ("sql", f"EXPLAIN SELECT * FROM '{url}'"),
        ):
            self.assertTrue(self.spillway(*words, *page).stdout)
            self.assert_not_stored("planted")
        self.spillway("sql", f"SELECT nothing FROM '{url}'", status=FAILED)
        self.spillway("sql", f"SELECT FROM '{url}'", status=FAILED)
        self.spillway("wordcount", url.replace("sales", "absent"), status=FAILED)
        self.spillway("wordcount", "-o", url, status=FAILED)
        self.spillway("sort", "--check", url, status=None)
        self.server.hook = lambda request: (
            "text" in request.path and request.headers["range"] != "bytes=0-0" and stalled.wait()
        )
        self.addCleanup(stalled.set)
        job = self.start("sort", url, url.replace("sales.csv", "text.gz"), "-o", self.output, *page)
        job.kill_at(lambda: sum("text" in each.path for each in self.server.requests) > 1)
        self.assert_not_stored("planted")

    def test_a_replaced_file(self):
        def replace(request):
            if len(self.server.requests) == 3:
                self.server.files["/a b.txt"] = TEXT[::-1]

        self.server.hook = replace
        outcome = self.spillway(
            "wordcount", f"{self.top}/a b.txt", "--memory", "48M", status=FAILED
        )
        self.assert_error(outcome, "replaced")

    def test_refusals(self):
        for words, mention in (
            ([f"{self.top}/absent"], "404"),
            ([f"{self.top}/empty", "-o", f"{self.top}/out"], "only be read"),
            ([f"{self.top}/empty", "--work-dir", f"{self.top}/work"], "work-dir"),
        ):
            self.assert_error(self.spillway("wordcount", *words, status=FAILED), mention)

    def test_a_local_job_loads_no_network_library(self):
        reader, _ = self.pipe()
        job = self.start("wordcount", "-o", self.output, stdin=reader).reach(self.work.exists)
        for process in live_processes(job.pid):
            self.assertNotRegex(
                Path(f"/proc/{process}/maps").read_text(), "libcurl|libssl|libexpat"
            )
