"""`dedup` keeps one record for each key, in input order."""

import random

from support import BOM, MIB, TIGHT, CommandTest, has_staged, joined, medium_records

AWKWARD = [b"b", b"", BOM + b"b", b"b\r", b"a\tb", b"b", b"\xff", b"", b"b ", b"a\tb", b"\1"]


def distinct(records, keep="first", against=(), key=lambda record: record):
    step = 1 if keep == "first" else -1
    kept = dict.fromkeys(against)
    for record in records[::step]:
        kept.setdefault(key(record), record)
    return [record for record in kept.values() if record is not None][::step]


class LinesTest(CommandTest):
    def test_every_byte_counts(self):
        for keep in ("first", "last"):
            for flags, end in (([], b"\n"), (["-z"], b"\0")):
                with self.subTest(keep=keep, flags=flags):
                    actual = self.filter(end.join(AWKWARD), "dedup", "--keep", keep, *flags)
                    self.assert_same(actual, joined(distinct(AWKWARD, keep), end))

    def test_empty_input(self):
        self.assertEqual(self.filter(b"", "dedup"), b"")

    def test_against(self):
        for keep in ("first", "last"):
            for unwanted in ([], [b"b", b"absent", b"", b"b"]):
                with self.subTest(keep=keep, unwanted=unwanted):
                    flags = ["--keep", keep, "--against", self.write("other", joined(unwanted))]
                    actual = self.filter(joined(AWKWARD), "dedup", *flags)
                    self.assert_same(actual, joined(distinct(AWKWARD, keep, unwanted)))

    def test_against_several_files(self):
        flags = [f"--against={self.write(name, joined([b'k', name.encode()]))}" for name in "ab"]
        self.assertEqual(self.filter(b"a\nb\nc\n", "dedup", *flags), b"c\n")
        self.assertEqual(self.filter(b"k\na\nb\nc\n", "dedup", "--by=k", *flags), b"k\nc\n")

    def test_files_are_taken_in_the_order_given(self):
        paths = [self.write("z", b"3\n1"), self.write("a", b"2\n1\n0\n")]
        self.assertEqual(self.spillway("dedup", *paths).stdout, b"3\n1\n2\n0\n")

    def test_wrong_usage(self):
        self.assert_error(self.spillway("dedup", "--keep", "all", status=2), "first or last")
        self.assert_error(self.spillway("dedup", "--skip-bad", 1, status=2), "--by")
        outcome = self.spillway("dedup", "--against", "absent", self.write("in", b""), status=1)
        self.assert_error(outcome, "absent")

    def test_spills_resumes_and_keeps_to_the_budget(self):
        lines = medium_records().read_bytes().splitlines()
        more = random.Random(1).choices(lines, k=len(lines))
        inputs = [medium_records(), self.write("more", joined(more))]
        arguments = ("dedup", *TIGHT, *inputs, "-o", self.output)
        self.interrupt(*arguments, at=has_staged(self.folder))
        self.assert_resumed(self.run_within(32 * MIB, *arguments))
        self.assert_same(self.output, joined(distinct(lines)))

        against = self.write("other", joined(lines[::3]))
        self.assert_spilled(self.run_job(*arguments, "--keep", "last", "--against", against))
        self.assert_same(self.output, joined(distinct(lines + more, "last", lines[::3])))
        self.assert_only_output_left()
