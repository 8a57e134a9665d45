"""Files that are shaped to strain the memory. $PEER_MEGABYTES is the size of their one row group."""

import os
import re

import numpy
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from arrow_tables import PeerTest
from support import FAILED, MIB, TIGHT, has_staged

SIZE = int(os.environ.get("PEER_MEGABYTES", "160")) * 10**6
BUDGET = 32 * MIB


def noise(count, seed):
    return pa.array(numpy.random.default_rng(seed).integers(-(1 << 63), 1 << 63, count))


class Memory(PeerTest):
    def save(self, table, **options):
        pq.write_table(table, self.folder / "in.parquet", row_group_size=len(table), **options)
        self.assertEqual(pq.read_metadata(self.folder / "in.parquet").num_row_groups, 1)

    def check_copy(self, table):
        self.run_within(BUDGET, "sort", "--by", "id", "in.parquet", "-o", "out.parquet", *TIGHT)
        copy = pq.ParquetFile(self.folder / "out.parquet")
        self.assert_same_table(copy.read(), table)
        self.assertLess(copy.num_row_groups, table.nbytes / (20 * MIB) + 1)

    def test_one_large_row_group(self):
        rows = SIZE // 70
        items = pa.ListArray.from_arrays(range(0, 3 * rows + 1, 3), noise(3 * rows, 1))
        columns = {"id": range(rows), "n": noise(rows, 2), "text": noise(rows, 3).cast("string")}
        self.save(pa.table({**columns, "items": items}))
        self.check_copy(pq.read_table(self.folder / "in.parquet"))

    def test_a_thousand_columns(self):
        rows = SIZE // 8000
        columns = {f"c{number}": noise(rows, number) for number in range(999)}
        for name in list(columns)[::10]:
            columns[name] = pc.bit_wise_and(columns[name], 0xFFF).cast("string")
        table = pa.table({"id": range(rows), **columns})
        self.save(table)
        self.check_copy(table)

    def test_rows_that_a_dictionary_makes_far_larger_than_their_page(self):
        texts = (["a"] * 3000 + ["b" * 300_000] * 40) * 5
        self.save(
            pa.table({"id": range(len(texts)), "text": texts, "list": [[t] for t in texts]}),
            write_batch_size=4,
        )
        self.check_copy(pq.read_table(self.folder / "in.parquet"))

    def test_a_page_that_cannot_fit_names_a_budget_that_admits_it(self):
        table = pa.table({"id": range(5_000_000), "n": noise(5_000_000, 1)})
        self.save(table, data_page_size=1 << 30, max_rows_per_page=1 << 30, use_dictionary=False)
        command = ["groupby", "--agg", "count:n", "in.parquet", "--workers", "2"]
        message = self.spillway(*command, "--memory", "32M", status=FAILED).stderr
        advice = re.search(r"in.parquet: a page of column 'n' .*--memory (\d+M)", message)
        self.assertIsNotNone(advice, message)
        self.assertEqual(
            self.spillway(*command, "--memory", advice[1]).stdout, b"count_n\n5000000\n"
        )

    def test_a_killed_job_goes_on_inside_a_row_group(self):
        rows = SIZE // 16
        self.save(pa.table({"id": range(rows), "n": noise(rows, 1)}))
        self.spillway("convert", "in.parquet", "-o", "whole.parquet", "--memory", "1G")
        command = ["convert", "in.parquet", "-o", "out.parquet", *TIGHT]
        work = self.folder / "out.parquet.spillway"
        self.start(*command).kill_at(lambda: len(list(work.glob("*.run"))) > 4)
        self.start(*command).kill_at(has_staged(work, 20 * MIB))
        self.assertIn("resum", self.spillway(*command).stderr)
        self.assert_same(self.folder / "out.parquet", self.folder / "whole.parquet")
