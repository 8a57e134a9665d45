"""Lost workers, changed inputs, damaged files and full disks: a repair or a clear error."""

import os
import random
import signal
import subprocess
import time

from support import (
    FAILED,
    MIB,
    OLD_OUTPUT,
    SORT_TROUBLE,
    TIGHT,
    CommandTest,
    files_under,
    has_runs,
    has_staged,
    large_records,
    limit_file_size,
    medium_records,
    run_tool,
    save_tool_output,
    send,
    sorted_copy,
    wait_for,
)


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


class LostWorkerTest(CommandTest):
    def check_one_retry(self, point, *signal_numbers):
        job = self.start_job(*self.large_sort("--memory", "64M", "--workers", 2)).reach(point)
        victim = job.workers()[:1]
        send(victim, signal.SIGSTOP)
        # If it was stopped between two tasks, the coordinator now hands it the next.
        time.sleep(0.2)
        for signal_number in signal_numbers:
            send(victim, signal_number)
        outcome = job.wait()
        self.assertEqual(outcome.stats["tasks_retried"], 1)
        self.assert_notice(outcome, "retrying")
        self.assert_large_sort_done()

    def test_killed_while_mapping(self):
        self.check_one_retry(has_runs(self.work, 3), signal.SIGKILL)

    def test_crashed_while_reducing(self):
        self.check_one_retry(has_staged(self.work), signal.SIGABRT, signal.SIGCONT)

    def test_stopped_for_good(self):
        self.check_one_retry(has_runs(self.work, 3))

    def test_task_that_keeps_losing_its_worker_fails_the_job(self):
        job = self.start(*self.large_sort("--quiet", "--memory", "32M", "--workers", 1))
        job.reach(has_runs(self.work, 6))

        def gave_up():
            send(job.workers(), signal.SIGKILL)
            return not job.running()

        wait_for(gave_up, "the job to give up")
        outcome = job.wait(SORT_TROUBLE)
        self.assert_error(outcome, large_records())
        self.assertRegex(outcome.stderr, r"(?i)kill|signal")
        self.assertFalse(self.output.exists())

        self.assert_resumed(self.run_job(*self.large_sort()))
        self.assert_large_sort_done()


class ChangeTest(CommandTest):
    def check_redone(self, arguments, *oracle):
        self.assert_notice(self.run_job(*arguments), "changed")
        self.assert_same(self.output, save_tool_output(self.scratch / "answer", *oracle))
        self.assert_only_output_left()

    def test_input_edited_to_the_same_size_and_mtime(self):
        edited = self.write("edited", b"before\n")
        arguments = ("sort", edited, large_records(), "-o", self.output, *TIGHT)
        self.interrupt(*arguments)
        before = edited.stat()
        overwrite(edited, 0, b"behind\n")
        os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.check_redone(arguments, "sort", "-m", edited, sorted_copy(large_records()))

    def test_other_order(self):
        self.interrupt(*self.large_sort())
        self.check_redone(self.large_sort("-r", *TIGHT), "tac", sorted_copy(large_records()))

    def test_input_changed_while_it_is_read(self):
        path = self.write("input", medium_records().read_bytes())
        self.output.write_bytes(OLD_OUTPUT)
        job = self.start("sort", *[path] * 4, "-o", self.output, *TIGHT)
        job.pause_at(has_runs(self.work, 3))
        overwrite(path, 0, b"edited")
        self.assert_error(job.proceed().wait(SORT_TROUBLE), path, "changed")
        self.assert_same(self.output, OLD_OUTPUT)


