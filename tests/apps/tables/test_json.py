"""JSON Lines: what a line may hold, and columns that only late rows have."""

import gzip
import json

from support import BOM, FAILED, MIB, SORT_TROUBLE, TIGHT, has_runs
from tabular import TableTest, from_csv, from_json_lines, to_json_lines

# More than the 64 KiB that opening a table reads.
EARLY = [{"id": number} for number in range(20_000)]
LATE = to_json_lines([*EARLY, {"id": -1, "b": 5, "geo": {"cc": "DE"}}])


class Lines(TableTest):
    def test_what_programs_write_is_read_and_kept(self):
        values = [b"NaN", b"Infinity", b"-Infinity", b"1e999", b"9" * 400, rb'"\ud83d"']
        lines = [b'{"k":1,"x":%s}\n' % value for value in values]
        lines += [rb'{"k":1,"a\u0000b":2}' + b"\n", b'{"k":2,"k":1}\n']
        path = self.write("a.jsonl", b"".join(lines))
        self.assertEqual(self.spillway("groupby", "--by", "k", path).stdout, b'{"k":1,"count":8}\n')
        self.assertEqual(self.spillway("sort", "--by", "k", path).stdout, path.read_bytes())

    def test_malformed_lines_are_refused_in_unused_fields_too(self):
        for value in (b"01", b"1.", b"tru", b'"\\x"', b'"\xff"', b"[1,]", b'{"a"}', b"[}", b"1}"):
            with self.subTest(value):
                data = b'{"k":1,"n":1}\n{"k":1,"n":1,"x":%s}\n' % value
                self.assert_error(self.sums("a.jsonl", data, status=FAILED), "line 2", "at byte")

    def test_json_that_is_not_in_lines_names_its_cure(self):
        for data, cure in (
            (b"[1, 2]\n", "its items are objects"),
            (b'{\n  "k": 1,\n  "n": 1\n}\n', "jq -c ."),
            (b'# note\n{"k":1,"n":1}\n', "--comment"),
        ):
            self.assert_error(self.sums("a.json", data, status=FAILED), "line 1", cure)

    def test_the_limit_on_depth(self):
        def nested(depth):
            return b'{"k":1,"n":1,"x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}\n"

        self.assertEqual(self.sums("a.jsonl", nested(4096)).stdout, b'{"k":1,"sum_n":1}\n')
        for depth in (4097, 200_000):
            outcome = self.sums("a.jsonl", nested(depth), status=FAILED)
            self.assert_error(outcome, "a.jsonl, line 1", "limit of 4096")

    def test_half_a_surrogate_pair_is_replaced_outside_json(self):
        path = self.write("a.jsonl", rb'{"k":"a\ud83d"}' + b"\n" + rb'{"k":"a\ud83e"}' + b"\n")
        other = self.write("b.csv", b"k\nx\n")
        for command, expected in (
            (["sort", "--by", "k"], "k\n?\n?\n"),
            (["groupby", "--by", "k", "--agg", "max:k"], "k\tmax_k\n?\t?\n?\t?\n"),
            (["join", "--on", "k", "--how", "right", other], "k\n?\n?\n"),
            (["wordcount", "--text", "k"], "?\t2\n"),
            (["index", "--text", "k", "--id", "k"], "a\t?\t2\n"),
        ):
            with self.subTest(command[0]):
                self.spillway(*command, path, "-o", "out.tsv")
                found = (self.folder / "out.tsv").read_bytes()
                self.assertEqual(found, expected.replace("?", "a\ufffd").encode())

    def test_such_bytes_in_another_encoding_are_kept(self):
        cell = b"\xed\xa0\xbd\xa1"  # two characters in GBK
        found = self.filter(b"k\n" + cell, "groupby", "--by", "k")
        self.assertEqual(found, b"k,count\n" + cell + b",1\n")

    def test_a_null_key_stays_null(self):
        for line in (b'{"k":null}\n', b'{"k":""}\n'):
            found = self.filter(line, "groupby", "--by", "k")
            self.assertEqual(found, line[:-2] + b',"count":1}\n')


