"""Separated text as programs export it is read, or the error names the option that reads it."""

from support import FAILED, SORT_TROUBLE, WRONG_USAGE
from tabular import TableTest, from_json_lines

SUMS = b"k,sum_n\na,4\nb,2\n"


class Exports(TableTest):
    def test_forms_that_need_no_option(self):
        forms = (
            b"k,n\na,1,\nb,2,\na,3,\n",
            b"k,n,\na,1\nb,2,\na,3\n",
            b'"k", "n"\n"a", 1\n"b", "2"\n"a" ,3\n',
            b"k,n\ra,1\nb,2\na,3",
            b"k,n\r\r\na,1\r\r\nb,2\r\r\na,3\r\r\n",
        )
        for data in forms:
            with self.subTest(data):
                self.assertEqual(self.sums("a.csv", data).stdout, SUMS)

    def test_forms_whose_error_names_the_option(self):
        forms = (
            (b'k,n,t\na,4,"6 \\" nail"\nb,2,"\\\\"\n', "--escape", "\\"),
            (b'k,n,t\na,4,"6\\", wide"\nb,2,\n', "--escape", "\\"),
            (b'k,n\na,4\n# b "2\nb,2\n', "--comment", "#"),
            (b"k,n,t\na,4\nb,2,x\nb\n", "--pad-rows"),
            (b"made,today\nk,n\na,4\nb,2\n", "--skip-lines", "1"),
        )
        for data, *option in forms:
            with self.subTest(option):
                self.assert_error(self.sums("a.csv", data, status=FAILED), option[0])
                self.assertEqual(self.sums("a.csv", data, *option).stdout, SUMS)

    def test_lines_above_a_header_that_no_name_finds(self):
        for top, *option in ((b"# made today", "--comment", "#"), (b"Sales", "--skip-lines", 1)):
            path = self.write("a.csv", top + b"\nk,n\na,1\n")
            command = ("groupby", "--agg", "count", path)
            self.assert_error(self.spillway(*command, status=FAILED), option[0])
            self.assertEqual(self.spillway(*command, *option).stdout, b"count\n1\n")

    def test_spaces_that_stay_in_cells_are_told_of(self):
        self.assert_notice(self.sums("a.csv", b"n, k\n1, a\n"), "a space after its separators")
        self.assertEqual(self.sums("a.csv", b"k, n\na, 1\n").stderr, "")

    def test_escaped_quotes_in_every_task(self):
        rows = 300_000
        path = self.write("a.csv", b"k,t\n" + b'1,"6 \\"\n2,\\"fake\\\\"\n' * rows)
        arguments = ("--by", "k,t", "--escape", "\\", "--workers", 2)
        outcome = self.run_job("groupby", path, *arguments)
        self.assertEqual(outcome.stdout, b'k,t,count\n1,"6 ""\n2,""fake\\",%d\n' % rows)
        self.assertGreater(outcome.stats["tasks_run"], 2)

    def test_columns_that_only_some_files_have(self):
        self.write("in/1.csv", b"k,a\n1,x\n")
        self.write("in/2.csv", b"b;K\ny;2\n")
        self.write("in/3.jsonl", b'{"k":3,"c":"z"}\n')
        folder = self.scratch / "in"
        for command, status, expected in (
            (["sort", "--by", "k"], SORT_TROUBLE, b"k,a,b,c\n1,x,,\n2,,y,\n3,,,z\n"),
            (["groupby", "--by", "b"], FAILED, b"b,count\n,2\ny,1\n"),
        ):
            self.assert_error(self.spillway(*command, folder, status=status), "--union-by-name")
            self.assertEqual(self.spillway(*command, folder, "--union-by-name").stdout, expected)
        outcome = self.spillway("groupby", "--by", "d", folder, "--union-by-name", status=FAILED)
        self.assert_error(outcome, "no column 'd'")

    def test_rows_of_bare_separators_are_counted_or_kept(self):
        path = self.write("a.csv", b"a,b\n,\n1,2\n\n,\n")
        outcome = self.spillway("sort", "--by", "a", path)
        self.assertEqual(outcome.stdout, b"a,b\n1,2\n")
        self.assert_notice(outcome, ": 2; --keep-empty-rows")
        outcome = self.spillway("sort", "--by", "a", path, "--keep-empty-rows")
        self.assertEqual((outcome.stdout, outcome.stderr), (b'a,b\n"",\n"",\n1,2\n', ""))


