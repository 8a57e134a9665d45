"""The sql command: its manual, its tables and outputs, and its messages.

tests/sql compares the results of queries with those of DuckDB and Spark.
"""

import gzip
import json
import os
import pty
import re
import select
import signal
import subprocess

from support import BOM, FAILED, PATIENCE_SECONDS, SOURCE, SPILLWAY, TIGHT, WRONG_USAGE
from tabular import AWKWARD, TableTest, from_csv, to_csv, to_json_lines


class SqlTest(TableTest):
    def sql(self, query, *options):
        return self.spillway("sql", query, *options).stdout.decode()

    def rows(self, query, *options):
        return [",".join(row) for row in from_csv(self.sql(query, *options).encode())[1:]]


class Manual(SqlTest):
    def test_the_examples(self):
        blocks = re.findall(r"(?ms)^```\w+\n(.*?)^```", (SOURCE / "docs/sql.md").read_text())
        (self.folder / "events.csv").write_text(blocks[0])
        self.assertEqual(len(blocks), 13)
        for query, expected in zip(blocks[1::2], blocks[2::2], strict=True):
            with self.subTest(query):
                self.assertEqual(self.sql(query), expected)

    def test_the_page_of_functions_is_current(self):
        listed = self.spillway("sql", "--functions").stdout.decode()
        self.assertTrue((SOURCE / "docs/sql-functions.md").read_text().endswith(listed))


class Dialect(SqlTest):
    def test_forms_that_the_peers_are_not_asked_about(self):
        pairs = "(VALUES (1, 'a'), (1, 'b'), (2, 'c')) t(n, s)"
        for query, expected in (
            (f"SELECT DISTINCT ON (n) * FROM {pairs} ORDER BY n, s DESC", ["1,b", "2,c"]),
            (f"FROM {pairs} SELECT * EXCLUDE (s), n + 1 AS m, m * 2 LIMIT 1", ["1,2,4"]),
            (f"SELECT * FROM {pairs} NATURAL JOIN (SELECT 2 AS n, 7 AS k)", ["2,c,7"]),
            (f"SELECT s, k FROM {pairs}, LATERAL (SELECT n * 2 AS k) WHERE k > 2", ["c,4"]),
            (f"SELECT s FROM {pairs} WHERE (n, s) NOT IN (SELECT 1, NULL)", ["c"]),
            (
                f"SELECT n, grouping(n) FROM {pairs} GROUP BY GROUPING SETS (n, ()) ORDER BY 1",
                [",1", "1,0", "2,0"],
            ),
            (
                f"SELECT sum(n) OVER w FROM {pairs} WINDOW w AS (ORDER BY s DESC) ORDER BY 1",
                ["2", "3", "4"],
            ),
            (
                f"SELECT first(s ORDER BY s DESC), count(DISTINCT n), collect_list(n) FROM {pairs}",
                ["c,2,[1,1,2]"],
            ),
            ("SELECT explode(map('a', 1, 'b', 2)) AS (k, v)", ["a,1", "b,2"]),
            (
                "SELECT id, p, x FROM range(2) LATERAL VIEW OUTER posexplode(slice(array(7, 8), 1, 2 * id)) e AS p, x",
                ["0,,", "1,0,7", "1,1,8"],
            ),
            (
                "SELECT id, x FROM range(1, 3), explode(sequence(1, id)) e(x) ORDER BY ALL",
                ["1,1", "2,1", "2,2"],
            ),
            ("SELECT * FROM range(10, 0, -4) OFFSET 1", ["6", "2"]),
            (
                "SELECT count(*) BETWEEN 900 AND 1100 FROM range(10000) TABLESAMPLE (10 PERCENT) REPEATABLE (1)",
                ["true"],
            ),
            (
                "SELECT count(DISTINCT rand()), count(DISTINCT now()), min(current_date) > '2020' FROM range(99)",
                ["99,1,true"],
            ),
            ("SELECT typeof(concat(array(1), NULL))", ["array<int>"]),
            ("SELECT sum(x) FROM (VALUES (1e20), (1e0), (-1e20)) t(x)", ["1.0"]),
            ("SELECT var_pop(1e9 + id % 2) FROM range(10)", ["0.25"]),
            ("SELECT collect_set(id % 3 ORDER BY id DESC) FROM range(5)", ["[1,0,2]"]),
            ("SELECT CASE WHEN id > 0 THEN 4 div id END FROM range(3)", ["", "4", "2"]),
        ):
            with self.subTest(query):
                self.assertEqual(self.rows(query), expected)


