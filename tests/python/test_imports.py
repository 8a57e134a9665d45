"""The package's modules import each other in one direction only."""

import ast
import graphlib
import subprocess
import sys
import unittest
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "apps" / "python" / "spillway"
# The subpackages, lowest first. None imports a later one.
LAYERS = ("_shared", "_worker", "_driver", "_plans", "_frames", "_command")


def name_of(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in PACKAGE.rglob("*.py*") if path.suffix != ".pyc"}


def imported_names(path):
    """Also inside functions and under TYPE_CHECKING, where a circle would otherwise hide."""
    folders = path.relative_to(PACKAGE.parent).parent.parts
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = folders[: len(folders) + 1 - node.level] if node.level else ()
            base = ".".join([*start, *filter(None, [node.module])])
            for alias in node.names:
                member = f"{base}.{alias.name}"
                yield member if member in MODULES else base


IMPORTS = {name: set(imported_names(path)) & MODULES.keys() for name, path in MODULES.items()}


def layer_of(module):
    return next((number for number, name in enumerate(LAYERS) if f".{name}." in module), None)


class Imports(unittest.TestCase):
    def test_there_is_no_circle(self):
        self.assertIn("spillway.rdd", IMPORTS["spillway.context"])
        graphlib.TopologicalSorter(IMPORTS).prepare()

    def test_no_subpackage_imports_a_higher_one(self):
        for module, imports in IMPORTS.items():
            for imported in imports:
                if None not in (layer_of(module), layer_of(imported)):
                    self.assertLessEqual(layer_of(imported), layer_of(module), (module, imported))

    def test_the_fork_server_starts_without_the_drivers_modules(self):
        program = "import sys, spillway._worker.server; print(*sys.modules)"
        loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
        self.assertEqual([name for name in loaded if "._driver" in name or "._plans" in name], [])

    def test_the_fork_server_is_launched_before_the_slow_imports(self):
        program = "import sys; from spillway import SparkContext; print(*sys.modules)"
        loaded = subprocess.check_output([sys.executable, "-S", "-c", program], text=True).split()
        self.assertEqual({"typing", "re", "pickle", "spillway.rdd"}.intersection(loaded), set())
