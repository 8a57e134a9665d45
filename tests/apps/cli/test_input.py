"""Files, directories, globs and pipes as input, and the errors that they can cause."""

import os
import re

from support import (
    FAILED,
    MIB,
    OLD_OUTPUT,
    SORT_TROUBLE,
    TIGHT,
    CommandTest,
    joined,
    medium_records,
    sorted_copy,
)

FAILURE_STATUS = {"sort": SORT_TROUBLE, "wordcount": FAILED}
NOBODY = 65534


class InputTest(CommandTest):
    def sort(self, *arguments, **options):
        return self.spillway("sort", *arguments, **options).stdout

    def test_files_without_a_last_newline_do_not_run_together(self):
        paths = [self.write("first", b"c\nb"), self.write("empty", b""), self.write("last", b"a")]
        self.assertEqual(self.sort(*paths), b"a\nb\nc\n")
        self.assertEqual(self.spillway("wordcount", *paths).stdout, b"a\t1\nb\t1\nc\t1\n")

    def test_file_named_twice_is_read_twice(self):
        path = self.write("input", b"a\n")
        self.assertEqual(self.sort(path, path), b"a\na\n")

    def test_directory_is_read_recursively_less_hidden_names(self):
        read = [b"a", b"b_c", b"deep/er/d", b"deep/e.txt"]
        skipped = [b"_SUCCESS", b".hidden", b"_logs/f", b".git/g", b"deep/_h"]
        for name in read + skipped:
            self.write(f"tree/{name.decode()}", name + b"\n")
        self.assertEqual(self.sort(self.scratch / "tree"), joined(sorted(read)))

    def test_hidden_file_is_read_when_named(self):
        self.assertEqual(self.sort(self.write("_a", b"a\n"), self.write(".b", b"b\n")), b"a\nb\n")

    def test_empty_directory(self):
        (self.scratch / "empty").mkdir()
        self.assertEqual(self.sort(self.scratch / "empty"), b"")

    def test_quoted_glob(self):
        for name in ("2023/a.log", "2024/b.log", "2024/c.txt"):
            self.write(name, name.encode())
        self.assertEqual(self.sort(self.scratch / "202?" / "*.log"), b"2023/a.log\n2024/b.log\n")

    def test_unknown_scheme(self):
        path = self.write("input", b"a\n")
        for arguments in (
            ["gs://me:secret@bucket/key"],
            ["gs://bucket/*.csv"],
            [path, "-o", "gs://bucket/key"],
            [path, "--work-dir", "gs://bucket/work"],
            [path, "--report", "gs://bucket/page.html"],
        ):
            outcome = self.spillway("wordcount", *arguments, status=FAILED)
            self.assert_error(outcome, "gs://...", "a local")
            self.assertNotIn("secret", outcome.stderr)
        self.assert_nothing_left()

    def test_a_list_of_files_that_is_larger_than_the_memory(self):
        # Long paths make a large list of few files.
        deep = "/".join(["d" * 250] * 14)
        numbers = sorted(str(number) for number in range(12000))
        for number in numbers:
            self.write(f"many/{deep}/{number}", f"{number}\n".encode())
        expected = "".join(f"{number}\n" for number in numbers).encode()
        for path in (self.scratch / "many", self.scratch / "many" / deep / "*"):
            self.assert_same(self.run_within(32 * MIB, "dedup", path, *TIGHT).stdout, expected)
        self.assert_nothing_left()

    def test_unusual_names(self):
        for name in ("a[1].txt", "two words", "line\nbreak", "-r", os.fsdecode(b"\xff")):
            with self.subTest(name=name):
                (self.folder / name).write_bytes(b"b\na\n")
                self.assertEqual(self.sort("--", name), b"a\nb\n")

    def test_standard_input(self):
        piped, named = self.write("piped", b"c\na"), self.write("named", b"b\n")
        self.assertEqual(self.sort(stdin=self.pipe_from(piped)), b"a\nc\n")
        self.assertEqual(self.sort(named, "-", stdin=self.pipe_from(piped)), b"a\nb\nc\n")
        self.assertEqual(self.sort(), b"")
        self.assert_nothing_left()

    def test_redirected_file_is_read_from_its_position(self):
        with self.write("input", b"header\nb\na\n").open("rb", buffering=0) as file:
            file.seek(len(b"header\n"))
            self.assertEqual(self.sort(stdin=file), b"a\nb\n")

    def test_pipe_named_by_a_path(self):
        pipe = self.pipe_from(self.write("input", b"b\na\n")).fileno()
        self.assertEqual(self.sort(f"/dev/fd/{pipe}", pass_fds=[pipe]), b"a\nb\n")

    def test_pipe_larger_than_memory(self):
        outcome = self.run_job("sort", *TIGHT, stdin=self.pipe_from(medium_records()))
        self.assert_spilled(outcome)
        self.assert_same(outcome.stdout, sorted_copy(medium_records()))
        self.assert_nothing_left()


