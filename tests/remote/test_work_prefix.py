"""Jobs whose work directory is in S3, on machines that come and go."""

import json
import random
import shutil
import signal
import tempfile
import threading
import time

from object_store import SECRET
from remote_support import (
    SNUG,
    S3Test,
    delay,
    files_in,
    random_lines,
    require_minio,
    sales,
)
from support import SORT_TROUBLE, live_processes, send, sorted_copy

require_minio()


class WorkPrefixTest(S3Test):
    def setUp(self):
        super().setUp()
        self.work_dir = ("--work-dir", f"{self.top}/work")
        self.sort = ("sort", f"{self.top}/in", "-o", f"{self.top}/out", *self.work_dir, *SNUG)

    def new_machine(self):
        return {"variables": {"TMPDIR": tempfile.mkdtemp(dir=self.scratch)}}

    def lose_the_disk(self):
        shutil.rmtree(self.temporary)
        self.temporary.mkdir()

    def has_committed(self):
        """The first snapshot is deleted once the second is committed."""
        return any(each.path.endswith(".snapshot") for each in self.requests("DELETE", "work/"))

    def start_slow_sort(self, **options):
        self.put("in", random_lines())
        self.proxy.rule = delay(0.08)
        return self.start(*self.sort, **options).reach(self.has_committed)

    def assert_sorted(self):
        self.assert_same(self.get("out"), sorted_copy(random_lines()))
        self.assert_tidy()

    def finish_despite_kills(self, words, seed, most_requests):
        """A moment is a number of requests, so the machine's speed does not matter."""
        draw = random.Random(seed)
        for kills in range(100):
            self.lose_the_disk()
            moment = len(self.proxy.requests) + draw.randrange(3, most_requests + 4 * kills)
            job = self.start(*words, variables={"SPILLWAY_LEASE_SECONDS": "0.5"})
            while job.running() and len(self.proxy.requests) < moment:
                time.sleep(0.001)
            job.process.kill()
            outcome = job.wait(None)
            if outcome.status == 0:
                return self.assertGreater(kills, 0)
            self.assertEqual(outcome.status, -signal.SIGKILL, outcome.stderr)
        self.fail("the job never finished")

    def test_random_kills_of_a_sort(self):
        self.put("in", random_lines())
        self.proxy.rule = delay(0.02)
        self.finish_despite_kills(self.sort, seed=1, most_requests=90)
        self.assert_sorted()

    def test_random_kills_with_compressed_parts(self):
        options = ("--parts", 2, "--suffix", ".zst", *SNUG)
        self.spillway("sort", random_lines(), "-o", self.scratch / "out", *options)
        words = ("sort", random_lines(), "-o", f"{self.top}/out", *options, *self.work_dir)
        self.proxy.rule = delay(0.02)
        self.finish_despite_kills(words, seed=2, most_requests=50)
        self.assertTrue(self.objects("out/") == files_in(self.scratch / "out"))
        self.assert_tidy()

    def test_a_kill_at_each_step_of_publishing(self):
        source = self.write("in.csv", sales(50))
        options = ("--partition-by", "city", "--suffix", ".parquet")
        self.spillway("convert", source, "-o", self.scratch / "out", *options)
        words = ("convert", source, "-o", f"{self.top}/out", *options, *self.work_dir)
        self.put("out/city=gone/part-00000.parquet", b"old")
        for method, ending in (
            ("DELETE", "_SUCCESS"),
            ("POST", "city=city 5/part-00000.parquet"),
            ("PUT", "_SUCCESS"),
            ("DELETE", ".output"),
        ):
            reached = threading.Event()

            def rule(client, request, wanted=(method, ending), reached=reached):
                if (
                    request.method == wanted[0]
                    and request.path.endswith(wanted[1])
                    and "uploads" not in request.query
                ):
                    reached.set()
                    return "stall"
                return None

            self.proxy.rule = rule
            self.start(*words, variables={"SPILLWAY_LEASE_SECONDS": "0.5"}).kill_at(reached.is_set)
            self.lose_the_disk()
        self.proxy.rule = delay(0)
        self.proxy.requests.clear()
        self.spillway(*words)
        self.assertEqual(self.parts_sent(), [])
        self.assertEqual(self.objects("out/"), files_in(self.scratch / "out"))
        self.assert_tidy()

    def test_killed_at_seventy_percent_of_the_input(self):
        size = random_lines().stat().st_size
        self.start_slow_sort().kill_at(lambda: self.fetched("in") > 0.7 * size)
        self.assert_not_stored(SECRET)
        self.assertFalse(any(SECRET.encode() in data for data in self.objects("work/").values()))
        self.lose_the_disk()
        self.proxy.rule = delay(0)
        self.proxy.requests.clear()
        self.assert_resumed(self.run_job(*self.sort))
        self.assertLess(self.fetched("in"), 0.8 * size)
        self.assert_sorted()

    def test_a_second_copy_is_refused(self):
        hold = threading.Event()
        self.addCleanup(hold.set)
        self.put("in", random_lines())
        self.proxy.rule = lambda client, request: (
            "partNumber" in request.query and hold.wait() and None
        )
        job = self.start(*self.sort).reach(self.parts_sent)
        outcome = self.spillway(*self.sort, status=SORT_TROUBLE, **self.new_machine())
        self.assert_error(outcome, "another copy", f"{self.top}/work/")
        self.assert_error(
            self.spillway("clean", f"{self.top}/work", status=1, **self.new_machine()), "running"
        )
        self.assertTrue(
            json.loads(self.spillway("status", "--json", f"{self.top}/work").stdout)["running"]
        )
        hold.set()
        job.wait()
        self.assert_sorted()

    def wake(self, job):
        send(live_processes(job.pid), signal.SIGCONT)
        outcome = job.wait(SORT_TROUBLE)
        # It notices the lost lease first, or else that its successor has finished the upload.
        self.assert_notice(
            outcome, "(another copy of the job has taken over|something else has ended .* upload)"
        )

    def test_a_copy_that_was_given_up_wakes_while_its_successor_runs(self):
        old = self.start_slow_sort(**self.new_machine())
        old.reach(self.parts_sent)
        send(live_processes(old.pid), signal.SIGSTOP)
        self.proxy.requests.clear()
        hold = threading.Event()
        self.proxy.rule = lambda client, request: (
            hold.wait() and None if request.path.endswith(".output") else None
        )
        new = self.start(*self.sort).reach(
            lambda: any(each.path.endswith(".output") for each in self.requests("PUT"))
        )
        self.wake(old)
        hold.set()
        self.assert_notice(new.wait(), "resuming")
        self.assert_sorted()

    def test_a_copy_that_was_given_up_wakes_after_its_successor(self):
        old = self.start_slow_sort(**self.new_machine())
        send(live_processes(old.pid), signal.SIGSTOP)
        self.proxy.rule = delay(0)
        self.spillway(*self.sort)
        self.assert_sorted()
        self.put("out", b"newer\n")
        self.wake(old)
        self.assertEqual(self.get("out"), b"newer\n")
        # The request that it was sending when it stopped may still arrive. Nothing names that key.
        self.assertEqual([key for key in self.keys("work/") if key.endswith("manifest")], [])

    def test_status_and_clean_from_another_machine(self):
        self.put("work/notes.txt", b"mine")
        outcome = self.start_slow_sort().kill_at(self.parts_sent, signal.SIGTERM)
        self.assert_notice(outcome, f"spillway clean {self.top}/work/")
        self.lose_the_disk()
        self.proxy.rule = delay(0)
        status = json.loads(
            self.spillway("status", "--json", f"{self.top}/out", *self.work_dir).stdout
        )
        self.assertFalse(status["running"])
        self.assertGreater(status["disk_bytes"], 1_000_000)
        self.assertTrue(self.store.open_uploads(self.bucket))
        self.spillway("clean", status["directory"])
        self.assertEqual(self.keys(), ["in", "work/notes.txt"])
        self.assertEqual(self.store.open_uploads(self.bucket), [])
        self.assert_nothing_left()

    def test_lost_and_damaged_keys_cost_only_work(self):
        self.start_slow_sort().kill_at(lambda: True, signal.SIGTERM)
        self.store.call(
            "DELETE",
            f"{self.bucket}/{min(key for key in self.keys('work/') if key.endswith('.run'))}",
        )
        self.lose_the_disk()
        self.proxy.rule = delay(0)
        self.start(*self.sort).kill_at(self.parts_sent, signal.SIGTERM)
        for key in self.keys("work/"):
            if key.endswith(".snapshot"):
                self.put(key, self.get(key)[:-100])
        self.assert_notice(self.spillway(*self.sort), "damaged")
        self.assert_sorted()

    def test_a_server_that_ignores_conditions_is_refused(self):
        self.proxy.rule = self.drop_condition
        words = ("wordcount", self.write("in", b"a\n"), *self.work_dir)
        self.assert_refused(*words, mentions=["ignores If-Match"])

    def drop_condition(self, client, request):
        if request.method == "PUT" and "if-match" in request.headers:
            client.answer(200, etag='"1"')
            return self.proxy.ANSWERED
        return None
