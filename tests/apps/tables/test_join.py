"""join, against nested loops in Python."""

import itertools
import random

from support import FAILED, MIB, TIGHT, WRONG_USAGE, has_runs
from tabular import (
    AWKWARD,
    TableTest,
    from_csv,
    from_json_lines,
    in_byte_order,
    to_csv,
    to_json_lines,
)

KINDS = ("inner", "left", "right", "full", "semi", "anti")
LEFT = b"id,name,n\n1,ann,5\n2,bob,7\n,nobody,9\n"
RIGHT = b"n,uid,city\n10,1,Oslo\n20,3,Rome\n30,,nowhere\n"


def expected_rows(kind, lefts, rights, width):
    """The first `width` cells of a left row and the last of a right one are the key."""
    for key in sorted(
        {tuple(row[:width]) for row in lefts} | {tuple(row[-width:]) for row in rights},
        key=in_byte_order,
    ):
        mine = [row for row in lefts if tuple(row[:width]) == key]
        theirs = [row[:-width] for row in rights if tuple(row[-width:]) == key]
        if mine and theirs and all(key):
            if kind == "semi":
                yield from mine
            elif kind != "anti":
                yield from (left + right for left, right in itertools.product(mine, theirs))
            continue
        if kind in ("left", "full", "anti"):
            yield from (left + [""] * (kind != "anti") * (4 - width) for left in mine)
        if kind in ("right", "full"):
            yield from (list(key) + [""] * (3 - width) + right for right in theirs)


class Join(TableTest):
    def join(self, *options, left=LEFT, right=RIGHT, suffix=".csv", status=0):
        paths = self.write("left" + suffix, left), self.write("right" + suffix, right)
        return self.spillway("join", *paths, *options, status=status)

    def test_every_kind_on_awkward_keys(self):
        rng = random.Random(1)
        lefts = [[*rng.choices(AWKWARD[:-2], k=2), f"l{number}"] for number in range(150)]
        rights = [
            [f"r{number}", *rng.choices(AWKWARD[:1] + AWKWARD[3:], k=3)] for number in range(150)
        ]
        tables = {"left": to_csv([[*"abv"], *lefts]), "right": to_csv([[*"vxyz"], *rights])}
        for kind, keys in itertools.product(KINDS, (["a=z"], ["a=y", "b=z"])):
            with self.subTest(kind=kind, keys=keys):
                outcome = self.join("--on", ",".join(keys), "--how", kind, **tables)
                header, *rows = from_csv(outcome.stdout)
                gained = [] if kind in ("semi", "anti") else ["v_right", "x", "y"][: 4 - len(keys)]
                self.assertEqual(header, [*"abv", *gained])
                self.assertEqual(rows, list(expected_rows(kind, lefts, rights, len(keys))))

    def test_where_and_select_find_their_side(self):
        cases = (
            (["--select", "name,n_right"], b"name,n_right\nann,10\n"),
            (["--select", "city"], b"city\nOslo\n"),
            (["--where", "n_right > 10"], b"id,name,n,n_right,city\n"),
            (
                ["--how", "full", "--where", "id > 1", "--select", "name,id,city"],
                b"name,id,city\nbob,2,\n,3,Rome\n",
            ),
        )
        for options, expected in cases:
            self.assertEqual(self.join("--on", "id=uid", *options).stdout, expected)
        self.assert_error(self.join("--on", "id=uid", "--select", "x", status=FAILED), "'x'")

    def test_a_suffixed_name_that_is_taken_too(self):
        outcome = self.join("--on", "k", left=b"k,v\n1,a\n", right=b"k,v,v_right\n1,b,c\n")
        self.assertEqual(outcome.stdout, b"k,v,v_right_right,v_right\n1,a,b,c\n")

    def test_json_lines(self):
        left = to_json_lines([{"id": 1, "v": [1, {"a": "}"}]}, {"v": "x", "id": 2}, {}])
        right = to_json_lines([{"v": 0.1, "id": 1, "é": None}, {"id": 3}, {"id": "2"}])
        outcome = self.join("--on", "id", "--how", "full", left=left, right=right, suffix=".jsonl")
        self.assertEqual(
            from_json_lines(outcome.stdout),
            [
                {},
                {"id": 1, "v": [1, {"a": "}"}], "v_right": 0.1, "é": None},
                {"v": "x", "id": 2},
                {"id": 3},
            ],
        )

    def test_mixed_formats_and_standard_input(self):
        right = self.write("right.jsonl", to_json_lines([{"id": 2, "note": "a,b"}]))
        with self.write("left", LEFT).open("rb") as left:
            outcome = self.spillway("join", "-", right, "--on", "id", stdin=left)
        self.assertEqual(outcome.stdout, b'id,name,n,note\n2,bob,7,"a,b"\n')

    def test_an_empty_side(self):
        outcome = self.join("--on", "id", "--how", "left", right=b"")
        self.assertEqual(outcome.stdout, b"id,name,n\n,nobody,9\n1,ann,5\n2,bob,7\n")

    def test_wrong_usage(self):
        for options in ([], ["--on", "id="], ["--on", "id", "--how", "outer"], ["--on", "id", "x"]):
            self.assert_error(self.join(*options, status=WRONG_USAGE))

    def test_a_hot_key_larger_than_memory_survives_a_kill(self):
        notes = [b"%07d" % number + b"." * 70 for number in range(700_000)]
        left = self.write("left.csv", b"k,v\nhot,1\ncold,2\nhot,3\n")
        right = self.write("right.csv", b"note,k\n" + b",hot\n".join(notes) + b",hot\n")
        arguments = ("join", left, right, "--on", "k", "-o", self.output, *TIGHT)
        self.interrupt(*arguments, at=has_runs(self.work, 5))
        self.assert_resumed(self.run_within(32 * MIB, *arguments))
        rows = (start + (b"\n" + start).join(notes) + b"\n" for start in (b"hot,1,", b"hot,3,"))
        self.assert_same(self.output, b"k,v,note\n" + b"".join(rows))
        self.assert_only_output_left()
