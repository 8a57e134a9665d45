"""Seeded queries against DuckDB, with all methods and with each of them switched off."""

import os
import random

import duckdb
from oracle import SEED, OracleTest
from queries import KINDS, TABLES, Writer, create_tables
from support import TIGHT

ROUNDS = int(os.environ.get("PEER_ROUNDS", "150"))
METHODS = ("pull_up", "push_down", "join_order", "hash_join", "sieves", "early_groups")
MOST_ROWS = 20_000


class RandomQueries(OracleTest):
    def save_tables(self, dice):
        create_tables(self.database, dice)
        for table in TABLES:
            self.database.execute(f"COPY {table} TO '{self.folder}/{table}.parquet'")

    def check(self, query, expected, switched_off):
        settings = "".join(f"SET {method} = off; " for method in switched_off)
        output = self.scratch / "rows.parquet"
        self.spillway(
            "sql", "--tables", self.folder, settings + query, "-o", output, "--restart", *TIGHT
        )
        self.assert_rows(self.rows_in(output), expected, in_order=query.endswith("OFFSET 1"))

    def test_any_query(self):
        # Its optimizer loses rows of some of these queries.
        self.database.execute("PRAGMA disable_optimizer")
        compared = 0
        for number in range(ROUNDS):
            dice = random.Random(f"{SEED} {number}")
            if number % 20 == 0:
                self.save_tables(dice)
            query = Writer(dice).query(dice.choices(KINDS, k=3), dice.randint(1, 3))
            try:
                expected = self.database.execute(query).fetchmany(MOST_ROWS)
            except duckdb.Error:
                continue
            if len(expected) == MOST_ROWS:
                continue
            compared += 1
            for switched_off in ([], [METHODS[number % len(METHODS)]], dice.sample(METHODS, 3)):
                with self.subTest(number=number, off=switched_off, size=len(query), query=query):
                    self.check(query, expected, switched_off)
        self.assertGreater(compared, ROUNDS * 3 // 4)