class BadInputTest(CommandTest):
    def check_refused(self, path, *mentions, **options):
        good = self.write("good", b"a\n")
        good.chmod(0o644)
        self.output.write_bytes(OLD_OUTPUT)
        self.output.chmod(0o666)
        for command, status in FAILURE_STATUS.items():
            with self.subTest(command):
                arguments = (command, good, path, "-o", self.output)
                outcome = self.spillway(*arguments, status=status, **options)
                self.assert_error(outcome, path, *mentions)
                self.assert_same(self.output, OLD_OUTPUT)
                self.assert_only_output_left()

    def test_missing_file(self):
        self.check_refused(self.scratch / "absent", "No such file")

    def test_glob_without_a_match(self):
        self.check_refused(self.scratch / "*.absent")

    def unprivileged(self):
        """Returns the options that start a job as a user whom permissions bind."""
        if os.geteuid() != 0:
            return {}
        for folder in (self.root, self.folder, self.temporary, self.scratch):
            folder.chmod(0o777)
        options = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        try:
            probe = self.spillway("sort", status=None, **options)
        except OSError as error:
            self.skipTest(f"another user cannot run the command: {error}")
        if probe.status == 127:
            self.skipTest(f"another user cannot load the command: {probe.stderr}")
        return options

    def test_unreadable_file(self):
        path = self.write("secret", b"a\n")
        path.chmod(0)
        self.check_refused(path, "Permission denied", **self.unprivileged())

    def test_unreadable_directory(self):
        path = self.write("secret/file", b"a\n").parent
        path.chmod(0)
        self.check_refused(path, "Permission denied", **self.unprivileged())


class OversizedLineTest(CommandTest):
    def check_refused_then_admitted(self, command, line, expected):
        before = b"z\n" * 1000
        path = self.write("input", before + line + b"\na\n")
        arguments = (command, path, "-o", self.output, "--workers", 2)
        self.output.write_bytes(OLD_OUTPUT)

        refusal = self.spillway(*arguments, "--memory", "32M", status=FAILURE_STATUS[command])
        self.assert_error(refusal, path)
        self.assertRegex(refusal.stderr, rf"offset {len(before)}\b")
        self.assert_same(self.output, OLD_OUTPUT)

        advice = re.findall(r"--memory (\d+M)", refusal.stderr)
        self.assertTrue(advice, refusal.stderr)
        self.run_job(*arguments, "--memory", advice[-1])
        self.assert_same(self.output, expected)
        self.assert_only_output_left()

    def test_sort(self):
        line = b"m" * (100 * MIB)
        self.check_refused_then_admitted("sort", line, b"a\n" + line + b"\n" + b"z\n" * 1000)

    def test_wordcount(self):
        word = b"m" * (10 * MIB)
        self.check_refused_then_admitted("wordcount", word, b"a\t1\n" + word + b"\t1\nz\t1000\n")
