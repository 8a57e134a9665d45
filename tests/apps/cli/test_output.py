"""Output appears whole or not at all: as a file, as parts, or through a pipe."""

import os
import signal
import stat

from support import (
    FAILED,
    OLD_OUTPUT,
    SORT_TROUBLE,
    TIGHT,
    WRONG_USAGE,
    CommandTest,
    count_table,
    has_staged,
    large_records,
    many_words,
    many_words_counts,
    medium_records,
    sorted_copy,
)

UNSORTED, SORTED = b"b\nc\na\n", b"a\nb\nc\n"


def part_names(count, suffix=""):
    return [f"part-{number:05}{suffix}" for number in range(count)]


class FileOutputTest(CommandTest):
    def sort_to(self, output, **options):
        return self.spillway("sort", self.write("input", UNSORTED), "-o", output, **options)

    def test_success_is_silent_and_leaves_only_the_output(self):
        outcome = self.sort_to(self.output.name)
        self.assertEqual((outcome.stdout, outcome.stderr), (b"", ""))
        self.assert_same(self.output, SORTED)
        self.assert_only_output_left()

    def test_empty_input_replaces_the_output(self):
        for command in ("sort", "wordcount"):
            with self.subTest(command):
                self.output.write_bytes(OLD_OUTPUT)
                self.filter(b"", command, "-o", self.output)
                self.assert_same(self.output, b"")

    def test_reader_of_the_old_output_is_undisturbed(self):
        self.output.write_bytes(OLD_OUTPUT)
        with self.output.open("rb") as reader:
            self.sort_to(self.output)
            self.assertEqual(reader.read(), OLD_OUTPUT)
        self.assert_same(self.output, SORTED)

    def test_new_output_follows_the_umask(self):
        self.sort_to(self.output, umask=0o027)
        self.assertEqual(stat.S_IMODE(self.output.stat().st_mode), 0o640)

    def test_replaced_output_keeps_its_mode(self):
        self.output.write_bytes(OLD_OUTPUT)
        self.output.chmod(0o664)
        self.sort_to(self.output, umask=0o077)
        self.assert_same(self.output, SORTED)
        self.assertEqual(stat.S_IMODE(self.output.stat().st_mode), 0o664)

    def test_a_group_that_cannot_be_kept_passes_no_rights_to_another(self):
        user = self.as_another_user()
        self.output.write_bytes(OLD_OUTPUT)
        os.chown(self.output, user["user"], 0)
        self.output.chmod(0o664)
        self.spillway("sort", self.write("input", b"a\n"), "-o", self.output, **user)
        self.assertEqual(stat.S_IMODE(self.output.stat().st_mode), 0o644)

    def test_writes_through_a_symbolic_link(self):
        target = self.write("elsewhere/target", OLD_OUTPUT)
        target.chmod(0o604)
        self.output.symlink_to(os.path.relpath(target, self.folder))
        self.sort_to(self.output)
        self.assertTrue(self.output.is_symlink())
        self.assert_same(target, SORTED)
        self.assertEqual(stat.S_IMODE(target.stat().st_mode), 0o604)
        self.assert_holds(target.parent, target.name)
        self.assert_only_output_left()

    def test_output_may_be_the_input(self):
        self.output.write_bytes(UNSORTED)
        self.spillway("sort", "-o", self.output, self.output)
        self.assert_same(self.output, SORTED)

    def test_missing_directory(self):
        absent = self.folder / "absent"
        self.assert_error(self.sort_to(absent / "output", status=SORT_TROUBLE), absent)
        self.assert_nothing_left()

    def test_directory_is_not_replaced_by_a_file(self):
        kept = self.write("directory/kept", OLD_OUTPUT)
        self.assert_error(self.sort_to(kept.parent, status=SORT_TROUBLE), kept.parent)
        self.assert_same(kept, OLD_OUTPUT)

    def test_named_pipe_is_written_in_place(self):
        os.mkfifo(self.output)
        reader = self.start_tool("cat", self.output)
        self.sort_to(self.output)
        self.assertTrue(self.output.is_fifo())
        self.assertEqual(reader.communicate(timeout=60)[0], SORTED)
        self.assert_only_output_left()

    def test_device_is_written_in_place(self):
        # A copy of the null device, so that a bug cannot replace the real one.
        try:
            os.mknod(self.output, stat.S_IFCHR | 0o600, os.stat(os.devnull).st_rdev)
            self.output.write_bytes(b"probe")
        except PermissionError:
            self.skipTest("may not make devices")
        self.sort_to(self.output)
        self.assertTrue(self.output.is_char_device())
        self.assert_only_output_left()


