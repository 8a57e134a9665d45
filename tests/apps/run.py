"""Runs one file of tests for `make check`: run.py FILE [CLASS[.METHOD]...]."""

import sys
import unittest
from pathlib import Path

file = Path(sys.argv.pop(1))
sys.path[:0] = [str(file.parent), str(Path(__file__).parent)]
sys.path.append(str(Path(__file__).parents[1] / "bench"))
program = unittest.main(module=file.stem, verbosity=2, exit=False)
sys.exit(0 if program.result.wasSuccessful() and program.result.testsRun > 0 else 1)
