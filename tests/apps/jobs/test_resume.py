"""An interrupted job, run again, reuses its work and writes the same bytes."""

import fcntl
import os
import random
import select
import shutil
import signal
import time

from support import (
    MIB,
    OLD_OUTPUT,
    PREFIX,
    SEVERAL_RUNS,
    TIGHT,
    CommandTest,
    count_table,
    files_under,
    has_runs,
    has_staged,
    large_records,
    live_processes,
    many_words,
    many_words_counts,
    medium_records,
    save_tool_output,
    send,
    sorted_copy,
)

SETTINGS = [
    ("--memory", memory, "--workers", workers)
    for memory in ("32M", "48M", "100M")
    for workers in (0, 1, 2, 3)
]


class KillTest(CommandTest):
    def test_five_kills_during_spills(self):
        self.output.write_bytes(OLD_OUTPUT)
        for kill in range(5):
            self.interrupt(*self.large_sort(), at=has_runs(self.work, SEVERAL_RUNS - 4 + 2 * kill))
            self.assert_same(self.output, OLD_OUTPUT)
        self.assert_resumed(self.run_job(*self.large_sort()))
        self.assert_large_sort_done()

    def finish_despite_kills(self, arguments, generator, longest_delay):
        """Returns how many kills found the job unfinished, and the start that finished it."""
        kills = 0
        while True:
            job = self.start_job(*arguments, *generator.choice(SETTINGS))
            time.sleep(generator.uniform(0, longest_delay))
            job.process.kill()
            outcome = job.wait(None)
            if outcome.status == 0:
                return kills, outcome
            self.assertEqual(outcome.status, -signal.SIGKILL, outcome.stderr)
            self.assertNotIn("damaged", outcome.stderr)
            if self.output.exists():
                return kills, self.run_job(*arguments, *TIGHT)
            kills += 1
            # So that the job ends even where no task fits into the first delays.
            longest_delay *= 1.1

    def check_random_kills(self, arguments, expected):
        arguments = (*arguments, "-o", self.output)
        started = time.monotonic()
        self.run_job(*arguments, *TIGHT)
        longest_delay = (time.monotonic() - started) / 4
        self.assert_same(self.output, expected)

        generator = random.Random(1)
        kills = reused = 0
        for _ in range(10):
            self.output.unlink()
            more_kills, outcome = self.finish_despite_kills(arguments, generator, longest_delay)
            self.assert_same(self.output, expected)
            self.assert_only_output_left()
            kills += more_kills
            reused += outcome.stats["tasks_reused"]
            if kills >= 10 and reused > 0:
                return
        self.fail(f"only {kills} kills in mid-job, and {reused} tasks reused")

    def test_sort_killed_at_random_with_changing_settings(self):
        self.check_random_kills(("sort", large_records()), sorted_copy(large_records()))

    def test_wordcount_killed_at_random_with_changing_settings(self):
        expected = self.write("counts", count_table(many_words_counts(), times=4))
        self.check_random_kills(("wordcount", *[many_words()] * 4), expected)

    def test_runs_of_a_large_budget_are_read_in_a_small_one(self):
        self.interrupt(*self.large_sort("--memory", "256M", "--workers", 2, "--compress", "off"))
        self.assert_resumed(self.run_job(*self.large_sort("--memory", "32M", "--workers", 1)))
        self.assert_large_sort_done()

    def test_late_kill_costs_less_than_half_a_run(self):
        arguments = self.large_sort("--memory", "64M", "--workers", 2)

        def resume_after_writing(size):
            self.interrupt(*arguments, at=has_staged(self.work, size))
            self.assertFalse(self.output.exists())
            outcome = self.run_job(*arguments)
            self.assert_resumed(outcome)
            self.assert_large_sort_done()
            self.output.unlink()
            return outcome.stats

        full = self.run_job(*arguments).stats
        self.output.unlink()
        early = resume_after_writing(1)
        # With all the input mapped and half the output written, a job is about 70% done.
        late = resume_after_writing(large_records().stat().st_size // 2)
        self.assertEqual(late["runs_written"], 0)
        self.assertLessEqual(late["tasks_run"], full["tasks_run"] / 2)
        self.assertLess(late["tasks_run"], early["tasks_run"], "reduce tasks must commit too")

    def test_workers_die_with_the_coordinator(self):
        job = self.start(*self.large_sort()).pause_at(has_runs(self.work, 1))
        workers = job.workers()
        self.assertTrue(workers)
        # A new worker starts its second thread only after it has asked to die with its parent.
        job.reach(lambda: all(len(os.listdir(f"/proc/{pid}/task")) > 1 for pid in workers))
        # A stopped worker cannot notice a closed pipe and leave by itself.
        send(workers, signal.SIGSTOP)
        job.process.kill()
        job.wait(-signal.SIGKILL)
        self.assertEqual(live_processes(job.pid), {})

    def test_restart_discards_checkpoints(self):
        self.interrupt(*self.large_sort())
        outcome = self.run_job(*self.large_sort("--restart", *TIGHT))
        self.assertEqual(outcome.stats["tasks_reused"], 0)
        self.assertNotIn("resuming", outcome.stderr)
        self.assert_large_sort_done()

    def test_work_directory_is_never_input(self):
        os.link(large_records(), self.folder / "input")
        arguments = ("sort", self.folder, "-o", self.output, *TIGHT)
        self.interrupt(*arguments)
        self.assert_resumed(self.run_job(*arguments))
        (self.folder / "input").unlink()
        self.assert_large_sort_done()


class SignalTest(CommandTest):
    def test_signals_stop_a_job_that_then_resumes(self):
        points = {signal.SIGINT: has_runs(self.work), signal.SIGTERM: has_staged(self.work)}
        for signal_number, point in points.items():
            outcome = self.start(*self.large_sort()).kill_at(point, signal_number)
            self.assertIn("resume", outcome.stderr)
            self.assertFalse(self.output.exists())

        outcome = self.run_job(*self.large_sort("--quiet", *TIGHT))
        self.assertGreater(outcome.stats["tasks_reused"], 0)
        self.assertEqual(outcome.stderr, "")
        self.assert_large_sort_done()

    def test_control_c_reaches_the_workers_too(self):
        job = self.start(*self.large_sort()).reach(has_runs(self.work))
        os.killpg(job.pid, signal.SIGINT)
        outcome = job.wait(-signal.SIGINT)
        self.assertIn("resume", outcome.stderr)
        self.assertNotIn("retrying", outcome.stderr)

    def test_signal_while_waiting_for_input(self):
        reader, writer = self.pipe()
        job = self.start("sort", "-o", self.output, stdin=reader)
        reader.close()
        # More than a pipe holds, so the job is reading by the time this returns.
        writer.write(b"a\n" * MIB)
        job.kill_at(job.running, signal.SIGINT)
        self.assertFalse(self.output.exists())


class PipeTest(CommandTest):
    def test_standard_output_restarts_from_its_first_byte(self):
        arguments = ("sort", medium_records(), *TIGHT)
        for signal_number in (signal.SIGKILL, signal.SIGTERM):
            with self.subTest(signal_number.name):
                # Nobody reads the pipe, so the job cannot finish.
                reader, writer = self.pipe()
                job = self.start(*arguments, stdout=writer)
                job.kill_at(lambda end=reader: select.select([end], [], [], 0)[0], signal_number)
                self.assertTrue(files_under(self.temporary, ".run"))

                outcome = self.run_job(*arguments)
                self.assert_resumed(outcome)
                self.assert_same(outcome.stdout, sorted_copy(medium_records()))
                self.assert_nothing_left()

    def test_job_that_reads_a_pipe_starts_over(self):
        arguments = ("sort", "-o", self.output, *TIGHT)
        self.interrupt(*arguments, stdin=self.pipe_from(large_records()))
        outcome = self.run_job(*arguments, stdin=self.pipe_from(medium_records()))
        self.assertEqual(outcome.stats["tasks_reused"], 0)
        self.assertIn(PREFIX, outcome.stderr)
        self.assert_same(self.output, sorted_copy(medium_records()))
        self.assert_only_output_left()


class SortInPlaceTest(CommandTest):
    """`sort -o f f g` must leave g's lines in f once."""

    def setUp(self):
        super().setUp()
        self.original = self.write("original", b"z\nm\na\n")
        shutil.copyfile(self.original, self.output)
        self.arguments = ("sort", "-o", self.output, self.output, large_records(), *TIGHT)
        sorted_inputs = (self.write("sorted", b"a\nm\nz\n"), sorted_copy(large_records()))
        self.expected = save_tool_output(self.scratch / "merged", "sort", "-m", *sorted_inputs)

    def test_killed_before_the_rename(self):
        for point in (has_runs(self.work), has_staged(self.work)):
            self.interrupt(*self.arguments, at=point)
            self.assert_same(self.output, self.original)
        self.assert_resumed(self.run_job(*self.arguments))
        self.assert_same(self.output, self.expected)
        self.assert_only_output_left()

    def kill_when_a_file_appears(self, job):
        """The kernel sends the signal from within the rename, so the job gets no further."""
        folder = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
        self.addCleanup(os.close, folder)
        fcntl.fcntl(folder, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(folder, fcntl.F_SETOWN, job.pid)
        fcntl.fcntl(folder, fcntl.F_NOTIFY, fcntl.DN_CREATE)

    def kill_just_after_the_rename(self):
        job = self.start(*self.arguments).pause_at(has_runs(self.work))
        self.kill_when_a_file_appears(job)
        job.proceed().wait(-signal.SIGKILL)
        self.assert_same(self.output, self.expected)

    def test_run_again_from_another_folder(self):
        self.kill_just_after_the_rename()
        self.assertEqual(self.run_job(*self.arguments, cwd=self.scratch).stats["tasks_run"], 0)
        self.assert_same(self.output, self.expected)

    def test_run_again_in_other_words(self):
        self.kill_just_after_the_rename()
        respelled = [self.output.name if word == self.output else word for word in self.arguments]
        self.assertEqual(self.run_job(*respelled).stats["tasks_run"], 0)
        self.assert_same(self.output, self.expected)

    def test_run_again_with_other_options(self):
        self.kill_just_after_the_rename()
        outcome = self.spillway(*self.arguments, "-r", status=2)
        self.assert_error(outcome, "is an input", "--restart")
        self.assert_same(self.output, self.expected)

    def test_run_again_on_a_copy(self):
        self.kill_just_after_the_rename()
        copy = shutil.copytree(self.folder, self.root / "copy", copy_function=shutil.copyfile)
        moved = [
            copy / self.output.name if word == self.output else word for word in self.arguments
        ]
        self.assertEqual(self.run_job(*moved).stats["tasks_run"], 0)
        self.assert_same(copy / self.output.name, self.expected)

    def test_killed_just_after_the_rename(self):
        self.kill_just_after_the_rename()
        self.assertEqual(self.run_job(*self.arguments).stats["tasks_run"], 0)
        self.assert_same(self.output, self.expected)
        self.assert_only_output_left()
