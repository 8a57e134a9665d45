"""Tables as people have them: headers, dialects, bad rows, and the options that read them."""

import gzip

from support import BOM, FAILED, MIB, TIGHT, WRONG_USAGE, joined
from tabular import TableTest, from_json_lines

PLAIN = b"k,n\na,1\nb,2\na,3\n"
SUMS = b"k,sum_n\na,4\nb,2\n"


class Forms(TableTest):
    def test_the_same_table_saved_in_other_ways(self):
        forms = {
            "crlf.csv": PLAIN.replace(b"\n", b"\r\n"),
            "cr.csv": PLAIN.replace(b"\n", b"\r"),
            "unended.csv": BOM + PLAIN[:-1],
            "quoted.csv": b'"k","n"\r\n"a","1"\r\n"b","2"\r\n"a","3"',
            "titled.csv": b'Report "2024\nk\n,\n\n' + PLAIN,
            "gaps.csv": b"\nk,n\n\na,1\n,\n \r\nb,2\n,,,\na,3\n\n",
            "spaced.csv": b"k, n\na, 4\nb, 2\nb, \n",
            "loose.csv": PLAIN.replace(b"k,n", b" K ,N"),
            "similar.csv": b"K,k,n\nx,a,4\nx,b,2\n",
            "no-extension": PLAIN,
            "packed.csv.gz": gzip.compress(PLAIN),
        }
        for name, data in forms.items():
            with self.subTest(name):
                self.assertEqual(self.sums(name, data).stdout, SUMS)

    def test_the_separator_is_the_one_that_shows_the_columns_and_is_kept(self):
        for separator, options in ((b";", []), (b"|", []), (b"\t", []), (b":", ["--separator=:"])):
            data = b"sep=;\n" + PLAIN.replace(b",", separator)
            outcome = self.sums("a.csv", data, *options)
            self.assertEqual(outcome.stdout, SUMS.replace(b",", separator))

    def test_each_file_has_its_own_header(self):
        self.write("in/1.csv", BOM + b'"sku","n"\nx,1\n')
        self.write("in/2.csv", b"")
        self.write("in/3.csv", BOM + b'"n";"sku"\n2;x\n3;y,z\n')
        self.write("in/4.jsonl", b'{"n":4,"sku":"x"}\n')
        folder = self.scratch / "in"
        outcome = self.spillway("groupby", "--by", "sku", "--agg", "sum:n", folder)
        self.assertEqual(outcome.stdout, b'sku,sum_n\nx,7\n"y,z",3\n')
        outcome = self.spillway("join", folder, self.write("r.csv", b"n\n3\n4\n"), "--on", "n")
        self.assertEqual(outcome.stdout, b'sku,n\n"y,z",3\nx,4\n')

    def test_no_rows(self):
        for data in (b"", b"\n\n", b"k,n", BOM):
            self.assertEqual(self.sums("a.csv", data).stdout, b"k,sum_n\n")

    def test_a_pipe_and_an_encoding(self):
        source = self.pipe_from(self.write("in", PLAIN.decode().encode("utf-16")))
        options = ("--by", "k", "--agg", "sum:n", "--encoding", "UTF-16", "-o", self.output)
        self.spillway("groupby", *options, stdin=source)
        self.assert_same(self.output, SUMS)
        self.assert_only_output_left()

    def test_line_breaks_in_quotes_are_no_rows_in_any_task(self):
        data = b"k,text\n" + b'1,"top\n2,fake\nend"\n' * 600_000
        for name, content in (("a.csv", data), ("a.csv.gz", gzip.compress(data, 1))):
            path = self.write(name, content)
            outcome = self.run_job("groupby", "--by", "k", path, "--workers", 3)
            self.assertEqual(outcome.stdout, b"k,count\n1,600000\n")
            self.assertGreater(outcome.stats["tasks_run"], 2)

    def test_a_quote_in_tsv_is_text_unless_asked_for(self):
        data = b'k\tn\n"a\t1\nb"\t2\n'
        self.assertEqual(self.sums("a.tsv", data).stdout, b'k\tsum_n\n"a\t1\nb"\t2\n')
        self.assertEqual(self.sums("a.tsv", data, "--quote").stdout, b'k\tsum_n\n"a\t1\nb"\t2\n')
        self.assertEqual(self.sums("a.tsv", b'k\tn\n"a"\t1\n', "--quote").stdout[8:], b"a\t1\n")

    def test_the_output_takes_the_format_of_its_extension(self):
        data = b'k,n\n"a\tb\nc",1\n'
        self.sums("a.csv", data, "-o", "out.tsv")
        self.assert_same(self.folder / "out.tsv", b"k\tsum_n\na\\tb\\nc\t1\n")
        self.sums("a.csv", data, "-o", "out", "--parts", 1, "--suffix", ".jsonl.gz")
        found = gzip.decompress((self.folder / "out/part-00000.jsonl.gz").read_bytes())
        self.assertEqual(from_json_lines(found), [{"k": "a\tb\nc", "sum_n": 1}])
        self.assert_error(
            self.sums("a.csv", b"k,n\n\xe9,1\n", "-o", "x.jsonl", status=FAILED), "--encoding"
        )

    def test_a_long_row(self):
        key = b"x" * (3 * MIB)
        data = b"k,n\na,1\n" + key + b",2\n"
        self.assert_same(self.sums("a.csv", data).stdout, data.replace(b"n", b"sum_n"))
        self.assert_error(self.sums("a.csv", data, *TIGHT, status=FAILED), "offset 8", "--memory")

    def test_rows_near_the_limit_without_a_header(self):
        keys = [b"%02d" % number + b"x" * 1344 * 1024 for number in range(24)]
        rows = self.write("rows.tsv", joined(key + b"\t1\ta" for key in keys))
        names = self.write("names.tsv", joined(key + b"\tb" for key in keys))
        options = ("--no-header", *TIGHT, rows)
        grouped = self.spillway("groupby", "--by=1", "--agg=median:2,distinct:3", *options)
        self.assert_same(grouped.stdout.partition(b"\n")[2], joined(keys, b"\t1\t1\n"))
        paired = self.spillway("join", "--on=1", names, *options)
        self.assert_same(paired.stdout.partition(b"\n")[2], joined(keys, b"\tb\t1\ta\n"))


