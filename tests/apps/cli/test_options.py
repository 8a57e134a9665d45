"""The options that every job takes."""

import json
import os
import select
import signal
import stat

from support import (
    FAILED,
    OLD_OUTPUT,
    SORT_TROUBLE,
    TIGHT,
    WRONG_USAGE,
    CommandTest,
    has_runs,
    large_records,
    medium_records,
    send,
    sorted_copy,
    work_directory,
)

FIGURES = [
    "tasks_run",
    "tasks_reused",
    "tasks_retried",
    "shuffles",
    "runs_written",
    "spill_bytes_raw",
    "spill_bytes_written",
    "peak_memory_bytes",
]


class UsageTest(CommandTest):
    def test_help(self):
        overview = self.spillway("--help").stdout.decode()
        self.assertEqual(self.spillway("help").stdout.decode(), overview)
        self.assertIn(b"Usage: spillway sort", self.spillway("help", "sort").stdout)
        for command in ("sort", "wordcount", "status", "clean"):
            self.assertIn(command, overview)
        for command in ("sort", "wordcount"):
            self.assertIn(b"--memory", self.spillway(command, "--help").stdout)

    def test_version(self):
        version = self.spillway("--version").stdout
        self.assertRegex(version, rb"^spillway \d")
        self.assertEqual(self.spillway("sort", "--version").stdout, version)

    def test_a_dash_is_standard_output(self):
        self.assertEqual(self.filter(b"a a", "wordcount", "-o", "-"), b"a\t2\n")

    def test_no_command(self):
        self.assertNotEqual(self.spillway(status=WRONG_USAGE).stderr, "")

    def test_unknown_command(self):
        self.assert_error(self.spillway("frobnicate", status=WRONG_USAGE), "frobnicate")

    def test_wrong_options_touch_nothing(self):
        wrong_values = {
            "--memory": ["lots", "", "-1G", "64Q", "31M", "0", "99999999999999999999G"],
            "--workers": ["two", "-1", "1.5"],
            "--compress": ["fast", "99"],
            "--parts": ["some", "0", "-1"],
        }
        cases = [[option, value] for option, values in wrong_values.items() for value in values]
        path = self.write("input", b"a\n")
        self.output.write_bytes(OLD_OUTPUT)
        for command in ("sort", "wordcount"):
            for options in [*cases, ["--frobnicate"], ["--memory"]]:
                with self.subTest(command, options=options):
                    arguments = (command, path, "-o", self.output, *options)
                    outcome = self.spillway(*arguments, status=WRONG_USAGE)
                    self.assert_error(outcome, options[0].removeprefix("--"))
                    self.assert_same(self.output, OLD_OUTPUT)
                    self.assert_only_output_left()

    def test_memory_sizes(self):
        for size in ("32M", "32768K", "256M", "4G", "4GiB", "50%"):
            with self.subTest(size):
                self.assertEqual(self.filter(b"a a", "wordcount", f"--memory={size}"), b"a\t2\n")


class SettingsTest(CommandTest):
    def sort(self, *options):
        outcome = self.run_job("sort", medium_records(), "-o", self.output, *options)
        self.assert_same(self.output, sorted_copy(medium_records()))
        self.assert_only_output_left()
        return outcome

    def test_stats(self):
        stats = self.sort(*TIGHT).stats
        for name in FIGURES:
            self.assertIsInstance(stats[name], int, name)
        self.assertIsInstance(stats["counters"], dict)
        self.assertGreater(stats["tasks_run"], 1)
        self.assertGreater(stats["peak_memory_bytes"], 0)
        self.assertEqual(stats["tasks_reused"], 0)
        self.assertEqual(stats["tasks_retried"], 0)
        self.assertEqual(stats["shuffles"], 1)

    def test_stats_replace_only_other_stats(self):
        path = self.write("input", b"a a\n")
        self.assert_error(self.spillway("wordcount", "--stats", path, status=FAILED), "--stats")
        self.assert_same(path, b"a a\n")
        for _ in range(2):
            self.spillway("wordcount", "--stats", self.scratch / "figures", path)

    def test_stats_follow_the_results_on_standard_output(self):
        printed = self.filter(b"a a", "wordcount", "--stats", "/dev/stdout")
        counts, stats = printed.split(b"\n", 1)
        self.assertEqual(counts, b"a\t2")
        self.assertEqual(json.loads(stats)["shuffles"], 1)

    def test_same_bytes_whatever_the_memory_and_workers(self):
        self.sort()
        for memory, workers in (("32M", 0), ("32M", 1), ("40M", 64), ("1G", 5)):
            with self.subTest(memory=memory, workers=workers):
                self.sort("--memory", memory, "--workers", workers)

    def test_runs_are_compressed_unless_told_otherwise(self):
        for options in ([], ["--compress", "3"], ["--compress", "off"]):
            with self.subTest(options=options):
                outcome = self.sort(*TIGHT, *options)
                self.assert_spilled(outcome)
                share = outcome.stats["spill_bytes_written"] / outcome.stats["spill_bytes_raw"]
                self.assertEqual(share > 0.9, "off" in options, share)

    def workers_at_work(self, *options, **start_options):
        job = self.start(*self.large_sort(*options), **start_options)
        count = len(job.pause_at(has_runs(self.work, 4)).workers())
        job.discard()
        self.spillway("clean", self.output)
        return count

    def test_number_of_workers(self):
        for workers in (0, 1, 3):
            with self.subTest(workers=workers):
                count = self.workers_at_work("--memory", "128M", "--workers", workers)
                self.assertEqual(count, workers)

    def test_default_workers_follow_the_allowed_processors(self):
        allowed = sorted(os.sched_getaffinity(0))
        for processors in (allowed[:1], allowed[:2]):
            with self.subTest(processors=processors):
                count = self.workers_at_work(
                    "--memory",
                    "128M",
                    prepare=lambda processors=processors: os.sched_setaffinity(0, processors),
                )
                self.assertEqual(count, len(processors))


