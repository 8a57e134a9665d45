"""Any table that one command writes, in any format, the next reads back with the same rows."""

import random

from support import FAILED
from tabular import TableTest, from_csv, from_json_lines, to_csv, to_json_lines

SEED = 20240229
ROUNDS = 30

# What readers treat specially: separators, quotes, line ends, and the signs of other formats.
PIECES = ["a", "7", " ", ",", ";", "|", '"', '""', "\\", "#", "{", "sep=;", "é", "\ufeff", "NA"]
BREAKS = ["\t", "\n", "\r", "\r\n"]

# The output's extension, and the options with which it is both written and read.
FORMATS = [(".csv", []), (".tsv", []), (".tsv", ["--quote"]), (".jsonl", []), (".csv.gz", [])]


def random_cell(dice, pieces):
    return "".join(dice.choices(pieces, k=dice.choice([0, 0, 0, 1, 1, 2, 4])))


def random_table(dice, pieces):
    """A header whose first name can be typed as an option, and rows, many of them empty."""
    width = dice.choice([1, 1, 2, 3, 5])
    names = [f"{random_cell(dice, pieces)}{column}" for column in range(1, width)]
    rows = [[random_cell(dice, pieces) for _ in range(width)] for _ in range(dice.randint(1, 40))]
    return [dice.choice(["k", "k;x", "{k", "#k"]), *names], rows


class RoundTrip(TableTest):
    def save(self, dice, header, rows):
        if dice.random() < 0.5:
            return self.write("in.jsonl", to_json_lines(dict(zip(header, row)) for row in rows))
        quoted = to_csv([header, *rows], quoting=1, delimiter=dice.choice(",;"))
        return self.write("in.csv", quoted)

    def steps(self, source, header, rows):
        """Commands, each with the header and the rows that it must write."""
        key = header[0]
        keys = self.write("keys.jsonl", to_json_lines([{key: "no such key", "extra": "x"}]))
        firsts = {row[0]: row for row in reversed(rows)}.values()
        return [
            (["sort", "--by", key, source], header, rows),
            (["sort", "--by", key, "--select", key, source], [key], [row[:1] for row in rows]),
            (["shuffle", "--header", source], header, rows),
            (["dedup", "--by", key, source], header, firsts),
            (["join", "--on", key, "--how", "anti", source, keys], header, rows),
            (
                ["join", "--on", key, "--how", "left", source, keys],
                [*header, "extra"],
                [[*row, ""] for row in rows],
            ),
            (
                ["groupby", "--by", key, "--agg", f"first:{key}", source],
                [key, f"first_{key}"],
                [[row[0], row[0]] for row in firsts],
            ),
        ]

    def read_back(self, path, options, header):
        """The rows as spillway reads them, when it is told no name."""
        self.spillway("shuffle", "--header", path, *options, "-o", "back.jsonl")
        objects = from_json_lines((self.folder / "back.jsonl").read_bytes())
        for each in objects:
            self.assertLessEqual(set(each), set(header))
        return [[each.get(name) or "" for name in header] for each in objects]

    def test_random_tables(self):
        dice = random.Random(SEED)
        for round_number in range(ROUNDS):
            extension, options = FORMATS[round_number % len(FORMATS)]
            is_bare_tsv = extension == ".tsv" and not options
            header, rows = random_table(dice, PIECES if is_bare_tsv else PIECES + BREAKS)
            source = self.save(dice, header, rows)
            for command, names, expected in dice.sample(self.steps(source, header, rows), 3):
                with self.subTest(round=round_number, command=command[:-1], output=extension):
                    self.spillway(*command, *options, "-o", "out" + extension)
                    found = self.read_back("out" + extension, options, names)
                    self.assertCountEqual(found, expected)

    def test_other_readers_see_a_row_of_empty_cells_too(self):
        path = self.write("t.csv", b"a,b\n1,x\n,y\n")
        written = self.spillway("sort", "--by", "a", "--select", "a", path).stdout
        self.assertEqual(written, b'a\n""\n1\n')
        self.assertEqual(from_csv(written), [["a"], [""], ["1"]])
        self.assertEqual(self.filter(written, "groupby", "--agg", "count"), b"count\n2\n")

    def test_one_column_through_a_pipe(self):
        for name, data, options, cells in (
            ("t.csv", b'k\n"a,b"\n""\n"c\nd"\n', [], ["", "a,b", "c\nd"]),
            ("t.tsv", b'k\na,b\n""\n"c"\n', ["--format", "tsv"], ["", '"c"', "a,b"]),
        ):
            written = self.spillway("sort", "--by", "k", self.write(name, data)).stdout
            self.filter(written, "sort", "--by", "k", *options, "-o", "back.jsonl")
            found = from_json_lines((self.folder / "back.jsonl").read_bytes())
            self.assertEqual(found, [{"k": cell} for cell in cells])
        self.assert_error(
            self.spillway("groupby", "--by", "k", self.write("t", b"k\na,b\n"), status=FAILED),
            "--format tsv",
        )

    def test_one_column_of_a_table_with_semicolons(self):
        path = self.write("t.csv", b'k;v\n1;\n2;,\n3;1,\n4;1,5\n5;6"x,y\n6;"a;b"\n')
        other = self.write("other.csv", b"k;v\n0;x\n")
        cells = ["", ",", "1,", "1,5", '6"x,y', "a;b"]
        for command, expected in (
            (["sort", "--by", "k", "--select", "v"], cells),
            (["join", "--on", "k", "--select", "v_right", path], cells),
            (["join", "--on", "v", "--how", "right", "--select", "v", other], cells),
            (["groupby", "--agg", "last:v", "--where", "k=4"], ["1,5"]),
        ):
            with self.subTest(command):
                written = self.spillway(*command, path).stdout
                self.assertEqual(from_csv(written)[1:], [[cell] for cell in expected])

    def test_names_that_look_like_no_header(self):
        for header in (["", " "], [";"], ["sep=;"], ["\ufeffk"]):
            with self.subTest(header):
                source = self.write("in.jsonl", to_json_lines([dict.fromkeys(header, "x")]))
                self.spillway("shuffle", "--header", source, "-o", "out.csv")
                self.assertEqual(self.read_back("out.csv", [], header), [["x"] * len(header)])
                outcome = self.spillway("shuffle", "--header", source, "-o", "t.tsv", status=FAILED)
                self.assert_error(outcome, "--quote")

    def test_tsv_tells_of_the_cells_that_it_cannot_hold(self):
        path = self.write("t.csv", b'k,v\n"a\tb","c\nd"\n')
        for command in (["sort"], ["groupby", "--agg", "first:v"]):
            outcome = self.spillway(*command, "--by", "k", path, "-o", "out.tsv")
            self.assert_notice(outcome, ": 2; --quote")
