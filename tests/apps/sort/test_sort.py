"""`sort` writes what `LC_ALL=C sort` writes."""

import itertools
import random

from support import (
    BOM,
    MIB,
    SORT_TROUBLE,
    TIGHT,
    CommandTest,
    joined,
    medium_records,
    random_text,
    run_tool,
    sorted_copy,
)

PREFIX_KEYS = [b"78", b"770", b"7", b"77", b"7", b"770"]
EXTREME_BYTES = [b"\0", b"\1", b"a", b"\xfe", b"\xff"]
EXTREME_KEYS = [
    b"".join(key) for size in (3, 0, 2, 1) for key in itertools.product(EXTREME_BYTES, repeat=size)
]
AWKWARD_INPUTS = {
    "empty": b"",
    "blank lines": b"\n\n\n",
    "no last newline": b"b\nc\na",
    "carriage returns": b"bb\r\naa\r\naa\naa\rb\ncc",
    "byte order mark": BOM + b"b\na\n" + BOM + b"a\n",
    "blanks and tabs": b"a b\na\tb\n a\na\na \n\ta\na\t\n",
    "invalid UTF-8": b"\xc3\xa9\n\xc3\n\x80z\nZ\nz\n",
    "keys that are prefixes": joined(PREFIX_KEYS),
    "the same behind 40 bytes": joined(b"x" * 40 + key for key in PREFIX_KEYS),
    "NUL and 0xFF": joined(EXTREME_KEYS * 2),
    "trailing NULs": joined(b"k" + b"\0" * size for size in range(40, -1, -1)),
}


def expected_output(data, flags):
    sorted_data = run_tool("sort", *(flag for flag in flags if flag != "--count"), data=data)
    if "--count" not in flags:
        return sorted_data
    return run_tool("uniq", "-c", *(["-z"] if "-z" in flags else []), data=sorted_data)


class SmallSortTest(CommandTest):
    def test_awkward_lines_with_every_combination_of_flags(self):
        choices = [([], [flag]) for flag in ("-r", "-u", "-z", "--count")]
        for chosen in itertools.product(*choices):
            flags = list(itertools.chain(*chosen))
            for name, data in AWKWARD_INPUTS.items():
                with self.subTest(name, flags=flags):
                    actual = self.filter(data, "sort", *flags)
                    self.assert_same(actual, expected_output(data, flags))

    def test_long_and_bundled_flags(self):
        data = b"b\0a\nz\0b\0c\nb\nb\n"
        for flag in ("--reverse", "--unique", "--zero-terminated", "-ruz"):
            with self.subTest(flag):
                self.assert_same(self.filter(data, "sort", flag), expected_output(data, [flag]))

    def test_long_forms_that_take_a_value(self):
        flags = [
            f"--output={self.output}",
            "--buffer-size=64M",
            f"--temporary-directory={self.temporary}",
        ]
        self.assertEqual(self.filter(b"b\na\n", "sort", *flags), b"")
        self.assert_same(self.output, b"a\nb\n")
        self.assert_only_output_left()

    def test_buffer_sizes_that_gnu_sort_takes(self):
        for size in ("1", "100b", "65536", "512K", "64M", "1G", "10%"):
            with self.subTest(size):
                self.assertEqual(self.filter(b"b\na\n", "sort", "-S", size), b"a\nb\n")

    def test_malformed_buffer_size(self):
        self.assert_error(self.spillway("sort", "-S", "lots", status=SORT_TROUBLE), "lots")


class SpillingSortTest(CommandTest):
    def check(self, data, *flags):
        outcome = self.run_job("sort", *flags, *TIGHT, self.write("input", data), "-o", self.output)
        self.assert_spilled(outcome)
        self.assert_same(self.output, expected_output(data, flags))
        self.assert_only_output_left()

    def test_random_lines(self):
        data = medium_records().read_bytes()
        for flags in ([], ["-r"], ["-u"], ["--count"], ["-r", "--count"]):
            with self.subTest(flags=flags):
                self.check(data, *flags)

    def test_nul_terminated_lines_that_hold_newlines(self):
        self.check(medium_records().read_bytes().translate(bytes.maketrans(b"\n ", b"\0\n")), "-z")

    def test_sorted_input(self):
        self.check(sorted_copy(medium_records()).read_bytes())

    def test_reversed_input(self):
        self.check(run_tool("tac", sorted_copy(medium_records())))

    def test_equal_lines(self):
        self.check(b"the same line, over and over, as in a log that nobody reads\n" * 800_000)

    def test_prefix_keys_behind_shared_bytes(self):
        numbers = random.Random(1).choices(range(100_000), k=900_000)
        self.check(joined(b"%s%d" % (b"x" * 40, number) for number in numbers))

    def test_lines_of_nul_and_0xff_in_both_orders(self):
        alphabet = b"\n" * 4 + b"\0" * 126 + b"\xff" * 126
        data = random.Random(2).randbytes(36 * MIB).translate(alphabet)
        self.check(data)
        self.check(data, "-r")

    def test_lines_longer_than_a_block(self):
        generator = random.Random(3)
        sizes = [generator.randrange(1, 400_000) for _ in range(200)]
        self.check(b"".join(random_text(size, size).replace(b"\n", b" ") + b"\n" for size in sizes))

    def test_duplicates_in_different_runs(self):
        path = medium_records()
        outcome = self.run_job("sort", "-u", *TIGHT, path, path, "-o", self.output)
        self.assert_spilled(outcome)
        self.assert_same(self.output, run_tool("uniq", sorted_copy(path)))

    def test_count_wider_than_its_column(self):
        data = b"a\n" * 10_000_001 + b"b\n"
        self.assertEqual(self.filter(data, "sort", "--count", *TIGHT), b"10000001 a\n      1 b\n")