class DamageTest(CommandTest):
    def oldest_run(self):
        """Interrupts a job and returns the run that is surest to be committed."""
        self.interrupt(*self.large_sort())
        return min(files_under(self.work, ".run"), key=lambda run: run.stat().st_mtime_ns)

    def store(self):
        self.interrupt(*self.large_sort())
        return self.work / "checkpoint.mdb"

    def staged_output(self):
        half = large_records().stat().st_size // 2
        self.interrupt(*self.large_sort(), at=has_staged(self.work, half))
        return max(files_under(self.work, ".staged"), key=lambda path: path.stat().st_size)

    def finish(self):
        outcome = self.run_job(*self.large_sort())
        self.assert_large_sort_done()
        return outcome

    def check_run_rebuilt(self):
        outcome = self.finish()
        self.assert_notice(outcome, "damaged")
        self.assertGreater(outcome.stats["tasks_reused"], 0)

    def test_flipped_byte_in_a_run(self):
        run = self.oldest_run()
        middle = run.stat().st_size // 2
        overwrite(run, middle, bytes([run.read_bytes()[middle] ^ 1]))
        self.check_run_rebuilt()

    def test_run_cut_short(self):
        run = self.oldest_run()
        os.truncate(run, run.stat().st_size // 2)
        self.check_run_rebuilt()

    def test_deleted_run(self):
        self.oldest_run().unlink()
        self.check_run_rebuilt()

    def test_store_cut_short(self):
        # LMDB's two header pages remain, and point past the end of the file.
        os.truncate(self.store(), 2 * os.sysconf("SC_PAGE_SIZE"))
        self.assert_notice(self.finish(), "damaged")

    def test_store_overwritten_behind_its_header(self):
        store, header = self.store(), 2 * os.sysconf("SC_PAGE_SIZE")
        overwrite(store, header, random.Random(1).randbytes(store.stat().st_size - header))
        self.assert_notice(self.finish(), "damaged")

    def test_staged_output_deleted(self):
        self.staged_output().unlink()
        self.assert_resumed(self.finish())

    def test_staged_output_cut_short(self):
        os.truncate(self.staged_output(), 1000)
        self.assert_resumed(self.finish())


class FullDiskTest(CommandTest):
    def mount_disk(self, folder, size):
        command = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
        try:
            subprocess.run(command, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            self.skipTest("may not mount a tmpfs")
        self.addCleanup(run_tool, "umount", folder)

    def enlarge_disk(self, folder):
        run_tool("mount", "-o", "remount,size=1g", folder)

    def check_stopped(self, arguments, *mentions, **options):
        self.output.write_bytes(OLD_OUTPUT)
        self.assert_error(self.spillway(*arguments, status=SORT_TROUBLE, **options), *mentions)
        self.assert_same(self.output, OLD_OUTPUT)

    def medium_sort(self, *options):
        return ("sort", medium_records(), "-o", self.output, *TIGHT, *options)

    def finish_medium_sort(self, *options):
        outcome = self.run_job(*self.medium_sort(*options))
        self.assert_same(self.output, sorted_copy(medium_records()))
        self.assert_only_output_left()
        return outcome

    def test_disk_fills_while_spilling(self):
        self.mount_disk(self.folder, "96m")
        arguments = self.large_sort("--compress", "off", *TIGHT)
        self.check_stopped(arguments, self.folder, "No space left")
        self.enlarge_disk(self.folder)
        self.assert_resumed(self.run_job(*arguments))
        self.assert_large_sort_done()

    def test_disk_fills_while_writing_output(self):
        self.mount_disk(self.folder, "16m")
        elsewhere = ("--work-dir", self.temporary)
        self.check_stopped(self.medium_sort(*elsewhere), self.folder, "No space left")
        self.enlarge_disk(self.folder)
        self.assert_resumed(self.finish_medium_sort(*elsewhere))

    def test_file_size_limit_while_spilling(self):
        limit = limit_file_size(MIB // 4)
        self.check_stopped(self.medium_sort(), self.folder, "File too large", prepare=limit)
        self.finish_medium_sort()

    def test_file_size_limit_while_writing_output(self):
        limit = limit_file_size(40 * MIB)
        self.check_stopped(self.medium_sort(), self.folder, "File too large", prepare=limit)
        self.assert_resumed(self.finish_medium_sort())

    def test_standard_output_is_full(self):
        path = self.write("input", b"a\n")
        for command, status in (("sort", SORT_TROUBLE), ("wordcount", FAILED)):
            with self.subTest(command), open("/dev/full", "wb") as full:
                outcome = self.spillway(command, path, "--quiet", stdout=full, status=status)
                self.assert_error(outcome, "No space left")
