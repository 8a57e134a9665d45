"""Work follows the input's bytes: it survives a copy or a chmod, and never an edit."""

import gzip
import os
import shutil
import tempfile
from pathlib import Path

from support import (
    MIB,
    TIGHT,
    CommandTest,
    files_under,
    has_runs,
    has_staged,
    medium_records,
    run_tool,
    save_tool_output,
    sorted_copy,
)


def edit_unseen(path, offset):
    """Changes a byte, and keeps the size and the time."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"#")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


class MoveTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.input = Path(shutil.copy(medium_records(), self.folder / "input"))

    def move(self, keep_original=False):
        """Copies the job's folder, which gives each file another inode and other times."""
        copy = self.root / "copy"
        run_tool("cp", "-r", self.folder, copy)
        if not keep_original:
            shutil.rmtree(self.folder)
        return copy

    def assert_reused(self, outcome):
        self.assert_resumed(outcome)
        self.assertNotIn("redoing", outcome.stderr)


class Moves(MoveTest):
    def test_by_relative_and_absolute_paths(self):
        self.interrupt("sort", self.input, "-o", self.output, *TIGHT)
        copy = self.move()
        self.assert_reused(self.run_job("sort", "input", "-o", "output", *TIGHT, cwd=copy))
        self.assert_same(copy / "output", sorted_copy(medium_records()))
        self.assert_holds(copy, "input", "output")

    def test_while_parts_are_written(self):
        command = ("sort", "input", "-o", "output", "--parts", "20", *TIGHT)
        self.interrupt(*command, at=has_staged(self.work, 20 * MIB))
        copy = self.move()
        self.assertLess(self.run_job(*command, cwd=copy).stats["tasks_run"], 18)
        parts = sorted((copy / "output").glob("part-*"))
        self.assert_same(run_tool("cat", *parts), sorted_copy(medium_records()))

    def test_with_a_work_dir(self):
        for output in (("-o", "output"), ()):
            with self.subTest(output=output):
                self.setUp()
                command = ("sort", "input", "--work-dir", "work", *output, *TIGHT)
                self.interrupt(*command, at=has_runs(self.folder / "work"))
                copy = self.move(keep_original=True)
                outcome = self.run_job(*command, cwd=copy)
                self.assert_reused(outcome)
                result = copy / "output" if output else outcome.stdout
                self.assert_same(result, sorted_copy(medium_records()))
                self.assert_holds(copy / "work")

    def test_another_job_of_that_name_keeps_its_directory(self):
        command = ("sort", self.input, "--work-dir", self.temporary, "-o", "output", *TIGHT)
        self.interrupt(*command, at=has_runs(self.temporary))
        self.assertEqual(self.run_job(*command, cwd=self.scratch).stats["tasks_reused"], 0)
        self.assert_reused(self.run_job(*command))

    def test_archives(self):
        packed = gzip.compress(self.input.read_bytes(), 1)
        for names in (["one.gz"], ["1.gz", "2.gz", "3.gz"]):
            with self.subTest(names=names):
                self.setUp()
                for name in names:
                    (self.folder / name).write_bytes(packed)
                command = ("sort", *names, "-o", "output", *TIGHT)
                self.interrupt(*command)
                copy = self.move()
                self.assert_reused(self.run_job(*command, cwd=copy))
                copies = [sorted_copy(medium_records())] * len(names)
                expected = save_tool_output(self.scratch / "merged", "sort", "-m", *copies)
                self.assert_same(copy / "output", expected)

    def test_a_copy_leaves_the_originals_staged_output_alone(self):
        elsewhere = Path(self.enter(tempfile.TemporaryDirectory(dir="/dev/shm")))
        if elsewhere.stat().st_dev == self.folder.stat().st_dev:
            self.skipTest("needs a second file system")
        command = ("sort", "input", "-o", "output", *TIGHT, "--work-dir")
        self.interrupt(*command, elsewhere / "work", at=has_staged(self.folder, 30 * MIB))
        (staged,) = files_under(self.folder, ".staged")
        before = staged.stat()
        copy = self.move(keep_original=True)
        for name in ("copied", "cleaned"):
            run_tool("cp", "-r", elsewhere / "work", elsewhere / name)
        self.spillway("clean", elsewhere / "cleaned")
        self.assert_reused(self.run_job(*command, elsewhere / "copied", cwd=copy))
        self.assert_same(copy / "output", sorted_copy(medium_records()))
        self.assert_holds(copy, "input", "output")
        self.assertEqual(staged.stat().st_mtime_ns, before.st_mtime_ns)

    def test_documents_are_named_by_their_new_paths(self):
        self.interrupt("index", self.input, "-o", self.output, *TIGHT, at=has_runs(self.work, 5))
        copy = self.move()
        self.spillway("index", copy / "input", "-o", copy / "output", *TIGHT, cwd=copy)
        self.assertFalse(os.fsencode(self.folder) in (copy / "output").read_bytes())


class Edits(MoveTest):
    def sort(self, *inputs):
        return ("sort", *(inputs or ["input"]), "-o", "output", *TIGHT)

    def assert_sorted(self, *inputs):
        expected = save_tool_output(self.scratch / "sorted", "sort", *(inputs or [self.input]))
        self.assert_same(self.output, expected)

    def test_chmod_and_touch_cost_no_work(self):
        self.interrupt(*self.sort())
        self.input.chmod(0o400)
        self.input.touch()
        outcome = self.run_job(*self.sort())
        self.assert_reused(outcome)
        self.assert_notice(outcome, "input was copied or touched")
        self.assert_sorted()

    def test_an_edit_that_keeps_size_and_time_is_caught_wherever_it_is(self):
        size = self.input.stat().st_size
        points = (has_runs(self.work), has_runs(self.work), has_staged(self.work))
        for offset, point in zip((5, size // 2 + 99, size - 9), points, strict=True):
            with self.subTest(offset=offset):
                self.interrupt(*self.sort(), at=point)
                edit_unseen(self.input, offset)
                self.assert_notice(self.run_job(*self.sort()), "input was edited")
                self.assert_sorted()

    def test_an_edit_of_what_was_not_yet_read_costs_nothing(self):
        self.interrupt(*self.sort(), at=has_runs(self.work, 5))
        edit_unseen(self.input, self.input.stat().st_size - 9)
        self.assert_reused(self.run_job(*self.sort()))
        self.assert_sorted()

    def test_an_edited_archive_is_caught(self):
        text = self.input.read_bytes()
        for options in ((), ("--workers", "0"), ("-m",)):
            with self.subTest(options=options):
                command = (*self.sort("input.gz"), *options)
                (self.folder / "input.gz").write_bytes(gzip.compress(text, 0))
                self.interrupt(*command, at=has_staged(self.work))
                (self.folder / "input.gz").write_bytes(gzip.compress(b"#" + text[1:], 0))
                self.assert_notice(self.run_job(*command), "input.gz was edited")
                self.assertTrue(b"#" in self.output.read_bytes())

    def test_a_changed_file_costs_only_its_own_work(self):
        small = self.write("small", b"one\n")
        self.interrupt(*self.sort(small, "input"))
        small.write_bytes(b"one\ntwo\n")
        self.assertGreater(self.run_job(*self.sort(small, "input")).stats["tasks_reused"], 0)
        self.assert_sorted(small, self.input)
