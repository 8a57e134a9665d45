"""The types that text gets on its way into Parquet, seen by reading that back as JSON."""

import json

from support import FAILED, TIGHT
from tabular import TableTest, to_csv, to_json_lines


class TypesTest(TableTest):
    def through_parquet(self, name, data, *options):
        """Returns the outcome of writing Parquet, and that file's rows as lines of JSON."""
        parquet = self.scratch / "typed.parquet"
        outcome = self.spillway("convert", self.write(name, data), "-o", parquet, *options)
        return outcome, self.as_json_lines(parquet).decode().splitlines()

    def column(self, cells, *options):
        data = to_csv([["n", "v"], *enumerate(cells)])
        _, lines = self.through_parquet("a.csv", data, "--select", "v", *options)
        return [line.removeprefix('{"v":').removesuffix("}") for line in lines]


class Inference(TypesTest):
    def test_cells_that_get_a_type(self):
        for cells, expected in (
            (["1", "-20", ""], ["1", "-20", "null"]),
            (["9223372036854775807", "-1"], ["9223372036854775807", "-1"]),
            (["1" * 25, "2"], ["1" * 25, "2"]),
            (["1.5", "20", "-0.125"], ["1.500", "20.000", "-0.125"]),
            (["1e3", "0.5"], ["1000.0", "0.5"]),
            (["true", "FALSE"], ["true", "false"]),
            (
                ["2024-02-29", "2024-03-01 10:00:00"],
                ['"2024-02-29 00:00:00"', '"2024-03-01 10:00:00"'],
            ),
            (["2024-03-01T10:00:00+02:00"], ['"2024-03-01 08:00:00+00:00"']),
        ):
            with self.subTest(cells):
                self.assertEqual(self.column(cells), expected)

    def test_cells_that_would_lose_something_stay_text(self):
        for cells in (
            ["007", "7"],
            ["+4912345", "1"],
            ["1" * 39, "2"],
            ["03/04/2024"],
            ["2023-02-29"],
            ["1", "true"],
            ["1,000", "2"],
            ["2024-03-01 10:00:00Z", "2024-03-01 10:00:00"],
        ):
            with self.subTest(cells):
                self.assertEqual([json.loads(cell) for cell in self.column(cells)], cells)

    def test_reading_options_apply(self):
        self.assertEqual(
            self.column(["1,5", "NA"], "--decimal-comma", "--null", "NA"), ["1.5", "null"]
        )

    def test_a_title_that_is_taken_for_the_header_gets_a_notice(self):
        outcome, _ = self.through_parquet("a.csv", b"Sales,,\nk,v,w\na,1,2\n")
        self.assert_notice(outcome, "--skip-lines")

    def test_json_keeps_its_nesting_and_its_strings(self):
        objects = [
            {"id": "7", "tags": ["a", None], "user": {"age": 3, "name": ""}, "mixed": 1},
            {"id": "8", "tags": [], "user": None, "mixed": [1]},
        ]
        _, lines = self.through_parquet("a.jsonl", to_json_lines(objects))
        self.assertEqual([json.loads(line) for line in lines], objects)

    def test_a_late_cell_widens_its_column(self):
        rows = [[number, number % 1000] for number in range(600_000)]
        rows[412_345][1] = "0.25"
        rows[433_333] = ["bad"]
        data = to_csv([["n", "v"], *rows])
        outcome, lines = self.through_parquet("a.csv", data, "--skip-bad", 1, *TIGHT)
        self.assert_notice(outcome, "types")
        self.assertEqual(len(lines), len(rows) - 1)
        self.assertEqual(lines[1], '{"n":1,"v":1.00}')
        self.assertEqual(lines[412_345], '{"n":412345,"v":0.25}')


class Declared(TypesTest):
    def test_a_declared_type_counts(self):
        self.assertEqual(self.column(["007", "12"], "--types", "v=int"), ["7", "12"])
        self.assertEqual(self.column(["7"], "--types", "v=string"), ['"7"'])
        self.assertEqual(self.column(["7"], "--types", "v=decimal(9,2)"), ["7.00"])

    def test_a_cell_that_does_not_fit_is_named(self):
        for kind, cell in (
            ("int", "x"),
            ("tinyint", "128"),
            ("decimal(4,1)", "1.25"),
            ("date", "1/2/24"),
        ):
            path = self.write("a.csv", to_csv([["k", "v"], ["a", ""], ["b", cell]]))
            for command in (["convert"], ["sort", "--by", "k"]):
                with self.subTest(kind=kind, command=command):
                    outcome = self.spillway(
                        *command, path, "--types", f"v={kind}", "-o", "a.parquet", status=None
                    )
                    self.assertNotEqual(outcome.status, 0)
                    self.assert_error(outcome, path, "line 3", cell)

    def test_mistakes_in_the_option(self):
        path = self.write("a.csv", b"k,v\na,1\n")
        for types, mention in (("v=number", "number"), ("w=int", "'w'")):
            outcome = self.spillway(
                "convert", path, "--types", types, "-o", "a.parquet", status=FAILED
            )
            self.assert_error(outcome, mention)
        outcome = self.spillway("convert", path, "--types", "v=int", status=FAILED)
        self.assertIn("Parquet", outcome.stderr)
        self.assert_nothing_left()
