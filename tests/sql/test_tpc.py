"""TPC-H and TPC-DS against DuckDB, whose module also holds their data and their queries."""

import os

from oracle import OracleTest
from support import MIB, TIGHT

SCALE = float(os.environ.get("TPC_SCALE", "0.05"))
ONLY = {int(number) for number in os.environ.get("TPC_QUERIES", "").split()}


class Benchmarks(OracleTest):
    def check(self, generator, queries):
        tables = self.scratch / "tables"
        tables.mkdir()
        self.database.execute(f"CALL {generator}(sf={SCALE})")
        for (name,) in self.database.execute("SHOW TABLES").fetchall():
            self.database.execute(f"COPY {name} TO '{tables}/{name}.parquet'")
        for number, query in self.database.execute(f"FROM {queries}()").fetchall():
            if ONLY and number not in ONLY:
                continue
            with self.subTest(number):
                output = self.folder / f"{number}.parquet"
                self.run_within(32 * MIB, "sql", "--tables", tables, query, "-o", output, *TIGHT)
                self.assert_rows(self.rows_in(output), self.database.execute(query).fetchall())

    def test_tpc_h(self):
        self.check("dbgen", "tpch_queries")

    def test_tpc_ds(self):
        self.check("dsdgen", "tpcds_queries")
