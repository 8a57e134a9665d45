"""Queries far larger than their memory, killed, and run again on more files.

SQL_MEGABYTES sets the size of one group, window partition or join key.
"""

import os
import random

from support import MIB, TIGHT, CommandTest, has_runs
from tabular import from_csv, to_csv

WIDTH = 200
ROWS = int(os.environ.get("SQL_MEGABYTES", "100")) * 10**6 // WIDTH
WIDE = f"(SELECT id, lpad(md5(string(id)), {WIDTH}, string(id)) AS text FROM range({ROWS}))"
EVENS = (ROWS + 1) // 2


class Bounded(CommandTest):
    def check(self, query, *expected):
        outcome = self.run_within(32 * MIB, "sql", query, *TIGHT)
        self.assertEqual(from_csv(outcome.stdout)[1], [str(value) for value in expected])

    def test_one_window_partition(self):
        self.check(
            "SELECT sum(later), count_if(lagged = own), count_if(best >= text) FROM (SELECT text, "
            "count(text) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS later, "
            "max(text) OVER (ORDER BY id ROWS 50000 PRECEDING) AS best, "
            f"lag(id, 1000) OVER (ORDER BY id) + 1000 AS lagged, id AS own FROM {WIDE})",
            ROWS * (ROWS + 1) // 2,
            ROWS - 1000,
            ROWS,
        )

    def test_one_window_partition_of_long_rows(self):
        rows = self.folder / "long.csv"
        rows.write_text("id,text\n" + "".join(f"{n},{f'x{n:03}' * 320_000}\n" for n in range(100)))
        self.check(
            "SELECT count_if(int(right(lagged, 3)) = id - 1) "
            f"FROM (SELECT id, lag(text) OVER (ORDER BY id) AS lagged FROM '{rows}')",
            99,
        )

    def test_one_count_of_distinct_values(self):
        self.check(f"SELECT count(DISTINCT text), median(id) FROM {WIDE}", ROWS, (ROWS - 1) / 2)

    def test_one_key_of_a_join(self):
        self.check(
            f"SELECT count(*), count(text) FROM range(3) a LEFT JOIN {WIDE} b "
            "ON a.id div 9 = b.id div 9999999999 AND b.id % 2 = a.id",
            ROWS + 1,
            ROWS,
        )

    def test_merged_joins_whose_keys_span_batches(self):
        lefts = "(SELECT id AS a, id % 3 AS k FROM range(40)) l"
        rights = "(SELECT id AS b, id % 2 AS k FROM range(9000)) r"
        pairs = [(a, b) for a in range(40) for b in range(9000) if a % 3 == b % 2 and b > 300 * a]
        matched = {a for a, _ in pairs}
        lone = set(range(40)) - matched
        for kind, expected in (
            ("INNER", [a for a, _ in pairs]),
            ("LEFT", [a for a, _ in pairs] + [*lone]),
            ("SEMI", matched),
            ("ANTI", lone),
        ):
            self.check(
                f"SET hash_join = off; SELECT count(*), sum(a) FROM {lefts} {kind} JOIN {rights} "
                "ON l.k = r.k AND b > 300 * a",
                len(expected),
                sum(expected),
            )

    def test_tallies_beside_other_aggregates(self):
        self.check(
            "SELECT count(DISTINCT text), percentile_disc(id, 0.5), mode(id % 7), first(id), "
            f"sum(DISTINCT id % 10) FROM {WIDE}",
            *(ROWS, (ROWS + 1) // 2 - 1, 0, 0, 45),
        )

    def test_two_large_sides(self):
        self.check(
            f"SELECT count(*) FROM {WIDE} a JOIN {WIDE} b ON a.text = b.text WHERE b.id % 2 = 0",
            EVENS,
        )


class Resuming(CommandTest):
    def write_day(self, day):
        dice = random.Random(day)
        rows = [
            [dice.randrange(400_000), dice.randrange(50), dice.random()] for _ in range(300_000)
        ]
        self.write(f"events/{day}.csv", to_csv([["user", "page", "time"], *rows]))

    def setUp(self):
        super().setUp()
        for day in range(4):
            self.write_day(day)
        self.options = ("--table", f"events={self.scratch}/events", *TIGHT)

    def test_a_killed_query_writes_the_same_bytes(self):
        query = (
            "SELECT a.user, b.page, sum(a.time) OVER (PARTITION BY b.page ORDER BY a.time) "
            "FROM events a LEFT JOIN events b ON a.user = b.user AND a.page = b.page AND a.time < b.time"
        )
        command = ("sql", query, *self.options, "-o", self.output)
        self.interrupt(*command, at=has_runs(self.work, 20))
        self.assert_resumed(self.run_job(*command))
        self.assert_same(self.output, self.spillway("sql", query, *self.options).stdout)
        self.assert_only_output_left()

    def test_more_memory_keeps_the_choices_of_the_first_start(self):
        query = "SELECT * FROM events a JOIN events b ON a.user = b.user AND a.page = b.page"
        command = ("sql", query, *self.options, "-o", self.output)
        expected = self.spillway("sql", query, *self.options).stdout
        roomy = self.spillway("sql", query, *self.options, "--memory", "512M").stdout
        self.assertTrue(roomy != expected, "the order of the rows must depend on the method")
        self.interrupt(*command, at=has_runs(self.work, 10))
        self.assert_resumed(self.run_job(*command, "--memory", "512M"))
        self.assert_same(self.output, expected)

    def test_the_time_is_that_of_the_first_start(self):
        query = "SELECT DISTINCT unix_micros(now()) + 0 * count(*) FROM events GROUP BY time"
        command = ("sql", query, *self.options, "-o", self.output)
        self.interrupt(*command)
        between = self.spillway("sql", "SELECT unix_micros(now())").stdout.split()[-1]
        self.spillway(*command)
        self.assertLess(int(self.output.read_bytes().split()[-1]), int(between))

    def test_an_incremental_query_reads_only_the_new_file(self):
        for query in (
            "SELECT page, count(DISTINCT user), sum(time) FROM events GROUP BY ALL ORDER BY 1",
            "SELECT count(*), sum(time) FROM events",
        ):
            command = ("sql", query, *self.options, "--incremental", "-o", self.output)
            self.spillway(*command)
            self.write_day(len(query))
            self.assertGreater(self.run_job(*command).stats["tasks_reused"], 0)
            self.assert_same(self.output, self.spillway("sql", query, *self.options).stdout)
