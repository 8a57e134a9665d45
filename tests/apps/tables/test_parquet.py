"""The commands on Parquet give what they give on the same table as text.

tests/peers checks the files themselves against other programs.
"""

import functools
import random
import shutil

from support import FAILED, MIB, TIGHT, has_staged, run_tool, shared_folder
from tabular import AWKWARD, TableTest, from_csv, to_csv

NAMES = [name for name in AWKWARD if name]


def sales(count, seed=1):
    generator = random.Random(seed)
    rows = [["id", "name", "amount", "day", "note"]]
    for number in range(count):
        amount = f"{generator.randrange(-500, 99999) / 100:.2f}" if number % 7 else ""
        day = f"2024-03-{generator.randrange(1, 29):02}"
        note = "n" + generator.randbytes(20).hex()
        rows.append([number, generator.choice(NAMES), amount, day, note])
    return to_csv(rows)


@functools.cache
def large_sales():
    path = shared_folder() / "sales.csv"
    path.write_bytes(sales(1_000_000))
    return path


class ParquetTest(TableTest):
    def convert(self, source, name, *options):
        self.spillway("convert", source, "-o", self.scratch / name, *options)
        return self.scratch / name


class Commands(ParquetTest):
    def setUp(self):
        super().setUp()
        self.text = self.write("sales.csv", sales(5000))
        self.parquet = self.convert(self.text, "sales.parquet")

    def test_reading_and_writing_agree_with_text(self):
        for command in (
            ["convert", "--where", "amount > 500", "--select", "day,name"],
            ["groupby", "--by", "name,day", "--agg", "count,sum:amount,max:note"],
            ["sort", "--by", "day,name"],
            ["dedup", "--by", "name,day"],
        ):
            with self.subTest(command):
                expected = self.spillway(*command, self.text).stdout
                self.assert_same(self.spillway(*command, self.parquet).stdout, expected)
                for source in (self.text, self.parquet):
                    self.spillway(*command, source, "-o", "out.parquet")
                    self.assert_same(self.spillway("convert", "out.parquet").stdout, expected)

    def test_join_takes_either_format_on_each_side(self):
        right = self.write(
            "names.csv", to_csv([["name", "rank"], *zip(NAMES, range(5), strict=False)])
        )
        command = ("join", "--on", "name", "--how", "left")
        expected = self.spillway(*command, self.text, right).stdout
        for left in (self.text, self.parquet):
            for side in (right, self.convert(right, "names.parquet")):
                self.spillway(*command, left, side, "-o", "out.parquet")
                self.assert_same(self.spillway("convert", "out.parquet").stdout, expected)

    def test_typed_numbers_sort_as_numbers(self):
        rows = from_csv(self.spillway("sort", "--by", "id:r", self.parquet).stdout)
        self.assertEqual([int(row[0]) for row in rows[1:]], list(range(4999, -1, -1)))

    def test_shuffle_keeps_every_row(self):
        self.spillway("shuffle", "--header", self.parquet, "-o", "out.parquet")
        rows = from_csv(self.spillway("convert", "out.parquet").stdout)
        self.assertNotEqual(rows, from_csv(self.text.read_bytes()))
        self.assertCountEqual(map(tuple, rows), map(tuple, from_csv(self.text.read_bytes())))

    def test_a_column_as_text(self):
        command = ("wordcount", "--text", "name")
        self.assert_same(
            self.spillway(*command, self.parquet).stdout, self.spillway(*command, self.text).stdout
        )

    def test_a_pipe_and_a_name_without_extension(self):
        bare = shutil.copy(self.parquet, self.scratch / "part-0")
        self.assert_same(self.spillway("convert", bare).stdout, self.text)
        self.assert_same(self.spillway("convert", stdin=self.pipe_from(bare)).stdout, self.text)

    def test_the_input_may_be_the_output(self):
        expected = self.spillway("sort", "--by", "day", self.text).stdout
        self.spillway("sort", "--by", "day", self.parquet, "-o", self.parquet)
        self.assert_same(self.spillway("convert", self.parquet).stdout, expected)

    def test_parts(self):
        parts = self.convert(self.text, "parts", "--parts", 3, "--suffix", ".parquet")
        self.assertEqual(len(list(parts.glob("*.parquet"))), 3)
        self.assert_same(self.spillway("convert", parts).stdout, self.text)

    def test_a_table_without_rows_keeps_its_columns(self):
        empty = self.convert(self.parquet, "empty.parquet", "--where", "id < 0")
        self.assertEqual(self.spillway("convert", empty).stdout, b"id,name,amount,day,note\n")

    def test_files_are_united_by_name(self):
        first = self.convert(self.write("a.csv", b"k,v\na,1\n"), "a.parquet")
        second = self.convert(self.write("b.csv", b"w,v\nx,2.5\n"), "b.parquet")
        outcome = self.spillway("convert", first, second)
        self.assertEqual(outcome.stdout, b"k,v,w\na,1.0,\n,2.5,x\n")

    def test_an_incremental_run_sees_a_new_file(self):
        command = ("groupby", "--by", "day", "--agg", "sum:amount", self.scratch / "days")
        for name in ("days/1.parquet", "days/2.parquet"):
            self.write(name, self.parquet.read_bytes())
        self.spillway(*command, "--incremental", "-o", self.output)
        self.convert(self.write("b.csv", sales(100, seed=2)), "days/3.parquet")
        outcome = self.run_job(*command, "--incremental", "-o", self.output)
        self.assertGreater(outcome.stats["tasks_reused"], 0)
        self.assert_same(self.output, self.spillway(*command).stdout)

    def test_damage_is_refused(self):
        whole = self.parquet.read_bytes()
        middle = len(whole) // 2
        for data, mention in (
            (whole[:middle], "cut short"),
            (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "checksum"),
            (whole[:-8] + b"\xff\xff\xff\x7fPAR1", "damaged"),
            (b"PARE" + whole[4:-4] + b"PARE", "encrypted"),
            (b"k,v\na,1\nb,2\nc,3\n", "Parquet"),
        ):
            with self.subTest(mention):
                path = self.write("bad.parquet", data)
                self.assert_error(self.spillway("convert", path, status=FAILED), path, mention)

    def test_text_and_parquet_do_not_mix(self):
        for inputs in ((self.text, self.parquet), (self.parquet, self.text)):
            self.assert_error(self.spillway("convert", *inputs, status=FAILED), "Parquet")


class Large(ParquetTest):
    def test_the_bytes_depend_on_neither_memory_nor_a_kill(self):
        expected = self.convert(large_sales(), "roomy.parquet", "--memory", "1G", "--workers", 3)
        output = self.folder / "out.parquet"
        command = ("convert", large_sales(), "-o", output, *TIGHT)
        self.interrupt(*command, at=has_staged(self.folder, 8 * MIB))
        self.run_within(32 * MIB, *command)
        self.assert_same(output, expected)
        self.run_within(32 * MIB, "convert", output, "-o", self.output, *TIGHT)
        self.assert_same(self.output, large_sales())

    def test_from_an_archive(self):
        archive = self.write("sales.csv.zst", run_tool("zstd", "-1", "-c", large_sales()))
        parquet = self.convert(archive, "sales.parquet", *TIGHT)
        self.assert_same(self.convert(parquet, "back.csv"), large_sales())