class Tables(SqlTest):
    def test_functions_that_give_rows(self):
        for query, expected in (
            ("SELECT stack(2, 1, 'a', 2)", ["1,a", "2,"]),
            ("SELECT inline(array(struct(1, 'a'), NULL))", ["1,a", ","]),
            ("""SELECT json_tuple('{"a.b": 1, "c": [2]}', 'c', 'a.b', 'x')""", ["[2],1,"]),
        ):
            self.assertEqual(self.rows(query), expected)

    def test_lambdas_over_many_rows(self):
        query = (
            "SELECT aggregate(filter(sequence(0, id), x -> x % 3 = id % 3), '', (a, x) -> a || x), "
            "product(id + 1) OVER (PARTITION BY id div 2) FROM range(700) ORDER BY id"
        )
        expected = [
            ("".join(map(str, range(n % 3, n + 1, 3))), (n // 2 * 2 + 1) * (n // 2 * 2 + 2))
            for n in range(700)
        ]
        rows = [row.split(",") for row in self.rows(query, "--memory", "32M")]
        self.assertEqual([(text, float(product)) for text, product in rows], expected)
        for body in ("sum(x)", "(SELECT x)", "rand()"):
            outcome = self.spillway(
                "sql", f"SELECT transform(array(1), x -> {body})", status=FAILED
            )
            self.assertIn("a lambda cannot hold", outcome.stderr)

    def test_any_text_comes_back_in_every_format(self):
        rows = [[f"r{number}", text] for number, text in enumerate(AWKWARD)]
        source = self.write("a.csv", BOM + to_csv([["Name", "a b"], *rows], lineterminator="\r\n"))
        for name in ("b.csv.gz", "b.jsonl", "b.parquet"):
            self.sql(f"SELECT name AS k, \"a b\" FROM '{source}'", "-o", name)
            self.assertEqual(from_csv(self.sql(f"FROM '{name}'").encode()), [["k", "a b"], *rows])

    def test_folders_nested_fields_and_late_ones(self):
        early = [{"user": {"id": number % 3}} for number in range(30_000)]
        self.write("t/dt=2024-03-01/a.jsonl.gz", gzip.compress(to_json_lines(early)))
        self.write("t/dt=2024-03-02/a.jsonl", to_json_lines([*early, {"user": {"vip": 1}, "x": 5}]))
        query = (
            "SELECT dt, count(DISTINCT user.id), sum(x), sum(user.vip) FROM t GROUP BY 1 ORDER BY 1"
        )
        self.assertEqual(
            self.rows(query, "--tables", self.scratch / "t/.."),
            ["2024-03-01,3,,", "2024-03-02,3,5,1"],
        )
        query = "SELECT DISTINCT _file LIKE '%.gz' FROM t WHERE dt > '2024-03-01'"
        self.assertEqual(self.rows(query, "--table", f"t={self.scratch}/t"), ["false"])

    def test_a_late_cell_widens_its_column_before_any_row_is_printed(self):
        cells = ["1"] * 900_000
        cells[612_345] = "0.5"
        path = self.write("a.csv", to_csv([["k", "v"], *(["k", cell] for cell in cells)]))
        outcome = self.spillway("sql", f"SELECT v FROM '{path}'", *TIGHT)
        self.assert_notice(outcome, "types")
        self.assert_same(
            outcome.stdout, b"v\n" + b"1.0\n" * 612_345 + b"0.5\n" + b"1.0\n" * 287_654
        )
        outcome = self.spillway(
            "sql", f"SELECT sum(v) FROM '{path}'", "--types", "v=int", status=FAILED
        )
        self.assert_error(outcome, path, "line 612347")

    def test_a_join_on_a_key_of_any_type_can_have_a_sieve(self):
        for value in ("id > 0", "date '2024-03-01' + id::int", "timestamp(id)", "id * 0.5", "id"):
            with self.subTest(value):
                self.sql(f"COPY (SELECT {value} AS k FROM range(99)) TO 'all.parquet'")
                self.sql(f"COPY (SELECT {value} AS k FROM range(1)) TO 'one.parquet'")
                query = "SELECT count(*) FROM 'all.parquet' JOIN 'one.parquet' USING (k)"
                self.assertEqual(self.rows(query), ["1"])

    def test_a_star_keeps_a_column_that_was_saved_as_file(self):
        self.write("a.csv", b"k\n1\n")
        for name in (self.scratch / "b.csv", self.scratch / "b.parquet"):
            self.sql(
                f"COPY (SELECT *, upper(right(_file, 5)) AS _file FROM '{self.scratch}/a.csv') TO '{name}'"
            )
            self.assertEqual(self.sql(f"FROM '{name}'"), "k,_file\n1,A.CSV\n")

    def test_negative_intervals(self):
        for interval, text in (
            ("DATE '2024-01-01' - DATE '2024-01-02'", "P0M-1DT0S"),
            ("INTERVAL -14 MONTH", "P-14M0DT0S"),
            ("INTERVAL 1 MONTH - INTERVAL 500 MILLISECONDS", "P1M0DT-0.5S"),
        ):
            query = f"SELECT {interval} AS i, CAST('{text}' AS interval) = i"
            self.assertEqual(self.rows(query), [f"{text},true"])
            outcome = self.spillway("sql", query, "-o", "out.parquet", status=FAILED)
            self.assertIn("'i' has a negative interval", outcome.stderr)

    def test_intervals_that_parquet_would_cut(self):
        for value in ("INTERVAL 1500 MICROSECONDS", "array(INTERVAL 1 MICROSECOND)"):
            outcome = self.spillway("sql", f"SELECT {value}", "-o", "out.parquet", status=FAILED)
            self.assertIn("a fraction of a millisecond", outcome.stderr)
        self.sql("SELECT INTERVAL 1500 MILLISECONDS AS i", "-o", "whole.parquet")
        self.assertEqual(self.rows("FROM 'whole.parquet'"), ["P0M0DT1.5S"])

    def test_zeros_and_nans_in_nested_values(self):
        reals = "VALUES (0D), (-0D), (double('nan')), (-double('nan')), (1D), (NULL) AS v(x)"
        for value in ("array(x)", "array(float(x))", "struct('a', array(NULL, x), x)"):
            table = f"WITH t AS (SELECT {value} AS k FROM {reals})"
            for query, expected in (
                ("SELECT count(*) FROM t GROUP BY k ORDER BY 1", ["1", "1", "2", "2"]),
                ("SELECT count(*) FROM (SELECT DISTINCT k FROM t)", ["4"]),
                ("SELECT count(DISTINCT k) FROM t", ["4"]),
                ("SELECT count(DISTINCT k), size(collect_set(k)), count(*) FROM t", ["4,4,6"]),
                ("SELECT count(*) FROM (FROM t INTERSECT FROM t)", ["4"]),
                ("SELECT count(*) FROM t a JOIN t b USING (k)", ["10"]),
                ("SELECT sum(n) FROM (SELECT count(*) OVER (PARTITION BY k) n FROM t)", ["10"]),
                ("SELECT count_if(array_contains(array(a.k), b.k)) FROM t a, t b", ["10"]),
            ):
                with self.subTest(value=value, query=query):
                    self.assertEqual(self.rows(f"{table} {query}"), expected)

    def test_a_mistyped_column_leaves_no_work(self):
        rows = b"".join(b'{"type":"a%d"}\n' % n for n in range(100_000))
        for name in ("a.json", "b.json"):
            (self.folder / name).write_bytes(rows)
        for words in (
            ("sql", "SELECT typ FROM '*.json'"),
            ("sql", "SELECT *, no_such(type) FROM '*.json'"),
            ("convert", "a.json", "b.json", "--select", "typ"),
            ("groupby", "a.json", "b.json", "--by", "typ"),
        ):
            with self.subTest(words):
                outcome = self.spillway(*words, "-o", "out.csv", status=FAILED)
                self.assertRegex(outcome.stderr, "no (column '?typ|function no_such)")
                self.assertEqual(list(self.folder.glob("out.csv*")), [])

    def test_a_mistyped_column_spares_earlier_work(self):
        rows = b"".join(b'{"type":"a%d"}\n' % n for n in range(100_000))
        (self.folder / "a.json").write_bytes(rows)
        for query in (
            "SELECT year(max(type)) FROM (SELECT DISTINCT * FROM 'a.json')",
            "SELECT typ FROM 'a.json'",
        ):
            outcome = self.spillway("sql", query, "-o", "out.csv", status=FAILED)
            self.assertIn("finished work is kept", outcome.stderr)

    def test_an_error_names_no_place_outside_files(self):
        for source in ("(SELECT 'x' AS s)", "(SELECT DISTINCT chr(120 + id) AS s FROM range(1))"):
            outcome = self.spillway("sql", f"SELECT year(s) FROM {source}", status=FAILED)
            self.assertRegex(outcome.stderr, r"\Aspillway: 'x' is no date")

    def test_tables_without_rows(self):
        self.assertEqual(self.rows(f"SELECT count(*) FROM '{self.write('a.csv', b'')}'"), ["0"])
        path = self.write("b.csv", b"k,v\n")
        self.assertEqual(self.rows(f"SELECT sum(v), max(k) FROM '{path}' WHERE k > 'a'"), [","])

    def test_a_script(self):
        script = b"""-- a comment;
            CREATE TEMP VIEW v AS SELECT id, id % 2 AS odd FROM range(4);
            COPY v TO 'parts' (FORMAT parquet, PARTITION_BY odd);
            DESCRIBE 'parts'; /* ; */ SELECT sum(id) AS total FROM 'parts' WHERE odd = 1; -- the end"""
        path = self.write("a.sql", BOM + script.replace(b"\n", b"\r\n"))
        outcome = self.spillway("sql", "-f", path, "-o", "out.jsonl")
        self.assertEqual(outcome.stdout, b"column,type\nid,bigint\nodd,bigint\n")
        self.assertEqual((self.folder / "out.jsonl").read_bytes(), b'{"total":4}\n')

    def test_a_folder_has_the_format_of_its_name(self):
        for output, option, part, start in (
            ("a.parquet", "--partition-by=k", "k=1/part-00000.parquet", b"PAR1"),
            ("b.parquet", "--parts=1", "part-00000.parquet", b"PAR1"),
            ("c.jsonl", "--partition-by=k", "k=1/part-00000.jsonl", b'{"v":2}'),
            ("d.tsv", "--parts=1", "part-00000", b"k\tv"),
            ("e", "--partition-by=k", "k=1/part-00000.csv", b"v\n2"),
        ):
            self.sql("SELECT 1 AS k, 2 AS v", "-o", output, option)
            self.assertEqual((self.folder / output / part).read_bytes()[: len(start)], start)

    def test_show_tables(self):
        self.assertEqual(self.sql("SHOW TABLES"), "table,path\n")
        script = "CREATE VIEW v AS SELECT 1; show tables"
        self.assertEqual(self.rows(script, "--table", "t=a.csv"), ["t,a.csv", "v,"])

    def test_explain_shows_methods_and_rows(self):
        query = "SELECT count(*) FROM range(1000) a JOIN range(10) b USING (id)"
        self.assertIn("likely by a table", self.sql(f"EXPLAIN {query}"))
        self.assertRegex(self.sql(f"EXPLAIN ANALYZE {query}"), r"join.*a table.*\(10 rows")
        self.assertIn("merged", self.sql(f"SET hash_join = off; EXPLAIN ANALYZE {query}"))


class Mistakes(SqlTest):
    def test_the_place_is_shown(self):
        table = "t=" + str(self.write("t.csv", b"k,amount\n1,2\n"))
        for before, rest, mention in (
            ("SELECT 'é', ", "amuont FROM t", "did you mean amount?"),
            ("SELECT ", "lenght('a')", "did you mean length?"),
            ("SELECT * FROM t WHERE ", "count(*) > 1", "use HAVING"),
            ("SELECT 1, ", "'open", "never closed"),
            ("SELECT * FROM t GROUP ", "", "expected"),
            ("SELECT amount ", "+ true FROM t", "bigint and boolean"),
            ("SELECT * FROM ", "'none.csv'", "none.csv"),
            ("SELECT ", "amount FROM t a, t b", "ambiguous"),
            ("SELECT ", "k, count(*) FROM t", "GROUP BY"),
            ("SELECT ", 'user_id FROM (SELECT 1 AS "User ID")', "did you mean `User ID`?"),
            ("SELECT * FROM ", "t.csv", "in single quotes"),
            ("SELECT * FROM ", "logs/a", "in single quotes"),
            ("SELECT * FROM ", "read_csv('t.csv')", "in single quotes"),
            ("CREATE ", "TABLE u AS FROM t", "COPY (query) TO"),
            ("SELECT ", "len(array(1, 2))", "size() counts"),
            ("SELECT ", "octet_length(struct(1))", "must be string"),
            ("SELECT ", "reverse(map(1, 2))", "must be string"),
            ("SELECT ", "concat(array('a'), 'b')", "must be string"),
            ("SELECT ", "concat_ws('-', struct(1))", "must be string"),
            ("SELECT ", "percentile(k, 0.1 ORDER BY k DESC) FROM t", "no ORDER BY"),
        ):
            with self.subTest(before + rest):
                outcome = self.spillway("sql", "--table", table, f"\n{before}{rest}", status=FAILED)
                message, line, caret = outcome.stderr.splitlines()
                self.assertRegex(message, "^spillway: line 2: ")
                self.assertIn(mention, message)
                self.assertEqual(line, before + rest)
                if rest:
                    self.assertEqual(caret, " " * len(before) + "^")

    def test_bad_data_is_named(self):
        path = self.write("a.csv", b"k,v\na,1\nb\n")
        self.assert_error(self.spillway("sql", f"FROM '{path}'", status=FAILED), path, "line 3")
        self.assertEqual(self.rows(f"FROM '{path}'", "--skip-bad", 1), ["a,1"])
        letters = self.write("b.csv", b"k\nabc\n")
        for query, mention in (
            (f"SELECT k::int FROM '{letters}'", "'abc' is no int"),
            ("SELECT (SELECT id FROM range(2))", "more than one row"),
        ):
            self.assert_error(self.spillway("sql", query, status=FAILED), mention)

    def test_a_value_that_fails_is_traced_to_its_row(self):
        rows = [
            {"k": str(number) + "x" * (number in (2500, 2501)), "j": 1} for number in range(4000)
        ]
        text = "".join(f"{row['k']},1\n" for row in rows)
        csv = self.write("a.csv", f"k,j\n{text}".encode())
        lines = self.write("a.jsonl", "".join(json.dumps(row) + "\n" for row in rows).encode())
        parquet = self.scratch / "a.parquet"
        self.spillway("convert", csv, "-o", parquet)
        for path, place in ((csv, "line 2502"), (lines, "line 2501"), (parquet, "row 2501")):
            for query in (
                f"SELECT sum(k::int) FROM '{path}'",
                f"SELECT k FROM '{path}' LEFT JOIN range(9) ON j = id AND k::int > id",
            ):
                outcome = self.spillway("sql", query, "--types", "k=string", status=FAILED)
                self.assertIn(f"{path}, {place}: '2500x' is no int", outcome.stderr)

    def test_limits(self):
        named = "".join(f", t{n + 1} AS (FROM t{n} a, t{n} b SELECT 1)" for n in range(40))
        for query in (
            "SELECT " + "(" * 100_000,
            "SELECT " + "NOT " * 100_000 + "true",
            "SELECT 1" + " + 1" * 100_000,
            "SELECT 1" + " UNION SELECT 1" * 10_000,
            "SELECT 1 FROM range(1)" + ", range(1)" * 10_000,
            "SELECT " + "nullif(" * 100 + "id" + ", 1)" * 100 + " FROM range(1)",
            f"WITH t0 AS (SELECT 1){named} FROM t40",
            "SELECT '" + "x" * 2_000_000 + "'",
        ):
            with self.subTest(query[:30]):
                outcome = self.spillway(
                    "sql", "-f", self.write("a.sql", query.encode()), status=FAILED
                )
                self.assertIn(" may ", outcome.stderr)

    def test_options_that_would_be_ignored(self):
        self.spillway("sql", "SELECT 1", "--where", "a = 1", status=WRONG_USAGE)
        self.assertNotIn("--where", self.sql("--help"))
        self.assert_error(self.spillway("sql", "a.sql", status=WRONG_USAGE), "--file")
        outcome = self.spillway("sql", "SET sieves = off", "-o", self.output, status=FAILED)
        self.assert_error(outcome, "no query")


class Prompt(SqlTest):
    def see(self, text):
        """Returns what the terminal shows, up to and with this text."""
        while text not in self.shown:
            self.assertTrue(select.select([self.terminal], [], [], PATIENCE_SECONDS)[0], self.shown)
            self.shown += os.read(self.terminal, 4096)
        before, _, self.shown = self.shown.partition(text)
        return before + text

    def test_a_conversation(self):
        self.terminal, device = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        self.shown = b""
        variables = os.environ | {
            "HOME": str(self.scratch),
            "TMPDIR": str(self.temporary),
            "TERM": "dumb",
        }
        process = self.enter(
            subprocess.Popen(
                [SPILLWAY, "sql", "--progress"],
                stdin=device,
                stdout=device,
                stderr=device,
                env=variables,
            )
        )
        self.addCleanup(process.kill)
        os.close(device)
        self.see(b"sql> ")
        for typed, answer in (
            (b"SELECT 100 AS n,\n", b"  -> "),
            (
                b"chr(27) AS s, NULL AS x;\n",
                b"  n  s     x\r\n---  ----  ----\r\n100  \\x1b  NULL\r\n(1 row)\r\nsql> ",
            ),
            (b"SELECT nothing;\n", b"^\r\nsql> "),
            (b"SELECT sum(id) FROM range(1000000000000);\n", b"stage 1"),
        ):
            os.write(self.terminal, typed)
            self.see(answer)
        process.send_signal(signal.SIGINT)
        self.see(b"cancelled\r\nsql> ")
        os.write(self.terminal, b"SELECT 6 * 7;\n")
        self.see(b"42\r\n(1 row)\r\nsql> ")
        os.write(self.terminal, b"\x04")
        self.assertEqual(process.wait(PATIENCE_SECONDS), 0)
        self.assertIn("nothing", (self.scratch / ".spillway_history").read_text())
        self.assert_nothing_left()
