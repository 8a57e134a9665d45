"""Write a table of TPC-H as CSV to standard output: tpch.py TABLE SCALE SEED.

It needs a Python whose duckdb module has the generator built in, as conda-forge's
python-duckdb=1.1.3 has. The benchmark fixes the data, so the seed has no effect.
"""

import importlib
import sys


def main(table: str, scale: str) -> None:
    database = importlib.import_module("duckdb").connect()
    database.execute("SET enable_progress_bar=false")
    database.execute(f"CALL dbgen(sf={float(scale)})")
    database.table(table).write_csv("/dev/stdout", header=True)


if __name__ == "__main__":
    main(*sys.argv[1:3])