class StandardOutputTest(CommandTest):
    def test_appends_to_a_redirected_file(self):
        self.output.write_bytes(OLD_OUTPUT)
        with self.output.open("ab") as file:
            self.assert_spilled(self.run_job("sort", medium_records(), *TIGHT, stdout=file))
        self.assert_same(self.output, OLD_OUTPUT + sorted_copy(medium_records()).read_bytes())

    def test_closed_pipe_ends_the_job_quietly(self):
        reader, writer = self.pipe()
        job = self.start("sort", medium_records(), *TIGHT, stdout=writer)
        writer.close()
        self.assertTrue(reader.read(1), job.stderr())
        reader.close()
        outcome = job.wait(None)
        self.assertEqual(outcome.stderr, "")
        self.assertIn(outcome.status, (0, -signal.SIGPIPE))
        self.assert_nothing_left()


class PartsTest(CommandTest):
    def read_parts(self, count, suffix=""):
        names = part_names(count, suffix)
        self.assert_holds(self.output, "_SUCCESS", *names)
        self.assert_only_output_left()
        return [(self.output / name).read_bytes() for name in names]

    def check_slices(self, parts, expected):
        self.assert_same(b"".join(parts), expected)
        mean = sum(map(len, parts)) / len(parts)
        for part in parts:
            self.assertEqual(part[-1:], b"\n")
            self.assertAlmostEqual(len(part), mean, delta=mean / 3)

    def check_whatever_the_settings(self, command, path, expected):
        arguments = (command, path, "--parts", 5, "-o", self.output)
        self.assert_spilled(self.run_job(*arguments, *TIGHT))
        parts = self.read_parts(5)
        self.check_slices(parts, expected)
        self.run_job(*arguments, "--memory", "512M", "--workers", 3)
        for again, first in zip(self.read_parts(5), parts, strict=True):
            self.assert_same(again, first)

    def test_sort_parts_are_equal_slices_whatever_the_settings(self):
        self.check_whatever_the_settings("sort", medium_records(), sorted_copy(medium_records()))

    def test_wordcount_parts_are_equal_slices_whatever_the_settings(self):
        expected = count_table(many_words_counts())
        self.check_whatever_the_settings("wordcount", many_words(), expected)

    def test_more_parts_than_lines(self):
        for data, expected in ((UNSORTED, SORTED), (b"", b"")):
            with self.subTest(data=data):
                self.filter(data, "sort", "--parts", 8, "-o", self.output)
                self.assertEqual(b"".join(self.read_parts(8)), expected)

    def test_suffix(self):
        self.filter(UNSORTED, "sort", "--parts", 2, "--suffix", ".txt", "-o", self.output)
        self.assertEqual(b"".join(self.read_parts(2, ".txt")), SORTED)

    def test_older_parts_are_all_replaced(self):
        self.filter(b"old\n" * 9, "sort", "--parts", 4, "--suffix", ".txt", "-o", self.output)
        self.filter(UNSORTED, "sort", "--parts", 2, "-o", self.output)
        self.assertEqual(b"".join(self.read_parts(2)), SORTED)

    def test_empty_directory_is_replaced(self):
        self.output.mkdir()
        self.filter(UNSORTED, "sort", "--parts", 2, "-o", f"{self.output}/")
        self.assertEqual(b"".join(self.read_parts(2)), SORTED)

    def test_directory_that_holds_other_files_is_refused(self):
        kept = [self.write(f"parts/{name}", OLD_OUTPUT) for name in ("part-00000", "thesis.tex")]
        directory = kept[0].parent
        arguments = ("wordcount", self.write("input", UNSORTED), "--parts", 2, "-o", directory)
        self.assert_error(self.spillway(*arguments, status=FAILED), directory)
        self.assert_holds(directory, *(path.name for path in kept))
        for path in kept:
            self.assert_same(path, OLD_OUTPUT)

    def test_parts_need_an_output(self):
        self.assert_error(self.spillway("wordcount", "--parts", 2, status=WRONG_USAGE))

    def test_parts_are_valid_input(self):
        self.filter(UNSORTED, "sort", "--parts", 2, "-o", self.output)
        self.assertEqual(self.spillway("sort", self.output).stdout, SORTED)

    def test_older_parts_survive_a_kill(self):
        self.filter(OLD_OUTPUT, "sort", "--parts", 1, "-o", self.output)
        arguments = self.large_sort("--parts", 4, *TIGHT)
        self.interrupt(*arguments, at=has_staged(self.work))
        self.assert_holds(self.output, "_SUCCESS", *part_names(1))
        self.assert_same(self.output / "part-00000", OLD_OUTPUT)

        self.assert_resumed(self.run_job(*arguments))
        self.check_slices(self.read_parts(4), sorted_copy(large_records()))
