"""`sort` with keys and orders, against GNU sort on seeded random flags and awkward lines."""

import gzip
import os
import random
import re
import subprocess

from support import (
    MIB,
    SORT_TROUBLE,
    TIGHT,
    CommandTest,
    joined,
    medium_records,
    run_tool,
    sorted_copy,
)

ROUNDS = int(os.environ.get("SPILLWAY_SORT_ROUNDS", "150"))
DISORDER = 1

# Releases of GNU sort differ on NaNs that tie, and on versions that start with a dot.
NUMBERS = b"0 -0 00 0.0 -.0 . - -. 1 +1 01 1. 1.0 1.5 1.50 1.05 .5 -.5 -1 -1.5 -1.55 --1 1,000 2 10"
LARGE = b"50 51 100 101 -4 -5 127 128 -128 -129 32768 999999999999999999 1000000000000000000"
GENERAL = (
    b"1e3 1E3 1e-3 -1e3 1e 0x10 0x1p4 inf -inf Infinity 1e5000 1e-4940 1e400 0.1 0.10000000001"
)
SIZES = b"1K 1k 2M 1m 1024K 0K -1K -2G 1.5G 1.G 1T 3P 1E 1Z 1Y 1Ki 0.0M"
MONTHS = b"jan JAN January Feb mar Dec DECEMBER ma may"
VERSIONS = (
    b"1.9 1.10 1.010 a1 a01 a~ a~1 a a0 a.b a.tar.gz a-1.2.tar.gz a-1.10.tar a1.b2 v2_b ~ a.1"
)
TEXT = b"A a B b Z _ ab aB a-b a\x01b \x01 \x00 \x7f \xff \xc3\xa9 a\r"
WORDS = b" ".join([NUMBERS, LARGE, GENERAL, SIZES, MONTHS, VERSIONS, TEXT]).split(b" ")
GAPS = [b" ", b" ", b"  ", b"\t", b",", b",", b", ", b",,", b":"]


def random_word(generator):
    kind = generator.random()
    if kind < 0.1:
        size = generator.choice([3, 17, 18, 19, 36, 37, 60])
        return generator.choice([b"", b"-", b"0."]) + bytes(generator.choices(b"09", k=size))
    word = generator.choice(WORDS)
    return word + generator.choice(WORDS) if kind < 0.2 else word


def random_lines(generator, gaps):
    words = [random_word(generator) for _ in range(generator.choice([4, 30, 200]))]

    def line():
        cells = generator.choices(words, k=generator.randrange(5))
        text = b"".join(generator.choice(gaps) + cell for cell in cells)
        return text[generator.randrange(2) :]

    return [line() for _ in range(200)]


def random_letters(generator):
    order = generator.choice(["", "", "n", "n", "g", "h", "M", "V", "d", "i", "di", "Vd"])
    return order + "".join(letter for letter in "bfr" if generator.random() < 0.2)


def random_key(generator):
    def position(first_byte):
        byte = f".{generator.randrange(first_byte, 4)}" if generator.random() < 0.3 else ""
        return f"{generator.randrange(1, 4)}{byte}"

    letters = random_letters(generator)
    cut = generator.randrange(len(letters) + 1)
    if generator.random() < 0.3:
        return f"-k{position(1)}{letters}"
    return f"-k{position(1)}{letters[:cut]},{position(0)}{letters[cut:]}"


def random_case(seed):
    """Returns flags, lines, and the byte that ends a line."""
    generator = random.Random(seed)
    flags = [random_key(generator) for _ in range(generator.choice([0, 0, 1, 1, 2, 3]))]
    flags += [f"-{letter}" for letter in random_letters(generator)]
    flags += [flag for flag in ("-s", "-u", "-z") if generator.random() < 0.2]
    flags += generator.choice([[], [], ["-t,"], ["-t,"], ["-t", " "], ["-t", "\t"]])
    if "-z" in flags:
        lines = random_lines(generator, [*GAPS, b"\n"])
        return flags, [line.replace(b"\0", b"") for line in lines], b"\0"
    return flags, random_lines(generator, GAPS), b"\n"


def gnu_check(*arguments):
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(["sort", *arguments], capture_output=True, env=environment, check=False)


