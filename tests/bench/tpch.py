"""TPC-H's data and queries: tpch.py WHAT SCALE [ARGUMENT].

`queries` prints the 22 as JSON. `csv` and `parquet` write all tables into the folder ARGUMENT. The
name of a table prints it as CSV.

It needs a Python whose duckdb module has the generator built in, as conda-forge's
python-duckdb=1.1.3 has.
"""

import importlib
import json
import sys
import tempfile


def main(what: str, scale: str, folder: str = "") -> None:
    with tempfile.TemporaryDirectory(dir=folder if what in ("csv", "parquet") else None) as scratch:
        database = importlib.import_module("duckdb").connect(f"{scratch}/tpch.db")
        database.execute("SET enable_progress_bar=false")
        if what == "queries":
            print(
                json.dumps([row[1] for row in database.execute("FROM tpch_queries()").fetchall()])
            )
            return
        database.execute(f"CALL dbgen(sf={float(scale)})")
        if what not in ("csv", "parquet"):
            database.table(what).write_csv("/dev/stdout", header=True)
            return
        for (table,) in database.execute("SHOW TABLES").fetchall():
            getattr(database.table(table), f"write_{what}")(f"{folder}/{table}.{what}")


if __name__ == "__main__":
    main(*sys.argv[1:])
