"""`sort --by`, `dedup --by` and `shuffle --header`, against Python's csv and json."""

import csv
import io
import json
import random
from decimal import Decimal

from support import BOM, MIB, SORT_TROUBLE, TIGHT, WRONG_USAGE, CommandTest, joined

HEADER = ["id", "name", "price", "note"]
NAMES = ["", "a", "A", "a b", "a,b", 'say "a"', "ab", "two\nlines", "é", "b"]
PRICES = ["", "0", "-0.0", "1", "1.0", "1.5", "10", "9", "-2", "-10.25", "1e3", "1e-3", "9" * 30]


def random_rows(count, note="x"):
    generator = random.Random(count)
    return [
        [str(number), generator.choice(NAMES), generator.choice(PRICES), note]
        for number in range(count)
    ]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def by_name(row):
    return row[1].encode()


def by_price(row):
    return Decimal(row[2] or "-Infinity")


def first_of_each(rows, key):
    kept = {}
    for row in rows:
        kept.setdefault(key(row), row)
    return list(kept.values())


ROWS = random_rows(300)


class TableTest(CommandTest):
    def check(self, expected, *arguments, header=HEADER):
        outcome = self.spillway(*arguments, self.write("in.csv", as_csv([HEADER, *ROWS])))
        self.assert_same(outcome.stdout, as_csv([header, *expected]))


class SortByTest(TableTest):
    def test_a_line_feed_stays_in_its_cell_where_rows_end_with_cr(self):
        cases = {
            "in.csv": (b'k,v\r2,a\nb\r1,"c"\r', b'k,v\n1,"c"\n2,"a\nb"\n'),
            "in.tsv": (b"k\tv\r2\ta\nb\r1\tc\r", b"k\tv\n1\tc\n2\ta\\nb\n"),
        }
        for name, (text, expected) in cases.items():
            with self.subTest(name):
                outcome = self.spillway("sort", "--by", "k", self.write(name, text))
                self.assert_same(outcome.stdout, expected)

    def test_orders(self):
        dearest = sorted(ROWS, key=by_price, reverse=True)
        cases = {
            "--by name": sorted(ROWS, key=by_name),
            "--by name:r": sorted(ROWS, key=by_name, reverse=True),
            "--by price": sorted(ROWS, key=lambda row: row[2]),
            "--by price:n": sorted(ROWS, key=by_price),
            "--by name,price:nr": sorted(dearest, key=by_name),
            "--by name --by price:rn": sorted(dearest, key=by_name),
            "-nr --by price": dearest,
            "-f --by name": sorted(ROWS, key=lambda row: by_name(row).upper()),
            "-u --by price:nr": first_of_each(dearest, by_price),
        }
        for flags, expected in cases.items():
            with self.subTest(flags):
                self.check(expected, "sort", *flags.split())

    def test_where_and_select(self):
        expected = [[row[2], row[0]] for row in sorted(ROWS, key=by_name) if by_price(row) > 1]
        flags = ["--by", "name", "--where", "price > 1", "--select", "price,id"]
        self.check(expected, "sort", *flags, header=["price", "id"])

    def test_files_with_their_own_headers_and_habits(self):
        first = self.write("a.csv", BOM + b"at:utc;n\r\nb;1,5\r\nc;NA\r\n")
        second = self.write("b.csv", b"Totals\nn;at:utc\n1,25;a")
        flags = ["--by", "n:n,at:utc", "--decimal-comma", "--null", "NA"]
        outcome = self.spillway("sort", *flags, first, second)
        self.assertEqual(outcome.stdout.split(), [b"at:utc;n", b"c;NA", b"a;1,25", b"b;1,5"])

    def test_json_lines(self):
        lines = [json.dumps({"a": {"b": number}}).encode() for number in (None, -1, 2.5, 10)]
        path = self.write("in.jsonl", joined(lines[::-1]))
        self.assert_same(self.spillway("sort", "--by", "a.b:n", path).stdout, joined(lines))

    def test_cell_that_is_no_number(self):
        path = self.write("in.csv", b"id,price\na,2\nb,dear\nc,1\n")
        outcome = self.spillway("sort", "--by", "price:n", path, status=SORT_TROUBLE)
        self.assert_error(outcome, f"{path}, line 3", "price", "dear")
        outcome = self.spillway("sort", "--by", "price:n", "--skip-bad", "1", path)
        self.assertEqual(outcome.stdout, b"id,price\nc,1\na,2\n")

    def test_options_that_do_not_mix(self):
        path = self.write("in.csv", b"a\n1\n")
        for line in (
            "sort --by a -k1",
            "sort --by a -c",
            "sort --by absent",
            "sort --select a",
            "sort --skip-bad 1",
            "dedup --select a",
            "dedup --by a -z",
            "shuffle --header -z",
            "shuffle --header --no-header",
        ):
            with self.subTest(line):
                self.assert_error(self.spillway(*line.split(), path, status=WRONG_USAGE))


class DedupByTest(TableTest):
    def test_first_and_last(self):
        def key(row):
            return row[1], row[2]

        self.check(first_of_each(ROWS, key), "dedup", "--by", "name,price")
        expected = first_of_each(ROWS[::-1], key)[::-1]
        self.check(expected, "dedup", "--by", "name,price", "--keep", "last")

    def test_against_a_table_of_another_shape(self):
        other = self.write("other.tsv", b"why\tname\nspam\ta,b\nspam\tb\n")
        rows = [row for row in ROWS if row[1] not in ("a,b", "b") and int(row[0]) >= 100]
        flags = ["--by", "name", "--against", other, "--where", "id >= 100", "--select", "id"]
        expected = [row[:1] for row in first_of_each(rows, by_name)]
        self.check(expected, "dedup", *flags, header=["id"])


class ShuffleTableTest(TableTest):
    def permuted(self, rows):
        numbers = joined(b"%d" % number for number in range(len(rows)))
        return [rows[int(number)] for number in self.filter(numbers, "shuffle").split()]

    def test_rows_move_as_lines_would(self):
        self.check(self.permuted(ROWS), "shuffle", "--header")
        self.check(self.permuted(ROWS)[:5], "shuffle", "--header", "--head", "5")
        self.check(self.permuted(ROWS[:50]), "shuffle", "--where", "id < 50")

    def test_header_alone(self):
        path = self.write("in.csv", b"a,b\n")
        for line in ("shuffle --header", "sort --by b", "dedup --by b"):
            self.assertEqual(self.spillway(*line.split(), path).stdout, b"a,b\n")

    def test_all_three_spill_within_the_budget(self):
        rows = random_rows(40_000, note="7,a,1,fake\n" + "x" * 900)
        lines = {row[0]: as_csv([row]) for row in rows}
        path = self.write("in.csv", as_csv([HEADER]) + b"".join(lines.values()))
        cases = {
            "shuffle --header": self.permuted(rows),
            "sort --by price:n": sorted(rows, key=by_price),
            "dedup --by id": rows,
        }
        for line, expected in cases.items():
            with self.subTest(line):
                arguments = (*line.split(), *TIGHT, path, "-o", self.output)
                self.assert_spilled(self.run_within(32 * MIB, *arguments))
                body = b"".join(lines[row[0]] for row in expected)
                self.assert_same(self.output, as_csv([HEADER]) + body)