class RandomFlagsTest(CommandTest):
    def cases(self, rounds):
        for seed in range(rounds):
            yield seed, *random_case(seed)

    def test_sorting(self):
        for seed, flags, lines, end in self.cases(ROUNDS):
            with self.subTest(seed=seed, flags=flags):
                data = joined(lines, end)
                expected = run_tool("sort", *flags, data=data)
                self.assert_same(self.filter(data, "sort", *flags), expected)

    def test_counting(self):
        for seed, flags, lines, end in self.cases(ROUNDS // 4):
            with self.subTest(seed=seed, flags=flags):
                data = joined(lines * 2, end)
                ordered = run_tool("sort", *flags, data=data)
                expected = run_tool("uniq", "-cz" if "-z" in flags else "-c", data=ordered)
                self.assert_same(self.filter(data, "sort", "--count", *flags), expected)

    def test_merging_sorted_and_unsorted_files(self):
        for seed, flags, lines, end in self.cases(ROUNDS // 4):
            with self.subTest(seed=seed, flags=flags):
                texts = [joined(lines[start::3], end) for start in range(3)]
                for index in range(seed % 4):
                    texts[index] = run_tool("sort", *flags, data=texts[index])
                paths = [*map(self.write, "cabd", [*texts, b""])]
                paths.append(paths[0])
                expected = run_tool("sort", "-m", *flags, *paths)
                if seed % 5 == 0:
                    expected = run_tool("uniq", "-cz" if "-z" in flags else "-c", data=expected)
                    flags.append("--count")
                self.assert_same(self.spillway("sort", "-m", *flags, *paths).stdout, expected)

    def test_checking(self):
        for seed, flags, lines, end in self.cases(ROUNDS // 4):
            with self.subTest(seed=seed, flags=flags):
                data = run_tool("sort", *flags, data=joined(lines, end))
                path = self.write("input", data + joined(lines[: seed % 3], end))
                expected = gnu_check("-c", *flags, path)
                outcome = self.spillway("sort", "-c", *flags, path, status=expected.returncode)
                place = expected.stderr.partition(b" disorder")[0].removeprefix(b"sort")
                self.assertIn(place.decode(), outcome.stderr)


class OptionsTest(CommandTest):
    def test_long_forms(self):
        data = joined(random_lines(random.Random(1), GAPS))
        names = (
            "ignore-leading-blanks dictionary-order ignore-case ignore-nonprinting numeric-sort "
            "general-numeric-sort human-numeric-sort month-sort version-sort sort=month sort=num "
            "stable field-separator=, field-separator=\\0 parallel=1"
        )
        for name in names.split():
            with self.subTest(name):
                flags = [f"--{name}", "--key=2,2"]
                expected = run_tool("sort", *flags, data=data)
                self.assert_same(self.filter(data, "sort", *flags), expected)

    def test_what_gnu_sort_refuses(self):
        path = self.write("input", b"a\n")
        refused = "-k0 -k1.0 -k1,0 -kx -k1x -k1, -k1nM -ng -dn -tab -t,|-t: --sort=x --parallel=0"
        for case in (*refused.split(), "-cC", "-c|-oout", f"-c|{path}", "--check=x"):
            with self.subTest(case):
                flags = case.split("|")
                self.assertNotEqual(gnu_check(*flags, path).returncode, 0)
                self.assert_error(self.spillway("sort", *flags, path, status=SORT_TROUBLE))

    def test_check_names_the_line_unless_quiet(self):
        path = self.write("input", b"x 3\ny 2\nz 10\n")
        outcome = self.spillway("sort", "--check", "-nr", "-k2", path, status=DISORDER)
        self.assert_error(outcome, f"{path}:3: disorder: z 10")
        for flag in ("-C", "--check=quiet", "--check=silent"):
            self.assertEqual(self.spillway("sort", flag, "-r", path, status=DISORDER).stderr, "")
        self.assertEqual(self.filter(b"", "sort", "-c"), b"")
        self.assert_nothing_left()

    def test_names_from_a_file(self):
        paths = [self.write("new\nline", b"c\na"), self.write("[b]", b"b\n")]
        names = self.write("names", b"\0".join(map(bytes, paths)))
        self.assertEqual(self.spillway("sort", f"--files0-from={names}").stdout, b"a\nb\nc\n")
        outcome = self.spillway("sort", "--files0-from=-", stdin=self.pipe_from(names))
        self.assertEqual(outcome.stdout, b"a\nb\nc\n")
        self.assert_error(self.spillway("sort", "--files0-from", names, names, status=SORT_TROUBLE))
        for listed in (b"", b"\0", b"-\0"):
            bad = self.write("bad", listed)
            self.assert_error(self.spillway("sort", "--files0-from", bad, status=SORT_TROUBLE), bad)


class LargeInputTest(CommandTest):
    def test_keys_spill_resume_and_keep_to_the_budget(self):
        flags = ["-s", "-k2.1,2.2r"]
        arguments = ("sort", *flags, *TIGHT, medium_records(), "-o", self.output)
        self.interrupt(*arguments)
        self.assert_resumed(self.run_within(32 * MIB, *arguments))
        self.assert_same(self.output, run_tool("sort", *flags, medium_records()))

    def test_merging_files_that_span_partitions(self):
        generator = random.Random(1)
        drifting = (b"%08d%990d" % (at + generator.randrange(9000), 0) for at in range(35_000))
        plain = self.write("input", joined(drifting))
        packed = self.write("input.gz", gzip.compress(plain.read_bytes(), 1))
        arguments = ("sort", "-mu", *TIGHT, plain, packed, "-o", self.output)
        self.assert_spilled(self.run_within(32 * MIB, *arguments))
        self.assert_same(self.output, run_tool("sort", "-mu", plain, plain))

    def test_line_that_its_key_makes_too_long(self):
        lines = [b"b 2", b"x " + b"y" * MIB, b"a 1"]
        path = self.write("input", joined(lines))
        outcome = self.spillway("sort", "-k2", *TIGHT, path, status=SORT_TROUBLE)
        self.assert_error(outcome, f"{path}, line 2")
        memory = re.search(r"--memory (\w+)", outcome.stderr)[1]
        outcome = self.spillway("sort", "-k2", *TIGHT, "--memory", memory, path)
        self.assert_same(outcome.stdout, run_tool("sort", "-k2", path))

    def test_check_finds_disorder_on_either_side_of_a_partition_boundary(self):
        self.spillway("sort", "-c", *TIGHT, sorted_copy(medium_records()))
        lines = [b"%0999d" % number for number in range(40_000)]
        for number in (19_999, 20_000, 20_001, 20_002, 20_003, 40_000):
            with self.subTest(number):
                path = self.write(
                    "input", joined([*lines[: number - 1], b"0" * 999, *lines[number:]])
                )
                outcome = self.spillway("sort", "-c", *TIGHT, path, status=DISORDER)
                self.assert_error(outcome, f":{number}: disorder")