class Arrays(TableTest):
    def test_an_array_is_read_as_its_lines_would_be(self):
        awkward = ["],[", '"},{"', "\\", "é\n"]
        objects = [{"k": awkward[n % 4], "n": n, "x": [{"k": [n]}, {}]} for n in range(150_000)]
        expected = self.sums("a.jsonl", to_json_lines(objects)).stdout
        for name, data in (
            ("a.json", json.dumps(objects).encode()),
            ("b.json", BOM + json.dumps(objects, indent=1).replace("\n", "\r\n").encode()),
            ("c.json.gz", gzip.compress(json.dumps(objects).encode(), 1)),
        ):
            with self.subTest(name):
                self.assert_same(self.sums(name, data, *TIGHT).stdout, expected)

    def test_whole_rows_become_one_line_each(self):
        objects = [{"k": "a b", "v": {"w": [1, 2]}}, {"k": None}]
        path = self.write("a.json", json.dumps(objects, indent=2).encode())
        self.assertEqual(from_json_lines(self.as_json_lines(path)), objects)

    def test_a_broken_array_is_refused(self):
        row = b'{"k":1,"n":1}'
        for form, mention in (
            (b"[%s,\n%s", "line 2: the array is not closed"),
            (b"[%s,\n%s] x", "line 2: text follows the array"),
            (b"[%s,\n7,%s]", "line 2"),
            (b"[%s\n%s]", "text follows the object"),
            (b"[%s]\n[%s]", "only if it is the whole file"),
        ):
            with self.subTest(form):
                self.assert_error(self.sums("a.json", form % (row, row), status=FAILED), mention)