class Options(TableTest):
    def test_no_header_null_decimal_comma_and_format(self):
        outcome = self.filter(b"a,1\na,2\n", "groupby", "--no-header", "--by=1", "--agg=sum:2")
        self.assertEqual(outcome, b"1,sum_2\na,3\n")
        outcome = self.sums("a.csv", b"k,n\nNA,1\n,2\na,\\N\n", "--null", "NA", "--null", "\\N")
        self.assertEqual(outcome.stdout, b"k,sum_n\n,3\na,\n")
        outcome = self.sums("a.csv", b"k;n\na;1,5\na;2\n", "--decimal-comma")
        self.assertEqual(outcome.stdout, b"k;sum_n\na;3,5\n")
        outcome = self.sums("a.csv", b'{"k":"a","n":1}', "--format", "jsonl")
        self.assertEqual(outcome.stdout, b'{"k":"a","sum_n":1}\n')

    def test_a_first_row_longer_than_the_first_look(self):
        data = b'a,"' + b"line\n" * 50_000 + b'"\nb,c\n'
        self.assertEqual(
            self.filter(data, "groupby", "--no-header", "--by=1"), b"1,count\na,1\nb,1\n"
        )

    def test_where(self):
        data = b"k,n\na,9\nb,10\nc,10.0\nd,\ne e,-1\n"
        cases = {
            "n > 9": "bc", "n<=9": "ae", "n = 1e1": "bc", "n == '10'": "b", "n != 10": "ade",
            "n=": "d", "k >= c": "cde", "k = e e": "e", '"N" < "9"': "bce",
            "k > d and e": "e", "k > 'd or k = a'": "e", "k><a": "abcde",
        }  # fmt: skip
        for condition, keys in cases.items():
            with self.subTest(condition):
                rows = self.sums("a.csv", data, "--where", condition).stdout.splitlines()[1:]
                self.assertEqual(bytes(row[0] for row in rows).decode(), keys)
        outcome = self.sums("a.csv", data, "--where", "n > 0", "--where", "k != b")
        self.assertEqual(outcome.stdout, b"k,sum_n\na,9\nc,10.0\n")
        self.assert_error(self.sums("a.csv", data, "--where", "k > 1", status=FAILED), "line 2")
        for wrong in ("k", "n => 9", "n > 1 and n < 5", "k = 'a' OR k = 'b'", "n>1&&n<5"):
            with self.subTest(wrong):
                self.assert_error(self.sums("a.csv", data, "--where", wrong, status=WRONG_USAGE))


