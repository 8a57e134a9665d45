"""What the tests of the Python package share. PYTHONPATH must lead to the built package."""

import json
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path.append(str(TOP / "tests" / "apps"))

from spillway import SparkConf, SparkContext
from support import CommandTest

EXAMPLES = TOP / "apps" / "examples" / "python"


class ContextTest(unittest.TestCase):
    """Gives each test a context, `sc`, with the least memory, and an empty `folder`."""

    master = "local[2]"
    settings = ()

    def setUp(self):
        root = tempfile.TemporaryDirectory(prefix="spillway-test-")
        self.addCleanup(root.cleanup)
        self.folder = Path(root.name) / "files"
        self.folder.mkdir()
        conf = SparkConf().set("spark.driver.memory", "32m").set("spark.local.dir", root.name)
        conf.set("spark.spillway.resume", False).setAll(self.settings)
        self.sc = SparkContext(self.master, conf=conf)
        self.addCleanup(self.sc.stop)

    def write(self, name, data):
        (self.folder / name).write_bytes(data)
        return str(self.folder / name)


class ScriptTest(CommandTest):
    """Runs scripts through the command."""

    def script(self, source, name="script.py"):
        return self.write(name, textwrap.dedent(source).encode())

    def submit(self, *arguments, status=0, **options):
        return self.spillway("submit", *arguments, status=status, **options)

    def submit_with_stats(self, *arguments):
        stats = self.scratch / "stats.json"
        self.submit("--stats", stats, *arguments)
        return json.loads(stats.read_text())
