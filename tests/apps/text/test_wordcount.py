"""`wordcount` agrees with collections.Counter."""

import gzip
import unittest
from pathlib import Path

from support import (
    BOM,
    TIGHT,
    WRONG_USAGE,
    CommandTest,
    count_table,
    count_words,
    many_words,
    many_words_counts,
    most_frequent,
)

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
TIES = b"d c b a  d c b  d b e\n"


class SmallWordcountTest(CommandTest):
    def test_worked_example(self):
        counts = self.filter(b"to be or\nnot to be\n", "wordcount")
        self.assertEqual(counts, b"be\t2\nnot\t1\nor\t1\nto\t2\n")

    def test_splits_at_ascii_white_space_and_changes_nothing(self):
        cases = {
            "empty": b"",
            "only white space": b" \t\r\n\n  ",
            "every kind of white space": b"a b\ta\nb\va\fb\ra",
            "CRLF without a last newline": b"aa\r\nbb\r\ncc",
            "case and punctuation": b"The the the, THE 'the'\n",
            "Unicode spaces": "a\u00a0b a\u2003b a\u0085b caf\u00e9\n".encode(),
            "every byte": b" ".join(b"x%cy %c" % (byte, byte) for byte in range(256)),
            "trailing NULs": b" ".join(b"k" + b"\0" * size for size in range(40)),
            "words that are prefixes": b" ".join(b"7" * size for size in [*range(200, 0, -1)] * 2),
        }
        for name, text in cases.items():
            with self.subTest(name):
                self.assert_same(self.filter(text, "wordcount"), count_table(count_words(text)))

    def test_drops_the_byte_order_mark_of_each_file(self):
        paths = [self.write(name, BOM + b"word\r\n") for name in ("first", "second")]
        self.assertEqual(self.spillway("wordcount", *paths).stdout, b"word\t2\n")

    def test_keeps_a_byte_order_mark_inside_a_file(self):
        text = b"word\n" + BOM + b"word\n"
        self.assertEqual(self.filter(text, "wordcount"), count_table(count_words(text)))

    def test_top_and_min_count(self):
        cases = [
            (["--top", 1], b"b\t3\n"),
            (["--top", 4], b"b\t3\nd\t3\nc\t2\na\t1\n"),
            (["--top", 99], b"b\t3\nd\t3\nc\t2\na\t1\ne\t1\n"),
            (["--min-count", 2], b"b\t3\nc\t2\nd\t3\n"),
            (["--min-count", 4], b""),
            (["--top", 4, "--min-count", 2], b"b\t3\nd\t3\nc\t2\n"),
        ]
        for options, expected in cases:
            with self.subTest(options=options):
                self.assertEqual(self.filter(TIES, "wordcount", *options), expected)

    def test_malformed_numbers(self):
        for option in ("--top", "--min-count"):
            for value in ("many", "-1", "3x", ""):
                with self.subTest(option=option, value=value):
                    self.assert_error(self.spillway("wordcount", option, value, status=WRONG_USAGE))


class SpillingWordcountTest(CommandTest):
    def check(self, counts, *arguments):
        self.assert_spilled(self.run_job("wordcount", *arguments, *TIGHT, "-o", self.output))
        self.assert_same(self.output, count_table(counts))
        self.assert_only_output_left()

    def test_many_distinct_words(self):
        self.check(many_words_counts(), many_words())

    def test_text_without_line_breaks(self):
        one_line = self.write("one-line", many_words().read_bytes().replace(b"\n", b" "))
        self.check(many_words_counts(), one_line)

    def test_min_count_applies_to_totals(self):
        frequent = [entry for entry in many_words_counts() if entry[1] >= 2]
        self.check(frequent, many_words(), "--min-count", 2)

    def test_top(self):
        ranking = most_frequent(many_words_counts(), 1_000_000)
        for top in (100, len(ranking)):
            with self.subTest(top=top):
                self.check(ranking[:top], many_words(), "--top", top)

    @unittest.skipUnless(DICTIONARY.exists(), "needs the dict-gcide package")
    def test_real_text(self):
        text = gzip.decompress(DICTIONARY.read_bytes())
        self.check(count_words(text), self.write("dictionary", text))