class BadInput(TableTest):
    def test_errors_name_the_place_and_the_cure(self):
        cases = (
            ("a.csv", b"k,n\na,1\nb\n", "line 3", "1 cell", "--skip-bad"),
            ("a.csv", b'k,n\n"a\nb",1\nc,1,2\n', "line 4", "3 cells"),
            ("a.csv", b"k;n\na;1,5\n", "line 2", "'1,5'", "--decimal-comma"),
            ("a.csv", b"k,n\na,NA\n", "line 2", "--null"),
            ("a.csv", b'k,n\n"a"b,1\n', "line 2", "closing quote"),
            ("a.csv", b'k,n\na,1\n"b,2\nc,3\n', "line 3", "not closed"),
            ("a.csv", b"key,n\na,1\n", "no column 'k'", "'key'"),
            ("a.csv", b"k,n,n\na,1,2\n", "several columns"),
            ("a.csv", PLAIN.decode().encode("utf-16"), "--encoding UTF-16"),
            ("a.tsv", b'"k"\t"n"\n', "--quote"),
            ("a.jsonl", b'{"k":1,"n":1}\n{"k":\n', "line 2", "JSON object"),
            ("a.jsonl", b"[1]\n", "line 1", "JSON object"),
            ("a.jsonl", b'{"key":1,"n":1}\n', "no column 'k'"),
        )
        for name, data, *mentions in cases:
            with self.subTest(data):
                self.assert_error(self.sums(name, data, status=FAILED), name, *mentions)

    def test_skip_bad_allows_so_many_and_reports_them(self):
        data = PLAIN + b'c\nd,x\n"e"e,1\n'
        outcome = self.sums("a.csv", data, "--skip-bad", 3)
        self.assertEqual(outcome.stdout, SUMS)
        for line in (5, 6, 7):
            self.assert_notice(outcome, f"line {line}")
        self.assert_error(self.sums("a.csv", data, "--skip-bad", 2, status=FAILED), "line 7")

    def test_a_quote_that_swallows_rows_is_never_skipped(self):
        for rest in (b'b,2\n"c",3\n', b"b,2\n" * (3 * MIB)):
            outcome = self.sums("a.csv", b'k,n\n"a,1\n' + rest, "--skip-bad", 9, status=FAILED)
            self.assert_error(outcome, "line 2", "not closed")

    def test_a_column_is_not_dropped_unasked(self):
        right = self.write("right.csv", b"k\na\n")
        self.write("in/1.csv", b"k\na\n")
        for name, data in (("in/2.csv", b"k,extra\na,1\n"), ("in/2.csv", b'{"k":"a","x":1}\n')):
            self.write(name, data).rename(self.scratch / "in/2")
            outcome = self.spillway("join", self.scratch / "in", right, "--on", "k", status=FAILED)
            self.assert_error(outcome, "in/2", "--select")
