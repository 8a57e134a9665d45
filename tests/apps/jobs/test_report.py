"""--report writes a page about the job, and `status` gives the same facts."""

import json
import os
import re
import shutil
import signal
import subprocess
import unittest

from support import (
    FAILED,
    MIB,
    TIGHT,
    CommandTest,
    has_runs,
    limit_open_files,
    medium_records,
    send,
    sorted_copy,
)

CHROMIUM = shutil.which("chromium")
MARKUP = "<!--<script><img src=x>&amp;"


def facts_in(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text())[1])


def tasks_drawn(facts, outcome):
    return sum(bar[4] for bar in facts["timeline"] if bar[1] == outcome)


class ReportTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.page = self.scratch / "job.html"

    def status(self):
        return json.loads(self.spillway("status", "--json", self.output).stdout)

    def join_on_one_key(self, key):
        name = os.fsdecode(MARKUP.encode() + b"\xff\n.csv")
        rows = b"".join(b"%s,%050d\n" % (key, number) for number in range(200_000))
        left, right = self.write(name, b"k,v\n" + rows), self.write("r.csv", b"k,w\n%s,1\n" % key)
        options = ("--on", "k", "-o", self.output, "--report", self.page)
        self.run_job("join", left, right, *options, *TIGHT)

    def fail_on_a_bad_line(self):
        options = ("--skip-bad", 1, "-o", self.output, "--report", self.page)
        return self.spillway("logstats", self.write(MARKUP, b"a\nb\n"), *options, status=FAILED)

    def draw(self):
        """The document as the page's script leaves it, without the scripts."""
        flags = [
            *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
            *("--disable-background-networking", "--disable-component-update"),
            f"--user-data-dir={self.scratch / 'profile'}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        command = [CHROMIUM, *flags, "--dump-dom", self.page.as_uri()]
        document = subprocess.run(command, capture_output=True, check=True, text=True).stdout
        return document.rpartition("</script>")[2]

    def test_page_agrees_with_the_figures(self):
        arguments = ("sort", medium_records(), "-o", self.output, "--report", self.page, *TIGHT)
        stats = self.run_within(32 * MIB, *arguments).stats
        facts = facts_in(self.page)
        self.assertEqual(facts["state"], "finished")
        self.assertEqual({**facts["stats"], "counters": facts["counters"]}, stats)
        self.assertEqual([stage["parents"] for stage in facts["stages"]], [[], [1]])
        for name in ("tasks_run", "spill_bytes_written"):
            self.assertEqual(sum(stage[name] for stage in facts["stages"]), stats[name])
        self.assertEqual(tasks_drawn(facts, "run"), stats["tasks_run"])
        self.assertEqual(max(sample[1] for sample in facts["samples"]), stats["peak_memory_bytes"])
        self.assertEqual(facts["memory_budget_bytes"], 32 * MIB)
        self.assertEqual(facts["advice"], [])
        self.assert_only_output_left()

    def test_status_while_running_after_a_kill_and_a_resume_with_a_retry(self):
        job = self.start(*self.large_sort()).pause_at(has_runs(self.work))
        shown = self.status()
        self.assertEqual((shown["state"], shown["process"]), ("running", job.pid))
        job.kill_at(lambda: True)
        shown = self.status()
        self.assertEqual((shown["state"], shown["running"]), ("interrupted", False))
        self.assertEqual([stage["state"] for stage in shown["stages"]], ["interrupted", "waiting"])
        text = self.spillway("status", self.output).stdout.decode()
        self.assertIn(f"tasks: {shown['stats']['tasks_run']} run", text)

        job = self.start_job(*self.large_sort(), "--report", self.page)
        job.pause_at(lambda: self.page.exists() and job.workers())
        self.assertEqual(facts_in(self.page)["state"], "running")
        send(job.workers(), signal.SIGKILL)
        stats = job.proceed().wait().stats
        facts = facts_in(self.page)
        for name in ("tasks_reused", "tasks_retried"):
            self.assertGreater(stats[name], 0)
            self.assertEqual(sum(stage[name] for stage in facts["stages"]), stats[name])
        self.assertEqual(tasks_drawn(facts, "failed"), stats["tasks_retried"])
        self.assertIn("resuming", facts["events"][0]["text"])
        self.assert_large_sort_done()

    def test_status_outlives_damaged_facts(self):
        self.interrupt(*self.large_sort())
        for damage in (b"", b"[1]", b'{"stats": 1, "stages": [3], "events": [{}]}', b'{"st'):
            (self.work / "facts.scratch").write_bytes(damage)
            self.assertEqual(self.status()["state"], "interrupted")
            self.assertIn(b"on disk", self.spillway("status", self.output).stdout)

    def test_failure_is_shown(self):
        outcome = self.fail_on_a_bad_line()
        facts = facts_in(self.page)
        self.assertEqual((facts["state"], facts["stages"][0]["state"]), ("failed", "failed"))
        self.assertIn(facts["events"][-1]["text"], outcome.stderr)
        self.spillway("wordcount", "absent", "--report", self.page, status=FAILED)
        self.assertIn("absent", facts_in(self.page)["events"][-1]["text"])

    def test_extra_merge_pass_is_pointed_out(self):
        arguments = ("sort", medium_records(), "-o", self.output, "--report", self.page, *TIGHT)
        stats = self.run_job(*arguments, prepare=limit_open_files(20)).stats
        self.assertGreater(stats["merge_passes"], 0)
        (advice,) = facts_in(self.page)["advice"]
        self.assertEqual((advice["kind"], advice["stage"]), ("merge_pass", 2))
        self.assert_same(self.output, sorted_copy(medium_records()))

    def test_skewed_key_is_named(self):
        self.join_on_one_key(b"</script>hot")
        (advice,) = facts_in(self.page)["advice"]
        self.assertEqual(advice["kind"], "skewed_key")
        self.assertIn('"</script>hot"', advice["text"])

    def test_only_a_page_is_replaced(self):
        data = self.write("data", b"b\na\n")
        for place in (data, self.scratch, self.scratch / "absent" / "job.html"):
            outcome = self.spillway("wordcount", data, "--report", place, status=FAILED)
            self.assert_error(outcome, place)
        self.assertEqual(data.read_bytes(), b"b\na\n")
        self.assert_nothing_left()

    @unittest.skipUnless(CHROMIUM, "chromium is not on PATH")
    def test_browser_draws_it_and_text_stays_text(self):
        escaped = "&lt;!--&lt;script&gt;&lt;img src=x&gt;&amp;amp;"
        self.join_on_one_key(MARKUP.encode())
        facts, drawn = facts_in(self.page), self.draw()
        self.assertEqual(drawn.count('class="stage finished"'), facts["stage_count"])
        self.assertEqual(drawn.count('class="task '), facts["stats"]["tasks_run"])
        for part in (
            f'The key "{escaped}"',
            rf"{escaped}\xff\x0a.csv",
            'id="memory"',
            'id="spills"',
        ):
            self.assertIn(part, drawn)
        self.assertNotIn("<img", drawn)

        self.fail_on_a_bad_line()
        self.assertRegex(self.draw(), f"The job failed</h2><p>[^<]*{escaped}")