class WorkDirectoryTest(CommandTest):
    def test_default_is_private_and_beside_the_output(self):
        self.interrupt(*self.large_sort(), at=has_runs(self.work, 1), umask=0)
        self.assert_holds(self.folder, self.work.name)
        self.assert_holds(self.temporary)
        self.assertEqual(stat.S_IMODE(self.work.stat().st_mode), 0o700)

    def test_options_move_it(self):
        for option in ("--work-dir", "-T"):
            with self.subTest(option):
                chosen = self.scratch / option
                chosen.mkdir()
                self.interrupt(*self.large_sort(option, chosen, *TIGHT), at=has_runs(chosen, 1))
                (job_folder,) = chosen.iterdir()
                self.assertEqual(job_folder.suffix, ".spillway")
                self.assertEqual(stat.S_IMODE(job_folder.stat().st_mode), 0o700)
                self.assertFalse(self.work.exists())

    def test_two_jobs_share_one_with_a_users_files(self):
        kept = [self.write(f"work/{name}", OLD_OUTPUT) for name in ("notes.txt", "marathon.run")]
        shared = kept[0].parent
        options = ("--work-dir", shared, *TIGHT)
        first = self.start(*self.large_sort(*options)).pause_at(has_runs(shared, 3))

        other_output = self.scratch / self.output.name
        self.assert_spilled(self.run_job("sort", medium_records(), "-o", other_output, *options))
        self.assert_same(other_output, sorted_copy(medium_records()))

        self.assertNotIn("damaged", first.proceed().wait().stderr)
        self.assert_large_sort_done()
        self.assert_holds(shared, *(path.name for path in kept))
        for path in kept:
            self.assert_same(path, OLD_OUTPUT)

    def test_second_copy_of_a_job_is_refused(self):
        first = self.start(*self.large_sort()).pause_at(has_runs(self.work, 3))
        second = self.spillway(*self.large_sort("--restart", *TIGHT), status=SORT_TROUBLE)
        self.assert_error(second, "already running")
        self.assertNotIn("damaged", first.proceed().wait().stderr)
        self.assert_large_sort_done()


class ProgressTest(CommandTest):
    def start_long_job(self, name, *options, **streams):
        """Stopped workers make the job last as long as the test needs."""
        output = self.folder / name
        job = self.start("sort", large_records(), "-o", output, *TIGHT, *options, **streams)
        send(job.reach(has_runs(work_directory(output), 1)).workers(), signal.SIGSTOP)
        return job

    def terminal(self):
        ends = os.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        return ends

    def test_shown_when_asked_for(self):
        job = self.start_long_job("asked", "--progress")
        job.reach(lambda: "%" in job.stderr())
        self.assertIn("map", job.stderr())

    def test_shown_by_default_only_on_a_terminal(self):
        quiet_screen, quiet_terminal = self.terminal()
        screen, terminal = self.terminal()
        shown = bytearray()

        def shows_progress():
            if select.select([screen], [], [], 0)[0]:
                shown.extend(os.read(screen, 4096))
            return b"%" in shown

        # These two start first, so they are older than a job that does show progress.
        redirected = self.start_long_job("redirected")
        quiet = self.start_long_job("quiet", "--quiet", stderr=quiet_terminal)
        self.start_long_job("shown", stderr=terminal).reach(shows_progress)

        self.assertTrue(redirected.running() and quiet.running())
        self.assertNotIn("%", redirected.stderr())
        self.assertEqual(select.select([quiet_screen], [], [], 0)[0], [])
