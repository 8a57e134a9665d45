"""Tables as Python reads and writes them, for the tests of groupby and join."""

import csv
import io
import json

from support import CommandTest

AWKWARD = [
    "",
    "a",
    "A",
    "a ",
    "7",
    "007",
    "a,b",
    'say "hi"',
    "two\nlines",
    "é",
    "\x01",
    '"',
    "x\ty",
]


def to_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue().encode()


def from_csv(data, **options):
    return list(csv.reader(io.StringIO(data.decode(), newline=""), strict=True, **options))


def to_json_lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects).encode()


def from_json_lines(data):
    return [json.loads(line) for line in data.splitlines()]


def in_byte_order(key):
    return [cell.encode() for cell in key]


class TableTest(CommandTest):
    def sums(self, name, data, *options, status=0):
        """Groups a file by `k`, and sums `n`."""
        path = self.write(name, data)
        return self.spillway(
            "groupby", "--by", "k", "--agg", "sum:n", *options, path, status=status
        )

    def as_json_lines(self, table):
        path = self.scratch / "converted.jsonl"
        self.spillway("convert", table, "-o", path)
        return path.read_bytes()