class Columns(TableTest):
    def join(self, left, right, *options, status=0):
        paths = self.write("left.jsonl", left), self.write("right.jsonl", right)
        return self.spillway("join", *paths, *options, status=status)

    def test_a_mistyped_field_leaves_the_output_alone(self):
        path = self.write("x.jsonl", LATE)
        for options in (
            ["--by", "idd"],
            ["--by", "geo.c"],
            ["--by", "id", "--where", "c = 1"],
            ["--by", "id", "--select", "id,c"],
        ):
            outcome = self.spillway("dedup", "--quiet", *options, path, "-o", path, status=FAILED)
            self.assert_error(outcome, "no column")
            self.assert_same(path, LATE)

    def test_late_fields_go_to_csv_from_files_archives_and_pipes(self):
        plain = self.write("a.jsonl", LATE)
        packed = self.write("a.jsonl.gz", gzip.compress(LATE))
        for path, streams in ((plain, {}), (packed, {}), ("-", {"stdin": self.pipe_from(plain)})):
            with self.subTest(path):
                self.spillway("sort", "--by", "geo.cc:r", path, "-o", "out.csv", **streams)
                rows = from_csv((self.folder / "out.csv").read_bytes())
                self.assertEqual(rows[:2], [["id", "b", "geo"], ["-1", "5", '{"cc": "DE"}']])
                self.assertEqual(rows[2:], [[str(each["id"]), "", ""] for each in EARLY])
                self.assert_holds(self.folder, "out.csv")

    def test_a_late_exact_name_beats_an_early_similar_one(self):
        data = to_json_lines([*EARLY, {"ID": "late"}])
        found = self.filter(data, "groupby", "--agg", "count:ID")
        self.assertEqual(found, b'{"count_ID":1}\n')

    def test_late_fields_in_a_join(self):
        right = b'{"id":-1,"b":"r"}\n'
        for options, expected in (
            ([], {"id": -1, "b": 5, "geo": {"cc": "DE"}, "b_right": "r"}),
            (["--select", "b,b_right", "--where", "geo.cc = DE"], {"b": 5, "b_right": "r"}),
        ):
            outcome = self.join(LATE, right, "--on", "id", *options)
            self.assertEqual(from_json_lines(outcome.stdout), [expected])

    def test_nested_fields_of_both_sides(self):
        left, right = b'{"u":1,"geo":{"cc":"DE"}}\n', b'{"u":1,"geo":{"cc":"FR","x":2}}\n'
        outcome = self.join(left, right, "--on", "u", "--select", "geo.cc,geo_right.cc,geo.x")
        self.assertEqual(outcome.stdout, b'{"geo.cc":"DE","geo_right.cc":"FR","geo.x":2}\n')
        for name in ("geo.cc_right", "geo.y", "geo_right.y"):
            outcome = self.join(left, right, "--on", "u", "--select", name, status=FAILED)
            self.assert_error(outcome, name)

    def test_a_right_row_alone_keeps_a_nested_key(self):
        left, right = b'{"u":{"id":1,"p":{"q":"x"}}}\n', b'{"id":3,"q":"y","a":4}\n'
        options = ("--on", "u.id=id,u.p.q=q", "--how", "right")
        outcome = self.join(left, right, *options)
        self.assertEqual(outcome.stdout, b'{"u":{"id":3,"p":{"q":"y"}},"a":4}\n')
        self.join(left, right, *options, "-o", "out.csv")
        rows = from_csv((self.folder / "out.csv").read_bytes())
        self.assertEqual(rows, [["u", "a"], ['{"id":3,"p":{"q":"y"}}', "4"]])

    def test_columns_up_to_the_limit_and_past_it(self):
        """Were a row's cost quadratic in its fields, the first job would take many minutes."""
        names = [f"f{number}" for number in range(32_768)]
        path = self.write("a.jsonl", to_json_lines([dict.fromkeys(names, 1)] * 20))
        self.run_within(32 * MIB, "sort", "--by", "f0", path, "-o", "out.csv", *TIGHT)
        self.assertEqual(
            from_csv((self.folder / "out.csv").read_bytes())[::20], [names, ["1"] * len(names)]
        )
        data = to_json_lines({"id": 1, name: 2} for name in names)
        outcome = self.spillway(
            "sort", "--by", "id", self.write("b.jsonl", data), "-o", "out.csv", status=SORT_TROUBLE
        )
        self.assert_error(outcome, "32768", "--select")
        outcome = self.join(data, b'{"id":1,"x":3}\n', "--on", "id", "--select", "f32767,x")
        self.assertEqual(outcome.stdout.splitlines()[-1], b'{"f32767":2,"x":3}')

    def test_whole_rows_with_countless_fields_are_joined(self):
        def table(prefix, count, *more):
            return [*({"id": n, f"{prefix}{n}": n} for n in range(count)), *more]

        def joined(left, right, taken):
            lefts = {row["id"]: row for row in left}
            return [
                lefts.get(row["id"], {}) | {taken.get(name, name): v for name, v in row.items()}
                for row in sorted(right, key=lambda row: str(row["id"]))
            ]

        last_left = {"id": -1, "b": 1, "c": 2}
        last_right = {"id": -2, "b": 3, "b_right": 4, "d": 5}
        for left_count, right_count in ((100_000, 3), (3, 100_000), (40_000, 40_000)):
            with self.subTest(left=left_count, right=right_count):
                left = table("l", left_count, last_left)
                right = table("r", right_count, last_right)
                paths = [self.write("l.jsonl", to_json_lines(left))]
                paths += [self.write("r.jsonl", to_json_lines(right))]
                options = ("--on", "id", "--how", "right", *TIGHT)
                found = from_json_lines(self.run_within(32 * MIB, "join", *paths, *options).stdout)
                self.assertTrue(found == joined(left, right, {"b": "b_right_right"}))

    def test_countless_fields_that_both_tables_have(self):
        data = to_json_lines({"id": number, f"f{number}": 1} for number in range(100_000))
        found = from_json_lines(self.join(data, data, "--on", "id").stdout)
        self.assertEqual(len(found), 100_000)
        for row in found:
            self.assertEqual(list(row), ["id", f"f{row['id']}", f"f{row['id']}_right"])
        self.assert_error(self.join(data, data, "--on", "id", *TIGHT, status=FAILED), "--memory")
        outcome = self.join(data, data, "--on", "id", "-o", "out.csv", status=FAILED)
        self.assert_error(outcome, "32768", "JSON Lines")

    def test_a_key_past_the_limit_on_columns_is_written(self):
        left = to_json_lines([*({f"f{number}": 1} for number in range(33_000)), {"k": 1}])
        outcome = self.join(left, b'{"k":2,"a":3}\n', "--on", "k", "--how", "right")
        self.assertEqual(outcome.stdout, b'{"k":2,"a":3}\n')

    def test_the_outputs_of_two_joins_are_joined(self):
        left, right = b'{"k":1,"b":2,"b_right":3}\n', b'{"k":1,"b":4,"b_right":5}\n'
        names = ["k", "b", "b_right", "b_right_right", "b_right_right_right"]
        for options in ([], ["--select", ",".join(names)]):
            found = from_json_lines(self.join(left, right, "--on", "k", *options).stdout)
            self.assertEqual(found, [dict(zip(names, range(1, 6), strict=True))])

    def test_a_resumed_job_keeps_its_survey(self):
        rows = 600_000
        lines = [b'{"id":%d,"text":"%s"}\n' % (number, b"x" * 80) for number in range(rows)]
        path = self.write("a.jsonl", b"".join(lines) + b'{"id":-1,"late":1}\n')
        arguments = ("sort", "--by", "id:n", path, "-o", "out.csv", *TIGHT)
        self.interrupt(*arguments, at=has_runs(self.folder / "out.csv.spillway", 20))
        self.assert_resumed(self.run_within(32 * MIB, *arguments))
        expected = [b"%d,%s,\n" % (number, b"x" * 80) for number in range(rows)]
        self.assert_same(self.folder / "out.csv", b"id,text,late\n-1,,1\n" + b"".join(expected))
