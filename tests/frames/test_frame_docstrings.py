"""Runs the examples in the docstrings of an installed PySpark's DataFrames. No JVM is started.

A docstring passes if all its examples do. Those that fail are listed in known_failures.txt, and
every other must pass. With names such as `DataFrame.join` or `functions` as its arguments, this
runs only those, and shows what differs.
"""

import ast
import builtins
import collections
import contextlib
import doctest
import io
import os
import re
import sys
import tempfile
import time
import typing
import unittest
import warnings
from pathlib import Path

from spillway import StorageLevel
from spillway._shared.stand_in import stand_in_for_pyspark
from spillway.sql import SparkSession, Window, functions, types

KNOWN_FAILURES = Path(__file__).with_name("known_failures.txt")
# For each group of docstrings: its file, and the percentage that must pass.
GROUPS = {
    "DataFrame": ("dataframe.py", 85),
    "Column": ("column.py", 92),
    "GroupedData": ("group.py", 70),
    "Window": ("window.py", 100),
    "functions": ("functions/builtin.py", 62),
}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL


def docstrings(group):
    """Those with an example that PySpark's own tests run."""
    source = Path(os.environ["SPARK_HOME"], "sql", GROUPS[group][0])
    members = ast.parse(source.read_text()).body
    if group != "functions":
        (owner,) = (each for each in members if getattr(each, "name", None) == group)
        members = [owner, *owner.body]
    for member in members:
        if isinstance(member, ast.FunctionDef | ast.ClassDef) and (
            text := ast.get_docstring(member)
        ):
            examples = doctest.DocTestParser().get_examples(text)
            if any(not example.options.get(doctest.SKIP) for example in examples):
                yield f"{group}.{member.name}", text


def passes(name, text, report):
    with tempfile.TemporaryDirectory(prefix="spillway-test-") as folder, contextlib.chdir(folder):
        builder = SparkSession.builder.master("local[2]").config("spark.local.dir", folder)
        with builder.config("spark.spillway.resume", False).getOrCreate() as spark:
            # PySpark's examples see the names of their own module.
            names = {each: getattr(types, each) for each in types.__all__}
            if name.startswith("functions."):
                names |= {each: getattr(functions, each) for each in functions.__all__}
            names |= {"Any": typing.Any, "StorageLevel": StorageLevel, "Window": Window}
            names |= {"spark": spark, "sc": spark.sparkContext, "__name__": "__main__"}
            test = doctest.DocTestParser().get_doctest(text, names, name, None, None)
            runner = doctest.DocTestRunner(verbose=False, optionflags=FLAGS | doctest.FAIL_FAST)
            return runner.run(test, out=report.write).failed == 0


def outcomes(chosen, report):
    stand_in_for_pyspark()
    warnings.simplefilter("ignore")
    os.environ["TZ"] = "UTC"
    time.tzset()
    return {
        name: passes(name, text, report)
        for group in GROUPS
        for name, text in docstrings(group)
        if group in chosen or name in chosen
    }


def tally(results):
    """For each group, how many docstrings pass, and how many there are."""
    groups = collections.defaultdict(list)
    for name, passed in results.items():
        groups[name.partition(".")[0]].append(passed)
    for group, each in groups.items():
        print(f"{group}: {sum(each)} of {len(each)} pass", file=sys.stderr)
    return {group: (sum(each), len(each)) for group, each in groups.items()}


@unittest.skipUnless(os.environ.get("SPARK_HOME"), "SPARK_HOME does not name a PySpark")
class Docstrings(unittest.TestCase):
    def test_only_the_known_docstrings_fail(self):
        results = outcomes(GROUPS, io.StringIO())
        lines = KNOWN_FAILURES.read_text().splitlines()
        known = {name for line in lines for name in line.partition("#")[0].split()}
        self.assertEqual({name for name, passed in results.items() if not passed}, known)
        for group, (passed, count) in tally(results).items():
            self.assertGreaterEqual(100 * passed, GROUPS[group][1] * count, group)

    def test_a_star_imports_no_function_that_pyspark_lacks(self):
        source = Path(os.environ["SPARK_HOME"], "sql", "functions", "builtin.py").read_text()
        theirs = {*re.findall(r"\w+", source), "pandas_udf", "PandasUDFType"}
        self.assertEqual(set(functions.__all__) - theirs, set())
        hidden = set(functions.__all__) & set(dir(builtins))
        self.assertEqual({name for name in hidden if f"def {name}(" not in source}, set())


if __name__ == "__main__":
    found = outcomes(sys.argv[1:], sys.stdout)
    print("Failed:", *(name for name, passed in found.items() if not passed))
    tally(found)
