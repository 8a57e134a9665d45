"""Runs the examples in the docstrings of PySpark's RDD class, if PySpark is installed.

They are read from its source, which PYSPARK_RDD_SOURCE may name. No JVM is started.
"""

import ast
import doctest
import importlib.util
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from python_support import ContextTest
from spillway import RDD
from spillway._shared.stand_in import stand_in_for_pyspark

# The methods whose examples fail, with how many do and why. Every other example must pass.
KNOWN_FAILURES = {
    "persist": (1, "it expects a Py4JJavaError"),
}
LOCATE = "import importlib.util as u; print(u.find_spec('pyspark').submodule_search_locations[0])"


def find_source():
    if named := os.environ.get("PYSPARK_RDD_SOURCE"):
        return Path(named)
    pythons = [sys.executable] if importlib.util.find_spec("pyspark") else []
    if launcher := shutil.which("spark-submit"):
        pythons.append(Path(launcher).with_name("python3"))
    for python in filter(os.path.exists, pythons):
        found = subprocess.run([python, "-c", LOCATE], capture_output=True, text=True, check=False)
        if (source := Path(found.stdout.strip(), "core", "rdd.py")).is_file():
            return source
    return None


def applicable_docstrings(source):
    classes = ast.parse(source.read_text()).body
    (rdd,) = (node for node in classes if isinstance(node, ast.ClassDef) and node.name == "RDD")
    for method in rdd.body:
        if isinstance(method, ast.FunctionDef) and (docstring := ast.get_docstring(method)):
            ours = getattr(RDD, method.name, None)
            if "needs a JVM" not in (ours.__doc__ or ""):
                yield method.name, docstring


class Docstrings(ContextTest):
    master = "local[4]"

    def test_only_the_known_examples_fail(self):
        source = find_source()
        if source is None:
            raise unittest.SkipTest("PySpark is not installed")
        stand_in_for_pyspark()
        self.sc.setCheckpointDir(self.folder)
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
        failures = {}
        for name, docstring in applicable_docstrings(source):
            names = {"sc": self.sc, "__name__": "__main__"}
            examples = doctest.DocTestParser().get_doctest(docstring, names, name, None, None)
            if failed := runner.run(examples).failed:
                failures[name] = failed
        self.assertGreater(runner.tries, 250)
        self.assertEqual(failures, {name: count for name, (count, _) in KNOWN_FAILURES.items()})
