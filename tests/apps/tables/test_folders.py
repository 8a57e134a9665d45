"""Folders like dt=2024-03-01 as columns, and --partition-by, which writes them."""

import gzip

from support import FAILED, MIB, TIGHT, has_staged
from tabular import AWKWARD, TableTest, from_csv, to_csv


def names_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("part-*"))


class Reading(TableTest):
    def setUp(self):
        super().setUp()
        self.first = self.write("t/dt=2024-03-01/a.csv", b"k,n\na,1\nb,2\n")
        self.second = self.write("t/dt=2024-03-02/a.csv", b"n,k\n4,a\n")
        self.table = self.scratch / "t"

    def test_convert_adds_the_column(self):
        expected = b"k,n,dt\na,1,2024-03-01\nb,2,2024-03-01\na,4,2024-03-02\n"
        self.assertEqual(self.spillway("convert", self.table).stdout, expected)

    def test_other_commands_have_it_once_it_is_named(self):
        self.assertEqual(
            self.spillway("sort", "--by", "k", self.table).stdout, b"k,n\na,1\na,4\nb,2\n"
        )
        outcome = self.spillway("groupby", "--by", "dt", "--agg", "sum:n", self.table)
        self.assertEqual(outcome.stdout, b"dt,sum_n\n2024-03-01,3\n2024-03-02,4\n")

    def test_the_file_is_a_column(self):
        rows = from_csv(self.spillway("groupby", "--by", "_file", self.table).stdout)
        self.assertEqual(rows[1:], [[str(self.first), "2"], [str(self.second), "1"]])

    def test_a_condition_skips_a_folder_unread(self):
        self.write("t/dt=2024-02-29/a.csv.gz", b"\x1f\x8b not an archive")
        outcome = self.spillway("groupby", "--by", "k", "--where", "dt > 2024-03-01", self.table)
        self.assertEqual(outcome.stdout, b"k,count\na,1\n")


class Writing(TableTest):
    def test_every_value_comes_back_in_every_format(self):
        values = [*AWKWARD, "a/b", "..", "50%", "x=y", "_hidden"]
        rows = [[f"r{number}", value] for number, value in enumerate(values * 2)]
        source = self.write("a.csv", to_csv([["n", "k"], *rows]))
        for suffix in (".csv", ".csv.gz", ".jsonl", ".parquet"):
            with self.subTest(suffix):
                self.spillway(
                    "convert", source, "--partition-by", "k", "--suffix", suffix, "-o", self.output
                )
                self.assertEqual(len(names_under(self.output)), len(values))
                self.spillway("convert", self.output, "-o", self.scratch / "back.csv")
                back = from_csv((self.scratch / "back.csv").read_bytes())
                self.assertEqual(back[0], ["n", "k"])
                self.assertCountEqual(back[1:], rows)

    def test_the_layout(self):
        source = self.write("a.csv", b"y,v,m\n2024,a,1\n2023,b,\n2024,c,1\n")
        self.spillway(
            "convert", source, "--partition-by", "y,m", "--suffix", ".csv.gz", "-o", self.output
        )
        names = [
            "y=2023/m=__HIVE_DEFAULT_PARTITION__/part-00000.csv.gz",
            "y=2024/m=1/part-00000.csv.gz",
        ]
        self.assertEqual(names_under(self.output), names)
        self.assertEqual(gzip.decompress((self.output / names[1]).read_bytes()), b"v\na\nc\n")

    def test_a_folder_of_other_files_is_not_replaced(self):
        precious = self.write("out/k=a/notes.txt", b"mine")
        source = self.write("a.csv", b"k,v\na,1\n")
        outcome = self.spillway(
            "convert", source, "--partition-by", "k", "-o", self.scratch / "out", status=FAILED
        )
        self.assert_error(outcome, self.scratch / "out")
        self.assertEqual(precious.read_bytes(), b"mine")

    def test_many_values_in_little_memory_with_a_kill(self):
        rows = [[f"{number:090}", str(number * 7 % 1500)] for number in range(400_000)]
        source = self.write("a.csv", to_csv([["n", "k"], *rows]))
        command = ("convert", source, "--partition-by", "k", "-o", self.output, *TIGHT)
        self.interrupt(*command, at=has_staged(self.folder, 4 * MIB))
        self.assert_resumed(self.run_within(32 * MIB, *command))
        self.assertEqual(len(names_under(self.output)), 1500)
        self.assertEqual(sorted(from_csv(self.spillway("convert", self.output).stdout)[1:]), rows)
