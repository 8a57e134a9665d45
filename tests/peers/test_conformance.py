"""The Apache Parquet project's test files, from the folder that $PARQUET_TESTING names."""

import os
import unittest
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from arrow_tables import PeerTest
from support import FAILED

FOLDER = os.environ.get("PARQUET_TESTING")


@unittest.skipUnless(FOLDER, "PARQUET_TESTING names no copy of apache/parquet-testing's data")
class Conformance(PeerTest):
    def test_every_file_has_the_values_that_pyarrow_reads(self):
        compared = 0
        for path in sorted(Path(FOLDER).glob("*.parquet")):
            with self.subTest(path.name):
                if "corrupt-checksum" in path.name:
                    outcome = self.spillway("convert", path, status=FAILED)
                    self.assertRegex(outcome.stderr, f"{path.name} is damaged.*checksum")
                    continue
                try:
                    expected = pq.ParquetFile(path).read()
                except (pa.ArrowException, OSError):
                    continue
                self.assert_same_table(self.table_from("convert", path), expected)
                lines = self.spillway("convert", path, "-o", "out.jsonl")
                self.assertEqual(lines.stderr, "")
                self.assertEqual(
                    (self.folder / "out.jsonl").read_bytes().count(b"\n"), len(expected)
                )
                compared += 1
        self.assertGreater(compared, 0)