class Mistakes(TableTest):
    def test_a_row_of_data_is_not_taken_for_the_header(self):
        path = self.write("a.csv", b"code,name\nde,Germany\nid,Indonesia\nfr,France\n")
        outcome = self.spillway("groupby", "--by", "id", path, status=FAILED)
        self.assert_error(outcome, "no column 'id'")

    def test_titles_are_told_of(self):
        self.assert_notice(self.sums("a.csv", b"Sales\n2024,\nk,n\na,1\n"), "passed over 2 lines")

    def test_a_comment_with_a_comma_is_a_title(self):
        outcome = self.sums("a.csv", b"# exported today, by hand\nk,n\na,1\n")
        self.assertEqual(outcome.stdout, b"k,sum_n\na,1\n")
        self.assert_error(self.sums("a.csv", b"#x,y\nk,n\na,1\n", status=FAILED), "no column")

    def test_a_repeated_name_is_numbered_in_json(self):
        left = self.write("left.csv", b"k,v,v\n1,a,b\n")
        right = self.write("right.csv", b"k,v_2,v\n1,c,d\n")
        cases = (
            (["sort", "--by", "k"], {"v": "a", "v_2": "b"}),
            (["groupby", "--by", "k", "--agg", "count,count"], {"count": 1, "count_2": 1}),
            (["join", "--on", "k"], {"v": "a", "v_2": "b", "v_2_right": "c", "v_right": "d"}),
        )
        for command, expected in cases:
            inputs = [left, right] if "join" in command else [left]
            self.spillway(*command, *inputs, "-o", "out.jsonl")
            found = from_json_lines((self.folder / "out.jsonl").read_bytes())
            self.assertEqual(found, [{"k": "1"} | expected])

    def test_a_condition_whose_value_is_a_column(self):
        path = self.write("a.csv", b"a,b\n5,5\n6,7\n")
        for command in (["sort", "--by", "a"], ["join", "--on", "a", "--how", "semi", path]):
            outcome = self.spillway(*command, path, "--where", "a != b")
            self.assertEqual(outcome.stdout, path.read_bytes())
            self.assert_notice(outcome, "text 'b', not with the column")
            self.assertEqual(self.spillway(*command, path, "--where", "a != 'b'").stderr, "")

    def test_values_that_were_meant_otherwise(self):
        data = b'{"k":"a","n":1,"u":{"c":"a"}}\n'
        for value, warning in (
            ("u.c", "not with the column"),
            ("a | k = b", "one condition"),
            ("a & n>1", "one condition"),
            ("a,n=1", "one condition"),
        ):
            self.assert_notice(self.sums("a.jsonl", data, "--where", f"k = {value}"), warning)
        for value in ("u.org", "/?a=1&b=2", "a,n", "'a,n=1'"):
            self.assertEqual(self.sums("a.jsonl", data, "--where", f"k = {value}").stderr, "")

    def test_the_advice_for_or_is_not_that_for_and(self):
        outcome = self.sums("a.csv", b"", "--where", "k = a or k = b", status=WRONG_USAGE)
        self.assert_error(outcome, "--how semi")
        self.assertNotIn("its own --where", outcome.stderr)

    def test_quotes_in_tsv_are_told_of(self):
        left = self.write("left.tsv", b'id\ttown\n"1"\t"Ayr"\n')
        right = self.write("right.tsv", b"id\tn\n1\t2\n")
        self.assert_notice(self.spillway("join", left, right, "--on", "id"), "--quote")

    def test_quotes_far_down_in_tsv_are_told_of(self):
        data = b"k\tn\n" + b"a\t1\n" * 30_000 + b'"a"\t1\n6"\t1\n'
        self.assert_notice(self.sums("a.tsv", data), "takes for text: 1; --quote")
        self.assertEqual(self.sums("a.tsv", data, "--quote").stderr, "")


class Extremes(TableTest):
    def extremes(self, cells, *options, status=0):
        path = self.write("a.tsv", "\n".join(["v", *cells, ""]).encode())
        return self.spillway("groupby", "--agg", "min:v,max:v", path, *options, status=status)

    def test_text_compares_as_bytes(self):
        outcome = self.extremes(["2024-03-01", "2023-12-31", "2024-10-05", "2024-03"])
        self.assertEqual(outcome.stdout, b"min_v\tmax_v\n2023-12-31\t2024-10-05\n")
        self.assertEqual(outcome.stderr, "")

    def test_dates_that_bytes_put_out_of_order_are_told_of(self):
        for date in ("31/12/2023", "1/31/24", "31.12.2023 10:30", "1 Mar 2024", "March 1, 2024"):
            self.assert_notice(self.extremes([date]), "dates like 2024-01-31")
        for text in ("2024/01/31", "2024-01-31 10:30", "10.0.0.1", "12 Main Street"):
            self.assertEqual(self.extremes([text]).stderr, "")

    def test_a_placeholder_among_dates_is_told_of(self):
        self.assert_notice(self.extremes(["2024-03-01", "NA"]), "--null")
        outcome = self.extremes(["2024-03-01", "NA"], "--null", "NA")
        self.assertEqual(outcome.stdout, b"min_v\tmax_v\n2024-03-01\t2024-03-01\n")
        self.assertEqual(outcome.stderr, "")

    def test_numbers_never_compare_as_text_in_silence(self):
        outcome = self.extremes(["10", "9", "8a"])
        self.assertEqual(outcome.stdout, b"min_v\tmax_v\n10\t9\n")
        self.assert_notice(outcome, "both text and numbers")
        for cells, advice in (
            (["10", "NA", "9"], "--null"),
            (["10,5", "9,5"], "--decimal-comma"),
            (["$10", "$9"], "--as-text"),
            (["10"] * 2000 + ["late"], "--as-text"),
        ):
            self.assert_error(self.extremes(cells, "--quiet", status=FAILED), advice)
        outcome = self.extremes(["10", "9"], "--as-text", "v")
        self.assertEqual(outcome.stdout, b"min_v\tmax_v\n10\t9\n")
        outcome = self.extremes(["10", "9", "oops"], "--skip-bad", 1)
        self.assertEqual(outcome.stdout, b"min_v\tmax_v\n9\t10\n")
